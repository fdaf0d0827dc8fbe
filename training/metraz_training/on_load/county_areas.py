"""From a county's estimates, which take the recorded storeys as true, to its final areas."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metraz_core.attics import AtticShares, Weighed, weigh_attics
from metraz_core.runtime import Floats
from metraz_training.on_load.attic_shares import Doubts, learn_attic_shares
from metraz_training.on_load.local_model import Houses, learn_from_known_areas


class Recorded(NamedTuple):
    houses: Houses
    # NaN where the storeys are not in doubt.
    with_attic_m2: Floats
    attic_evidence: Floats

    def take(self, rows: NDArray[np.bool_]) -> Recorded:
        return Recorded(self.houses.take(rows), self.with_attic_m2[rows], self.attic_evidence[rows])


class FinalAreas(NamedTuple):
    """`factor` and `widening` are NaN where no stated area has taught anything."""

    attic_probability: Floats
    attic_factor: Floats
    factor: Floats
    widening: Floats
    low_m2: Floats
    estimate_m2: Floats
    high_m2: Floats


def attic_shares(recorded: Recorded) -> AtticShares:
    houses, with_attic_m2, evidence = recorded.take(~np.isnan(recorded.attic_evidence))
    return learn_attic_shares(Doubts(houses.storeys, evidence, houses.estimate_m2, with_attic_m2, houses.known_m2))


def with_attics(recorded: Recorded, shares: AtticShares) -> tuple[Houses, Weighed]:
    """The houses with their likeliest storeys, and with ranges that span both readings."""
    houses, with_attic_m2, evidence = recorded
    weighed = weigh_attics(
        houses.low_m2, houses.estimate_m2, houses.high_m2, with_attic_m2, evidence, houses.storeys, shares
    )
    storeys = houses.storeys + (weighed.attic_probability >= 0.5)
    ranges = {"low_m2": weighed.low_m2, "estimate_m2": weighed.estimate_m2, "high_m2": weighed.high_m2}
    return houses._replace(storeys=storeys, **ranges), weighed


def final_areas(recorded: Recorded, shares: AtticShares, borrowed_line: Sequence[float]) -> FinalAreas:
    houses, weighed = with_attics(recorded, shares)
    attics = weighed.attic_probability, weighed.attic_factor
    if (learned := learn_from_known_areas(houses, borrowed_line)) is None:
        nothing = np.full(len(houses.x), np.nan)
        return FinalAreas(*attics, nothing, nothing, houses.low_m2, houses.estimate_m2, houses.high_m2)
    estimate_m2 = houses.estimate_m2 * learned.factor
    low_m2, high_m2 = weighed.spanned(learned.low_m2, learned.high_m2, learned.factor)
    return FinalAreas(*attics, learned.factor, learned.widening, low_m2, estimate_m2, high_m2)
