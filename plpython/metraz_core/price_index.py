"""A quality-adjusted price index: the price model's splines take out what was sold, and the rest is by period."""

import numpy as np
from numpy.typing import NDArray

from metraz_core.price_fit import MOST_FITTED, fit_splines, student_quantile
from metraz_core.runtime import Floats
from metraz_core.sales import Sales

FEWEST_IN_A_PERIOD = 5
# Sales within a square of this side share a level that the splines are too coarse for. For flats it is a building.
PLACE_M = {"flat": 1}
NEIGHBOURHOOD_M = 200

Labels = NDArray[np.intp]


def _prices_of_like_things(segment: str, sales: Sales) -> tuple[Floats, float]:
    """Log prices less every term but time, and the degrees of freedom that those took."""
    sample = sales.take(slice(None, None, -(-len(sales.x) // MOST_FITTED)))
    model, freedom = fit_splines(segment, sample)
    terms = model.terms(sales)
    del terms["date"]
    # A category's drift is part of the market's movement.
    terms["category"] = model.category(sales.category, np.full(len(sales.x), np.median(sales.years)))
    return sales.log_price - sum(terms.values()), freedom


def _places(segment: str, sales: Sales) -> Labels:
    side_m = PLACE_M.get(segment, NEIGHBOURHOOD_M)
    squares = np.column_stack([sales.x // side_m, sales.y // side_m, sales.category])
    return np.unique(squares, axis=0, return_inverse=True)[1].ravel()


def _shared_variance_ratio(residuals: Floats, places: Labels) -> float:
    """The variance of a place's level over that of a sale within it."""
    counts = np.bincount(places)
    within_freedom = len(residuals) - len(counts)
    if within_freedom < 10:
        return 0
    means = np.bincount(places, residuals) / counts
    within = max(float(np.sum((residuals - means[places]) ** 2)) / within_freedom, 1e-6)
    return max(float(np.mean(means**2 - within / counts)), 0) / within


def _period_levels(prices: Floats, periods: Labels, places: Labels) -> tuple[Floats, Floats]:
    """Generalised least squares with a random level for each place: the levels, and their covariance."""
    in_period = np.bincount(periods)
    residuals = prices - (np.bincount(periods, prices) / in_period)[periods]
    ratio = _shared_variance_ratio(residuals, places)
    pooled = ratio / (1 + ratio * np.bincount(places))

    def by_place_and_period(figures: Floats) -> Floats:
        shape = (len(pooled), len(in_period))
        return np.bincount(places * shape[1] + periods, figures, shape[0] * shape[1]).reshape(shape).astype(float)

    counts = by_place_and_period(np.ones(len(prices)))

    def scores(figures: Floats) -> Floats:
        """Each place's share of XᵀV⁻¹y."""
        return by_place_and_period(figures) - counts * (pooled * np.bincount(places, figures))[:, None]

    inverse = np.linalg.inv(np.diag(in_period) - counts.T @ (counts * pooled[:, None]))
    levels = inverse @ scores(prices).sum(axis=0)
    misses = prices - levels[periods]
    variance = (misses @ misses - pooled @ np.bincount(places, misses) ** 2) / max(len(prices) - len(levels), 1)
    # The sandwich allows for places that drift apart, but runs low with few of them. The wider of the two is used.
    shares = scores(misses) @ inverse
    return levels, np.array([variance * inverse, shares.T @ shares])


def price_index(segment: str, rows: list[list[float | None]], periods: list[int]) -> list[tuple[float, ...]]:
    """For SQL. A row for each period with enough sales: its label, its index, and the ends of a 95% interval."""
    sales = Sales.from_rows(rows)
    labels, numbers, counts = np.unique(periods, return_inverse=True, return_counts=True)
    shown = np.flatnonzero(counts >= FEWEST_IN_A_PERIOD)
    if not len(shown):
        return []
    prices, freedom = _prices_of_like_things(segment, sales)
    levels, covariances = _period_levels(prices, numbers, _places(segment, sales))

    base = shown[0]
    change = levels[shown] - levels[base]
    variances = covariances[:, shown, shown] + covariances[:, base, base, None] - 2 * covariances[:, base, shown]
    left = max(len(prices) - freedom - len(labels), 3)
    margin = student_quantile(1.96, left) * np.sqrt(
        variances.max(axis=0).clip(0) * max(len(prices) - len(labels), 3) / left
    )
    index, low, high = (100 * np.exp(change + side * margin) for side in (0, -1, 1))
    return list(zip(labels[shown].tolist(), index.tolist(), low.tolist(), high.tolist(), strict=True))
