from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from metraz_core.runtime import Floats


class Table(NamedTuple):
    title: str
    headings: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]
    method: str


def percentage_errors(predicted: Floats, true: Floats) -> Floats:
    return 100 * np.abs(predicted / true - 1)


def mean_and_median_ape(predicted: Floats, true: Floats) -> tuple[str, str]:
    errors = percentage_errors(predicted, true)
    return f"{np.mean(errors):.1f}%", f"{np.median(errors):.1f}%"


def coverage_and_half_width(low: Floats, estimate: Floats, high: Floats, true: Floats) -> tuple[str, str]:
    return f"{np.mean((low <= true) & (true <= high)):.0%}", f"{np.mean((high - low) / 2 / estimate):.1%}"
