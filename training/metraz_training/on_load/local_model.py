"""Learns from the areas that are known in a county how its houses differ from the shipped model's.

The model's log error is explained by a line for the whole county, then by near houses of similar size.
Where known areas are few, the line shrinks to a borrowed one, and the neighbours' part to nothing.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metraz_core.intervals import CONFIDENCE, locally_corrected, normal_quantile
from metraz_core.runtime import Floats

NEIGHBOURS = 12
# How far a county is expected to differ from the shipped model, in log area.
COUNTY_SPREAD = 0.1
# With this many known areas, they and the shipped model have equal say in an interval's width.
EVEN_SAY_AT = 30
# The weight of the county's usual scatter against the neighbours' own.
SCATTER_PRIOR = 1.0
BATCH_HOUSES = 20_000
CORES = 2
TERM_COUNT = 5


class Houses(NamedTuple):
    x: Floats
    y: Floats
    covered_m2: Floats
    perimeter_m: Floats
    storeys: Floats
    estimate_m2: Floats
    low_m2: Floats
    high_m2: Floats
    known_m2: Floats

    @property
    def known(self) -> Houses:
        return self.take(~np.isnan(self.known_m2))

    def take(self, rows: NDArray[np.bool_] | NDArray[np.intp] | slice) -> Houses:
        return Houses(*(column[rows] for column in self))


class Learned(NamedTuple):
    factor: Floats
    widening: Floats
    low_m2: Floats
    high_m2: Floats


class Lesson(NamedTuple):
    """The normal equations of a county's line, which are all that another county needs to borrow it."""

    information: Floats
    pull: Floats


class Likeness(NamedTuple):
    """The distance and the difference in log size at which a neighbour's weight halves, and the weight of none."""

    distance_m: float
    log_size: float
    prior_weight: float


CAUTIOUS = Likeness(300, 0.1, 3)
CHOICES = [Likeness(*choice) for choice in itertools.product((50, 300, 2000), (0.01, 0.03, 0.1), (0.03, 0.3, 3, 30))]
CHOOSE_FROM_KNOWN = 50


def _terms(houses: Houses) -> Floats:
    size = np.log(houses.covered_m2 / 110)
    fullness = np.log(houses.estimate_m2 / houses.covered_m2)
    return np.column_stack([np.ones_like(size), size, fullness, houses.storeys == 1, np.isnan(houses.storeys)])


def _county_line(known: Houses, borrowed_line: Floats) -> tuple[Floats, Lesson]:
    """Ridge regression with Huber's weights, so that a mistyped area moves nothing."""
    terms, log_error = _terms(known), np.log(known.known_m2 / known.estimate_m2)
    spread = np.log(known.estimate_m2 / known.low_m2) / normal_quantile(CONFIDENCE)
    penalty = np.eye(TERM_COUNT) / COUNTY_SPREAD**2
    line = borrowed_line
    for _ in range(10):
        weights = np.minimum(1, 1.5 * spread / np.maximum(np.abs(log_error - terms @ line), 1e-9)) / spread**2
        lesson = Lesson(terms.T * weights @ terms, terms.T * weights @ log_error)
        line = np.linalg.solve(lesson.information + penalty, lesson.pull + penalty @ borrowed_line).astype(float)
    return line, lesson


def lesson_of(houses: Houses) -> Lesson:
    """From the county's own areas alone, so that nothing borrowed is lent on."""
    return _county_line(houses.known, np.zeros(TERM_COUNT))[1]


def _positions(houses: Houses, likeness: Likeness) -> Floats:
    sizes = np.log([houses.covered_m2, houses.perimeter_m**2, houses.estimate_m2]) / (likeness.log_size * np.sqrt(3))
    return np.column_stack([houses.x / likeness.distance_m, houses.y / likeness.distance_m, *sizes])


class _Neighbourhoods:
    def __init__(self, known: Houses, residuals: Floats, likeness: Likeness) -> None:
        # It takes half a second to import, which a county with no stated area is spared.
        from scipy.spatial import KDTree

        self.known, self.residuals, self.likeness = known, residuals, likeness
        self.tree = KDTree(_positions(known, likeness))
        self.usual_scatter = max(float(np.mean(np.abs(residuals))), 0.01)

    def around(self, houses: Houses | None) -> tuple[Floats, Floats]:
        """The neighbours' residual and scatter. For None: at each known house, itself left out."""
        ranks = np.arange(NEIGHBOURS) + (2 if houses is None else 1)
        positions = self.tree.data if houses is None else _positions(houses, self.likeness)
        distances, rows = self.tree.query(positions, ranks.tolist(), workers=CORES)
        weights = 1 / (1 + distances**2)
        # A missing neighbour is at infinity, and so has no weight.
        residuals = self.residuals[np.minimum(rows, len(self.residuals) - 1)]
        centre = np.zeros(len(positions))
        trust = weights
        for _ in range(5):
            centre = (trust * residuals).sum(axis=1) / (trust.sum(axis=1) + self.likeness.prior_weight)
            misfit = np.abs(residuals - centre[:, None])
            trust = weights / np.maximum(1, 2 * misfit / self.usual_scatter)
        scatter = (weights * misfit).sum(axis=1) + SCATTER_PRIOR * self.usual_scatter
        return centre, scatter / (weights.sum(axis=1) + SCATTER_PRIOR)

    def error(self) -> float:
        return float(np.mean(np.abs(self.residuals - self.around(None)[0])))


def _capacity_m2(houses: Houses) -> Floats:
    capacity: Floats = np.ceil(houses.storeys) * houses.covered_m2
    return capacity


def _fullest(known: Houses) -> float:
    """A house holds no more than its storeys can, unless many known areas show that attics go uncounted here."""
    fullness = known.known_m2 / _capacity_m2(known)
    overfull = fullness[fullness > 1]
    return float(np.quantile(overfull, 0.9)) if len(overfull) >= NEIGHBOURS else 0.98


def _by_neighbours(houses: Houses, known: Houses, residuals: Floats) -> tuple[Floats, Floats]:
    """For every house: the log error that the line leaves, and the widening of its interval."""
    if not (count := len(known.x)):
        return np.zeros(len(houses.x)), np.ones(len(houses.x))
    choices = CHOICES if count >= CHOOSE_FROM_KNOWN else [CAUTIOUS]
    near = min((_Neighbourhoods(known, residuals, choice) for choice in choices), key=_Neighbourhoods.error)

    # Conformal: the multiple of scatter that covered 90% of the known houses, each left out in turn.
    centre, scatter = near.around(None)
    misses = residuals - centre
    reach = np.log(np.where(misses < 0, known.estimate_m2 / known.low_m2, known.high_m2 / known.estimate_m2))
    multiple = np.quantile(np.abs(misses) / (scatter * reach), min(1, CONFIDENCE * (count + 1) / count))
    say = count**2 / (count**2 + EVEN_SAY_AT**2)

    batches = (houses.take(slice(start, start + BATCH_HOUSES)) for start in range(0, len(houses.x), BATCH_HOUSES))
    centre, scatter = np.hstack([near.around(batch) for batch in batches])
    return centre, np.sqrt(1 - say + say * (multiple * scatter) ** 2)


def learn_from_known_areas(houses: Houses, borrowed_line: Sequence[float] = (0,) * TERM_COUNT) -> Learned | None:
    """A correction for every house. None if no area is known, and nothing is borrowed."""
    known = houses.known
    if not (len(known.x) or any(borrowed_line)):
        return None
    line, _ = _county_line(known, np.array(borrowed_line, dtype=float))
    residuals = np.log(known.known_m2 / known.estimate_m2) - _terms(known) @ line
    nearby, widening = _by_neighbours(houses, known, residuals)
    # Rounded, so that one more known area leaves most of a county's stored rows as they are.
    factor, widening = np.exp(_terms(houses) @ line + nearby).round(3), widening.round(2)
    factor = np.fmin(factor, _fullest(known) * _capacity_m2(houses) / houses.estimate_m2)
    low_m2, _, high_m2 = locally_corrected(houses.low_m2, houses.estimate_m2, houses.high_m2, factor, widening)
    return Learned(factor, widening, low_m2, high_m2)
