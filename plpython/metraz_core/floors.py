"""Usable area straight from a LoD2 solid: floors placed inside the shell, under any shape of roof."""

from typing import Any, NamedTuple

import numpy as np

from metraz_core.norms import NORMS
from metraz_core.roofs import describe_roofs
from metraz_core.runtime import Floats, shipped_numbers
from metraz_core.shells import Shells

MAX_STOREYS = 5
PLINTH_M = 0.3
STOREY_M = (2.6, 2.9)
OUTER_WALL_M = 0.42
STAIRS_M2 = 4.2
ROOM_HEIGHT_M = 2.2
SMALLEST_ROOM_M2 = 6.0


class Construction(NamedTuple):
    """What a model of the outside cannot show. Fitted on house designs."""

    roof_build_up_m: float
    share_left_by_partitions: float
    # Where the storeys are unknown, a loft is lived in if this share of the footprint has a room's height.
    lived_in_share: float


class Lod2Houses(NamedTuple):
    roof_type: list[str | None]
    eaves_m: list[float | None]
    ridge_m: list[float]
    pitch_deg: list[float | None]
    usable_area_m2: list[float | None]
    floor_areas_m2: list[list[float]]


def floor_areas_m2(shells: Shells, storeys: Floats, norm: str, construction: Construction) -> Floats:
    """One row for each solid and one column for each floor, from the ground up."""
    rule = NORMS[norm]
    # The usual height, or less where the recorded storeys would not otherwise fit.
    storey_m = np.nan_to_num(np.clip((shells.ridge_m - PLINTH_M) / np.maximum(storeys, 1), *STOREY_M), nan=STOREY_M[1])

    def inside_m2(floor: int, headroom_m: float) -> Floats:
        area_m2, wall_m = shells.cut(PLINTH_M + floor * storey_m + headroom_m + construction.roof_build_up_m)
        corners_m2 = 4 * OUTER_WALL_M**2 * (wall_m / shells.perimeter_m) ** 2
        return np.maximum(area_m2 - wall_m * OUTER_WALL_M + corners_m2, 0)

    areas = np.zeros((shells.count, MAX_STOREYS))
    for floor in range(MAX_STOREYS):
        room_m2 = inside_m2(floor, ROOM_HEIGHT_M)
        lived_in = np.where(
            np.isnan(storeys), room_m2 >= construction.lived_in_share * shells.covered_m2, floor < storeys
        )
        exists = (lived_in & (room_m2 >= SMALLEST_ROOM_M2)) | (floor == 0)
        if not exists.any():
            break
        counted_m2 = np.mean([inside_m2(floor, headroom_m) for headroom_m in rule.headrooms_m], axis=0)
        areas[:, floor] = exists * np.maximum(counted_m2 - (STAIRS_M2 if floor else 0), 0)
    return areas * construction.share_left_by_partitions * rule.finish_factor


def measure_lod2(solids: list[bytes], covered_m2: Any, perimeter_m: Any, storeys: Any, norm: str) -> Lod2Houses:
    shells = Shells(solids, covered_m2, perimeter_m)
    storeys = np.array(storeys, dtype=float)
    roofs = describe_roofs(shells)
    areas = floor_areas_m2(shells, storeys, norm, Construction(**shipped_numbers("lod2_construction")))

    def where_whole(values: Any) -> list[Any]:
        return [value if whole else None for value, whole in zip(values, shells.has_whole_roof, strict=True)]

    return Lod2Houses(
        where_whole(roofs.roof_type),
        where_whole(roofs.eaves_m.tolist()),
        shells.ridge_m.tolist(),
        where_whole(roofs.pitch_deg.tolist()),
        where_whole(area or None for area in areas.sum(axis=1).tolist()),
        areas.tolist(),
    )
