"""CityJSON and CityJSONSeq buildings. A building and its parts are one model, each at its best level of detail."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from metraz.crs import Axes, axes_of
from metraz.errors import BadFeatureError, MetrazError, UnusableDataError
from metraz.readers import solids, values
from metraz.readers.members import Member
from metraz.readers.records import ReadOptions, Record, read_each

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
                raise MetrazError(f"is over {MAX_DOCUMENT_BYTES >> 20} MB in one piece. Convert it to CityJSONSeq.")
            try:
                yield json.loads(content)
            except (ValueError, RecursionError) as error:
                raise MetrazError(f"is cut off or is not valid JSON ({error})") from None


def _faces(geometry: dict[str, Any], vertices: Any) -> Iterator[solids.Face]:
    semantics = geometry.get("semantics") or {}
    pairs = [(geometry["boundaries"], semantics.get("values"))]
    for _ in range(LISTS_AROUND_FACES[geometry["type"]] + 1):
        pairs = [pair for items, labels in pairs for pair in zip(items, labels or [None] * len(items), strict=True)]
    for rings, label in pairs:
        kind = solids.UNLABELLED
        if label is not None:
            kind = solids.SURFACE_KINDS.get(semantics["surfaces"][int(label)]["type"], solids.OTHER_SURFACE)
        points = [vertices[np.array(ring, np.uint64)].ravel().tolist() for ring in rings if ring]
        yield kind, points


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


def _best_part(part: dict[str, Any], vertices: Any, templates: Any) -> solids.Part | None:
    """Some producers give a solid and the same faces again, so one geometry is taken."""

    def preference(placed: tuple[dict[str, Any], Any]) -> tuple[int, float, bool]:
        lod = float(placed[0]["lod"])
        return solids.LOD_PREFERENCE.index(int(lod)), -lod, "semantics" not in placed[0]

    geometries = (_placed(geometry, vertices, templates) for geometry in part.get("geometry") or ())
    surfaces = [placed for placed in geometries if placed[0]["type"] in LISTS_AROUND_FACES]
    if not surfaces:
        return None
    geometry, corners = min(surfaces, key=preference)
    return solids.part(int(float(geometry["lod"])), list(_faces(geometry, corners)))


def _model(objects: dict[str, Any], source_id: str, vertices: Any, templates: Any, axes: Axes) -> Record:
    members = _with_parts(objects, source_id)
    whole, *inner = (_best_part(member, vertices, templates) for member in members)
    parts = [part for part in inner if part]
    # The outline of a building that has solid parts is that of them all.
    if whole and (whole.lod or not any(part.lod for part in parts)):
        parts.insert(0, whole)
    attributes = [member.get("attributes") or {} for member in members]
    return solids.model(
        values.text(attributes[0].get("buildingId")) or values.text(source_id) or "unnamed",
        axes,
        parts,
        lambda: max(values.height_m(each.get("measuredHeight")) or 0 for each in attributes) or None,
        version=values.version(attributes[0].get("wersjaId")),
        county=values.county(source_id) if source_id.startswith("ID-") else None,
        roof_code=values.text(attributes[0].get("roofType")),
        storeys=max(values.storeys(each.get("storeysAboveGround")) or 0 for each in attributes) or None,
    )


def _read_document(document: Any, header: Any, options: ReadOptions) -> Iterator[Record]:
    try:
        objects = document["CityObjects"]
        building_ids = [source_id for source_id, each in objects.items() if each["type"] == "Building"]
        transform = header.get("transform") or {"scale": 1, "translate": 0}
        vertices = (
            np.array(document["vertices"], dtype=float).reshape(-1, 3) * transform["scale"] + transform["translate"]
        )
        crs = (header.get("metadata") or {}).get("referenceSystem")
    except MALFORMED:
        raise MetrazError("is not valid CityJSON: its CityObjects, vertices or transform are malformed") from None
    axes = axes_of(options.required_srid(str(crs) if crs else None), "" if options.source_srid else str(crs))

    def read(source_id: str) -> Iterator[Record]:
        try:
            yield _model(objects, source_id, vertices, header.get("geometry-templates"), axes)
        except MALFORMED:
            raise BadFeatureError("its geometry is malformed, or names a vertex or a part that is not there") from None

    return read_each(building_ids, read, values.text)


def _records(member: Member, options: ReadOptions) -> Iterator[Record]:
    header = None
    for document in _documents(member):
        header = header or document
        yield from _read_document(document, header, options)


def read_cityjson(member: Member, options: ReadOptions) -> Iterator[Record]:
    """Raises at once, not while reading, if it has no building."""
    records = _records(member, options)
    if (first := next(records, None)) is None:
        raise UnusableDataError("is CityJSON with no Building in it")
    return chain([first], records)
