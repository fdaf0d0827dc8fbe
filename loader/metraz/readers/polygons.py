"""Many polygons in flat arrays: their checks, and their WKB. Nothing malformed reaches COPY."""

import struct
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.compute

from metraz.errors import Reason
from metraz.readers.groups import Column, Flags, Indices, joined, null_unless, owners_of, spans, starts_of
from metraz.readers.verdicts import Verdicts

# One polygon's rings, the outer first, each with a row of x, y and z for each point.
Polygon = list[Any]

LARGEST_COORDINATE = 1e15
# With the closing one.
FEWEST_POINTS = 4
WKB_POINT, WKB_LINE, WKB_POLYGON, WKB_MULTILINE, WKB_MULTIPOLYGON, WKB_WITH_HEIGHTS = 1, 2, 3, 5, 6, 1000


class Polygons(NamedTuple):
    points: Any  # x, y and z
    ring_sizes: Indices  # in points
    ring_counts: Indices  # of each polygon

    @classmethod
    def of(cls, polygons: list[Polygon]) -> Polygons:
        rings = [ring for polygon in polygons for ring in polygon]
        sizes, counts = (np.fromiter(map(len, each), np.intp) for each in (rings, polygons))
        return cls(np.concatenate([np.zeros((0, 3)), *rings]), sizes, counts)

    def _with_rings(self, rings: Indices, ring_counts: Indices) -> Polygons:
        if np.array_equal(rings, np.arange(len(self.ring_sizes))):
            return self._replace(ring_counts=ring_counts)
        points = spans(starts_of(self.ring_sizes)[rings], self.ring_sizes[rings])
        return Polygons(self.points.take(points, axis=0), self.ring_sizes[rings], ring_counts)

    def take(self, rows: Indices) -> Polygons:
        counts = self.ring_counts[rows]
        return self._with_rings(spans(starts_of(self.ring_counts)[rows], counts), counts)

    def without_lines(self) -> Polygons:
        """A ring that is only a line is dropped. If it is an outer one, its polygon is left with none."""
        polygons, is_ring = owners_of(self.ring_counts), self.ring_sizes >= FEWEST_POINTS
        is_kept = is_ring & is_ring[starts_of(self.ring_counts)[polygons]]
        counts = np.bincount(polygons[is_kept], minlength=len(self.ring_counts))
        return self._with_rings(np.flatnonzero(is_kept), counts)

    def one_by_one(self) -> list[Polygon]:
        rings = np.split(self.points, np.cumsum(self.ring_sizes)[:-1])
        starts = starts_of(self.ring_counts)
        return [rings[start : start + count] for start, count in zip(starts, self.ring_counts, strict=True)]

    def point_counts(self) -> Indices:
        return np.bincount(owners_of(self.ring_counts), self.ring_sizes, len(self.ring_counts)).astype(np.intp)

    def as_wkb(self, owners: Indices, count: int, dimension: int) -> Column:
        """A multipolygon for each owner, or null if it has no polygon. `owners` must be in order."""
        with_heights = WKB_WITH_HEIGHTS if dimension == 3 else 0
        rings = _counted(b"", self.ring_sizes, _as_bytes(self.points[:, :dimension], self.ring_sizes))
        polygons = _counted(_header(WKB_POLYGON + with_heights), self.ring_counts, joined(rings, self.ring_counts, b""))
        return _collections(WKB_MULTIPOLYGON + with_heights, polygons, owners, count)


def _header(kind: int) -> bytes:
    return struct.pack("<BI", 1, kind)


def _as_bytes(numbers: Any, sizes: Indices) -> Column:
    """The bytes of each run of `sizes` rows."""
    numbers = np.ascontiguousarray(numbers)
    offsets = np.r_[0, np.cumsum(sizes)] * numbers.itemsize * int(np.prod(numbers.shape[1:]))
    buffers = [None, pyarrow.py_buffer(offsets.astype(np.int32)), pyarrow.py_buffer(numbers)]
    return pyarrow.Array.from_buffers(pyarrow.binary(), len(sizes), buffers)


def _counted(header: bytes, counts: Indices, bodies: Column) -> Column:
    written = _as_bytes(counts.astype("<u4"), np.ones_like(counts))
    return pyarrow.compute.binary_join_element_wise(header, written, bodies, b"")


def _collections(kind: int, members: Column, owners: Indices, count: int) -> Column:
    sizes = np.bincount(owners, minlength=count)
    return null_unless(sizes > 0, _counted(_header(kind), sizes, joined(members, sizes, b"")))


def lines_as_wkb(points: Any, sizes: Indices, owners: Indices, count: int) -> Column:
    """A multiline for each owner, or null. `sizes` has each line's count of points, and `owners` must be in order."""
    lines = _counted(_header(WKB_LINE), sizes, _as_bytes(points[:, :2], sizes))
    return _collections(WKB_MULTILINE, lines, owners, count)


def point_as_wkb(x: float, y: float) -> bytes:
    return _header(WKB_POINT) + struct.pack("<dd", x, y)


def points_as_wkb(places: Any) -> Column:
    coordinates = _as_bytes(places[:, :2], np.ones(len(places), np.intp))
    return pyarrow.compute.binary_join_element_wise(_header(WKB_POINT), coordinates, b"")


class Numbers(NamedTuple):
    """Coordinates as a file has them: x, y, [z,] x, y, [z,] … in runs, such as one for each ring."""

    numbers: Any
    sizes: Indices
    features: Indices  # of each run


def reject_unbounded(runs: Numbers, verdicts: Verdicts) -> None:
    is_unbounded: Flags = ~(np.abs(runs.numbers) < LARGEST_COORDINATE)
    if is_unbounded.any():
        features = runs.features[owners_of(runs.sizes)[is_unbounded]]
        verdicts.reject(features, Reason.BAD_GEOMETRY, "a coordinate is not a finite number")


def points_at(numbers: Any, starts: Indices, dimensions: Indices) -> Any:
    """The points whose x lies at each of `starts`. A 2D one gets a height of 0."""
    if not len(starts):
        return np.zeros((0, 3))
    heights = np.where(dimensions == 3, numbers.take(starts + 2, mode="clip"), 0)
    return np.column_stack([numbers[starts], numbers[starts + 1], heights])


def points_of(runs: Numbers, dimensions: Indices, verdicts: Verdicts) -> tuple[Any, Indices]:
    """The points of all runs, and how many each has. `dimensions` has 2 or 3 for each run."""
    reject_unbounded(runs, verdicts)
    sizes, spare = np.divmod(runs.sizes, dimensions)
    for run in np.flatnonzero(spare):
        reason = f"a ring has {runs.sizes[run]} numbers, which is not a whole count of {dimensions[run]}D points"
        verdicts.reject(runs.features[[run]], Reason.BAD_GEOMETRY, reason)
    owners = owners_of(sizes)
    starts = starts_of(runs.sizes)[owners] + spans(np.zeros_like(sizes), sizes) * dimensions[owners]
    return points_at(runs.numbers, starts, dimensions[owners]), sizes


def closed_polygons(rings: Numbers, dimensions: Indices, ring_counts: Indices, verdicts: Verdicts) -> Polygons:
    """An open ring is closed."""
    points, sizes = points_of(rings, dimensions, verdicts)
    drawn = np.flatnonzero(sizes)
    first, end = starts_of(sizes)[drawn], np.cumsum(sizes)[drawn]
    is_open = (points[first] != points[end - 1]).any(axis=1)
    if is_open.any():
        points = np.insert(points, end[is_open], points[first[is_open]], axis=0)
        sizes[drawn[is_open]] += 1
    return Polygons(points, sizes, ring_counts)
