"""Sets the widths of intervals on real houses, since errors on designs are far smaller."""

import math

import numpy as np
from scipy import stats

from metraz_core.area import GARAGE, HEIGHT, KNEE_WALL, STOREYS, usable_area_m2, without
from metraz_core.intervals import CONFIDENCE, normal_quantile
from metraz_core.runtime import Floats, Model
from metraz_training.workbooks import House, column, features

# What each set of inputs lacks. No public source gives knee walls or garages.
INPUT_SETS = {
    "height and storeys": (KNEE_WALL, GARAGE),
    "height": (KNEE_WALL, GARAGE, STOREYS),
    "storeys": (KNEE_WALL, GARAGE, HEIGHT),
    "footprint alone": (KNEE_WALL, GARAGE, HEIGHT, STOREYS),
}


def _spread(log_errors: Floats) -> float:
    """Root mean square, so that bias counts, widened by Student's t for resting on so few houses."""
    widening = stats.t.ppf(0.5 + CONFIDENCE / 2, len(log_errors)) / normal_quantile(CONFIDENCE)
    return float(np.sqrt(np.mean(log_errors**2)) * widening)


def fit_spreads(real_houses: list[House], model: Model) -> dict[str, float]:
    houses, usable_m2 = features(real_houses), column(real_houses, "usable_m2")
    estimates = {name: usable_area_m2(without(houses, *lacks), model=model) for name, lacks in INPUT_SETS.items()}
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
