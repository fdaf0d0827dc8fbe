"""Faces of simple houses, for solids built from designs and for generated towns."""

import numpy as np
import shapely

from metraz_core.runtime import Floats

# A kind (G ground, W wall, R roof) and a closed ring that turns anticlockwise seen from outside.
Face = tuple[str, Floats]


def house_faces(length_m: float, width_m: float, eaves_m: float, ridge_m: float, roof_type: str) -> list[Face]:
    """A box centred on the origin, its ridge along x."""
    x, y = length_m / 2, width_m / 2
    corners = [(-x, -y), (x, -y), (x, y), (-x, y)]
    ground = [(*corner, 0.0) for corner in corners]
    a, b, c, d = top = [(*corner, eaves_m) for corner in corners]
    reach = max(x - y, 0.1) if roof_type == "hipped" else x
    west, east = (-reach, 0.0, ridge_m), (reach, 0.0, ridge_m)
    gables = {1: [east], 3: [west]} if roof_type == "gable" else {}
    walls = [[ground[i], ground[i - 3], top[i - 3], *gables.get(i, []), top[i]] for i in range(4)]
    roofs = [top] if roof_type == "flat" else [[a, b, east, west], [c, d, west, east]]
    if roof_type == "hipped":
        roofs += [[b, c, east], [d, a, west]]
    rings = [("G", ground[::-1]), *(("W", wall) for wall in walls), *(("R", roof) for roof in roofs)]
    return [(kind, np.array([*ring, ring[0]])) for kind, ring in rings]


def solid_wkb(faces: list[Face]) -> bytes:
    solid = shapely.MultiPolygon([shapely.Polygon(ring) for _, ring in faces])
    return bytes(shapely.to_wkb(solid, byte_order=1, flavor="iso"))
