"""From a 3D building's faces, in whatever format they came, to a model with an outline and a height."""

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


def model(source_id: str, srid: int, lod: int, faces: list[Face], stated_height_m: float | None, **facts: Any) -> Model:
    # A face that is only a line holds nothing, and real models have them.
    faces = [
        (kind, rings if len(rings) == 1 else [ring for ring in rings if len(ring) >= 12])
        for kind, rings in faces
        if rings and len(rings[0]) >= 12
    ]
    if not faces:
        raise BadFeatureError("it has no surfaces")
    surfaces = wkb.multipolygon([rings for _, rings in faces], 3)
    if lod == 0:
        return Model(source_id, srid, surfaces, 0, None, None, stated_height_m, **facts)

    levels = [rings[0][2::3] for _, rings in faces]
    all_levels, kinds = set().union(*levels), "".join([kind for kind, _ in faces])
    lowest = min(all_levels)
    ground = [face for face, kind in enumerate(kinds) if kind == "G"] if "G" in kinds else []
    if not ground and len(all_levels) == 2:
        ground = [face for face, z in enumerate(levels) if z.count(lowest) == len(z)]
    height_m = max(all_levels) - min([min(levels[face]) for face in ground], default=lowest)
    if height_m > MAX_HEIGHT_M:
        raise BadFeatureError(f"it is {height_m:,.0f} m high")
    return Model(
        source_id,
        srid,
        wkb.multipolygon([faces[face][1] for face in ground], 3) if ground else surfaces,
        min(lod, 2),
        surfaces,
        kinds,
        round(height_m, 3) or None,
        **facts,
    )
