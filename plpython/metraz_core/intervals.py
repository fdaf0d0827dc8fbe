"""How far the true usable area may lie from the estimate."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from metraz_core.area import GARAGE, HEIGHT, ROOF, ROOF_CODES, STOREYS, usable_area_m2, without
from metraz_core.norms import DEFAULT_NORM
from metraz_core.runtime import Floats, Model, shipped_numbers

CONFIDENCE = 0.9
LOWEST_STOREY_M = 2.6
# A ridge may exceed a design's by this much, through a plinth or sloping ground, with no more rooms under it.
PLINTH_ALLOWANCE_M = 1.0
# The spread of heights among houses with equal storeys. A height known only this well tells half as much.
HEIGHT_SPREAD_M = 1.3
# That of a corrected LoD1 height, the least sure that is measured.
MEASURED_ERROR_M = 1.0

NOTES = (
    None,
    "the range allows for a flat roof, under which the top storey would be whole",
    "the height leaves room for a storey that is not recorded; the range allows for it",
    "the height is too low for the recorded storeys; the range allows for either being wrong",
)


class AreaRange(NamedTuple):
    low_m2: list[float]
    estimate_m2: list[float]
    high_m2: list[float]
    note: list[str | None]


def normal_quantile(confidence: float) -> float:
    return NormalDist().inv_cdf(0.5 + confidence / 2)


def log_spread(houses: Floats, height_error_m: Floats, spreads: dict[str, float]) -> Floats:
    """Standard deviation of log(true / estimate), which depends on the inputs that a house has."""
    has_storeys = ~np.isnan(houses[:, STOREYS])
    with_height = np.where(has_storeys, spreads["height and storeys"], spreads["height"])
    without_height = np.where(has_storeys, spreads["storeys"], spreads["footprint alone"])
    doubt = height_error_m**2 / (height_error_m**2 + HEIGHT_SPREAD_M**2)
    doubt = np.where(np.isnan(houses[:, HEIGHT]), 1.0, doubt)
    return np.sqrt((1 - doubt) * with_height**2 + doubt * without_height**2)


def rival_readings_m2(houses: Floats, norm: str, model: Model | None) -> Floats:
    """Areas under each reading that NOTES names, or 0 where it does not apply to the house."""
    has_both = ~np.isnan(houses[:, HEIGHT] + houses[:, STOREYS])
    flat = houses.copy()
    flat[:, ROOF] = ROOF_CODES["flat"]
    by_height = without(houses, STOREYS)
    by_height[:, HEIGHT] -= PLINTH_ALLOWANCE_M
    areas = usable_area_m2(np.vstack([flat, by_height, without(houses, HEIGHT)]), norm, model).reshape(3, -1)
    applies = (
        has_both & np.isnan(houses[:, ROOF]),
        has_both,
        houses[:, HEIGHT] < LOWEST_STOREY_M * houses[:, STOREYS],
    )
    return np.where(applies, areas, 0.0)


def _blended_with_lod2(estimate_m2: Floats, houses: Floats, lod2_area_m2: Floats, norm: str) -> Floats:
    """The geometric mean of the two. A solid shows no garage, so the model's allowance for one applies to both."""
    no_garage = houses.copy()
    no_garage[:, GARAGE] = 0
    return estimate_m2 * np.nan_to_num(np.sqrt(lod2_area_m2 / usable_area_m2(no_garage, norm)), nan=1)


def _pull_from_guessed_height(houses: Floats, error_m: Floats, norm: str, model: Model | None) -> Floats:
    """A height less sure than any measured one is partly given up for the estimate that has no height."""
    guessed = np.maximum(error_m**2 - MEASURED_ERROR_M**2, 0)
    if not guessed.any():
        return np.ones(len(houses))
    ratio = usable_area_m2(without(houses, HEIGHT), norm, model) / usable_area_m2(houses, norm, model)
    return ratio ** (guessed / (guessed + MEASURED_ERROR_M**2))


def usable_area_range(
    houses: Floats,
    height_error_m: Any = None,
    lod2_area_m2: Any = None,
    norm: str = DEFAULT_NORM,
    confidence: float = CONFIDENCE,
    model: Model | None = None,
    spreads: dict[str, float] | None = None,
) -> AreaRange:
    estimate = usable_area_m2(houses, norm, model)
    if lod2_area_m2 is not None:
        estimate = _blended_with_lod2(estimate, houses, np.array(lod2_area_m2, dtype=float), norm)
    error_m = np.nan_to_num(np.asarray(height_error_m, dtype=float))
    estimate = estimate * _pull_from_guessed_height(houses, error_m, norm, model)
    spread = log_spread(houses, error_m, spreads or shipped_numbers("usable_area_spreads"))
    z = normal_quantile(confidence)
    factor = np.exp(z * spread)

    # The houses that set the spreads had surveyed heights and true storeys. Records are not so clean,
    # so a 90% range also reaches to any other fair reading of them.
    rivals = np.maximum(rival_readings_m2(houses, norm, model) / estimate, 1) ** (z / normal_quantile(CONFIDENCE))
    reach = np.vstack([factor, rivals])
    return AreaRange(
        (estimate / factor).tolist(),
        estimate.tolist(),
        (estimate * reach.max(axis=0)).tolist(),
        [NOTES[reading] for reading in reach.argmax(axis=0).tolist()],
    )
