"""From 3D buildings' faces, in whatever format they came, to models with an outline and a height."""

import hashlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.compute

from metraz.crs import Axes
from metraz.errors import Reason
from metraz.readers.batches import Batch
from metraz.readers.groups import (
    Column,
    Flags,
    Indices,
    as_flags,
    greatest,
    has_any,
    joined,
    least,
    null_unless,
    owners_of,
    starts_of,
)
from metraz.readers.polygons import Polygon, Polygons
from metraz.readers.records import Model
from metraz.readers.verdicts import Verdicts

GROUND, ROOF, OTHER_SURFACE, UNLABELLED = "G", "R", "O", "?"
SURFACE_KINDS = {"GroundSurface": GROUND, "WallSurface": "W", "RoofSurface": ROOF}
# LoD2 has the roof with the least clutter. LoD3 and LoD4 have the same shape, and are stored as LoD2.
LOD_PREFERENCE = (2, 3, 4, 1, 0)
MAX_HEIGHT_M = 1000
# A coarser part that adds less than this share of its area only repeats the finer ones.
NEW_AREA_SHARE = 0.3
LOKALNY_ID = "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"


class Faces(NamedTuple):
    """One entry for each face of many buildings, in the order of the buildings.

    A part is a building itself, or one of its parts, at its own best level of detail. Parts are numbered across all
    the buildings.
    """

    polygon: Indices  # a row of their Polygons
    building: Indices
    part: Indices
    lod: Indices
    kind: Any  # a letter
    part_has_parts: Flags

    def take(self, rows: Indices | Flags | slice) -> Faces:
        return Faces._make(column[rows] for column in self)

    def rows_of(self, building: int) -> slice:
        return slice(*np.searchsorted(self.building, [building, building + 1]))


class _Solids:
    """The steps that need GEOS run for one building at a time. GUGiK's models need none of them."""

    def __init__(self, polygons: Polygons, faces: Faces, axes: list[Axes], verdicts: Verdicts) -> None:
        self.count, self.axes, self.verdicts = verdicts.count, axes, verdicts
        # Real models have faces that are only a line.
        self.polygons = self._in_our_axes(polygons, faces).without_lines()
        self._one_by_one: list[Polygon] = []
        faces = faces.take((self.polygons.ring_counts[faces.polygon] > 0) & verdicts.is_sound[faces.building])
        faces = faces._replace(lod=np.minimum(faces.lod, 2))
        faces = faces.take(np.lexsort((-faces.lod, faces.building)))
        # The outline of a building that has solid parts is that of them all.
        has_solid = self.has_any(faces, faces.lod > 0)
        faces = faces.take((faces.lod > 0) | ~faces.part_has_parts | ~has_solid[faces.building])
        faces = self._without_coarse_repeats(self._without_unlabelled_copies(faces))
        verdicts.reject(~has_any(faces.building, self.count), Reason.NO_GEOMETRY, "it has no surfaces")
        self.solid, self.flat = faces.take(faces.lod > 0), faces.take(faces.lod == 0)
        self._measure_levels()

    def has_any(self, faces: Faces, is_meant: Flags) -> Flags:
        return has_any(faces.building[is_meant], self.count)

    def _as_lists(self, faces: Faces) -> list[Polygon]:
        self._one_by_one = self._one_by_one or self.polygons.one_by_one()
        return [self._one_by_one[row] for row in faces.polygon]

    def _in_our_axes(self, polygons: Polygons, faces: Faces) -> Polygons:
        """Easting first, and heights in metres."""
        if not any(each.northing_first or each.height_unit_m != 1 for each in set(self.axes)):
            return polygons
        buildings, points = faces.building[owners_of(polygons.point_counts())], polygons.points.copy()
        is_swapped = np.array([each.northing_first for each in self.axes])[buildings]
        points[is_swapped] = points[is_swapped][:, [1, 0, 2]]
        points[:, 2] *= np.array([each.height_unit_m for each in self.axes])[buildings]
        return polygons._replace(points=points)

    def _without_unlabelled_copies(self, faces: Faces) -> Faces:
        is_unlabelled = faces.kind == UNLABELLED
        mixed = np.intersect1d(faces.part[is_unlabelled], faces.part[~is_unlabelled])
        rows = np.flatnonzero(np.isin(faces.part, mixed))
        if not len(rows):
            return faces
        corners = [frozenset(map(tuple, polygon[0].tolist())) for polygon in self._as_lists(faces.take(rows))]
        marks = list(zip(faces.part[rows], corners, strict=True))
        labelled = {mark for mark, row in zip(marks, rows, strict=True) if not is_unlabelled[row]}
        is_kept = np.ones(len(is_unlabelled), bool)
        is_kept[rows] = ~(is_unlabelled[rows] & np.array([mark in labelled for mark in marks]))
        return faces.take(is_kept)

    def _without_coarse_repeats(self, faces: Faces) -> Faces:
        """A building may give its whole shape coarsely, and again finely in its parts."""
        is_kept = np.ones(len(faces.lod), bool)
        is_coarser = faces.lod < greatest(faces.lod, faces.building, self.count)[faces.building]
        for building in np.unique(faces.building[is_coarser]):
            from metraz.readers.ground_plans import areas_m2

            rows = faces.rows_of(building)
            own = faces.take(rows)
            for part, lod in dict(zip(own.part[is_coarser[rows]], own.lod[is_coarser[rows]], strict=True)).items():
                coarse, finer = own.take(own.part == part), own.take(is_kept[rows] & (own.lod > lod))
                own_m2, new_m2, _ = areas_m2(self._as_lists(coarse), self._as_lists(finer), self.axes[building].unit_m)
                is_kept[rows][own.part == part] = new_m2 > NEW_AREA_SHARE * own_m2
        return faces.take(is_kept)

    def _measure_levels(self) -> None:
        """How low and how high each solid face and each building reaches, and which have a level in between."""
        faces, outer = self.solid, starts_of(self.polygons.ring_counts)[self.solid.polygon]
        levels_m, starts = self.polygons.points[:, 2], starts_of(self.polygons.ring_sizes)
        self.face_low_m = np.minimum.reduceat(levels_m, starts)[outer]
        self.face_high_m = np.maximum.reduceat(levels_m, starts)[outer]
        self.bottom_m = least(self.face_low_m, faces.building, self.count)
        self.top_m = greatest(self.face_high_m, faces.building, self.count)
        building_of_ring = np.full(len(starts), -1)
        building_of_ring[outer] = faces.building
        buildings = np.repeat(building_of_ring, self.polygons.ring_sizes)
        is_between = (buildings >= 0) & (levels_m > self.bottom_m[buildings]) & (levels_m < self.top_m[buildings])
        self.has_two_levels = (self.bottom_m < self.top_m) & ~has_any(buildings[is_between], self.count)

    def heights_m(self) -> Any:
        """NaN where the faces do not tell, as with roofs alone."""
        faces, is_ground = self.solid, self.solid.kind == GROUND
        ground_m = least(self.face_low_m[is_ground], faces.building[is_ground], self.count)
        heights_m = np.round(self.top_m - np.where(np.isnan(ground_m), self.bottom_m, ground_m), 3)
        heights_m[~self.has_any(faces, faces.kind != ROOF) | (heights_m == 0)] = np.nan
        for building in np.flatnonzero(heights_m > MAX_HEIGHT_M):
            self.verdicts.reject(np.array([building]), Reason.BAD_GEOMETRY, f"it is {heights_m[building]:,.0f} m high")
        return heights_m

    def lods(self) -> Indices:
        """That of a building's highest part, which decides what its height means."""
        highest = self.solid.take(self.face_high_m == self.top_m[self.solid.building])
        return np.nan_to_num(greatest(highest.lod, highest.building, self.count)).astype(np.intp)

    def floors(self) -> tuple[Faces, Flags]:
        """The faces on which a building plainly stands, and which buildings are plain LoD1 blocks."""
        faces, is_ground = self.solid, self.solid.kind == GROUND
        part_lacks_ground = ~np.isin(faces.part, faces.part[is_ground])
        is_labelled = ~self.has_any(faces, part_lacks_ground | (faces.kind == UNLABELLED))
        is_prism = self.has_two_levels & ~self.has_any(faces, is_ground)
        is_base = is_prism[faces.building] & (self.face_high_m == self.bottom_m[faces.building])
        has_top = self.has_any(faces, self.face_low_m == self.top_m[faces.building])
        is_block = self.has_any(faces, is_base) & has_top & ~self.has_any(faces, faces.lod != 1)
        return faces.take(is_base | (is_ground & is_labelled[faces.building])), is_block

    def _drawn_outline(self, building: int, floors: Faces) -> tuple[list[Polygon], bool]:
        """For a building whose faces do not plainly give it. Also whether its solid is only an annex."""
        from metraz.readers.ground_plans import areas_m2, footprint

        solid, unit_m = self.solid.take(self.solid.rows_of(building)), self.axes[building].unit_m
        outline = self._as_lists(floors.take(floors.rows_of(building)))
        if not outline:
            ground = self._as_lists(solid.take(solid.kind == GROUND))
            outline = footprint(self._as_lists(solid), ground, unit_m) or self._as_lists(solid)
        flat = self._as_lists(self.flat.take(self.flat.rows_of(building)))
        if not flat:
            return outline, False
        _, flat_m2, solid_m2 = areas_m2(flat, outline, unit_m)
        return outline + flat, flat_m2 > solid_m2

    def as_wkb(self, faces: Faces) -> Column:
        return self.polygons.take(faces.polygon).as_wkb(faces.building, self.count, 3)

    def outlines(self, floors: Faces) -> tuple[Column, Flags]:
        """Each building's, and whether its solid is only an annex, whose height is not the house's."""
        has_solid, has_floor, has_flat = (
            has_any(each.building, self.count) for each in (self.solid, floors, self.flat)
        )
        drawn: list[Polygon] = []
        owners: list[int] = []
        is_annex = np.zeros(self.count, bool)
        for building in np.flatnonzero(has_solid & (has_flat | ~has_floor) & self.verdicts.is_sound).tolist():
            outline, is_annex[building] = self._drawn_outline(building, floors)
            drawn += outline
            owners += [building] * len(outline)
        drawn_wkb = Polygons.of(drawn).as_wkb(np.array(owners, np.intp), self.count, 3)
        return pyarrow.compute.coalesce(drawn_wkb, self.as_wkb(floors), self.as_wkb(self.flat)), is_annex


def _named_by_outline(source_ids: Column, outlines: Column) -> Column:
    lacks_id = source_ids.is_null()
    names = [f"#{hashlib.sha256(wkb or b'').hexdigest()[:10]}" for wkb in outlines.filter(lacks_id).to_pylist()]
    return pyarrow.compute.replace_with_mask(source_ids, lacks_id, pyarrow.array(names, pyarrow.string()))


def models(
    polygons: Polygons,
    faces: Faces,
    axes: list[Axes],
    stated_height_m: Callable[[int], float | None],
    verdicts: Verdicts,
    *,
    source_id: Column,
    version: Column,
    county: Column,
    **facts: Any,
) -> Iterator[Batch]:
    """`polygons` has one for each face. `axes` and the named fields of a Model have one entry for each building."""
    solids = _Solids(polygons, faces, axes, verdicts)
    heights_m = solids.heights_m()
    floors, is_block = solids.floors()
    outlines, is_annex = solids.outlines(floors)
    lods = np.where(is_annex, 0, solids.lods())
    heights_m[lods == 0] = np.nan
    for building in np.flatnonzero(np.isnan(heights_m) & verdicts.is_sound).tolist():
        with verdicts.judging(building):
            heights_m[building] = stated_height_m(building) or np.nan

    solid = solids.solid
    kinds = joined(
        pyarrow.array(solid.kind, pyarrow.string()), np.bincount(solid.building, minlength=verdicts.count), ""
    )
    # GUGiK's models carry their building's lokalnyId, with its county or its version.
    has_lokalny_id = as_flags(pyarrow.compute.match_substring_regex(source_id, LOKALNY_ID))
    yield verdicts.accepted(
        Model,
        source_id=_named_by_outline(source_id, outlines),
        srid=np.array([each.srid for each in axes]),
        geom=outlines,
        lod=lods,
        # A LoD1 block's outline and height say all there is, in a fifth of the room.
        surfaces=solids.as_wkb(solid.take(((lods > 0) & ~is_block)[solid.building])),
        surface_kinds=null_unless(lods > 0, kinds),
        height_m=heights_m,
        is_official=has_lokalny_id & (as_flags(county.is_valid()) | as_flags(version.is_valid())),
        version=version,
        county=county,
        **facts,
    )
    yield from verdicts.rejections(lambda building: source_id[building].as_py())
