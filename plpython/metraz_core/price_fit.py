"""Fits the price model: penalised B-splines (Eilers and Marx, 1996), then a correction from near, similar sales.

It runs in the server, because a past date or a house that has been sold needs a fit of its own.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metraz_core.nearest import nearest
from metraz_core.prices import (
    NEIGHBOURS,
    Curve,
    Likeness,
    Neighbours,
    PriceModel,
    Subjects,
    neighbours_verdict,
    place_weights,
    season_basis,
)
from metraz_core.runtime import Floats
from metraz_core.splines import Axis, Basis, surface_basis

FEWEST_FOR_SPLINES = 100
# What the slopes of log price are expected to be before any sale is seen, and how surely.
PRIOR_SLOPES = {"area": (0.7, 0.25), "plot": (0.15, 0.12), "date": (0.0, 0.08)}
SEASON_SPREAD = 0.02
# Later sales miss by a little more than left-out ones of the same period, even with the trend allowed for.
FUTURE_WIDENING = 1.05
ROUNDS = 8
CHOOSE_ON_SALES = 3000
LIKENESSES = [Likeness(*each) for each in itertools.product((0.3, 0.8), (0.15, 0.4), (0.3, 1.0), (0.1, 1, 10))]
CAUTIOUS = Likeness(1.0, 0.4, 1.5, 10)


class Sales(NamedTuple):
    x: Floats
    y: Floats
    log_area: Floats
    log_plot: Floats
    years: Floats
    log_price: Floats
    log_area_spread: Floats  # 0 for a stated area

    def take(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Sales":
        return Sales(*(column[rows] for column in self))

    @property
    def subjects(self) -> Subjects:
        return Subjects(*self[:5])


class _Term(NamedTuple):
    basis: Basis
    roughness: Floats  # the penalty whose weight is chosen from the data
    prior_precision: Floats
    prior: Floats


def _axis(values: Floats, segments: int, degree: int, least_span: float) -> Axis:
    """A few extreme values should not take the knots away from the rest."""
    known = values[~np.isnan(values)]
    low, high = np.quantile(known, [0.002, 0.998]) if len(known) else (0, 0)
    return Axis(float(min(low, high - least_span)), float(high), segments, degree)


def _differences(size: int, order: int) -> Floats:
    differences = np.diff(np.eye(size), order, axis=0)
    return differences.T @ differences


def _curve_term(axis: Axis, values: Floats, name: str) -> _Term:
    slope, spread = PRIOR_SLOPES[name]
    basis = axis.basis(
        np.where(np.isnan(values), np.median(values[~np.isnan(values)]) if np.isfinite(values).any() else 0, values)
    )
    ends = np.zeros(axis.size)
    ends[[0, -1]] = np.array([-1, 1]) / ((axis.size - 1) * axis.step * spread)
    return _Term(
        basis, _differences(axis.size, 2), np.outer(ends, ends), slope * axis.step * np.arange(axis.size, dtype=float)
    )


def _location_term(east: Axis, north: Axis, sales: Sales, spread: float) -> _Term:
    roughness = np.kron(_differences(east.size, 1), np.eye(north.size)) + np.kron(
        np.eye(east.size), _differences(north.size, 1)
    )
    size = east.size * north.size
    return _Term(surface_basis(east, north, sales.x, sales.y), roughness, np.eye(size) / spread**2, np.zeros(size))


class _Design:
    """The terms' basis functions at each sale. The last term is the location, which has hundreds of them.

    Sales in one cell of its grid share the same few, so each cell is one small dense block.
    """

    def __init__(self, terms: list[_Term], blocks: list[slice]) -> None:
        self.size = blocks[-1].stop
        self.basis = Basis(
            np.hstack([term.basis.columns + block.start for term, block in zip(terms, blocks, strict=True)]),
            np.hstack([term.basis.weights for term in terms]),
        )
        location, first = terms[-1].basis, blocks[-1].start
        curves = np.zeros((len(location.columns), first))
        for term, block in zip(terms[:-1], blocks, strict=False):
            np.put_along_axis(curves, term.basis.columns + block.start, term.basis.weights, axis=1)
        self._order = np.argsort(location.columns[:, 0], kind="stable")
        self._values = np.hstack([curves, location.weights])[self._order]
        _, starts = np.unique(location.columns[self._order, 0], return_index=True)
        self._cells = [slice(start, end) for start, end in itertools.pairwise([*starts, len(curves)])]
        self._columns = np.array([np.r_[:first, location.columns[row] + first] for row in self._order[starts]])

    def normal_equations(self, weights: Floats, target: Floats) -> tuple[Floats, Floats]:
        """XᵀWX and XᵀWy."""
        weighted = self._values * weights[self._order, None]
        products = np.array([weighted[cell].T @ self._values[cell] for cell in self._cells])
        places = self._columns[:, :, None] * self.size + self._columns[:, None, :]
        system = np.bincount(places.ravel(), products.ravel(), self.size**2).reshape(self.size, self.size)
        shares = self.basis.weights * (weights * target)[:, None]
        right = np.bincount(self.basis.columns.ravel(), shares.ravel(), self.size)
        return np.asarray(system, dtype=float), np.asarray(right, dtype=float)


def _fit_terms(terms: list[_Term], sales: Sales) -> tuple[list[Floats], float]:
    """Each term's coefficients, the first term's rising, and the fit's degrees of freedom.

    Every round reweights the sales by Student's t, so that token prices count for nothing, and moves each
    smoothing weight towards its restricted-likelihood optimum (Wood and Fasiolo, 2017).
    """
    ends = np.cumsum([len(term.prior) for term in terms])
    blocks = [slice(end - len(term.prior), end) for term, end in zip(terms, ends, strict=True)]
    design = _Design(terms, blocks)
    prior = np.concatenate([term.prior for term in terms])
    target = sales.log_price - design.basis.value(prior)
    residuals = target - np.median(target)
    smoothing, falling, freedom = np.full(len(terms), 300.0), np.zeros(len(terms[0].prior) - 1, bool), 0.0
    steps = np.diff(np.eye(len(terms[0].prior)), axis=0)

    for _ in range(ROUNDS):
        noise = max(1.4826 * np.median(np.abs(residuals)), 0.01) ** 2 * len(target) / (len(target) - freedom)
        area_noise = (PRIOR_SLOPES["area"][0] * sales.log_area_spread) ** 2
        variance = np.maximum(noise - area_noise.mean(), noise / 2) + area_noise
        weights = 5 / (4 * variance + residuals**2)
        system, right = design.normal_equations(weights, target)
        system += 1e-4 * np.eye(design.size)
        penalty = np.zeros_like(system)
        for weight, term, block in zip(smoothing, terms, blocks, strict=True):
            penalty[block, block] = weight * term.roughness + term.prior_precision
        system[blocks[0], blocks[0]] += 1e7 * steps.T * falling @ steps
        right[blocks[0]] -= 1e7 * steps.T * falling @ steps @ prior[blocks[0]]
        # Inverted directly, a system this badly conditioned loses its symmetry, and a per cent of a price.
        inverse_root = np.linalg.inv(np.linalg.cholesky(system + penalty))
        covariance = inverse_root.T @ inverse_root
        change = covariance @ right
        residuals = target - design.basis.value(change)
        falling |= np.diff((change + prior)[blocks[0]]) < 0
        freedom = min(ends[-1] - np.sum(covariance * penalty), len(target) / 2)
        for index, (term, block) in enumerate(zip(terms, blocks, strict=True)):
            if (roughness := change[block] @ term.roughness @ change[block]) > 1e-12:
                rank = len(term.prior) - (1 if term is terms[-1] else 2)
                used = rank - smoothing[index] * np.sum(covariance[block, block] * term.roughness)
                smoothing[index] = np.clip(max(used, 0.05) / roughness, 1, 1e7)
    coefficients = [(change + prior)[block] for block in blocks]
    coefficients[0] = np.maximum.accumulate(coefficients[0])
    return coefficients, float(freedom)


def nearest_sales(sales: Sales, residuals: Floats, subjects: Subjects, skip: int = 0) -> Neighbours:
    count = min(NEIGHBOURS + skip, len(residuals))
    distances_m, rows = nearest(sales.x, sales.y, np.column_stack([subjects.x, subjects.y]), count)
    distances_m, rows = distances_m[:, skip:], rows[:, skip:]
    return Neighbours(distances_m, sales.log_area[rows], sales.log_plot[rows], residuals[rows])


def _student_95th(freedom: float) -> float:
    """The 95% point of Student's t, to within 0.001 from six degrees of freedom."""
    return 1.64485 + 1.52377 / freedom + 1.42020 / freedom**2 + 0.98300 / freedom**3


def _with_neighbours(model: PriceModel, sales: Sales, residuals: Floats, freedom: float) -> PriceModel:
    """Chooses the likeness and the interval on the sales themselves, each left out of its own neighbours."""
    rows = np.random.default_rng(0).permutation(len(residuals))[:CHOOSE_ON_SALES]
    sample = sales.take(rows)
    near = nearest_sales(sales, residuals, sample.subjects, skip=1)

    def misses(likeness: Likeness) -> tuple[Floats, Floats]:
        centre, scatter = neighbours_verdict(
            near, place_weights(near, sample.log_plot, likeness), sample.log_area, likeness, model.scatter
        )
        return residuals[rows] - centre, scatter

    choices = LIKENESSES if len(residuals) >= FEWEST_FOR_SPLINES else [CAUTIOUS]
    likeness = min(choices, key=lambda choice: float(np.mean(np.minimum(np.abs(misses(choice)[0]), 4 * model.scatter))))
    scaled = np.divide(*misses(likeness))
    if len(rows) >= FEWEST_FOR_SPLINES:
        reach = np.maximum(np.quantile(scaled, [0.05, 0.95]) * [-1, 1], 1)
    else:
        # Too few sales to count tails on.
        reach = np.full(2, _student_95th(len(rows) - freedom) * max(1.4826 * np.median(np.abs(scaled)), 1))
    # The smooth terms have seen these sales, so new ones will miss by more.
    below, above = (FUTURE_WIDENING * reach / (1 - freedom / len(residuals))).tolist()
    return model._replace(likeness=likeness, reach=(below, above))


def _straight_line(sales: Sales) -> tuple[float, float]:
    if np.ptp(sales.log_area) < 0.01:
        return float(np.exp(sales.log_price).mean()), 0.0
    slope, intercept = np.polyfit(np.exp(sales.log_area), np.exp(sales.log_price), 1)
    return float(intercept), float(slope)


def fit_price_model(sales: Sales) -> tuple[PriceModel, Floats]:
    """The model, and each sale's residual."""
    count = len(sales.x)
    has_splines = count >= FEWEST_FOR_SPLINES
    shape = (8, 3) if has_splines else (1, 1)
    # Knots two years apart leave the seasons to their own term, and so keep them out of the trend.
    date_shape = (int(np.clip(np.ptp(sales.years) / 2, 1, 24)), 3) if has_splines else shape
    axes = [
        _axis(sales.log_area, *shape, 0.5),
        _axis(sales.log_plot, *shape, 0.5),
        _axis(sales.years, *date_shape, 0.25),
    ]
    east, north = (_axis(values, 1, shape[1], 200) for values in (sales.x, sales.y))
    if has_splines:
        cell_m = np.sqrt((east.high - east.low) * (north.high - north.low)) / np.clip(np.sqrt(count) / 4, 3, 20)
        east, north = (
            axis._replace(segments=int(np.clip((axis.high - axis.low) / cell_m, 1, 40))) for axis in (east, north)
        )

    inputs = (sales.log_area, sales.log_plot, sales.years)
    terms = [_curve_term(*each) for each in zip(axes, inputs, PRIOR_SLOPES, strict=True)]
    terms.append(_Term(season_basis(sales.years), np.zeros((2, 2)), np.eye(2) / SEASON_SPREAD**2, np.zeros(2)))
    terms.append(_location_term(east, north, sales, 1 if has_splines else 1e-4))
    coefficients, freedom = _fit_terms(terms, sales)
    # Each term is measured from its median over the sales, so that the base is a typical house's price.
    levels = [float(np.median(term.basis.value(each))) for term, each in zip(terms, coefficients, strict=True)]
    levels[3] = 0  # the seasons average to nothing already
    area, plot, date, season, location = (each - level for each, level in zip(coefficients, levels, strict=True))

    recent = axes[2].basis(np.array([max(axes[2].low, axes[2].high - 2), axes[2].high])).value(date)
    model = PriceModel(
        "splines" if has_splines else "log-linear",
        count,
        _straight_line(sales),
        sum(levels),
        Curve(axes[0], area, PRIOR_SLOPES["area"][0], 1),
        Curve(axes[1], plot, PRIOR_SLOPES["plot"][0], 1),
        Curve(axes[2], date, float(np.diff(recent)[0] / min(2, axes[2].high - axes[2].low)), 1.5),
        season,
        east,
        north,
        location,
        CAUTIOUS,
        0,
        (0, 0),
    )
    residuals = model.residuals(sales.subjects, sales.log_price)
    model = model._replace(scatter=max(float(np.median(np.abs(residuals))), 0.01))
    return _with_neighbours(model, sales, residuals, freedom), residuals


def fit_prices(*columns: list[float | None]) -> dict[str, str]:
    """For SQL, which gives the columns of `Sales` as lists."""
    model, _ = fit_price_model(Sales(*np.array(columns, dtype=float)))
    return {"model": model.to_json(), "method": model.method}
