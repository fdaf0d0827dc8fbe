"""Learns how often a county's records omit an attic, from its houses' heights and its stated areas."""

from typing import NamedTuple

import numpy as np

from metraz_core.attics import AtticShares
from metraz_core.runtime import Floats

SHARES = np.arange(1, 100) / 100
# The assumed shares have the say of this many houses.
ASSUMED_SAY = 8
# Of a stated area around the right reading, in logs. It is wide, since the county's level is not yet known.
STATED_SPREAD = 0.18
# Some stated areas fit neither reading, and then tell nothing.
STRAY_DENSITY = 0.02


class Doubts(NamedTuple):
    """Houses whose storeys are in doubt. `known_m2` is NaN where no area is stated."""

    storeys: Floats
    evidence: Floats
    as_recorded_m2: Floats
    with_attic_m2: Floats
    known_m2: Floats


def _log_prior(assumed: float) -> Floats:
    return ASSUMED_SAY * (assumed * np.log(SHARES) + (1 - assumed) * np.log(1 - SHARES))


def _fit_of(reading_m2: Floats, known_m2: Floats) -> Floats:
    return np.exp(-0.5 * (np.log(known_m2 / reading_m2) / STATED_SPREAD) ** 2) + STRAY_DENSITY


def _log_likelihood(ratios: Floats) -> Floats:
    """For each of SHARES. A ratio says how much better room for an attic explains one house than none does."""
    # A county has many houses, but few distinct ratios.
    log_ratios, counts = np.unique(np.round(np.log(ratios), 2), return_counts=True)
    total: Floats = np.log(1 + np.outer(SHARES, np.exp(log_ratios) - 1)) @ counts
    return total


def _log_posterior(doubts: Doubts, assumed: float) -> Floats:
    """One row for each share with room for an attic, and one column for each share of those that is lived in."""
    is_known = ~np.isnan(doubts.known_m2)
    by_heights = _log_likelihood(np.exp(doubts.evidence[~is_known])) + _log_prior(assumed)
    known = Doubts(*(column[is_known] for column in doubts))
    area_ratios = _fit_of(known.with_attic_m2, known.known_m2) / _fit_of(known.as_recorded_m2, known.known_m2)
    by_areas = [_log_likelihood(np.exp(known.evidence) * (1 + lived_in * (area_ratios - 1))) for lived_in in SHARES]
    return by_heights[:, None] + np.column_stack(by_areas)


def learn_attic_shares(doubts: Doubts) -> AtticShares:
    """The likeliest shares, to a hundredth."""
    assumed = AtticShares()
    one, two = (
        _log_posterior(Doubts(*(column[doubts.storeys == storeys] for column in doubts)), share)
        for storeys, share in ((1, assumed.above_one_storey), (2, assumed.above_two_storeys))
    )
    lived_in = np.argmax(one.max(axis=0) + two.max(axis=0) + _log_prior(assumed.lived_in))
    return AtticShares(*SHARES[[one[:, lived_in].argmax(), two[:, lived_in].argmax(), lived_in]].tolist())
