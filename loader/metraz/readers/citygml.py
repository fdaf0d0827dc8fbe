"""CityGML 1.0, 2.0 and 3.0 buildings. A building and its parts are one model, at their best level of detail."""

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


@lru_cache(maxsize=1024)
def _lod(tag: str) -> int | None:
    found = re.fullmatch(r"lod([0-4])(Solid|MultiSurface|FootPrint|RoofEdge)", local_name(tag))
    return int(found[1]) if found else None


class _Building:
    def __init__(self, element: Element) -> None:
        self.element = element

    @cached_property
    def _by_id(self) -> dict[str | None, Element]:
        return {gml_id(each): each for each in self.element.iter("{*}*")}

    def _polygons(self, geometry: Element) -> Iterator[Element]:
        pending, followed = [geometry], set()
        while pending:
            for each in pending.pop().iter(*gml.POLYGON_TAGS, "{*}surfaceMember", "{*}baseSurface"):
                if not local_name(each.tag).endswith(("Member", "Surface")):
                    yield each
                elif (href := each.get(HREF)) and href not in followed:
                    followed.add(href)
                    # A link out of the building is to a wall shared with a neighbour.
                    if (target := self._by_id.get(href.lstrip("#"))) is not None:
                        pending.append(target)

    def _geometries(self, part: Element) -> Iterator[tuple[int, str, Element]]:
        """Boundary surfaces say what each face is, so a solid is read only where they are absent."""
        labelled = set()
        for child in part:
            for inner in child if (name := local_name(child.tag)) in BOUNDARIES + PARTS else ():
                if name in PARTS:
                    yield from self._geometries(inner)
                    continue
                for geometry in inner:
                    if lod := _lod(geometry.tag):
                        labelled.add(lod)
                        yield (
                            lod,
                            solids.SURFACE_KINDS.get(local_name(inner.tag), solids.UNLABELLED),
                            geometry,
                        )
        for child in part:
            if (lod := _lod(child.tag)) is not None and lod not in labelled:
                yield lod, solids.UNLABELLED, child

    def best_polygons(self) -> tuple[int, dict[Element, str]]:
        by_lod = defaultdict(list)
        for lod, kind, geometry in self._geometries(self.element):
            by_lod[lod].append((kind, geometry))
        for lod in solids.LOD_PREFERENCE:
            if polygons := {each: kind for kind, geometry in by_lod[lod] for each in self._polygons(geometry)}:
                return lod, polygons
        raise BadFeatureError("it has no surfaces")


def _generic_attributes(building: Element) -> dict[str | None, str | None]:
    """CityGML 3.0 wraps each, and moves its name into an element."""
    return {
        each.get("name") or each.findtext("{*}name"): each.findtext("{*}value")
        for child in building.iterchildren("{*}stringAttribute", "{*}intAttribute", "{*}genericAttribute")
        for each in (child if local_name(child.tag) == "genericAttribute" else [child])
    }


def _source_id(building: Element, generic: dict[str | None, str | None]) -> str | None:
    """GUGiK's buildingId is the lokalnyId of the BDOT10k building, and ends its gml:id too."""
    own_id = re.sub(r"^ID-\d{4}-(?=.{36}$)", "", gml_id(building) or "")
    return values.text(generic.get("buildingId")) or values.text(own_id)


def _envelope_crs(element: Element) -> str | None:
    envelope = element.find("{*}boundedBy/{*}Envelope")
    return None if envelope is None else envelope.get("srsName")


def read_citygml(member: Member, root: Element, options: ReadOptions) -> Iterator[Record]:
    file_crs = _envelope_crs(root)

    def read(building: Element) -> Iterator[Record]:
        lod, polygons = _Building(building).best_polygons()
        srs_name = gml.inherited(next(iter(polygons)), "srsName") or _envelope_crs(building) or file_crs
        srid = options.required_srid(srs_name)
        # Producers write easting first whatever the CRS defines, but latitude before longitude.
        swapped = is_geographic(srid) and "CRS84" not in (srs_name or "")
        generic = _generic_attributes(building)
        storeys = [values.storeys(each.text) or 0 for each in building.iter("{*}storeysAboveGround")]
        scan_year = re.match(r"\s*((19|20)\d\d)", generic.get("aktZrodla") or "")
        yield solids.model(
            _source_id(building, generic) or f"#{building.sourceline}",
            srid,
            lod,
            [(kind, gml.rings(polygon, 3, swapped)) for polygon, kind in polygons.items()],
            None
            if lod
            else values.height_m(building.findtext("{*}measuredHeight") or building.findtext("{*}height//{*}value")),
            version=values.version(generic.get("wersjaId")),
            county=values.county(gml_id(building), member.file_name),
            scan_year=int(scan_year[1]) if scan_year else None,
            edition=next((year for datum, year in EDITIONS.items() if datum in (srs_name or "")), None),
            roof_code=values.text(building.findtext("{*}roofType")),
            storeys=max(storeys, default=0) or None,
        )

    return read_each(
        xml_stream.features(member, ("Building",)), read, lambda each: _source_id(each, _generic_attributes(each))
    )
