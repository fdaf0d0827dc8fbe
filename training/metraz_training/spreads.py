"""Sets the widths of intervals on real houses, since errors on designs are far smaller."""

import math

import numpy as np
from scipy import stats

from metraz_core.area import GARAGE, HEIGHT, KNEE_WALL, ROOF, STOREYS, without
from metraz_core.intervals import CONFIDENCE, normal_quantile
from metraz_core.runtime import Floats
from metraz_training.area_fit import fit_level
from metraz_training.area_model import AreaModel
from metraz_training.houses import House, features

# What each set of inputs lacks. No public source gives knee walls or garages, and few give the roof.
INPUT_SETS = {
    "height and storeys": (KNEE_WALL, GARAGE, ROOF),
    "height": (KNEE_WALL, GARAGE, ROOF, STOREYS),
    "storeys": (KNEE_WALL, GARAGE, ROOF, HEIGHT),
    "footprint alone": (KNEE_WALL, GARAGE, ROOF, HEIGHT, STOREYS),
}


def _spread(log_errors: Floats) -> float:
    """Root mean square, so that bias counts, widened by Student's t for resting on so few houses."""
    widening = stats.t.ppf(0.5 + CONFIDENCE / 2, len(log_errors)) / normal_quantile(CONFIDENCE)
    return float(np.sqrt(np.mean(log_errors**2)) * widening)


def left_out_models(shape: AreaModel, built: list[House]) -> list[AreaModel]:
    """For each built house, the model whose level was set on the others."""
    return [fit_level(shape, [other for other in built if other is not house]) for house in built]


def left_out_estimates(models: list[AreaModel], built: list[House]) -> dict[str, Floats]:
    seen = [np.vstack([without(features([house]), *lacks) for lacks in INPUT_SETS.values()]) for house in built]
    estimates_m2 = np.array([model.predict(house) for model, house in zip(models, seen, strict=True)])
    return dict(zip(INPUT_SETS, estimates_m2.T, strict=True))


def fit_spreads(usable_m2: Floats, estimates: dict[str, Floats]) -> dict[str, float]:
    """`estimates` has, for each set of inputs, what a model that had not seen a house gave for it."""
    spreads = {name: _spread(np.log(usable_m2 / estimate)) for name, estimate in estimates.items()}
    # A few houses can make fewer inputs look better by luck. An input's loss adds at least what it moved.
    for richer, poorer in (
        ("height and storeys", "height"),
        ("height and storeys", "storeys"),
        ("height", "footprint alone"),
        ("storeys", "footprint alone"),
    ):
        moved = np.mean(np.log(estimates[poorer] / estimates[richer]) ** 2)
        spreads[poorer] = max(spreads[poorer], math.sqrt(spreads[richer] ** 2 + moved))
    return {name: round(spread, 4) for name, spread in spreads.items()}
