"""CityGML 1.0, 2.0 and 3.0 buildings. A building and its parts are one model, each at its best level of detail."""

import hashlib
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import filterfalse

from metraz.crs import Axes, axes_of, is_in_poland, says_longitude_first
from metraz.errors import BadFeatureError
from metraz.readers import gml, solids, values, wkb, xml_stream
from metraz.readers.members import Member
from metraz.readers.records import ReadOptions, Record, read_each
from metraz.readers.xml_stream import HREF, Element, gml_id, local_name

BOUNDARIES = ("boundedBy", "boundary")
# GUGiK's LoD1 editions differ in how they name the vertical datum, and in nothing else that a file holds.
EDITIONS = {"PL-KRON86-NH": 2019, "PL-EVRF2007-NH": 2021, "EPSG::9651": 2024}
PARTS = ("consistsOfBuildingPart", "buildingPart")
LODS = {f"lod{lod}{form}": lod for lod in range(5) for form in ("Solid", "MultiSurface", "FootPrint", "RoofEdge")}
POLYGONS = tuple(f"{{*}}{name}" for name in gml.POLYGON_NAMES)


# A level of detail, the kind of the faces, and the element that holds them.
Geometry = tuple[int, str, Element]


def _geometries(part: Element) -> tuple[list[Geometry], list[Element]]:
    """Its own geometries, and its parts. Boundary surfaces say what each face is, so they come first."""
    surfaces, others, inner_parts = [], [], []
    for child in part[:]:
        name = local_name(child.tag)
        if name in BOUNDARIES:
            for surface in child[:]:
                kind = solids.SURFACE_KINDS.get(local_name(surface.tag), solids.OTHER_SURFACE)
                for geometry in surface[:]:
                    if lod := LODS.get(local_name(geometry.tag)):
                        surfaces.append((lod, kind, geometry))
        elif name in LODS:
            others.append((name, child))
        elif name in PARTS:
            inner_parts += child[:]
    labelled = {lod for lod, _, _ in surfaces}
    has_footprint = any(name == "lod0FootPrint" for name, _ in others)
    for name, geometry in others:
        # A solid most often only links to the boundary surfaces, but may have faces that they lack.
        only_links = LODS[name] in labelled and next(geometry.iter(*POLYGONS), None) is None
        if not only_links and not (name == "lod0RoofEdge" and has_footprint):
            surfaces.append((LODS[name], solids.UNLABELLED, geometry))
    return surfaces, inner_parts


def _polygons(building: Element, geometries: list[Geometry]) -> dict[Element, str]:
    """Each with its kind. `geometries` grows by those that they link to."""
    polygons: dict[Element, str] = {}
    followed = set()
    by_id: dict[str | None, Element] = {}
    for lod, kind, geometry in geometries:
        for polygon in geometry.iter(*POLYGONS):
            polygons.setdefault(polygon, kind)
        for member in filterfalse(len, geometry.iter("{*}surfaceMember", "{*}baseSurface")):
            if (href := member.get(HREF)) and href not in followed:
                followed.add(href)
                by_id = by_id or {gml_id(element): element for element in building.iter("{*}*")}
                # A link out of the building is to a wall shared with a neighbour.
                if (target := by_id.get(href.lstrip("#"))) is not None:
                    geometries.append((lod, kind, target))
    return polygons


def _best_polygons(building: Element, part: Element) -> list[tuple[int, dict[Element, str]]]:
    """For `part` and each part inside it, its best level of detail and its polygons."""
    geometries, inner_parts = _geometries(part)
    found = [each for inner in inner_parts for each in _best_polygons(building, inner)]
    for lod in solids.LOD_PREFERENCE:
        # The outline of a building that has solid parts is that of them all.
        if lod == 0 and any(inner_lod for inner_lod, _ in found):
            break
        if (own := [each for each in geometries if each[0] == lod]) and (polygons := _polygons(building, own)):
            for _, inner_polygons in found:
                polygons = {polygon: kind for polygon, kind in polygons.items() if polygon not in inner_polygons}
            return [*found, (lod, polygons)]
    return found


def _flat_rings(polygon: Element) -> list[wkb.Ring]:
    """A LoD0 outline may have no heights, and need not say so."""
    position = next(polygon.iter("{*}posList", "{*}pos"), polygon)
    stated = gml.inherited(position, "srsDimension")
    if local_name(position.tag) == "pos":
        stated = str(len((position.text or "").split()))
    rings = list(map(wkb.coordinates, gml.rings_of(polygon)))
    if not rings:
        return []
    closes_in = [str(size) for size in (2, 3) if len(rings[0]) % size == 0 and rings[0][:size] == rings[0][-size:]]
    dimension = closes_in[0] if len(closes_in) == 1 else stated
    if dimension != "2":
        return list(rings)
    return [[value for x, y in zip(ring[0::2], ring[1::2], strict=False) for value in (x, y, 0.0)] for ring in rings]


def _part(lod: int, polygons: dict[Element, str]) -> solids.Part:
    return solids.part(
        lod, list(zip(polygons.values(), map(gml.rings_of if lod else _flat_rings, polygons), strict=True))
    )


def _stated_height_m(building: Element) -> float | None:
    """That of its highest part. CityGML 3.0 wraps it."""
    stated = [*building.iter("{*}measuredHeight"), *building.iterfind(".//{*}Height/{*}value")]
    return max((values.height_m(each.text, each.get("uom")) or 0 for each in stated), default=0) or None


def _attributes(building: Element) -> dict[str | None, str | None]:
    """Its own and its generic ones. CityGML 3.0 wraps each of those, and moves its name into an element."""
    found = {}
    for child in building[:]:
        name = local_name(child.tag)
        if name in ("stringAttribute", "intAttribute") and len(child):
            found[child.get("name")] = child[-1].text
        elif name == "genericAttribute":
            found.update({each.findtext("{*}name"): each.findtext("{*}value") for each in child})
        elif name == "roofType":
            found["bldg:roofType"] = child.text
    return found


def _source_id(building: Element, attributes: dict[str | None, str | None]) -> str | None:
    """GUGiK's buildingId is the lokalnyId of the BDOT10k building, and ends its gml:id too."""
    stated = values.text(attributes.get("buildingId"))
    return stated or values.text(re.sub(r"^ID-\d{4}-(?=.{36}$)", "", gml_id(building) or ""))


def _envelope_crs(element: Element) -> str | None:
    """GML's own boundedBy comes before a building's surfaces, which go by the same name."""
    bounds: Element = next(element.iterchildren("{*}boundedBy"), ())
    return bounds[0].get("srsName") if len(bounds) and local_name(bounds[0].tag) == "Envelope" else None


@lru_cache(maxsize=256)
def _meaning_of_crs(srs_name: str, options: ReadOptions) -> tuple[Axes, int | None]:
    """The axes and the edition."""
    axes = axes_of(options.required_srid(srs_name), "" if options.source_srid else srs_name)
    edition = next((year for datum, year in EDITIONS.items() if datum in srs_name), None)
    # Producers write easting first whatever the CRS defines, but latitude before longitude.
    longitude_first = options.longitude_first or says_longitude_first(srs_name)
    return axes._replace(northing_first=axes.is_geographic and not longitude_first), edition


def _as_written(axes: Axes, parts: list[solids.Part]) -> Axes:
    """Some write longitude first all the same, which shows where the other order makes no sense."""
    if not axes.northing_first or not (drawn := [each for each in parts if each.polygons]):
        return axes
    first, second = wkb.coordinates(drawn[0].polygons[0][0][:2])
    return axes._replace(northing_first=abs(first) <= 90 and not is_in_poland(first, second))


@lru_cache(maxsize=256)
def _scan_year(written: str | None) -> int | None:
    return int(found[1]) if (found := re.match(r"\s*((19|20)\d\d)", written or "")) else None


def read_citygml(member: Member, options: ReadOptions) -> Iterator[Record]:
    file_crs, file_county = _envelope_crs(xml_stream.opening(member)), values.county(member.file_name)

    def read(building: Element) -> Iterator[Record]:
        found = [(lod, polygons) for lod, polygons in _best_polygons(building, building) if polygons]
        if not found:
            raise BadFeatureError("it has no surfaces")
        srs_name = gml.inherited(next(iter(found[0][1])), "srsName") or _envelope_crs(building) or file_crs
        axes, edition = _meaning_of_crs(srs_name or "", options)
        parts = [_part(lod, polygons) for lod, polygons in found]
        attributes = _attributes(building)
        storeys = [values.storeys(each.text) or 0 for each in building.iter("{*}storeysAboveGround")]
        model = solids.model(
            _source_id(building, attributes) or "",
            _as_written(axes, parts),
            parts,
            partial(_stated_height_m, building),
            version=values.version(attributes.get("wersjaId")),
            county=values.county(gml_id(building)) or file_county,
            scan_year=_scan_year(attributes.get("aktZrodla")),
            edition=edition,
            roof_code=values.text(attributes.get("bldg:roofType")),
            storeys=max(storeys, default=0) or None,
        )
        yield model if model.source_id else model._replace(source_id=f"#{hashlib.sha256(model.geom).hexdigest()[:10]}")

    return read_each(xml_stream.features(member, ("Building",)), read, lambda each: _source_id(each, _attributes(each)))
