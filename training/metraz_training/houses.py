"""A house of known usable area: a design, or one that was built."""

import math
from dataclasses import dataclass

import numpy as np

from metraz_core.area import describe_houses
from metraz_core.runtime import Floats

CREDIT = (
    "Fitted on houses collected by L. Dawid, K. Cybiński and Ż. Stręk (2023, MIT licence), "
    "and on the figures of designs by the studios Archipelag and Horyzont."
)


@dataclass(frozen=True)
class House:
    source: str
    family: str
    usable_m2: float
    covered_m2: float
    height_m: float
    storeys: float
    garage_m2: float
    roof_type: str | None
    studio: str = "the paper's"
    knee_wall_m: float = math.nan
    length_m: float = math.nan
    width_m: float = math.nan
    service_rooms_m2: float = 0
    has_full_upper_storey: bool = False
    artificial: bool = False

    @property
    def is_possible(self) -> bool:
        """Walls alone take a tenth of a floor, so a fuller house has a wrong storey count or area."""
        return self.usable_m2 < 0.9 * self.storeys * self.covered_m2


def column(houses: list[House], name: str) -> Floats:
    return np.array([getattr(house, name) for house in houses], dtype=float)


def features(houses: list[House]) -> Floats:
    names = ("covered_m2", "height_m", "storeys", "knee_wall_m", "garage_m2")
    roof_types = [house.roof_type for house in houses]
    return describe_houses(**{name: column(houses, name) for name in names}, roof_type=roof_types)


def family_weights(houses: list[House]) -> Floats:
    """Variants of one plan are near copies, so nine of them count as three."""
    _, family, sizes = np.unique([house.family for house in houses], return_inverse=True, return_counts=True)
    return sizes[family].astype(float) ** -0.5
