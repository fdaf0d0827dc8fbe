"""Usable area from what is known of a house."""

from typing import Any

import numpy as np

from metraz_core.norms import DEFAULT_NORM, NORMS
from metraz_core.runtime import Floats, Model, shipped_model

# Columns of the matrix that describes houses. NaN is "not known".
COVERED, HEIGHT, STOREYS, KNEE_WALL, GARAGE, ROOF, HEADROOM = range(7)
ROOF_CODES = {"gable": 0.0, "hipped": 1.0, "flat": 2.0}


def describe_houses(
    covered_m2: Any,
    height_m: Any = None,
    storeys: Any = None,
    knee_wall_m: Any = None,
    garage_m2: Any = None,
    roof_type: Any = None,
) -> Floats:
    """The matrix that the model reads. Each argument is one value or one for each house; None is unknown."""
    if roof_type is None or isinstance(roof_type, str):
        roof: Any = ROOF_CODES.get(roof_type or "")
    else:
        roof = [ROOF_CODES.get(name) for name in roof_type]
    houses = np.empty((np.size(covered_m2), HEADROOM + 1))
    for column, values in enumerate((covered_m2, height_m, storeys, knee_wall_m, garage_m2, roof)):
        houses[:, column] = values
    houses[:, HEADROOM] = NORMS[DEFAULT_NORM].headrooms_m[0]
    return houses


def without(houses: Floats, *columns: int) -> Floats:
    hidden = houses.copy()
    hidden[:, columns] = np.nan
    return hidden


def usable_area_m2(houses: Floats, norm: str = DEFAULT_NORM, model: Model | None = None) -> Floats:
    model = model or shipped_model("usable_area")
    rule = NORMS[norm]
    houses = houses.copy()
    total: Any = 0.0
    for headroom_m in rule.headrooms_m:
        houses[:, HEADROOM] = headroom_m
        total = total + model(houses)
    area: Floats = total[:, 0] * (rule.finish_factor / len(rule.headrooms_m))
    return area
