"""The footprint of a 3D building whose faces do not say where it meets the ground."""

from typing import Any

import numpy as np
import shapely

from metraz.readers.polygons import Polygon

# The sine of a wall's lean, at most.
WALL_LEAN = 0.17
# Walls that come this near each other are taken to meet.
GAP_M = 0.05
# Eaves reach up to twice this beyond the walls.
HALF_OVERHANG_M = 1.2
# A wider roof with no walls is a canopy, up to this share of the walled area. Past it, the walls are missing.
CANOPY_SHARE = 0.5


class _Plan:
    """Faces seen from above, in metres from a corner of the building."""

    def __init__(self, corner: Any, unit_m: float) -> None:
        self.origin, self.scale = corner, np.array([unit_m, unit_m, 1])

    def points(self, ring: Any) -> Any:
        return (ring - self.origin) * self.scale

    def is_wall(self, polygon: Polygon) -> bool:
        points = self.points(polygon[0])
        normal = np.cross(points, np.roll(points, -1, axis=0)).sum(axis=0)
        return bool(abs(normal[2]) <= WALL_LEAN * np.linalg.norm(normal))

    def shadow(self, polygons: list[Polygon]) -> Any:
        rings = ([self.points(ring)[:, :2] for ring in polygon] for polygon in polygons if not self.is_wall(polygon))
        faces = np.array([shapely.Polygon(outer, holes) for outer, *holes in rings], dtype=object)
        return shapely.union_all(shapely.make_valid(faces, method="structure", keep_collapsed=False))

    def enclosed(self, polygons: list[Polygon]) -> Any:
        lines = [shapely.LineString(self.points(polygon[0])[:, :2]) for polygon in polygons if self.is_wall(polygon)]
        walls = shapely.union_all(shapely.buffer(shapely.convex_hull(lines), GAP_M, cap_style="square"))
        filled = shapely.union_all(shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(walls))))
        # A little more than was added, so that a wall which encloses nothing vanishes.
        return _grown(_grown(filled, -2 * GAP_M), GAP_M)

    def polygons(self, shape: Any) -> list[Polygon]:
        def ring(line: Any) -> Any:
            return shapely.get_coordinates(shapely.force_3d(line), include_z=True) / self.scale + self.origin

        parts = [part for part in shapely.get_parts(shape) if part.area > 0.01]
        return [list(map(ring, shapely.get_rings(part))) for part in parts]


def _grown(shape: Any, by_m: float) -> Any:
    # GEOS divides by zero at a corner that doubles back, and copes with it.
    with np.errstate(divide="ignore", invalid="ignore"):
        return shapely.buffer(shape, by_m, join_style="mitre")


def footprint(faces: list[Polygon], ground: list[Polygon], unit_m: float) -> list[Polygon]:
    """The known `ground`, and what the walls enclose under a roof. Empty if the faces cover nothing."""
    plan = _Plan(faces[0][0][0], unit_m)
    shadow = plan.shadow(faces)
    walled = shapely.union(shapely.intersection(plan.enclosed(faces), shadow), plan.shadow(ground))
    if walled.area < 1:
        return plan.polygons(shadow)
    unwalled = _grown(_grown(shapely.difference(shadow, walled), -HALF_OVERHANG_M), HALF_OVERHANG_M + 0.01)
    if unwalled.area < CANOPY_SHARE * walled.area:
        return plan.polygons(walled)
    return plan.polygons(shapely.union(walled, shapely.intersection(unwalled, shadow)))


def areas_m2(faces: list[Polygon], others: list[Polygon], unit_m: float) -> tuple[float, float, float]:
    """Seen from above: the area of `faces`, how much of it lies outside `others`, and the area of those."""
    plan = _Plan(faces[0][0][0], unit_m)
    own, rest = plan.shadow(faces), plan.shadow(others)
    return own.area, shapely.difference(own, rest).area, rest.area
