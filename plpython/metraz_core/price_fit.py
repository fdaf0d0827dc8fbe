"""Fits the price model: splines, then how far to trust near, similar sales, and the interval.

It runs in the server, because a past date or a property that has been sold needs a fit of its own.
"""

from collections.abc import Iterator

import numpy as np

from metraz_core.nearest import Rows
from metraz_core.neighbours import nearest_sales
from metraz_core.prices import CURVES, Curve, PriceModel, Surface, season_basis
from metraz_core.runtime import Floats
from metraz_core.sales import Sales
from metraz_core.segments import SEGMENTS
from metraz_core.smoothing import Term, fit_terms
from metraz_core.splines import Axis, surface_basis

FEWEST_FOR_SPLINES = 100
# As in sql/schema/price_models.sql.
MOST_FITTED = 40_000
# What the slopes of log price are expected to be before any sale is seen. That on area is each segment's own.
PRIOR_SLOPES = {"plot": 0.15, "floor": 0.0, "rooms": 0.0, "storeys": 0.0, "date": 0.0}
SLOPE_SPREADS = {"area": 0.25, "plot": 0.12, "floor": 0.05, "rooms": 0.1, "storeys": 0.1, "date": 0.08}
CURVE_SEGMENTS = {"area": 8, "plot": 8, "floor": 4, "rooms": 2, "storeys": 3}
SEASON_SPREAD = 0.02
CATEGORY_SPREAD = 1.0
SALES_A_DATE_KNOT = 4000
# Later sales miss by a little more than those that the interval is set on, even with the trend allowed for.
FUTURE_WIDENING = 1.05
TRIAL_SALES, TRIAL_FOLDS = 1200, 6
NOISES = (0.3, 1, 3, 10, 50)
CAUTIOUS_NOISE = 10
# How much of a price its building shares. Chosen on the older 80% of sales in Kraków, Łódź and Łomża.
BUILDING_SHARE = 0.1


def _axis(values: Floats, segments: int, degree: int, least_span: float) -> Axis:
    """A few extreme values should not take the knots away from the rest."""
    known = values[~np.isnan(values)]
    low, high = np.quantile(known, [0.002, 0.998]) if len(known) else (0, 0)
    return Axis(float(min(low, high - least_span)), float(high), segments, degree)


def _differences(size: int, order: int) -> Floats:
    differences = np.diff(np.eye(size), order, axis=0)
    return differences.T @ differences


def _date_segments(years: Floats) -> int:
    """Knots two years apart leave the seasons to their own term. A large market can show a turn within half a year."""
    span = np.ptp(years)
    return int(np.clip(np.clip(len(years) / SALES_A_DATE_KNOT, span / 2, span * 2), 1, 24))


def _curve_axes(sales: Sales, has_splines: bool) -> dict[str, Axis]:
    """The area's comes first."""
    segments = CURVE_SEGMENTS | {"date": _date_segments(sales.years)}
    axes = {}
    for name, column in CURVES.items():
        values = getattr(sales, column)
        if np.isfinite(values).any():
            shape = (segments[name], 3) if has_splines else (1, 1)
            axes[name] = _axis(values, *shape, least_span=0.25 if name == "date" else 0.5)
    return axes


def _map_axes(sales: Sales, has_splines: bool) -> tuple[Axis, Axis]:
    east, north = (_axis(values, 1, 3 if has_splines else 1, 200) for values in (sales.x, sales.y))
    if has_splines:
        cells_across = np.clip(np.sqrt(len(sales.x)) / 4, 3, 20)
        cell_m = np.sqrt((east.high - east.low) * (north.high - north.low)) / cells_across
        east, north = (
            axis._replace(segments=int(np.clip((axis.high - axis.low) / cell_m, 1, 40))) for axis in (east, north)
        )
    return east, north


def _curve_term(axis: Axis, values: Floats, slope: float, spread: float) -> Term:
    basis = axis.basis(np.nan_to_num(values, nan=float(np.nanmedian(values))))
    ends = np.zeros(axis.size)
    ends[[0, -1]] = np.array([-1, 1]) / ((axis.size - 1) * axis.step * spread)
    prior = slope * axis.step * np.arange(axis.size, dtype=float)
    return Term(basis, _differences(axis.size, 2), axis.size - 2, np.outer(ends, ends), prior)


def _category_term(categories: Axis, dates: Axis, sales: Sales) -> Term:
    """With a single category it is held at nothing, and leaves the trend to the date's curve."""
    size = categories.size * dates.size
    roughness = np.kron(np.eye(categories.size), _differences(dates.size, 1)).astype(float)
    spread = CATEGORY_SPREAD if np.ptp(sales.category) else 1e-4
    basis = surface_basis(categories, dates, sales.category, sales.years)
    return Term(basis, roughness, size - categories.size, np.eye(size) / dates.size / spread**2, np.zeros(size))


def _location_term(east: Axis, north: Axis, sales: Sales, spread: float) -> Term:
    roughness = np.kron(_differences(east.size, 1), np.eye(north.size)) + np.kron(
        np.eye(east.size), _differences(north.size, 1)
    )
    size = east.size * north.size
    basis = surface_basis(east, north, sales.x, sales.y)
    return Term(basis, roughness, size - 1, np.eye(size) / spread**2, np.zeros(size))


def _latest_slope(dates: Axis, coefficients: Floats) -> float:
    """Over two years, or over two knots where those are closer."""
    span = min(2, 2 * dates.step, dates.high - dates.low)
    before, now = dates.basis(np.array([dates.high - span, dates.high])).value(coefficients)
    return float((now - before) / span)


def _straight_line(sales: Sales) -> tuple[float, float]:
    """Without the prices that are ten times off, since one mistyped total would set it."""
    unit_prices = sales.log_price - sales.log_area
    sales = sales.take(np.abs(unit_prices - np.quantile(unit_prices, 0.5, method="lower")) < np.log(10))
    if np.ptp(sales.log_area) < 0.01:
        return float(np.exp(sales.log_price).mean()), 0.0
    slope, intercept = np.polyfit(np.exp(sales.log_area), np.exp(sales.log_price), 1)
    return float(intercept), float(slope)


def _say_of_each(sales: Sales) -> Floats:
    """A hundred sales in one building tell little more of its district than a few do."""
    _, building, counts = np.unique(sales.x + 1j * sales.y, return_inverse=True, return_counts=True)
    say: Floats = 1 / (1 + (counts[building] - 1) * BUILDING_SHARE)
    return say


def fit_splines(segment: str, sales: Sales) -> tuple[PriceModel, float]:
    """The model without its neighbours, and the degrees of freedom that it took."""
    has_splines = len(sales.x) >= FEWEST_FOR_SPLINES
    axes, (east, north) = _curve_axes(sales, has_splines), _map_axes(sales, has_splines)
    last_category = max(int(sales.category.max()), 1)
    categories = Axis(0, last_category, last_category, 1)
    slopes = PRIOR_SLOPES | {"area": SEGMENTS[segment].area_slope}

    terms = {
        name: _curve_term(axis, getattr(sales, CURVES[name]), slopes[name], SLOPE_SPREADS[name])
        for name, axis in axes.items()
    }
    terms["season"] = Term(season_basis(sales.years), np.zeros((2, 2)), 0, np.eye(2) / SEASON_SPREAD**2, np.zeros(2))
    terms["category"] = _category_term(categories, axes["date"], sales)
    terms["location"] = _location_term(east, north, sales, 1 if has_splines else 1e-4)
    area_noise = (slopes["area"] * sales.log_area_spread) ** 2
    coefficients, freedom = fit_terms(list(terms.values()), sales.log_price, area_noise, _say_of_each(sales))
    fitted = dict(zip(terms, coefficients, strict=True))

    # Each term is measured from its median over the sales, so that the base is a typical property's price.
    season, base = fitted.pop("season"), 0.0
    for name, each in fitted.items():
        level = float(np.median(terms[name].basis.value(each)))
        fitted[name], base = each - level, base + level

    curves = {name: Curve(axis, fitted[name], slopes[name], 1) for name, axis in axes.items()}
    trend = SEGMENTS[segment].trend_carried * _latest_slope(axes["date"], fitted["date"])
    curves["date"] = Curve(axes["date"], fitted["date"], trend, 1.5)
    model = PriceModel(
        segment,
        "splines" if has_splines else "log-linear",
        _straight_line(sales),
        base,
        curves,
        season,
        Surface(categories, axes["date"], fitted["category"]),
        Surface(east, north, fitted["location"]),
    )
    return model, freedom


def _trials(years: Floats) -> Iterator[tuple[Rows, Rows]]:
    """Pairs of sales to know and sales to price. In a large market those known are earlier, as they are in use."""
    by_date = np.argsort(years, kind="stable")
    if len(years) < TRIAL_SALES:
        for fold in range(TRIAL_FOLDS):
            yield np.delete(by_date, np.s_[fold::TRIAL_FOLDS]), by_date[fold::TRIAL_FOLDS]
        return
    random = np.random.default_rng(0)
    for turns in np.array_split(np.arange(int(0.6 * len(years)), len(years)), TRIAL_FOLDS):
        yield by_date[: turns[0]], random.permutation(by_date[turns])[: TRIAL_SALES // TRIAL_FOLDS]


def _trial_misses(model: PriceModel, sales: Sales, residuals: Floats, noises: tuple[float, ...]) -> dict[float, Floats]:
    """For each noise, a row of misses and a row of the scatters that were expected of them."""
    found: dict[float, list[Floats]] = {noise: [] for noise in noises}
    for known, asked in _trials(sales.years):
        near = nearest_sales(sales.take(known), residuals[known], sales.take(asked))
        kriging = model.kriging(sales.take(asked), near)
        for noise in noises:
            verdict = kriging.solve(model._replace(noise=noise).noise_of(near.sales))
            found[noise].append(np.array([residuals[asked] - verdict.centre, verdict.scatter]))
    return {noise: np.hstack(parts) for noise, parts in found.items()}


def student_quantile(normal: float, freedom: float) -> float:
    """Student's t at the probability of this quantile of the normal, to within 0.005 from six degrees of freedom."""
    first = (normal**3 + normal) / 4
    second = (5 * normal**5 + 16 * normal**3 + 3 * normal) / 96
    third = (3 * normal**7 + 19 * normal**5 + 17 * normal**3 - 15 * normal) / 384
    return normal + first / freedom + second / freedom**2 + third / freedom**3


def _capped_mean(misses: Floats, cap: float) -> float:
    capped = np.abs(misses).clip(max=cap)
    return float(capped.mean())


def _with_neighbours(model: PriceModel, sales: Sales, residuals: Floats, freedom: float) -> PriceModel:
    """Chooses the noise and the interval on the sales themselves."""
    count = len(residuals)
    trials = _trial_misses(model, sales, residuals, NOISES if count >= FEWEST_FOR_SPLINES else (CAUTIOUS_NOISE,))
    mean_misses = {noise: _capped_mean(misses, 4 * model.scatter) for noise, (misses, _) in trials.items()}
    noise = min(mean_misses, key=lambda each: mean_misses[each])
    scaled = np.divide(*trials[noise])
    if count >= FEWEST_FOR_SPLINES:
        reach = np.maximum(np.quantile(scaled, [0.05, 0.95]) * [-1, 1], 1)
    else:
        # Too few sales to count tails on.
        reach = np.full(2, student_quantile(1.645, count - freedom) * max(1.4826 * np.median(np.abs(scaled)), 1))
    # The smooth terms have seen these sales, so new ones will miss by more.
    below, above = (FUTURE_WIDENING * reach / (1 - freedom / count)).tolist()
    return model._replace(noise=noise, reach=(below, above))


def fit_price_model(segment: str, sales: Sales) -> tuple[PriceModel, Floats]:
    """The model, and each sale's residual."""
    model, freedom = fit_splines(segment, sales)
    residuals = model.residuals(sales)
    model = model._replace(scatter=max(float(np.median(np.abs(residuals))), 0.01))
    return _with_neighbours(model, sales, residuals, freedom), residuals


def fit_prices(segment: str, sales: list[list[float | None]]) -> dict[str, str]:
    """For SQL."""
    model, _ = fit_price_model(segment, Sales.from_rows(sales))
    return {"model": model.to_json(), "method": model.method}
