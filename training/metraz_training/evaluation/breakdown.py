"""Where the error of an area lies: by storeys, roof, size and whatever else is known of the houses."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from metraz_core.runtime import Floats
from metraz_training.evaluation.table import mean_and_median_ape

HEADINGS = ("by", "group", "houses", "mean APE", "median APE", "median bias", "90% interval covers")
SIZE_LIMITS_M2 = (90, 130, 180)
SIZE_NAMES = ("under 90 m²", "90 to 130 m²", "130 to 180 m²", "from 180 m²")


class Tested(NamedTuple):
    """Each range was made without its house's own area."""

    low_m2: Floats
    estimate_m2: Floats
    high_m2: Floats
    true_m2: Floats

    @classmethod
    def joined(cls, ranges: list[Any], true_m2: Floats) -> Tested:
        """Each of `ranges` has rows of low, estimate and high, for some of the houses."""
        low_m2, estimate_m2, high_m2 = np.hstack(ranges)
        return cls(low_m2, estimate_m2, high_m2, true_m2)


def size_groups(covered_m2: Floats) -> list[str]:
    return [SIZE_NAMES[place] for place in np.digitize(covered_m2, SIZE_LIMITS_M2)]


def storey_groups(storeys: Floats) -> list[str]:
    return ["unknown" if np.isnan(count) else "3 or more" if count >= 3 else f"{count:g}" for count in storeys]


def _scores(tested: Tested) -> tuple[str, ...]:
    low_m2, estimate_m2, high_m2, true_m2 = tested
    return (
        f"{len(true_m2):,}",
        *mean_and_median_ape(estimate_m2, true_m2),
        f"{np.median(estimate_m2 / true_m2 - 1):+.1%}",
        f"{np.mean((low_m2 <= true_m2) & (true_m2 <= high_m2)):.0%}",
    )


def _order(name: str) -> tuple[int, str]:
    return SIZE_NAMES.index(name) if name in SIZE_NAMES else 0, name


def breakdown_rows(tested: Tested, groupings: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, ...]]:
    """A grouping names the group of each house."""
    yield "", "all", *_scores(tested)
    for grouping, groups in groupings.items():
        for name in sorted(set(groups), key=_order):
            is_member = np.array(groups) == name
            yield grouping, name, *_scores(Tested(*(column[is_member] for column in tested)))
