"""CityJSON and CityJSONSeq buildings. A building and its parts are one model, each at its best level of detail."""

import json
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from metraz.crs import Axes, axes_of
from metraz.errors import BadFeatureError, DamagedFileError, OverLimitError, Reason, UnusableDataError
from metraz.readers import polygons, solids, values
from metraz.readers.batches import Batch
from metraz.readers.groups import Column, owners_of
from metraz.readers.members import Member
from metraz.readers.polygons import Polygon
from metraz.readers.reading import Reading, ReadOptions
from metraz.readers.verdicts import Verdicts

BATCH_BUILDINGS = 2000
# Buildings index one list of vertices, so a document is held whole. CityJSONSeq is held a line at a time.
MAX_DOCUMENT_BYTES = 256 << 20
LISTS_AROUND_FACES = {
    "MultiSurface": 0,
    "CompositeSurface": 0,
    "Solid": 1,
    "MultiSolid": 2,
    "CompositeSolid": 2,
}
MALFORMED = (AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError)


def _documents(member: Member) -> Iterator[Any]:
    with member.open() as stream:
        while content := stream.readline(MAX_DOCUMENT_BYTES + 1):
            if not content.strip():
                continue
            # An indented document spans lines; a sequence has a whole object on each.
            if content.count(b"{") > content.count(b"}") and b"CityJSONFeature" not in content:
                content += stream.read(MAX_DOCUMENT_BYTES + 1 - len(content))
            if len(content) > MAX_DOCUMENT_BYTES:
                raise OverLimitError(f"is over {MAX_DOCUMENT_BYTES >> 20} MB in one piece. Convert it to CityJSONSeq.")
            try:
                yield json.loads(content)
            except (ValueError, RecursionError) as error:
                raise DamagedFileError(f"is cut off or is not valid JSON ({error})") from None


def _faces(geometry: dict[str, Any], vertices: Any) -> Iterator[tuple[str, Polygon]]:
    semantics = geometry.get("semantics") or {}
    pairs = [(geometry["boundaries"], semantics.get("values"))]
    for _ in range(LISTS_AROUND_FACES[geometry["type"]] + 1):
        pairs = [pair for items, labels in pairs for pair in zip(items, labels or [None] * len(items), strict=True)]
    for rings, label in pairs:
        kind = solids.UNLABELLED
        if label is not None:
            kind = solids.SURFACE_KINDS.get(semantics["surfaces"][int(label)]["type"], solids.OTHER_SURFACE)
        yield kind, [vertices[np.array(ring, np.uint64).ravel()] for ring in rings if ring]


def _with_parts(objects: dict[str, Any], source_id: str) -> list[Any]:
    ids, seen = [source_id], {source_id}
    for each in ids:
        for child in objects[each].get("children", ()):
            if child not in seen and objects[child]["type"] == "BuildingPart":
                seen.add(child)
                ids.append(child)
    return [objects[each] for each in ids]


def _placed(geometry: dict[str, Any], vertices: Any, templates: Any) -> tuple[dict[str, Any], Any]:
    """A geometry with the vertices that it indexes. An instance is a template, transformed and moved to its point."""
    if geometry["type"] != "GeometryInstance":
        return geometry, vertices
    matrix = np.array(geometry["transformationMatrix"], dtype=float).reshape(4, 4)
    corners = np.array(templates["vertices-templates"], dtype=float) @ matrix[:3, :3].T + matrix[:3, 3]
    return templates["templates"][geometry["template"]], corners + vertices[geometry["boundaries"][0]]


def _best_faces(part: dict[str, Any], vertices: Any, templates: Any) -> list[tuple[int, str, Polygon]]:
    """Some producers give a solid and the same faces again, so one geometry is taken. With its level of detail."""

    def preference(placed: tuple[dict[str, Any], Any]) -> tuple[int, float, bool]:
        lod = float(placed[0]["lod"])
        return solids.LOD_PREFERENCE.index(int(lod)), -lod, "semantics" not in placed[0]

    geometries = (_placed(geometry, vertices, templates) for geometry in part.get("geometry") or ())
    surfaces = [placed for placed in geometries if placed[0]["type"] in LISTS_AROUND_FACES]
    if not surfaces:
        return []
    geometry, corners = min(surfaces, key=preference)
    return [(int(float(geometry["lod"])), kind, polygon) for kind, polygon in _faces(geometry, corners)]


class _Building(NamedTuple):
    id: str
    axes: Axes
    # Of the building itself, and then of each of its parts. Both are empty if it is malformed.
    faces: list[list[tuple[int, str, Polygon]]]
    attributes: list[dict[str, Any]]

    def fact(self, name: str) -> str | None:
        return values.text(self.attributes[0].get(name)) if self.attributes else None

    def greatest(self, name: str, rule: Callable[[Any], float | None]) -> float | None:
        return max((rule(each.get(name)) or 0 for each in self.attributes), default=0) or None


def _buildings_in(document: Any, header: Any, options: ReadOptions) -> Iterator[_Building]:
    try:
        objects = document["CityObjects"]
        building_ids = [source_id for source_id, each in objects.items() if each["type"] == "Building"]
        transform = header.get("transform") or {"scale": 1, "translate": 0}
        vertices = (
            np.array(document["vertices"], dtype=float).reshape(-1, 3) * transform["scale"] + transform["translate"]
        )
        crs = (header.get("metadata") or {}).get("referenceSystem")
    except MALFORMED:
        raise DamagedFileError("is not valid CityJSON: its CityObjects, vertices or transform are malformed") from None
    axes = axes_of(options.required_srid(str(crs) if crs else None), "" if options.source_srid else str(crs))
    for source_id in building_ids:
        try:
            parts = _with_parts(objects, source_id)
            faces = [_best_faces(part, vertices, header.get("geometry-templates")) for part in parts]
            yield _Building(source_id, axes, faces, [dict(part.get("attributes") or {}) for part in parts])
        except MALFORMED:
            yield _Building(source_id, axes, [], [])


def _faces_of(buildings: list[_Building], verdicts: Verdicts) -> tuple[polygons.Polygons, solids.Faces]:
    parts = [part for building in buildings for part in building.faces]
    part_counts = np.array([len(building.faces) for building in buildings])
    building_of_part, part = owners_of(part_counts), owners_of(np.array([len(faces) for faces in parts], np.intp))
    has_parts = (np.diff(building_of_part, prepend=-1) > 0) & (part_counts[building_of_part] > 1)
    every_face = [face for faces in parts for face in faces]
    faces = solids.Faces(
        np.arange(len(part)),
        building_of_part[part],
        part,
        np.array([lod for lod, _, _ in every_face], np.intp),
        np.array([kind for _, kind, _ in every_face], str),
        has_parts[part],
    )
    points, ring_sizes, ring_counts = polygons.Polygons.of([polygon for _, _, polygon in every_face])
    rings = polygons.Numbers(points.ravel(), 3 * ring_sizes, faces.building[owners_of(ring_counts)])
    return polygons.closed_polygons(rings, np.full(len(ring_sizes), 3), ring_counts, verdicts), faces


def _models(buildings: list[_Building]) -> Iterator[Batch]:
    verdicts, storeys = Verdicts(len(buildings)), np.full(len(buildings), np.nan)
    for number, building in enumerate(buildings):
        with verdicts.judging(number):
            if not building.faces:
                reason = "its geometry is malformed, or names a vertex or a part that is not there"
                raise BadFeatureError(Reason.BAD_GEOMETRY, reason)
            storeys[number] = building.greatest("storeysAboveGround", values.storeys) or np.nan

    def column(fact: Callable[[_Building], str | None]) -> Column:
        return pyarrow.array(map(fact, buildings), pyarrow.string())

    return solids.models(
        *_faces_of(buildings, verdicts),
        [building.axes for building in buildings],
        lambda number: buildings[number].greatest("measuredHeight", values.height_m),
        verdicts,
        source_id=column(lambda each: each.fact("buildingId") or values.text(each.id) or "unnamed"),
        version=verdicts.read(column(lambda each: each.fact("wersjaId")), values.version, datetime),
        county=column(lambda each: values.county(each.id) if each.id.startswith("ID-") else None),
        roof_code=column(lambda each: each.fact("roofType")),
        storeys=storeys,
    )


def _batches(member: Member, options: ReadOptions) -> Iterator[Batch]:
    documents = _documents(member)
    header = next(documents)
    buildings = (each for document in chain([header], documents) for each in _buildings_in(document, header, options))
    while some := list(islice(buildings, BATCH_BUILDINGS)):
        yield from _models(some)


def file_reading(member: Member, options: ReadOptions) -> Reading | None:
    """Raises at once, not while reading, if it has no building."""
    if member.first_mark != b"{" or not re.search(rb'"(CityJSON|CityObjects)"', member.head):
        return None
    batches = _batches(member, options)
    if (first := next(batches, None)) is None:
        raise UnusableDataError("is CityJSON with no Building in it")
    return Reading(member.name, "CityJSON", "model", chain([first], batches))
