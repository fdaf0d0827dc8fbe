"""Usable area from what is known of a house."""

from typing import Any

import numpy as np

from metraz_core.norms import DEFAULT_NORM, NORMS
from metraz_core.runtime import Floats, Model, shipped_model, shipped_row_model

# Columns of the matrix that describes houses. NaN is "not known".
COVERED, HEIGHT, STOREYS, KNEE_WALL, GARAGE, ROOF, HEADROOM = range(7)
# HULL is the area of the outline's convex hull, and WIDTH that of the smallest box around it.
COLUMN_COUNT = 13
PERIMETER, HULL, WIDTH, PARTY_WALL, GARAGE_APART, ROOF_MIDDLE = range(7, COLUMN_COUNT)
ROOF_CODES = {"gable": 0.0, "hipped": 1.0, "flat": 2.0}
# The model less the branches that a plain call does not take, by whether height and storeys are known.
PRUNED_MODELS = {
    (True, True): "usable_area_by_height_and_storeys",
    (True, False): "usable_area_by_height",
    (False, True): "usable_area_by_storeys",
    (False, False): "usable_area_by_footprint",
}


def describe_houses(
    covered_m2: Any,
    height_m: Any = None,
    storeys: Any = None,
    knee_wall_m: Any = None,
    garage_m2: Any = None,
    roof_type: Any = None,
    *,
    perimeter_m: Any = None,
    hull_m2: Any = None,
    width_m: Any = None,
    party_wall_m: Any = None,
    has_garage_apart: Any = None,
    roof_middle_m: Any = None,
) -> Floats:
    """The matrix that the model reads. Each argument is one value or one for each house; None is unknown."""
    if roof_type is None or isinstance(roof_type, str):
        roof: Any = ROOF_CODES.get(roof_type or "")
    else:
        roof = [ROOF_CODES.get(name) for name in roof_type]
    headroom_m = NORMS[DEFAULT_NORM].headrooms_m[0]
    facts = (covered_m2, height_m, storeys, knee_wall_m, garage_m2, roof, headroom_m)
    houses = np.empty((np.size(covered_m2), COLUMN_COUNT))
    for column, values in enumerate(
        (*facts, perimeter_m, hull_m2, width_m, party_wall_m, has_garage_apart, roof_middle_m)
    ):
        houses[:, column] = values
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
    area: Floats = total[:, 0] * rule.headroom_weight
    return area


def one_usable_area_m2(
    covered_m2: float,
    perimeter_m: float,
    hull_m2: float,
    width_m: float | None,
    height_m: float | None,
    storeys: float | None,
    knee_wall_m: float | None,
    garage_m2: float | None,
    roof_type: str | None,
    norm: str,
) -> float:
    """What `usable_area_m2` gives, at a third of its cost for a single house."""
    is_plain = knee_wall_m is None and garage_m2 is None and roof_type is None
    name = PRUNED_MODELS[height_m is not None, storeys is not None] if is_plain else "usable_area"
    model, rule, roof = shipped_row_model(name, COLUMN_COUNT), NORMS[norm], ROOF_CODES.get(roof_type or "")
    total = 0.0
    for headroom_m in rule.headrooms_m:
        total += model(
            covered_m2,
            height_m,
            storeys,
            knee_wall_m,
            garage_m2,
            roof,
            headroom_m,
            perimeter_m,
            hull_m2,
            width_m,
            0,
            0,
            None,
        )
    return total * rule.headroom_weight
