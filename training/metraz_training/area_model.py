"""The default model: storeys stacked under a roof, with a few numbers fitted on house designs.

    usable area = efficiency × (footprint − garage) × floors

Each upper storey adds to `floors` the share of it that has enough headroom. That share rises with the
ridge and stops at one, so the shape holds far outside the designs, whatever the fitted numbers are.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import HuberRegressor, LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold

from metraz_core.area import COVERED, GARAGE, HEADROOM, HEIGHT, KNEE_WALL, ROOF_CODES, STOREYS, without
from metraz_core.runtime import Floats, open_model
from metraz_training.on_load.graph import Tensor, op, to_onnx
from metraz_training.workbooks import CREDIT, House, column, features

STOREY_M = 2.9
UPPER_LEVELS = np.arange(1.0, 5.0)
WIDTH_TO_LENGTH = 0.75
# Stairs and one-storey bays take the rest. Too few designs have a whole upper storey to fit this.
UPPER_FLOOR_SHARE = 0.9
GARAGE_FREE_BELOW_M2 = 110.0
# The designs have two storeys at most, so these ridge heights are not fitted. Polish LoD2 houses of two
# recorded storeys average 10.4 m and reach 12.4 m, so a third is as likely as not only near the top of that.
THIRD_TO_FIFTH_STOREY_M = [12.0, 14.5, 17.0]
FLAT_ROOF_STOREYS_M = [5.3, 8.7, 11.6, 14.5]

SHAPES = {
    "plinth_and_roof_m": [0.2, 0.4, 0.6, 0.8],
    "usual_knee_wall_m": [0.0, 0.3, 0.6, 0.9],
    "steepest_pitch_deg": [40, 45, 50],
}


class AreaModel(RegressorMixin, BaseEstimator):
    def __init__(
        self,
        plinth_and_roof_m: float = 0.7,
        usual_knee_wall_m: float = 0.8,
        steepest_pitch_deg: float = 50,
    ) -> None:
        self.plinth_and_roof_m = plinth_and_roof_m
        self.usual_knee_wall_m = usual_knee_wall_m
        self.steepest_pitch_deg = steepest_pitch_deg

    def _floors(self, inputs: list[Tensor]) -> Tensor:
        covered, height, storeys, knee_wall, _, roof, headroom = inputs
        flat = op("Equal", roof, ROOF_CODES["flat"])
        ridge = height.or_else(storeys * STOREY_M + (self.two_storey_ridge_m_ - 2 * STOREY_M))
        clear = ridge - (UPPER_LEVELS * STOREY_M + self.plinth_and_roof_m)

        # Height beyond what the steepest roof takes can only be wall.
        rise_per_root_area = np.tan(np.radians(self.steepest_pitch_deg)) * np.sqrt(WIDTH_TO_LENGTH) / 2
        steepest_rise = op("Sqrt", covered) * rise_per_root_area
        rise = op("Min", clear - knee_wall.or_else(self.usual_knee_wall_m), steepest_rise).clip(0.5, 99)
        gable = ((clear - headroom) / rise).clip(0, 1)
        # Hips take from the length what the slopes take from the width.
        hipped = gable * (gable * WIDTH_TO_LENGTH + (1 - WIDTH_TO_LENGTH))
        pitched = op("Where", op("Equal", roof, ROOF_CODES["hipped"]), hipped, gable)
        # Under a flat roof, 2.6 m from floor to rooftop is a whole storey and 1.6 m is a parapet.
        share = op("Where", flat, (ridge - (UPPER_LEVELS * STOREY_M + 1.6)).clip(0, 1), pitched)

        even_odds_m = op("Where", flat, FLAT_ROOF_STOREYS_M, [self.second_storey_m_, *THIRD_TO_FIFTH_STOREY_M])
        likely = op("Sigmoid", (ridge - even_odds_m) * self.storey_odds_per_m_)
        exists = (op("Ceil", storeys) - UPPER_LEVELS).clip(0, 1).or_else(likely)
        floors = (share * exists) @ np.full((len(UPPER_LEVELS), 1), UPPER_FLOOR_SHARE) + 1

        # With neither height nor storeys: the larger the footprint, the likelier a bungalow.
        scale, power = self.floors_by_footprint_
        usual = (op("Pow", covered, power) * scale).clip(1, self.two_storey_floors_)
        return op("Where", op("IsNaN", ridge), usual, floors)

    def _gross_m2(self, inputs: list[Tensor]) -> Tensor:
        covered, floors = inputs[COVERED], self._floors(inputs)
        beyond_small_m2 = covered * floors.clip(1, 2) - GARAGE_FREE_BELOW_M2
        garage = inputs[GARAGE].or_else((beyond_small_m2 * self.garage_per_m2_).clip(0, self.usual_garage_m2_))
        return op("Max", covered - garage, covered * 0.3) * floors

    def _usable_m2(self, houses: Tensor) -> Tensor:
        inputs = houses.columns(HEADROOM + 1)
        scale, power = self.efficiency_
        return self._gross_m2(inputs) * (op("Pow", inputs[COVERED], power) * scale).clip(0.6, 0.88)

    @staticmethod
    def _run(step: Any, houses: Floats) -> Floats:
        return open_model(to_onnx(lambda x: step(x.columns(HEADROOM + 1)), HEADROOM + 1))(houses)[:, 0]

    def fit(self, houses: Floats, usable_m2: Floats) -> Self:
        """Each step runs the graph built so far, so the formula exists only there."""
        two_storeys = houses[:, STOREYS] == 2
        log_covered = np.log(houses[:, [COVERED]])
        self.two_storey_ridge_m_ = float(np.median(houses[two_storeys, HEIGHT]))
        odds = LogisticRegression().fit(houses[:, [HEIGHT]], two_storeys)
        self.storey_odds_per_m_ = float(odds.coef_[0, 0])
        self.second_storey_m_ = float(-odds.intercept_[0] / odds.coef_[0, 0])

        self.floors_by_footprint_, self.two_storey_floors_ = (1.0, 0.0), 1.0
        floors = self._run(self._floors, houses)
        self.two_storey_floors_ = float(np.median(floors[two_storeys]))
        line = LinearRegression().fit(log_covered, np.log(floors))
        self.floors_by_footprint_ = (float(np.exp(line.intercept_)), float(line.coef_[0]))

        garage_m2 = houses[:, GARAGE]
        beyond_small_m2 = np.maximum(houses[:, COVERED] * floors - GARAGE_FREE_BELOW_M2, 0)
        line = LinearRegression(fit_intercept=False).fit(beyond_small_m2[:, None], garage_m2)
        self.garage_per_m2_ = float(line.coef_[0])
        self.usual_garage_m2_ = float(np.median(garage_m2[garage_m2 > 0]))

        line = HuberRegressor().fit(log_covered, np.log(usable_m2 / self._run(self._gross_m2, houses)))
        self.efficiency_ = (float(np.exp(line.intercept_)), float(line.coef_[0]))
        return self

    def to_onnx(self) -> bytes:
        return to_onnx(self._usable_m2, HEADROOM + 1, CREDIT)

    def predict(self, houses: Floats) -> Floats:
        return open_model(self.to_onnx())(houses)[:, 0]


def _score(model: AreaModel, houses: Floats, usable_m2: Floats) -> float:
    """Users seldom know the knee wall, so a shape must do well both with and without it."""
    predicted = model.predict(np.vstack([houses, without(houses, KNEE_WALL)]))
    return -float(np.mean(np.abs(predicted / np.tile(usable_m2, 2) - 1)))


def fit_area_model(designs: list[House], shapes: dict[str, Any] = SHAPES) -> AreaModel:
    search = GridSearchCV(AreaModel(), shapes, scoring=_score, cv=GroupKFold(3), error_score="raise")
    search.fit(features(designs), column(designs, "usable_m2"), groups=[house.family for house in designs])
    model: AreaModel = search.best_estimator_
    return model
