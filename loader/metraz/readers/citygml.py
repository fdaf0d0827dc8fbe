"""CityGML 1.0, 2.0 and 3.0 buildings. A building and its parts are one model, at their best level of detail."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache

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
POLYGONS_AND_LINKS = tuple(f"{{*}}{name}" for name in (*gml.POLYGON_NAMES, "surfaceMember", "baseSurface"))


class _Building:
    def __init__(self, element: Element) -> None:
        self.element = element

    @cached_property
    def _by_id(self) -> dict[str | None, Element]:
        return {gml_id(each): each for each in self.element.iter("{*}*")}

    def _polygons(self, geometry: Element) -> Iterator[Element]:
        pending, followed = [geometry], set()
        while pending:
            for each in pending.pop().iter(*POLYGONS_AND_LINKS):
                if local_name(each.tag) in gml.POLYGON_NAMES:
                    yield each
                elif not len(each) and (href := each.get(HREF)) and href not in followed:
                    followed.add(href)
                    # A link out of the building is to a wall shared with a neighbour.
                    if (target := self._by_id.get(href.lstrip("#"))) is not None:
                        pending.append(target)

    def _geometries(self, part: Element) -> Iterator[tuple[int, str, Element]]:
        """Boundary surfaces say what each face is, so a solid is read only where they are absent."""
        labelled, solids_found = set(), []
        for child in part[:]:
            name = local_name(child.tag)
            if name in BOUNDARIES:
                for surface in child[:]:
                    kind = solids.SURFACE_KINDS.get(local_name(surface.tag), solids.UNLABELLED)
                    for geometry in surface[:]:
                        if lod := LODS.get(local_name(geometry.tag)):
                            labelled.add(lod)
                            yield lod, kind, geometry
            elif name in PARTS:
                for inner in child:
                    yield from self._geometries(inner)
            elif name in LODS:
                solids_found.append((LODS[name], solids.UNLABELLED, child))
        yield from (found for found in solids_found if found[0] not in labelled)

    def best_polygons(self) -> tuple[int, dict[Element, str]]:
        by_lod = defaultdict(list)
        for lod, kind, geometry in self._geometries(self.element):
            by_lod[lod].append((kind, geometry))
        for lod in solids.LOD_PREFERENCE:
            if polygons := {each: kind for kind, geometry in by_lod[lod] for each in self._polygons(geometry)}:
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
    for bounds in element.iterchildren("{*}boundedBy"):
        if len(bounds) and local_name(bounds[0].tag) == "Envelope":
            return str(bounds[0].get("srsName") or "") or None
    return None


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
        lod, polygons = _Building(building).best_polygons()
        srs_name = gml.inherited(next(iter(polygons)), "srsName") or _envelope_crs(building) or file_crs
        srid, swapped, edition = _meaning_of_crs(srs_name or "", options)
        attributes = _attributes(building)
        storeys = [values.storeys(each.text) or 0 for each in building.iter("{*}storeysAboveGround")]
        model = solids.model(
            _source_id(building, attributes) or "",
            srid,
            lod,
            list(zip(polygons.values(), gml.rings_of(polygons, 3, swapped), strict=True)),
            None
            if lod
            else values.height_m(attributes.get("bldg:measuredHeight") or building.findtext("{*}height//{*}value")),
            version=values.version(attributes.get("wersjaId")),
            county=values.county(gml_id(building)) or file_county,
            scan_year=_scan_year(attributes.get("aktZrodla")),
            edition=edition,
            roof_code=values.text(attributes.get("bldg:roofType")),
            storeys=max(storeys, default=0) or None,
        )
        yield model if model.source_id else model._replace(source_id=f"#{hashlib.sha256(model.geom).hexdigest()[:10]}")

    return read_each(xml_stream.features(member, ("Building",)), read, lambda each: _source_id(each, _attributes(each)))
