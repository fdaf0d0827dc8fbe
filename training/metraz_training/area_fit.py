"""Fits the area model: its shape on designs, and then its level on built houses.

Each step runs the model's own graph, so the formula exists only there.
"""

import numpy as np
from scipy.optimize import least_squares
from sklearn.linear_model import LogisticRegression

from metraz_core.area import GARAGE, HEIGHT, KNEE_WALL, ROOF, STOREYS, without
from metraz_core.runtime import Floats
from metraz_training.area_model import AreaModel
from metraz_training.houses import House, column, family_weights, features

SHAPE = (
    "efficiency",
    "efficiency_power",
    "upper_floor",
    "upper_floor_power",
    "plinth_and_roof_m",
    "usual_knee_wall_m",
    "hip_share",
    "terrace_share",
)
USUAL_GARAGE = ("garage_per_m2", "garage_free_below_m2", "largest_usual_garage_m2")
# Errors in log area beyond this count by their size, and not by its square.
USUAL_ERROR = 0.05
# The graph rounds its constants, so slopes are taken over a longer step than usual.
SLOPE_STEP = 1e-3

# How far built houses are expected to differ from designs in each number, and a built house from its estimate.
BUILT_SPREADS = {"efficiency": 0.075, "upper_floor": 0.13, "plinth_and_roof_m": 0.5}
BUILT_ERROR = 0.1
# The designs' garages have the say of this many built houses.
DESIGN_GARAGES_SAY = 5


def _log_errors(model: AreaModel, houses: Floats, usable_m2: Floats) -> Floats:
    errors: Floats = np.log(model.predict(houses) / usable_m2)
    return errors


def _with(model: AreaModel, names: tuple[str, ...], numbers: Floats) -> AreaModel:
    return model._replace(**dict(zip(names, numbers.tolist(), strict=True)))


def _fit(model: AreaModel, names: tuple[str, ...], designs: list[House], *hidden: tuple[int, ...]) -> AreaModel:
    """The numbers in `names` that best explain the designs, seen once without each set of `hidden` inputs."""
    houses = np.vstack([without(features(designs), *columns) for columns in hidden])
    usable_m2, weights = (
        np.tile(each, len(hidden)) for each in (column(designs, "usable_m2"), family_weights(designs))
    )

    def misfit(numbers: Floats) -> Floats:
        errors = _log_errors(_with(model, names, numbers), houses, usable_m2)
        softened: Floats = errors * np.sqrt(weights / np.hypot(errors, USUAL_ERROR))
        return softened

    start = np.array([getattr(model, name) for name in names])
    return _with(model, names, least_squares(misfit, start, diff_step=SLOPE_STEP, x_scale=np.abs(start), ftol=1e-5).x)


def _usual_storeys_and_roofs(designs: list[House]) -> AreaModel:
    pitched = [design for design in designs if design.roof_type != "flat"]
    height_m, has_two = column(pitched, "height_m"), column(pitched, "storeys") == 2
    odds = LogisticRegression().fit(height_m[:, None], has_two, family_weights(pitched))
    return AreaModel(
        second_storey_m=float(-odds.intercept_[0] / odds.coef_[0, 0]),
        storey_odds_per_m=float(odds.coef_[0, 0]),
        two_storey_ridge_m=float(np.median(height_m[has_two])),
        usual_hipped_share=float(np.mean([design.roof_type == "hipped" for design in pitched])),
    )


def fit_shape(designs: list[House]) -> AreaModel:
    """At the designs' own level."""
    model = _fit(_usual_storeys_and_roofs(designs), SHAPE, designs, (), (KNEE_WALL,))
    model = _fit(model, USUAL_GARAGE, designs, (KNEE_WALL, ROOF, GARAGE))
    return _fit(model, ("usual_upper_floors",), designs, (KNEE_WALL, ROOF, GARAGE, HEIGHT, STOREYS))


def _garage_built_share(shape: AreaModel, built: list[House]) -> float:
    """What their garages take from built houses, against what the designs' usual garages would."""
    known = features([house for house in built if house.garage_m2 >= 0])
    no_garage = known.copy()
    no_garage[:, GARAGE] = 0
    taken_m2 = shape.predict(no_garage) - shape.predict(known)
    expected_m2 = shape.predict(no_garage) - shape.predict(without(known, GARAGE))
    say_m2 = DESIGN_GARAGES_SAY * expected_m2.mean()
    return float((taken_m2.sum() + say_m2) / (expected_m2.sum() + say_m2))


def fit_level(shape: AreaModel, built: list[House]) -> AreaModel:
    """Built houses move a few numbers, each only as far as so few houses can show."""
    model = shape._replace(garage_built_share=_garage_built_share(shape, built))
    names, spreads = tuple(BUILT_SPREADS), np.array(list(BUILT_SPREADS.values()))
    start = np.array([getattr(shape, name) for name in names])
    # No public source gives a garage, so the level must hold without one.
    houses, usable_m2 = without(features(built), GARAGE, ROOF), column(built, "usable_m2")

    def misfit(numbers: Floats) -> Floats:
        errors = _log_errors(_with(model, names, numbers), houses, usable_m2)
        return np.concatenate([errors / BUILT_ERROR, (numbers - start) / spreads])

    return _with(model, names, least_squares(misfit, start, diff_step=SLOPE_STEP, ftol=1e-5).x)
