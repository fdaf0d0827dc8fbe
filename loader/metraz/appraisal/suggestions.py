"""Suggests grades for what can be measured, and weights from the sales. It never touches what the appraiser has set."""

import math
from bisect import bisect_right
from itertools import pairwise
from statistics import StatisticsError, correlation, quantiles
from typing import Any

from metraz.appraisal.valuation import USUAL_WEIGHTS, Feature, Grade, Valuation
from metraz.appraisal.working import work_out

# Graded by where a figure lies among the sales'. A smaller property sells for more a square metre.
BANDED = {"area", "plot", "location"}
SMALLER_IS_BETTER = {"area"}
# Figures that differ by less than a twentieth, or price levels by less than three points, are all alike.
LEAST_SPREAD_SHARE, LEAST_SPREAD_PCT = 0.05, 3
# Graded by a fixed rule, from 0 for the worst to 1 for the best.
SHAPES = {"compact": 1, "elongated": 0.5, "irregular": 0, "in_pieces": 0}
HIGHEST_WALK_UP_FLOOR = 4
FEWEST_TO_CORRELATE = 6
OWN_FEATURE_WEIGHT = 10


def _price_levels_pct(model_json: str | None, places: list[Any]) -> list[float | None]:
    """By the price model's map, against a typical place in the county."""
    if not model_json:
        return [None] * len(places)
    import numpy as np

    from metraz_core.prices import PriceModel

    model = PriceModel.from_json(model_json)
    if model.method != "splines":
        return [None] * len(places)
    levels: list[float | None] = (100 * np.expm1(model.location(*np.array(places, dtype=float).T))).tolist()
    return levels


def _floor_rank(floor: int | None) -> float | None:
    """The ground floor is the worst, and those just above it the best."""
    if floor is None:
        return None
    return 0 if floor <= 1 else 1 if floor <= HIGHEST_WALK_UP_FLOOR else 0.5


def _measures(code: str, valuation: Valuation, rows: list[dict[str, Any]]) -> list[float | None]:
    """The subject's and then each sale's. Condition, like all else that no source records, has none."""
    subject = valuation.subject
    properties = [vars(subject) | {"area_m2": subject.area_m2}, *rows]
    if code == "location" and valuation.evidence.scenery:
        places = [valuation.evidence.point_xy, *((row["x"], row["y"]) for row in rows)]
        return _price_levels_pct(valuation.evidence.scenery.price_model_json, places)
    if code == "area":
        return [each["area_m2"] for each in properties]
    if code == "plot":
        return [each["plot_area_m2"] for each in properties]
    if code == "floor":
        return [_floor_rank(each["floor"]) for each in properties]
    if code == "shape":
        return [SHAPES.get(each["shape"]) for each in properties]
    return [None] * len(properties)


def _limits(feature: Feature, measures: list[float]) -> list[float]:
    """Round figures that part the sales into equal groups. Each step is at least what can be told apart."""
    if len(measures) < 3:
        return []
    middle = quantiles(measures, n=2, method="inclusive")[0]
    least_step = LEAST_SPREAD_PCT if feature.code == "location" else LEAST_SPREAD_SHARE * middle
    limits = quantiles(measures, n=feature.best_grade, method="inclusive")
    if any(high - low < least_step for low, high in pairwise(limits)):
        limits = [middle + least_step * (place - (len(limits) - 1) / 2) for place in range(len(limits))]
    digits = -math.floor(math.log10(least_step))
    return [round(limit, digits) for limit in limits]


def _grade_of(feature: Feature, measure: float | None) -> Grade | None:
    if measure is None or (feature.code in BANDED and not feature.limits):
        return None
    if feature.code not in BANDED:
        return Grade(1 + round(measure * (feature.best_grade - 1)), is_suggested=True)
    band = bisect_right(feature.limits, measure)
    return Grade(feature.best_grade - band if feature.code in SMALLER_IS_BETTER else band + 1, is_suggested=True)


def _is_own(grade: Grade | None) -> bool:
    return grade is not None and not grade.is_suggested


def _suggest_grades(feature: Feature, valuation: Valuation, rows: list[dict[str, Any]]) -> None:
    sales, code = valuation.counted_sales, feature.code
    own_measure, *measures = _measures(code, valuation, rows)
    if feature.descriptions:
        # The scale is now in the appraiser's words, which no measure follows.
        own_measure, measures = None, [None] * len(measures)
    # Once the appraiser has graded on a scale, it must stay what it was.
    is_relied_on = _is_own(feature.grade) or any(_is_own(sale.grades.get(code)) for sale in sales)
    if code in BANDED and not ((is_relied_on or feature.descriptions) and feature.limits):
        feature.limits = _limits(feature, [measure for measure in measures if measure is not None])
    if not _is_own(feature.grade):
        feature.grade = _grade_of(feature, own_measure)
    for sale, measure in zip(sales, measures, strict=True):
        if not _is_own(sale.grades.get(code)):
            sale.grades.pop(code, None)
            if grade := _grade_of(feature, measure):
                sale.grades[code] = grade


def _strength(feature: Feature, valuation: Valuation, unit_prices: list[float]) -> float:
    """From a half where its grades do not rise with the price, to two where they explain it. One if nothing shows."""
    graded = [
        (sale.grades[feature.code].grade, price)
        for sale, price in zip(valuation.counted_sales, unit_prices, strict=True)
        if feature.code in sale.grades
    ]
    if len(graded) < FEWEST_TO_CORRELATE:
        return 1
    try:
        return 0.5 + 1.5 * max(correlation([grade for grade, _ in graded], [price for _, price in graded]), 0)
    except StatisticsError:
        # Every sale has the same grade, or price.
        return 0.5


def _suggest_weights(valuation: Valuation, unit_prices: list[float]) -> None:
    """What the appraiser's own weights leave is shared out in whole per cents."""
    open_features = [feature for feature in valuation.features if feature.is_weight_suggested]
    left_pct = max(100 - sum(each.weight_pct for each in valuation.features if not each.is_weight_suggested), 0)
    usual = USUAL_WEIGHTS[valuation.subject.kind]
    claims = [
        usual.get(each.code, OWN_FEATURE_WEIGHT) * _strength(each, valuation, unit_prices) for each in open_features
    ]
    for place, feature in enumerate(open_features):
        share_pct = left_pct * claims[place] / sum(claims[place:])
        is_last = feature is open_features[-1]
        feature.weight_pct = round(left_pct, 2) if is_last else min(round(share_pct), math.floor(left_pct))
        left_pct -= feature.weight_pct


def suggest(valuation: Valuation) -> None:
    rows = work_out(valuation).rows
    for feature in valuation.features:
        _suggest_grades(feature, valuation, rows)
    _suggest_weights(valuation, [row["adjusted_net_price_per_m2"] for row in rows])


def accept_suggestions(valuation: Valuation) -> None:
    """They become the appraiser's own."""
    for feature in valuation.features:
        feature.is_weight_suggested = False
        feature.grade = feature.grade and Grade(feature.grade.grade)
    for sale in valuation.counted_sales:
        sale.grades = {code: Grade(grade.grade) for code, grade in sale.grades.items()}
