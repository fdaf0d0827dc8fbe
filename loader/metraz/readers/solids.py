"""From a 3D building's faces, in whatever format they came, to a model with an outline and a height."""

from collections.abc import Callable
from itertools import compress, filterfalse
from typing import Any, NamedTuple

from metraz.crs import Axes
from metraz.errors import BadFeatureError
from metraz.readers import wkb
from metraz.readers.records import Model

Polygon = list[wkb.Ring]
# A letter from SURFACE_KINDS, or one of the two below, and the face's rings.
Face = tuple[str, Polygon]

SURFACE_KINDS = {"GroundSurface": "G", "WallSurface": "W", "RoofSurface": "R"}
OTHER_SURFACE, UNLABELLED = "O", "?"
# LoD2 has the roof with the least clutter. LoD3 and LoD4 have the same shape, and are stored as LoD2.
LOD_PREFERENCE = (2, 3, 4, 1, 0)
MAX_HEIGHT_M = 1000
# A coarser part that adds less than this share of its area only repeats the finer ones.
NEW_AREA_SHARE = 0.3


class Part(NamedTuple):
    """A building, or one of its parts, at its own best level of detail."""

    lod: int
    kinds: str
    polygons: list[Polygon]

    @property
    def ground(self) -> list[Polygon]:
        return [polygon for polygon, kind in zip(self.polygons, self.kinds, strict=True) if kind == "G"]

    @property
    def top(self) -> float:
        return max(max(wkb.coordinates(rings[0][2::3])) for rings in self.polygons)


def _is_line(ring: wkb.Ring) -> bool:
    return len(ring) in (0, 3, 6) or (len(ring) == 9 and wkb.coordinates(ring[:3]) == wkb.coordinates(ring[6:]))


def _corners(polygon: Polygon) -> frozenset[tuple[float, ...]]:
    numbers = wkb.coordinates(polygon[0])
    return frozenset(zip(numbers[0::3], numbers[1::3], numbers[2::3], strict=False))


def part(lod: int, faces: list[Face]) -> Part:
    """Drops faces that are only a line, which real models have, and unlabelled copies of labelled ones."""
    kinds, polygons = "", []
    for kind, rings in faces:
        if rings and not _is_line(rings[0]):
            kinds += kind
            polygons.append(rings if len(rings) == 1 else list(filterfalse(_is_line, rings)))
    if 0 < kinds.count(UNLABELLED) < len(kinds):
        both = list(zip(kinds, polygons, strict=True))
        labelled = {_corners(polygon) for kind, polygon in both if kind != UNLABELLED}
        is_new = [kind != UNLABELLED or _corners(polygon) not in labelled for kind, polygon in both]
        kinds, polygons = "".join(compress(kinds, is_new)), list(compress(polygons, is_new))
    return Part(min(lod, 2), kinds, polygons)


def _polygons_of(parts: list[Part]) -> list[Polygon]:
    return [polygon for each in parts for polygon in each.polygons]


def _without_repeats(parts: list[Part], axes: Axes) -> list[Part]:
    """A building may give its whole shape coarsely, and again finely in its parts."""
    if len({each.lod for each in parts}) == 1:
        return parts
    from metraz.readers.ground_plans import areas_m2

    kept: list[Part] = []
    for each in sorted(parts, key=lambda each: -each.lod):
        if finer := [other for other in kept if other.lod > each.lod]:
            own_m2, new_m2, _ = areas_m2(each.polygons, _polygons_of(finer), axes.unit_m)
            if new_m2 <= NEW_AREA_SHARE * own_m2:
                continue
        kept.append(each)
    return kept


def _floor_of_block(polygons: list[Polygon], level_of: dict[Any, float]) -> tuple[list[Polygon], bool]:
    """Of a solid with two levels, the faces on the lower, and whether the upper has any."""
    lowest_m = min(level_of.values())
    lowest = {written for written, level in level_of.items() if level == lowest_m}
    levels = [rings[0][2::3] for rings in polygons]
    return list(compress(polygons, map(lowest.issuperset, levels))), any(map(lowest.isdisjoint, levels))


def _in_metres(polygons: list[Polygon], axes: Axes) -> list[Polygon]:
    """Heights are stored in metres, whatever the CRS measures them in."""
    if axes.height_unit_m == 1:
        return polygons
    scaled = [[wkb.coordinates(ring) for ring in rings] for rings in polygons]
    for ring in (ring for rings in scaled for ring in rings):
        ring[2::3] = [height * axes.height_unit_m for height in ring[2::3]]
    return list(scaled)


class _Shape(NamedTuple):
    outline: list[Polygon]
    height_m: float | None
    is_block: bool


def _shape(parts: list[Part], axes: Axes) -> _Shape:
    polygons, kinds = _polygons_of(parts), "".join(each.kinds for each in parts)
    written = set().union(*(rings[0][2::3] for rings in polygons))
    level_of = dict(zip(written, wkb.coordinates(written), strict=True))
    levels = sorted(set(level_of.values()))
    ground = [polygon for each in parts for polygon in each.ground] if "G" in kinds else []
    base = min(level_of[z] for rings in ground for z in rings[0][2::3]) if ground else levels[0]
    # Roofs alone do not tell where the ground is.
    height_m = round((levels[-1] - base) * axes.height_unit_m, 3) if kinds.strip("R") else None
    if height_m and height_m > MAX_HEIGHT_M:
        raise BadFeatureError(f"it is {height_m:,.0f} m high")

    if UNLABELLED not in kinds and all("G" in each.kinds for each in parts):
        return _Shape(ground, height_m, False)
    if len(levels) == 2 and not ground:
        floor, has_top = _floor_of_block(polygons, level_of)
        if floor:
            return _Shape(floor, height_m, has_top and all(each.lod == 1 for each in parts))
    from metraz.readers.ground_plans import footprint

    return _Shape(footprint(polygons, ground, axes.unit_m) or polygons, height_m, False)


def model(
    source_id: str, axes: Axes, parts: list[Part], stated_height_m: Callable[[], float | None], **facts: Any
) -> Model:
    """The whole building. Its level of detail is that of its highest part, which decides what its height means."""

    def as_wkb(polygons: list[Polygon]) -> bytes:
        return wkb.multipolygon(polygons, 3, axes.northing_first)

    parts = [each for each in parts if each.polygons]
    if not parts:
        raise BadFeatureError("it has no surfaces")
    parts = _without_repeats(parts, axes)
    solid, flat = [each for each in parts if each.lod], _polygons_of([each for each in parts if not each.lod])
    if not solid:
        return Model(source_id, axes.srid, as_wkb(flat), 0, None, None, stated_height_m(), **facts)

    shape = _shape(solid, axes)
    outline = as_wkb(shape.outline + flat)
    if flat:
        from metraz.readers.ground_plans import areas_m2

        _, flat_m2, solid_m2 = areas_m2(flat, shape.outline, axes.unit_m)
        # The solid is then only an annex, and its height is not the house's.
        if flat_m2 > solid_m2:
            return Model(source_id, axes.srid, outline, 0, None, None, stated_height_m(), **facts)
    lod = solid[0].lod if len({each.lod for each in solid}) == 1 else max(solid, key=lambda each: each.top).lod
    # A LoD1 block's outline and height say all there is, in a fifth of the room.
    surfaces = None if shape.is_block else as_wkb(_in_metres(_polygons_of(solid), axes))
    kinds = "".join(each.kinds for each in solid)
    return Model(source_id, axes.srid, outline, lod, surfaces, kinds, shape.height_m or stated_height_m(), **facts)
