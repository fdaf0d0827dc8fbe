"""Serves a fitted price model.

log price = base + area + plot + date + location + neighbours
"""

import json
from typing import Any, NamedTuple

import numpy as np

from metraz_core.runtime import Floats
from metraz_core.splines import Axis, Basis, surface_basis

NEIGHBOURS = 40
SIZE_GRID = 25
# How far a market may move in a year that the model has not seen, in log price.
DRIFT_PER_YEAR = 0.1


class Subjects(NamedTuple):
    x: Floats
    y: Floats
    log_area: Floats
    log_plot: Floats  # NaN if unknown
    years: Floats  # since 2000


class Neighbours(NamedTuple):
    """One row for each subject, nearest sale first. A residual is what the smooth terms left unexplained."""

    distance_m: Floats
    log_area: Floats
    log_plot: Floats
    residual: Floats


class Likeness(NamedTuple):
    """A neighbour's weight falls over these differences. Distance is in units of the tenth neighbour's."""

    distance: float
    log_area: float
    log_plot: float
    prior_weight: float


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


class PriceModel(NamedTuple):
    method: str
    sales: int
    line: tuple[float, float]  # the baseline's intercept and price for each m²
    base: float
    area: Curve
    plot: Curve
    date: Curve
    season: Floats
    east: Axis
    north: Axis
    location: Floats
    likeness: Likeness
    scatter: float
    # The multiples of the neighbours' scatter, below and above, that hold 90% of prices.
    reach: tuple[float, float]

    def to_json(self) -> str:
        return json.dumps(self._asdict(), default=np.ndarray.tolist)

    @classmethod
    def from_json(cls, text: str) -> "PriceModel":
        fields = json.loads(text)
        for name in ("area", "plot", "date"):
            axis, coefficients, *outside = fields[name]
            fields[name] = Curve(Axis(*axis), np.array(coefficients), *outside)
        fields.update(
            east=Axis(*fields["east"]),
            north=Axis(*fields["north"]),
            location=np.array(fields["location"]),
            season=np.array(fields["season"]),
        )
        return cls(**{**fields, "likeness": Likeness(*fields["likeness"])})

    def terms(self, subjects: Subjects) -> dict[str, Floats]:
        return {
            "area": self.area(subjects.log_area),
            "plot": self.plot(subjects.log_plot),
            "location": surface_basis(self.east, self.north, subjects.x, subjects.y).value(self.location),
            "date": self.date(subjects.years) + season_basis(subjects.years).value(self.season),
        }

    def residuals(self, sold: Subjects, log_price: Floats) -> Floats:
        return log_price - self.base - sum(self.terms(sold).values())


def season_basis(years: Floats) -> Basis:
    angle = 2 * np.pi * years
    return Basis(np.tile([0, 1], (len(years), 1)), np.column_stack([np.sin(angle), np.cos(angle)]))


def place_weights(near: Neighbours, log_plot: Floats, likeness: Likeness) -> Floats:
    tenth_m = np.maximum(near.distance_m[:, :10][:, -1:], 20)
    plot_gap = np.nan_to_num((near.log_plot - log_plot[:, None]) / likeness.log_plot, nan=0.5)
    return 1 / (1 + (near.distance_m / (likeness.distance * tenth_m)) ** 2) / (1 + plot_gap**2)


def neighbours_verdict(
    near: Neighbours, weights: Floats, log_area: Floats, likeness: Likeness, usual_scatter: float
) -> tuple[Floats, Floats]:
    """The near, similar sales' residual, which a token price cannot drag far, and their scatter about it."""
    weights = weights / (1 + ((near.log_area - log_area[:, None]) / likeness.log_area) ** 2)
    trust = weights / np.maximum(1, np.abs(near.residual) / (3 * usual_scatter))
    for _ in range(4):
        centre = (trust * near.residual).sum(axis=1) / (trust.sum(axis=1) + likeness.prior_weight)
        misfit = np.abs(near.residual - centre[:, None])
        trust = weights / np.maximum(1, misfit / (1.5 * usual_scatter))
    scatter = (weights * np.minimum(misfit, 6 * usual_scatter)).sum(axis=1) + 1.5 * usual_scatter
    return centre, scatter / (weights.sum(axis=1) + 1.5)


def _neighbours_term(model: PriceModel, subjects: Subjects, near: Neighbours) -> tuple[Floats, Floats]:
    """Which neighbours are similar changes with the area, so the sum of both terms is made to rise with it."""
    weights = place_weights(near, subjects.log_plot, model.likeness)
    axis = model.area.axis._replace(segments=SIZE_GRID - 1, degree=1)
    grid = np.linspace(axis.low, axis.high, SIZE_GRID)
    verdicts = [
        neighbours_verdict(near, weights, np.full(len(weights), size), model.likeness, model.scatter) for size in grid
    ]
    centres, scatters = np.transpose(verdicts, (1, 2, 0))
    totals = centres + model.area(grid)
    rising = (np.maximum.accumulate(totals, axis=1) + np.minimum.accumulate(totals[:, ::-1], axis=1)[:, ::-1]) / 2
    columns, shares = axis.basis(subjects.log_area)
    total, scatter = (
        (np.take_along_axis(values, columns, axis=1) * shares).sum(axis=1) for values in (rising, scatters)
    )
    return total - model.area(np.clip(subjects.log_area, axis.low, axis.high)), scatter


def predict(model: PriceModel, subjects: Subjects, near: Neighbours) -> dict[str, Floats]:
    """Prices, and each term as a factor on the base price."""
    terms = model.terms(subjects)
    terms["neighbours"], scatter = _neighbours_term(model, subjects, near)
    estimate = np.exp(model.base + sum(terms.values()))
    unseen_years = np.abs(subjects.years - np.clip(subjects.years, model.date.axis.low, model.date.axis.high))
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
    """For one house. `neighbours` has a row for each sale: its distance, log price and the columns of `Subjects`."""
    model = PriceModel.from_json(model_json)
    distance_m, log_price, *facts = np.array(neighbours, dtype=float).T
    sold = Subjects(*facts)
    near = Neighbours(*np.array([distance_m, sold.log_area, sold.log_plot, model.residuals(sold, log_price)])[:, None])
    found = predict(model, Subjects(*np.array(subject, dtype=float)[:, None]), near)
    return {"base_price": np.exp(model.base).item(), **{name: values.item() for name, values in found.items()}}
