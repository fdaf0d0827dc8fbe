"""What a county with few stated areas borrows from the counties that are most like it."""

from typing import NamedTuple

import numpy as np

from metraz_core.runtime import Floats
from metraz_training.on_load.local_model import COUNTY_SPREAD, TERM_COUNT, Houses, Lesson

# With this many stated areas of its own, a county's line would hardly move.
ENOUGH_STATED = 200
FEWEST_TO_LEND = 5
LENDERS = 5
# How far two counties that look the same still differ, in log area.
TWIN_SPREAD = 0.04
# Differences that each make that variance grow by as much again.
UNLIKE_DISTANCE_M, UNLIKE_LOG_FOOTPRINT, UNLIKE_ONE_STOREY_SHARE = 150_000, 0.25, 0.3
# A lender's daily sales then seldom move its borrowers.
LINE_STEP = 0.005


class County(NamedTuple):
    code: str
    profile: list[float]
    stated_areas: int
    # A `Lesson`, as it is stored.
    information: list[float]
    pull: list[float]

    @property
    def lesson(self) -> Lesson:
        return Lesson(np.reshape(self.information, (TERM_COUNT, TERM_COUNT)), np.array(self.pull))


class Loan(NamedTuple):
    line: list[float]
    lenders: list[str]
    stated_areas: int


def profile(houses: Houses) -> list[float]:
    """Where a county lies and what its houses are like, scaled so that distance between profiles is unlikeness."""
    return [
        float(np.median(houses.x)) / UNLIKE_DISTANCE_M,
        float(np.median(houses.y)) / UNLIKE_DISTANCE_M,
        float(np.median(np.log(houses.covered_m2))) / UNLIKE_LOG_FOOTPRINT,
        float(np.mean(houses.storeys == 1)) / UNLIKE_ONE_STOREY_SHARE,
    ]


def _unlikeness(county: County, others: list[County]) -> Floats:
    profiles = np.reshape([other.profile for other in others], (-1, len(county.profile)))
    squares: Floats = ((profiles - county.profile) ** 2).sum(axis=1)
    return squares


def borrow(county: County, counties: list[County]) -> Loan:
    """The line to expect in `county` before its own stated areas are seen. With no lender it is zero.

    A lender counts for less the less alike it is, and never for more than one county, however many areas it states.
    """
    needs_loan = county.stated_areas < ENOUGH_STATED
    others = [
        other for other in counties if needs_loan and other.stated_areas >= FEWEST_TO_LEND and other.code != county.code
    ]
    unlikeness = _unlikeness(county, others)
    nearest = np.argsort(unlikeness, kind="stable")[:LENDERS]
    information, pull = np.eye(TERM_COUNT) / COUNTY_SPREAD**2, np.zeros(TERM_COUNT)
    for place in nearest:
        lesson = others[place].lesson
        discount = np.linalg.inv(np.eye(TERM_COUNT) + TWIN_SPREAD**2 * (1 + unlikeness[place]) * lesson.information)
        information += discount @ lesson.information
        pull += discount @ lesson.pull
    line = np.round(np.linalg.solve(information, pull) / LINE_STEP) * LINE_STEP
    lenders = [others[place] for place in nearest]
    return Loan(line.tolist(), [each.code for each in lenders], sum(each.stated_areas for each in lenders))
