"""Recorded storeys are evidence: BDOT10k and the cadastre often leave an attic out of the count."""

from typing import Any, NamedTuple

import numpy as np

from metraz_core.area import HEIGHT, ROOF, ROOF_CODES, STOREYS, usable_area_m2
from metraz_core.runtime import Floats, shipped_model

# A less likely attic lies outside a 90% interval, and changes nothing.
LEAST_LIKELY = 0.05


class AtticShares(NamedTuple):
    """A county's habits. The defaults are what is assumed until its own houses tell more."""

    # Of the pitched houses recorded with one storey, and with two, those with room for an attic above that.
    above_one_storey: float = 0.3
    above_two_storeys: float = 0.05
    # Of those attics, the ones that count as usable area. The rest are bare lofts.
    lived_in: float = 0.9


class Weighed(NamedTuple):
    low_m2: Floats
    estimate_m2: Floats
    high_m2: Floats
    # NaN where the storeys are not in doubt.
    attic_probability: Floats
    attic_factor: Floats
    # The two readings, which a range must span. NaN where one is too unlikely to count.
    as_recorded_m2: Floats
    with_attic_m2: Floats

    def spanned(self, low_m2: Any, high_m2: Any, factor: Any) -> tuple[Floats, Floats]:
        """The ends of a range that stated areas have moved by `factor`, and perhaps narrowed."""
        return np.fmin(low_m2, self.as_recorded_m2 * factor), np.fmax(high_m2, self.with_attic_m2 * factor)


def attic_readings(
    houses: Floats, are_storeys_recorded: Any, is_height_measured: Any, norm: str
) -> tuple[Floats, Floats]:
    """The area with one more storey, and the log of how much better that explains the house's height, width and roof.

    Both are NaN where no attic can be missing. An inferred height came from the recorded storeys, so it is no evidence.
    """
    area_m2, evidence = np.full((2, len(houses)), np.nan)
    if are_storeys_recorded is None:
        return area_m2, evidence
    in_doubt = np.array(are_storeys_recorded, dtype=bool) & np.isin(houses[:, STOREYS], (1, 2))
    in_doubt &= houses[:, ROOF] != ROOF_CODES["flat"]
    if in_doubt.any():
        seen = houses.copy()
        seen[:, HEIGHT] = np.where(is_height_measured, houses[:, HEIGHT], np.nan)
        seen = seen[in_doubt]
        evidence[in_doubt] = shipped_model("attic_evidence")(seen)[:, 0]
        seen[:, STOREYS] += 1
        area_m2[in_doubt] = usable_area_m2(seen, norm)
    return area_m2, evidence


def attic_probability(storeys: Any, evidence: Any, shares: AtticShares) -> Floats:
    share = np.where(storeys == 1, shares.above_one_storey, shares.above_two_storeys)
    likelihood = share * np.exp(evidence)
    probability: Floats = shares.lived_in * likelihood / (likelihood + 1 - share)
    return probability


def weigh_attics(
    low_m2: Any, estimate_m2: Any, high_m2: Any, with_attic_m2: Any, evidence: Any, storeys: Any, shares: AtticShares
) -> Weighed:
    """Moves a range that takes the storeys as true towards the reading with an attic, and makes it span both."""
    probability = attic_probability(storeys, evidence, shares)
    is_open = probability >= LEAST_LIKELY
    # The truth is one reading or the other, so the least error lies nearer the likelier one than their mean does.
    weight = np.where(is_open, probability**3 / (probability**3 + (1 - probability) ** 3), 0)
    with_attic_m2 = np.where(is_open, np.fmax(with_attic_m2, estimate_m2), estimate_m2)
    factor = (with_attic_m2 / estimate_m2) ** weight
    # Each reading keeps less of its own reach as it becomes less likely.
    reach = estimate_m2 / low_m2
    low_m2 = np.minimum(low_m2 * factor, estimate_m2 / reach ** np.sqrt(1 - weight))
    high_m2 = np.maximum.reduce([high_m2, estimate_m2 * factor * reach, with_attic_m2 * reach ** np.sqrt(weight)])
    readings = (np.where(is_open, each, np.nan) for each in (estimate_m2, with_attic_m2))
    return Weighed(low_m2, estimate_m2 * factor, high_m2, probability, factor, *readings)
