"""CityJSON and CityJSONSeq buildings. A building and its parts are one model, at their best level of detail."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from metraz.errors import BadFeatureError, MetrazError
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
        name = "" if label is None else semantics["surfaces"][int(label)]["type"]
        points = [vertices[np.array(ring, np.uint64)].ravel().tolist() for ring in rings if ring]
        yield solids.SURFACE_KINDS.get(name, solids.UNLABELLED), points


def _with_parts(objects: dict[str, Any], source_id: str) -> list[Any]:
    ids, seen = [source_id], {source_id}
    for each in ids:
        for child in objects[each].get("children", ()):
            if child not in seen and objects[child]["type"] == "BuildingPart":
                seen.add(child)
                ids.append(child)
    return [objects[each] for each in ids]


def _model(objects: dict[str, Any], source_id: str, vertices: Any, srid: int) -> Record:
    parts = _with_parts(objects, source_id)
    # One geometry for each part and level: some producers give a solid and the same faces again.
    by_lod: dict[float, dict[int, Any]] = {}
    for number, part in enumerate(parts):
        for geometry in part.get("geometry") or ():
            if geometry["type"] in LISTS_AROUND_FACES:
                chosen = by_lod.setdefault(float(geometry["lod"]), {})
                if number not in chosen or "semantics" in geometry:
                    chosen[number] = geometry
    if not by_lod:
        raise BadFeatureError("it has no surfaces")
    lod = min(by_lod, key=lambda lod: (solids.LOD_PREFERENCE.index(int(lod)), -lod))
    attributes = [part.get("attributes") or {} for part in parts]
    return solids.model(
        values.text(attributes[0].get("buildingId")) or values.text(source_id) or "unnamed",
        srid,
        int(lod),
        [face for geometry in by_lod[lod].values() for face in _faces(geometry, vertices)],
        None if lod >= 1 else values.height_m(attributes[0].get("measuredHeight")),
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
    srid = options.required_srid(str(crs) if crs else None)

    def read(source_id: str) -> Iterator[Record]:
        try:
            yield _model(objects, source_id, vertices, srid)
        except MALFORMED:
            raise BadFeatureError("its geometry is malformed, or names a vertex or a part that is not there") from None

    return read_each(building_ids, read, values.text)


def read_cityjson(member: Member, options: ReadOptions) -> Iterator[Record]:
    header = None
    for document in _documents(member):
        header = header or document
        yield from _read_document(document, header, options)
