"""From a 3D building's faces, in whatever format they came, to a model with an outline and a height."""

from itertools import compress, filterfalse
from typing import Any

from metraz.errors import BadFeatureError
from metraz.readers import wkb
from metraz.readers.records import Model

# A letter from SURFACE_KINDS, and the face's rings.
Face = tuple[str, list[wkb.Ring]]

SURFACE_KINDS = {"GroundSurface": "G", "WallSurface": "W", "RoofSurface": "R"}
UNLABELLED = "?"
# LoD2 has the roof with the least clutter. LoD3 and LoD4 have the same shape, and are stored as LoD2.
LOD_PREFERENCE = (2, 3, 4, 1, 0)
MAX_HEIGHT_M = 1000


def _is_line(ring: wkb.Ring) -> bool:
    return len(ring) in (0, 3, 6) or (len(ring) == 9 and wkb.coordinates(ring[:3]) == wkb.coordinates(ring[6:]))


def model(
    source_id: str,
    srid: int,
    lod: int,
    faces: list[Face],
    stated_height_m: float | None,
    northing_first: bool = False,
    **facts: Any,
) -> Model:
    kinds, polygons, levels = "", [], []
    for kind, rings in faces:
        # A face that is only a line holds nothing, and real models have them.
        if rings and not _is_line(rings[0]):
            kinds += kind
            polygons.append(rings if len(rings) == 1 else list(filterfalse(_is_line, rings)))
            levels.append(set(rings[0][2::3]))
    if not polygons:
        raise BadFeatureError("it has no surfaces")
    if lod == 0:
        outline = wkb.multipolygon(polygons, 3, northing_first)
        return Model(source_id, srid, outline, 0, None, None, stated_height_m, **facts)

    written = set().union(*levels)
    level_m = dict(zip(written, wkb.coordinates(written), strict=True))
    all_m = sorted(set(level_m.values()))
    base_m, ground, is_block = all_m[0], [], False
    if "G" in kinds:
        ground = [polygon for polygon, kind in zip(polygons, kinds, strict=True) if kind == "G"]
        base_m = min(wkb.coordinates([z for rings in ground for z in rings[0][2::3]]))
    elif len(all_m) == 2:
        lowest = {z for z in written if level_m[z] == base_m}
        ground = list(compress(polygons, map(lowest.issuperset, levels)))
        is_block = lod == 1 and bool(ground) and any(map(lowest.isdisjoint, levels))
    # A LoD1 block's outline and height say all there is, in a fifth of the room.
    surfaces = None if is_block else wkb.multipolygon(polygons, 3, northing_first)
    if (height_m := all_m[-1] - base_m) > MAX_HEIGHT_M:
        raise BadFeatureError(f"it is {height_m:,.0f} m high")
    outline = surfaces if surfaces and not ground else wkb.multipolygon(ground, 3, northing_first)
    return Model(source_id, srid, outline, min(lod, 2), surfaces, kinds, round(height_m, 3) or None, **facts)
