"""Serves a fitted price model.

log price = base + curves (area, plot, floor, rooms, storeys, date) + category + location + neighbours
"""

import json
from typing import Any, NamedTuple

import numpy as np

from metraz_core.neighbours import Kriging, Neighbours
from metraz_core.runtime import Floats
from metraz_core.sales import Sales
from metraz_core.segments import SEGMENTS
from metraz_core.splines import Axis, Basis, surface_basis

SIZE_GRID = 100
# How far a market may move in a year that the model has not seen, in log price.
DRIFT_PER_YEAR = 0.1
# The column of `Sales` that each curve is a function of.
CURVES = {
    "area": "log_area",
    "plot": "log_plot",
    "floor": "log_floor",
    "rooms": "log_rooms",
    "storeys": "log_storeys",
    "date": "years",
}
SUBJECTS_AT_A_TIME = 200


class Curve(NamedTuple):
    axis: Axis
    coefficients: Floats
    slope_outside: float
    # Beyond the data, the slope is followed this far at most.
    reach: float

    def __call__(self, points: Floats) -> Floats:
        known = np.nan_to_num(points, nan=self.axis.low)
        beyond = self.reach * np.tanh((known - np.clip(known, self.axis.low, self.axis.high)) / self.reach)
        return np.where(
            np.isnan(points), 0, self.axis.basis(known).value(self.coefficients) + self.slope_outside * beyond
        )


class Surface(NamedTuple):
    across: Axis
    up: Axis
    coefficients: Floats

    def __call__(self, across: Floats, up: Floats) -> Floats:
        return surface_basis(self.across, self.up, across, up).value(self.coefficients)


class PriceModel(NamedTuple):
    segment: str
    method: str
    line: tuple[float, float]  # the baseline's intercept and price for each m²
    base: float
    # Only of the facts that the sales state.
    curves: dict[str, Curve]
    season: Floats
    # Over categories and dates, since each may drift from the others.
    category: Surface
    location: Surface
    scatter: float = 0
    # The variance of a price that no neighbour shares, in the units of the segment's likenesses.
    noise: float = 1
    # The multiples of the neighbours' scatter, below and above, that hold 90% of prices.
    reach: tuple[float, float] = (0, 0)

    def to_json(self) -> str:
        return json.dumps(self._asdict(), default=np.ndarray.tolist)

    @classmethod
    def from_json(cls, text: str) -> "PriceModel":
        fields = json.loads(text)
        for name, (axis, coefficients, *outside) in fields["curves"].items():
            fields["curves"][name] = Curve(Axis(*axis), np.array(coefficients), *outside)
        for name in ("category", "location"):
            across, up, coefficients = fields[name]
            fields[name] = Surface(Axis(*across), Axis(*up), np.array(coefficients))
        fields["season"] = np.array(fields["season"])
        return cls(**fields)

    def terms(self, subjects: Sales) -> dict[str, Floats]:
        terms = {name: np.zeros(len(subjects.x)) for name in CURVES}
        terms |= {name: curve(getattr(subjects, CURVES[name])) for name, curve in self.curves.items()}
        terms["date"] += season_basis(subjects.years).value(self.season)
        terms["category"] = self.category(subjects.category, subjects.years)
        terms["location"] = self.location(subjects.x, subjects.y)
        return terms

    def residuals(self, sales: Sales) -> Floats:
        return sales.log_price - self.base - sum(self.terms(sales).values())

    def kriging(self, subjects: Sales, near: Neighbours) -> Kriging:
        return Kriging(subjects, near, SEGMENTS[self.segment].likenesses, self.scatter)

    def noise_of(self, sales: Sales) -> Floats:
        return self.noise * np.where(sales.category == 1, SEGMENTS[self.segment].listed_noise, 1)


def season_basis(years: Floats) -> Basis:
    angle = 2 * np.pi * years
    return Basis(np.tile([0, 1], (len(years), 1)), np.column_stack([np.sin(angle), np.cos(angle)]))


def _neighbours_term(model: PriceModel, subjects: Sales, near: Neighbours) -> tuple[Floats, Floats]:
    """Which neighbours are similar changes with the area, so the sum of both terms is made to rise with it."""
    kriging, area = model.kriging(subjects, near), model.curves["area"]
    verdict = kriging.solve(model.noise_of(near.sales))
    axis = area.axis._replace(segments=SIZE_GRID - 1, degree=1)
    grid = np.linspace(axis.low, axis.high, SIZE_GRID)
    totals = kriging.centres_at(grid, verdict) + area(grid)
    rising = (np.maximum.accumulate(totals, axis=1) + np.minimum.accumulate(totals[:, ::-1], axis=1)[:, ::-1]) / 2
    columns, shares = axis.basis(subjects.log_area)
    total = (np.take_along_axis(rising, columns, axis=1) * shares).sum(axis=1)
    return total - area(np.clip(subjects.log_area, axis.low, axis.high)), verdict.scatter


def predict(model: PriceModel, subjects: Sales, near: Neighbours) -> dict[str, Floats]:
    """Prices, and each term as a factor on the base price."""
    terms = model.terms(subjects)
    parts = (slice(start, start + SUBJECTS_AT_A_TIME) for start in range(0, len(subjects.x), SUBJECTS_AT_A_TIME))
    terms["neighbours"], scatter = np.hstack([_neighbours_term(model, subjects.take(p), near.take(p)) for p in parts])
    estimate = np.exp(model.base + sum(terms.values()))
    dates = model.curves["date"].axis
    unseen_years = np.abs(subjects.years - np.clip(subjects.years, dates.low, dates.high))
    below, above = (np.hypot(reach * scatter, 1.645 * DRIFT_PER_YEAR * unseen_years) for reach in model.reach)
    return {
        "low": estimate / np.exp(below),
        "estimate": estimate,
        "high": estimate * np.exp(above),
        "line_estimate": model.line[0] + model.line[1] * np.exp(subjects.log_area),
        **{f"{name}_factor": np.exp(term) for name, term in terms.items()},
    }


def estimate_price(
    model_json: str, subject: list[float | None], neighbours: list[list[float | None]]
) -> dict[str, Any]:
    """For one property, in SQL."""
    model, asked, sold = PriceModel.from_json(model_json), Sales.from_rows([subject]), Sales.from_rows(neighbours)
    # Nearest first. Sales equally near take one order, so that the answer never depends on how they are stored.
    sold = sold.take(np.lexsort((*sold, np.hypot(sold.x - asked.x, sold.y - asked.y))))
    near = Neighbours(sold.take(np.newaxis), model.residuals(sold)[np.newaxis])
    found = predict(model, asked, near)
    figures = {name: values.item() for name, values in found.items()}
    factors = {name.removesuffix("_factor"): figure for name, figure in figures.items() if name.endswith("_factor")}
    return figures | {"base_price": np.exp(model.base).item(), "factors": json.dumps(factors)}
