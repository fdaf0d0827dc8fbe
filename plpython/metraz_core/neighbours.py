"""What near, similar sales say of a price, by kriging what the splines left unexplained.

Unlike a weighted mean, kriging counts many sales that are alike for little more than one, so a developer's batch next
door cannot outvote a property's own building.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from metraz_core.nearest import Rows, nearest
from metraz_core.runtime import Floats
from metraz_core.sales import Sales

# sql/schema/prices.sql and price_models.sql fetch neighbours by the same two limits.
NEIGHBOURS = 48
NEWEST_IN_A_BUILDING = 24
OTHER_CATEGORY_LIKENESS = 0.1
# The difference that is assumed where either of two facts is unknown, for a fact that some sales state.
UNKNOWN_GAP = 0.3
COMPARED_FACTS = ("log_plot", "years", "log_floor", "log_rooms")


class Likeness(NamedTuple):
    """One part of the covariance of two prices. It falls by a factor of e over each of these differences."""

    variance: float
    distance_m: float = 0
    # Added to distance_m, in distances to the tenth neighbour, so that it follows how densely the land is settled.
    distance_tenths: float = 0
    log_area: float = inf
    log_plot: float = inf
    years: float = inf
    log_floor: float = inf
    log_rooms: float = inf


class Neighbours(NamedTuple):
    """Each column has a row for each subject, nearest sale first."""

    sales: Sales
    residual: Floats

    def take(self, subjects: slice) -> "Neighbours":
        return Neighbours(self.sales.take(subjects), self.residual[subjects])


def _newest_in_each_building(sales: Sales) -> Rows:
    order = np.lexsort((-sales.years, sales.category, sales.y, sales.x))
    places = np.column_stack([sales.x, sales.y, sales.category])[order]
    is_first = np.r_[True, np.diff(places, axis=0).any(axis=1)]
    turn = np.arange(len(order))
    return order[turn - np.maximum.accumulate(turn * is_first) < NEWEST_IN_A_BUILDING]


def nearest_sales(sales: Sales, residuals: Floats, subjects: Sales) -> Neighbours:
    pool = _newest_in_each_building(sales)
    places = np.column_stack([subjects.x, subjects.y])
    _, found = nearest(sales.x[pool], sales.y[pool], places, min(NEIGHBOURS, len(pool)))
    return Neighbours(sales.take(pool[found]), residuals[pool[found]])


def _gap(first: Floats, second: Floats) -> Floats:
    """In single precision, which halves the time."""
    gap = np.abs(first.astype(np.float32) - second.astype(np.float32))
    return np.where(np.isnan(gap), np.isnan(first) != np.isnan(second), gap / UNKNOWN_GAP) * np.float32(UNKNOWN_GAP)


def _covariances_apart_from_size(
    first: Sales, second: Sales, tenth_m: Floats, likenesses: list[Likeness]
) -> list[Floats]:
    """One for each likeness."""
    distance_m = np.hypot(first.x - second.x, first.y - second.y, dtype=np.float32)
    category = np.where(first.category == second.category, np.float32(1), np.float32(OTHER_CATEGORY_LIKENESS))
    used = [name for name in COMPARED_FACTS if any(getattr(each, name) < inf for each in likenesses)]
    gaps = {name: _gap(getattr(first, name), getattr(second, name)) for name in used}
    covariances = []
    for likeness in likenesses:
        apart = distance_m / (likeness.distance_m + likeness.distance_tenths * tenth_m).astype(np.float32)
        for name, gap in gaps.items():
            if getattr(likeness, name) < inf:
                apart += gap / getattr(likeness, name)
        covariances.append(likeness.variance * category * np.exp(-apart))
    return covariances


class Kriging:
    """For some subjects and their neighbours. Variances count only in proportion to each other."""

    def __init__(self, subjects: Sales, near: Neighbours, likenesses: list[Likeness], usual_scatter: float) -> None:
        self._near, self._likenesses, self._usual_scatter = near, likenesses, usual_scatter
        distance_m = np.hypot(near.sales.x - subjects.x[:, None], near.sales.y - subjects.y[:, None])
        tenth_m = np.maximum(distance_m[:, :10].max(axis=1), 20)

        self._to_subject = _covariances_apart_from_size(
            subjects.take(np.s_[:, None]), near.sales, tenth_m[:, None], likenesses
        )
        self._at_own_size = self._at_sizes(subjects.log_area[:, None])[:, 0]

        across, down = near.sales.take(np.s_[:, :, None]), near.sales.take(np.s_[:, None, :])
        parts = _covariances_apart_from_size(across, down, tenth_m[:, None, None], likenesses)
        self._among = self._with_size(parts, _gap(across.log_area, down.log_area))

        # How far each sale lies from those like it. A token price lies very far, and so counts for nothing.
        tamed = np.clip(near.residual, -5 * usual_scatter, 5 * usual_scatter)
        like_it = np.einsum("nij,nj->ni", self._among, tamed) / self._among.sum(axis=2)
        self._misfit = np.abs(near.residual - like_it)

    def _with_size(self, parts: list[Floats], size_gap: Floats) -> Floats:
        sized = (part * np.exp(-size_gap / each.log_area) for part, each in zip(parts, self._likenesses, strict=True))
        return sum(sized, np.zeros(1, np.float32))

    def _at_sizes(self, log_areas: Floats) -> Floats:
        """The covariance of each subject, at each of these sizes, with each of its neighbours."""
        size_gap = _gap(log_areas[:, :, None], self._near.sales.log_area[:, None, :])
        return self._with_size([part[:, None, :] for part in self._to_subject], size_gap)

    def solve(self, noise: Floats) -> "Verdict":
        """`noise` is each neighbour's variance that no other sale shares."""
        system = self._among.astype(float)
        diagonal = np.arange(system.shape[1])
        system[:, diagonal, diagonal] += noise * (1 + (self._misfit / (2 * self._usual_scatter)) ** 2)
        solved = np.linalg.solve(system, np.stack([self._near.residual, self._at_own_size], axis=2))
        pulls, weights = solved[:, :, 0], solved[:, :, 1]

        shared = sum(each.variance for each in self._likenesses)
        unexplained = 1 - (weights * self._at_own_size).sum(axis=1) / (shared + noise.mean(axis=1))
        closeness = self._at_own_size / shared
        misfits = (closeness * np.minimum(self._misfit, 6 * self._usual_scatter)).sum(axis=1)
        scatter = (misfits + 1.5 * self._usual_scatter) / (closeness.sum(axis=1) + 1.5)
        return Verdict((pulls * self._at_own_size).sum(axis=1), scatter * unexplained**0.25, pulls)

    def centres_at(self, log_areas: Floats, verdict: "Verdict") -> Floats:
        """What each subject's centre would be at each of these sizes."""
        return np.einsum("nsk,nk->ns", self._at_sizes(log_areas[None, :]), verdict.pulls)


class Verdict(NamedTuple):
    # Each subject's expected residual, and a measure of how far its own may lie from that.
    centre: Floats
    scatter: Floats
    # What each neighbour adds to a centre, for a unit of covariance.
    pulls: Floats
