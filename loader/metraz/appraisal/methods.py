"""The two comparative methods (Dz.U. 2023 poz. 1832, § 8), as pure functions. Prices are in złoty for a square metre.

The workbook has the same arithmetic as formulas, and a test holds the two equal.
"""

import math
from collections.abc import Sequence
from datetime import date
from statistics import fmean
from typing import NamedTuple

MEAN_PRICE_NEEDS, PAIRWISE_NEEDS = 11, 3
# The professional note NI 1 allows a final factor in this range, with a reason.
LEAST_K, MOST_K = 0.9, 1.1
ROUNDINGS_ZL = (1, 10, 100, 1000)


class Graded(NamedTuple):
    """A feature of the property. Grades run from 1 to the best, and None is a grade not yet given."""

    weight: float
    best_grade: int
    grade: int | None


class Prices(NamedTuple):
    lowest: float
    mean: float
    highest: float


class Coefficient(NamedTuple):
    at_worst: float
    at_best: float
    own: float


class Result(NamedTuple):
    unit_value: float
    # Times the area and K, and that rounded.
    exact_zl: float
    value_zl: int


def adjusted_unit_price(price_zl: float, area_m2: float, sold_on: date, on_date: date, trend_pct: float) -> float:
    return price_zl / area_m2 * math.pow(1 + trend_pct / 100, (on_date - sold_on).days / 365.25)


def spread_of(unit_prices: Sequence[float]) -> Prices:
    return Prices(min(unit_prices), fmean(unit_prices), max(unit_prices))


def coefficient(feature: Graded, prices: Prices) -> Coefficient:
    """Two straight pieces, which meet at the weight itself for the middle grade. An ungraded feature has that too."""
    weight = feature.weight
    at_worst, at_best = weight * prices.lowest / prices.mean, weight * prices.highest / prices.mean
    if feature.grade is None:
        return Coefficient(at_worst, at_best, weight)
    # From -1 at the worst grade to 1 at the best.
    position = 2 * (feature.grade - 1) / (feature.best_grade - 1) - 1
    step = weight - at_worst if position < 0 else at_best - weight
    return Coefficient(at_worst, at_best, weight + position * step)


def mean_price_unit_value(features: Sequence[Graded], prices: Prices) -> float:
    return prices.mean * sum(coefficient(feature, prices).own for feature in features)


def correction(feature: Graded, sale_grade: int | None, prices: Prices) -> float:
    """What one feature adds to a sale's unit price. Nothing, unless both sides are graded."""
    if feature.grade is None or sale_grade is None:
        return 0.0
    return (prices.highest - prices.lowest) * feature.weight * (feature.grade - sale_grade) / (feature.best_grade - 1)


def pairwise_unit_value(unit_prices: Sequence[float], corrections: Sequence[Sequence[float]]) -> float:
    return fmean(price + sum(each) for price, each in zip(unit_prices, corrections, strict=True))


def result(unit_value: float, area_m2: float, k: float, rounding_zl: int) -> Result:
    """A half is rounded up, as in a spreadsheet."""
    exact_zl = unit_value * area_m2 * k
    return Result(unit_value, exact_zl, math.floor(round(exact_zl / rounding_zl, 6) + 0.5) * rounding_zl)
