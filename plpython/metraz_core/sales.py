"""The facts of properties and of their sales, as columns. NaN stands for what is unknown, or is not of this kind."""

from typing import Any, NamedTuple

import numpy as np

from metraz_core.runtime import Floats


class Sales(NamedTuple):
    """Properties on a day. Those still to be priced have no price."""

    x: Floats
    y: Floats
    # Of what a unit price is for: the usable area, or the land of a plot.
    log_area: Floats
    log_plot: Floats
    years: Floats  # since 2000
    log_floor: Floats
    log_rooms: Floats
    log_storeys: Floats  # of a flat's building
    # A flat's market or a plot's zoning, as a small whole number.
    category: Floats
    log_price: Floats
    log_area_spread: Floats  # 0 for a stated area

    @classmethod
    def of(cls, **columns: Any) -> "Sales":
        """From only the columns that are known."""
        count = len(columns["x"])
        unknown = dict.fromkeys(cls._fields, np.nan) | {"category": 0, "log_area_spread": 0}
        return cls(**{name: np.full(count, cells, dtype=float) for name, cells in (unknown | columns).items()})

    @classmethod
    def from_rows(cls, rows: list[list[float | None]]) -> "Sales":
        """SQL's _price_facts() gives each row."""
        return cls(*np.array(rows, dtype=float).T.copy())

    def take(self, rows: Any) -> "Sales":
        """Each column indexed by `rows`."""
        return Sales(*(column[rows] for column in self))
