"""Type, eaves and pitch of a roof, from its faces. GUGiK's own roof code is most often just "combination"."""

from typing import NamedTuple

import numpy as np

from metraz_core.runtime import Floats
from metraz_core.shells import Shells

FLAT_PITCH_DEG = 10
FLAT_SHARE = 0.7
# Length of the mean of the faces' directions: 1 if all lean one way, 0 for a symmetric roof.
ONE_WAY = 0.8
# A gable wall reaches at least this far from the eaves to the ridge, even under a half hip.
GABLE_REACH = 0.5


class Roofs(NamedTuple):
    roof_type: list[str]
    eaves_m: Floats
    pitch_deg: Floats


def _weighted_median(shells: Shells, ring_values: Floats, ring_weights: Floats) -> Floats:
    order = np.lexsort((ring_values, shells.ring_solid))
    totals = shells.total(ring_weights)
    middle = np.searchsorted(np.cumsum(ring_weights[order]), np.cumsum(totals) - totals / 2 - 1e-6)
    return ring_values[order[np.minimum(middle, len(order) - 1)]]


def describe_roofs(shells: Shells) -> Roofs:
    roof_m2 = np.maximum(shells.ring_plan_m2, 0) * shells.ring_is_roof
    is_pitched = shells.ring_pitch_deg >= FLAT_PITCH_DEG
    flat = shells.total(roof_m2 * ~is_pitched) >= FLAT_SHARE * shells.total(roof_m2)

    # Medians by area pass over porches and dormers, which hold the lowest and steepest faces.
    main_m2 = roof_m2 * (is_pitched != flat[shells.ring_solid])
    eaves_m = _weighted_median(shells, shells.ring_low_m, main_m2)
    lean = np.hypot(shells.total(main_m2 * shells.ring_aspect.real), shells.total(main_m2 * shells.ring_aspect.imag))
    _, gable_wall_m = shells.cut(eaves_m + GABLE_REACH * (shells.ridge_m - eaves_m))
    roof_type = np.select(
        [flat, lean > ONE_WAY * shells.total(main_m2), gable_wall_m > 0.08 * shells.perimeter_m],
        ["flat", "monopitch", "gable"],
        "hipped",
    )
    return Roofs(roof_type.tolist(), eaves_m, _weighted_median(shells, shells.ring_pitch_deg, main_m2))
