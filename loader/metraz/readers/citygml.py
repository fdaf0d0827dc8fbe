"""CityGML 1.0, 2.0 and 3.0 buildings. A building and its parts are one model, at their best level of detail."""

import hashlib
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import filterfalse

from metraz.crs import is_geographic
from metraz.errors import BadFeatureError
from metraz.readers import gml, solids, values, xml_stream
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


def _geometries(part: Element) -> list[Geometry]:
    """Boundary surfaces say what each face is, so a solid is read only where they are absent."""
    found, labelled, solids_found = [], set(), []
    for child in part[:]:
        name = local_name(child.tag)
        if name in BOUNDARIES:
            for surface in child[:]:
                kind = solids.SURFACE_KINDS.get(local_name(surface.tag), solids.UNLABELLED)
                for geometry in surface[:]:
                    if lod := LODS.get(local_name(geometry.tag)):
                        labelled.add(lod)
                        found.append((lod, kind, geometry))
        elif name in LODS:
            solids_found.append((LODS[name], solids.UNLABELLED, child))
        elif name in PARTS:
            for inner in child:
                found += _geometries(inner)
    return found + [solid for solid in solids_found if solid[0] not in labelled]


def _polygons(building: Element, geometries: list[Geometry]) -> dict[Element, str]:
    """Each with its kind. `geometries` grows by those that they link to."""
    polygons, followed = {}, set()
    by_id: dict[str | None, Element] = {}
    for lod, kind, geometry in geometries:
        for polygon in geometry.iter(*POLYGONS):
            polygons[polygon] = kind
        for member in filterfalse(len, geometry.iter("{*}surfaceMember", "{*}baseSurface")):
            if (href := member.get(HREF)) and href not in followed:
                followed.add(href)
                by_id = by_id or {gml_id(element): element for element in building.iter("{*}*")}
                # A link out of the building is to a wall shared with a neighbour.
                if (target := by_id.get(href.lstrip("#"))) is not None:
                    geometries.append((lod, kind, target))
    return polygons


def _best_polygons(building: Element) -> tuple[int, dict[Element, str]]:
    geometries = _geometries(building)
    for lod in solids.LOD_PREFERENCE:
        if (own := [each for each in geometries if each[0] == lod]) and (polygons := _polygons(building, own)):
            return lod, polygons
    raise BadFeatureError("it has no surfaces")


def _attributes(building: Element) -> dict[str | None, str | None]:
    """Its own and its generic ones. CityGML 3.0 wraps each of those, and moves its name into an element."""
    found = {}
    for child in building[:]:
        name = local_name(child.tag)
        if name in ("stringAttribute", "intAttribute") and len(child):
            found[child.get("name")] = child[-1].text
        elif name == "genericAttribute":
            found.update({each.findtext("{*}name"): each.findtext("{*}value") for each in child})
        elif name in ("roofType", "measuredHeight"):
            found[f"bldg:{name}"] = child.text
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
def _meaning_of_crs(srs_name: str, options: ReadOptions) -> tuple[int, bool, int | None]:
    """The EPSG code, whether northing comes first, and the edition."""
    srid = options.required_srid(srs_name)
    edition = next((year for datum, year in EDITIONS.items() if datum in srs_name), None)
    # Producers write easting first whatever the CRS defines, but latitude before longitude.
    return srid, is_geographic(srid) and "CRS84" not in srs_name, edition


@lru_cache(maxsize=256)
def _scan_year(written: str | None) -> int | None:
    return int(found[1]) if (found := re.match(r"\s*((19|20)\d\d)", written or "")) else None


def read_citygml(member: Member, options: ReadOptions) -> Iterator[Record]:
    file_crs, file_county = _envelope_crs(xml_stream.opening(member)), values.county(member.file_name)

    def read(building: Element) -> Iterator[Record]:
        lod, polygons = _best_polygons(building)
        srs_name = gml.inherited(next(iter(polygons)), "srsName") or _envelope_crs(building) or file_crs
        srid, swapped, edition = _meaning_of_crs(srs_name or "", options)
        attributes = _attributes(building)
        storeys = [values.storeys(each.text) or 0 for each in building.iter("{*}storeysAboveGround")]
        model = solids.model(
            _source_id(building, attributes) or "",
            srid,
            lod,
            list(zip(polygons.values(), map(gml.rings_of, polygons), strict=True)),
            None
            if lod
            else values.height_m(attributes.get("bldg:measuredHeight") or building.findtext("{*}height//{*}value")),
            swapped,
            version=values.version(attributes.get("wersjaId")),
            county=values.county(gml_id(building)) or file_county,
            scan_year=_scan_year(attributes.get("aktZrodla")),
            edition=edition,
            roof_code=values.text(attributes.get("bldg:roofType")),
            storeys=max(storeys, default=0) or None,
        )
        yield model if model.source_id else model._replace(source_id=f"#{hashlib.sha256(model.geom).hexdigest()[:10]}")

    return read_each(xml_stream.features(member, ("Building",)), read, lambda each: _source_id(each, _attributes(each)))
