"""Nearest neighbours on NumPy alone, since the server has no SciPy."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from metraz_core.runtime import Floats

Rows = NDArray[np.intp]
GROUP_SIZE = 24


def _compact_groups(places: Floats, rows: Rows) -> Iterator[Rows]:
    """Halves the places, across their longer side, until each group is small."""
    if len(rows) <= GROUP_SIZE:
        yield rows
        return
    longer_side = np.ptp(places[rows], axis=0).argmax()
    ordered = rows[np.argsort(places[rows, longer_side], kind="stable")]
    yield from _compact_groups(places, ordered[: len(rows) // 2])
    yield from _compact_groups(places, ordered[len(rows) // 2 :])


def _squared_distances(x: Floats, y: Floats, places: Floats) -> Floats:
    return (x - places[:, :1]) ** 2 + (y - places[:, 1:]) ** 2


def nearest(x: Floats, y: Floats, places: Floats, count: int) -> tuple[Floats, Rows]:
    """For each of `places`, the distances and rows of its `count` nearest among the points x, y, nearest first."""
    distances, found = np.empty((len(places), count)), np.empty((len(places), count), np.intp)
    for group in _compact_groups(places, np.arange(len(places))):
        centre = places[group].mean(axis=0, keepdims=True)
        radius = np.linalg.norm(places[group] - centre, axis=1).max()
        from_centre = np.sqrt(_squared_distances(x, y, centre)[0])
        around_centre = np.argpartition(from_centre, count - 1)[:count]
        # By the triangle inequality, no point beyond this reach is nearer to any place than those around the centre.
        reach = from_centre[around_centre].max() + 2 * radius
        is_candidate = from_centre < reach
        is_candidate[around_centre] = True
        candidates = np.flatnonzero(is_candidate)
        squared = _squared_distances(x[candidates], y[candidates], places[group])
        best = np.argpartition(squared, count - 1, axis=1)[:, :count]
        best = np.take_along_axis(best, np.take_along_axis(squared, best, axis=1).argsort(axis=1), axis=1)
        distances[group], found[group] = np.sqrt(np.take_along_axis(squared, best, axis=1)), candidates[best]
    return distances, found
