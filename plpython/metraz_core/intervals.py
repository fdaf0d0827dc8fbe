"""How far the true usable area may lie from the estimate."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from metraz_core.area import GARAGE, HEIGHT, ROOF, ROOF_CODES, STOREYS, usable_area_m2, without
from metraz_core.attics import AtticShares, attic_readings, weigh_attics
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
    """The estimate is the area model's plain answer times the two factors. It takes the storeys as true.

    Where they are only recorded, the last two are what `attics.weigh_attics` needs. Otherwise they are None.
    """

    low_m2: list[float]
    estimate_m2: list[float]
    high_m2: list[float]
    note: list[str | None]
    plain_m2: list[float]
    lod2_factor: list[float]
    height_factor: list[float]
    with_attic_m2: list[float | None]
    attic_evidence: list[float | None]


def unknown_as_none(numbers: Floats) -> list[float | None]:
    return [None if math.isnan(number) else number for number in numbers.tolist()]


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


def _pull_to_lod2(houses: Floats, lod2_area_m2: Any, norm: str) -> Floats:
    """Halfway to the area measured in the solid. That shows no garage, so the model's allowance for one stays."""
    if lod2_area_m2 is None:
        return np.ones(len(houses))
    no_garage = houses.copy()
    no_garage[:, GARAGE] = 0
    return np.nan_to_num(np.sqrt(np.array(lod2_area_m2, dtype=float) / usable_area_m2(no_garage, norm)), nan=1)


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
    are_storeys_recorded: Any = None,
) -> AreaRange:
    error_m = np.nan_to_num(np.asarray(height_error_m, dtype=float))
    plain_m2 = usable_area_m2(houses, norm, model)
    lod2_factor = _pull_to_lod2(houses, lod2_area_m2, norm)
    height_factor = _pull_from_guessed_height(houses, error_m, norm, model)
    estimate = plain_m2 * lod2_factor * height_factor
    spread = log_spread(houses, error_m, spreads or shipped_numbers("usable_area_spreads"))
    z = normal_quantile(confidence)
    factor = np.exp(z * spread)

    # The houses that set the spreads had surveyed heights and true storeys. Records are not so clean,
    # so a 90% range also reaches to any other fair reading of them.
    rivals = np.maximum(rival_readings_m2(houses, norm, model) / estimate, 1) ** (z / normal_quantile(CONFIDENCE))
    reach = np.vstack([factor, rivals])
    with_attic_m2, attic_evidence = attic_readings(houses, are_storeys_recorded, error_m <= MEASURED_ERROR_M, norm)
    return AreaRange(
        (estimate / factor).tolist(),
        estimate.tolist(),
        (estimate * reach.max(axis=0)).tolist(),
        [NOTES[reading] for reading in reach.argmax(axis=0).tolist()],
        plain_m2.tolist(),
        lod2_factor.tolist(),
        height_factor.tolist(),
        unknown_as_none(with_attic_m2 * lod2_factor),
        unknown_as_none(attic_evidence),
    )


def locally_corrected(
    low_m2: Any, estimate_m2: Any, high_m2: Any, factor: Any, widening: Any
) -> tuple[Floats, Floats, Floats]:
    """A range as a county's stated areas correct it: moved by `factor`, with its log reach times `widening`."""
    corrected_m2 = estimate_m2 * factor
    return (
        corrected_m2 * (low_m2 / estimate_m2) ** widening,
        corrected_m2,
        corrected_m2 * (high_m2 / estimate_m2) ** widening,
    )


def one_final_range(
    range_m2: tuple[float, float, float],
    attic: tuple[float | None, float | None, float | None],
    shares: list[float | None] | None,
    factor: float | None,
    widening: float | None,
) -> list[float | None]:
    """For SQL: the range, then the attic's probability and factor. `attic` has its area, evidence and the storeys."""
    given = {name: share for name, share in zip(AtticShares._fields, shares or (), strict=False) if share is not None}
    low, estimate, high, with_attic, evidence, storeys = np.array([*range_m2, *attic], dtype=float)[:, None]
    weighed = weigh_attics(low, estimate, high, with_attic, evidence, storeys, AtticShares(**given))
    low, estimate, high = locally_corrected(
        weighed.low_m2, weighed.estimate_m2, weighed.high_m2, factor or 1, widening or 1
    )
    low, high = weighed.spanned(low, high, factor or 1)
    return unknown_as_none(np.concatenate([low, estimate, high, weighed.attic_probability, weighed.attic_factor]))
