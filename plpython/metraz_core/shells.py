"""The faces of many LoD2 solids at once, and what a horizontal cut through each of them meets."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metraz_core.runtime import Floats

Flags = NDArray[np.bool_]

WALL_PITCH_DEG = 80
# Below this pitch, rounded coordinates decide which way a face leans, so it is taken as level.
LEVEL_PITCH_DEG = 3
GROUND_SLACK_M = 1.0
# Roofs that cover less of the footprint have holes; those that cover more are doubled, not overhanging.
ROOF_COVER = (0.8, 1.7)


def _read_rings(solids: list[bytes]) -> tuple[Floats, NDArray[np.int64]]:
    """Vertices, and (solid, vertex count, sign) of each ring, from little-endian MultiPolygon Z."""
    count = struct.Struct("<I").unpack_from
    vertices, rings = [], []
    for solid, wkb in enumerate(solids):
        at = 9
        for _ in range(count(wkb, 5)[0]):
            ring_count = count(wkb, at + 5)[0]
            at += 9
            for ring in range(ring_count):
                size = count(wkb, at)[0]
                vertices.append(wkb[at + 4 : at + 4 + 24 * size])
                rings.append((solid, size, -1 if ring else 1))
                at += 4 + 24 * size
    return np.frombuffer(b"".join(vertices), "<f8").reshape(-1, 3), np.array(rings)


class Shells:
    """Arrays named `ring_…` have one entry for each ring. A hole is a ring of negative area."""

    def __init__(self, solids: list[bytes], covered_m2: Any, perimeter_m: Any) -> None:
        self.count = len(solids)
        self.covered_m2 = np.asarray(covered_m2, dtype=float)
        self.perimeter_m = np.asarray(perimeter_m, dtype=float)
        vertices, rings = _read_rings(solids)
        self.ring_solid, sizes, self._ring_sign = rings.T
        ring_start = np.cumsum(sizes) - sizes
        vertex_ring = np.repeat(np.arange(len(sizes)), sizes)

        # Measuring from each solid's own corner keeps precision, and makes z the height above its ground.
        solid_start = ring_start[np.searchsorted(self.ring_solid, np.arange(self.count))]
        vertices = vertices - np.minimum.reduceat(vertices, solid_start)[self.ring_solid[vertex_ring]]
        self.ridge_m = np.maximum.reduceat(vertices[:, 2], solid_start)
        self.ring_low_m = np.minimum.reduceat(vertices[:, 2], ring_start)
        self.ring_high_m = np.maximum.reduceat(vertices[:, 2], ring_start)

        is_edge = vertex_ring[:-1] == vertex_ring[1:]
        self._edge_ring = vertex_ring[:-1][is_edge]
        start, end = vertices[:-1][is_edge], vertices[1:][is_edge]
        east, north, up = (self._per_ring(axis) / 2 for axis in np.cross(start, end).T)
        sideways = np.hypot(east, north)
        self.ring_plan_m2 = np.abs(up) * self._ring_sign
        self.ring_pitch_deg = np.degrees(np.arctan2(sideways, np.abs(up)))
        self.ring_aspect = (east + 1j * north) * np.where(up < 0, -1, 1) / np.maximum(sideways, 1e-9)
        self.ring_is_wall = self.ring_pitch_deg > WALL_PITCH_DEG
        self.ring_is_roof, self.has_whole_roof = self._find_roofs(up * self._ring_sign)

        # Each edge in its face's own terms: height, and distance along the face's level lines.
        aspect = self.ring_aspect[self._edge_ring]
        self._edge_z = start[:, 2], end[:, 2]
        self._edge_along = tuple(p[:, 1] * aspect.real - p[:, 0] * aspect.imag for p in (start, end))

    def _per_ring(self, edge_values: Floats) -> Floats:
        return np.asarray(np.bincount(self._edge_ring, edge_values, len(self.ring_solid)), dtype=float)

    def total(self, ring_values: Any) -> Floats:
        return np.asarray(np.bincount(self.ring_solid, ring_values, self.count), dtype=float)

    def _find_roofs(self, ring_up: Floats) -> tuple[Flags, Flags]:
        """Producers disagree on which way rings turn, so take the reading that covers the footprint once."""
        overhead = ~self.ring_is_wall & (self.ring_high_m > GROUND_SLACK_M)
        readings = np.array([overhead, overhead & (ring_up > 0), overhead & (ring_up < 0)])
        cover = np.array([self.total(self.ring_plan_m2 * roofs) for roofs in readings]) / self.covered_m2
        best = np.abs(cover - 1).argmin(axis=0)
        best_cover = cover[best, np.arange(self.count)]
        is_roof = readings[best[self.ring_solid], np.arange(len(self.ring_solid))]
        return is_roof, (best_cover > ROOF_COVER[0]) & (best_cover < ROOF_COVER[1])

    def cut(self, height_m: Floats) -> tuple[Floats, Floats]:
        """Plan area under roof above `height_m`, and the length of wall at that height. Exact for plane faces."""
        ring_height_m = height_m[self.ring_solid]
        start, end = (z - ring_height_m[self._edge_ring] for z in self._edge_z)
        start_above, end_above = np.maximum(start, 0), np.maximum(end, 0)
        crosses = (start > 0) != (end > 0)
        span = np.where(crosses, np.abs(start - end), 1)
        run = self._edge_along[1] - self._edge_along[0]

        # Green's theorem: the area above the cut is the integral of height above it around the ring.
        share_above = np.where(crosses, (start_above + end_above) / span, 1)
        integral = np.abs(self._per_ring(run * share_above * (start_above + end_above) / 2))
        slope = np.tan(np.radians(np.maximum(self.ring_pitch_deg, LEVEL_PITCH_DEG)))
        above_m2 = np.where(
            self.ring_pitch_deg > LEVEL_PITCH_DEG,
            np.minimum(integral / slope, np.abs(self.ring_plan_m2)) * self._ring_sign,
            self.ring_plan_m2 * (self.ring_low_m + self.ring_high_m >= 2 * ring_height_m),
        )
        crossing = self._edge_along[0] + run * np.abs(start) / span
        wall_m = np.abs(self._per_ring(crossing * crosses * np.sign(end - start)))
        # Overhangs and the walls between a building's parts would otherwise count.
        return (
            np.minimum(self.total(above_m2 * self.ring_is_roof), self.covered_m2),
            np.minimum(self.total(wall_m * self.ring_is_wall * (self._ring_sign > 0)), self.perimeter_m),
        )
