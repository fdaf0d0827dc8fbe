"""CityGML 1.0, 2.0 and 3.0 buildings. A building and its parts are one model."""

import re
from collections.abc import Iterator
from datetime import datetime

import numpy as np
import pyarrow
import pyarrow.compute

from metraz.crs import Axes, axes_of, is_in_poland, says_longitude_first
from metraz.errors import UnusableDataError
from metraz.readers import gml, polygons, solids, values, xml_stream
from metraz.readers.batches import Batch
from metraz.readers.citygml_faces import find_faces
from metraz.readers.elements import Elements
from metraz.readers.groups import NONE, Column, Indices, as_flags, first_of, greatest, owners_of, starts_of
from metraz.readers.members import Member
from metraz.readers.reading import Reading, ReadOptions
from metraz.readers.verdicts import Verdicts
from metraz.readers.xml_stream import Element, Opening, local_name

FEATURE = "Building"
# GUGiK's LoD1 editions differ in how they name the vertical datum, and in nothing else that a file holds.
EDITIONS = {"PL-KRON86-NH": 2019, "PL-EVRF2007-NH": 2021, "EPSG::9651": 2024}
GENERIC_ATTRIBUTES = ("buildingId", "wersjaId", "aktZrodla")


def _flat_dimension(polygon: Element, outer_ring: list[float]) -> int:
    """A LoD0 outline may have no heights, and need not say so."""
    closes_in = [size for size in (2, 3) if len(outer_ring) % size == 0 and outer_ring[:size] == outer_ring[-size:]]
    if len(closes_in) == 1:
        return closes_in[0]
    position = next(polygon.iter("{*}posList", "{*}pos"), polygon)
    if local_name(position.tag) == "pos":
        return 2 if len((position.text or "").split()) == 2 else 3
    return 2 if gml.inherited(position, "srsDimension") == "2" else 3


def _polygons(elements: Elements, faces: solids.Faces, verdicts: Verdicts) -> polygons.Polygons:
    rings, ring_counts = gml.rings_of(elements, faces.polygon, faces.building, verdicts)
    dimensions, outer, starts = np.full(len(ring_counts), 3), starts_of(ring_counts), starts_of(rings.sizes)
    for face in np.flatnonzero((faces.lod == 0) & (ring_counts > 0)):
        numbers = rings.numbers[starts[outer[face]] :][: rings.sizes[outer[face]]]
        dimensions[face] = _flat_dimension(elements.at[faces.polygon[face]], numbers.tolist())
    return polygons.closed_polygons(rings, dimensions[owners_of(ring_counts)], ring_counts, verdicts)


def _stated_height_m(building: Element) -> float | None:
    """That of its highest part. CityGML 3.0 wraps it."""
    stated = [*building.iter("{*}measuredHeight"), *building.iterfind(".//{*}Height/{*}value")]
    return max((values.height_m(each.text, each.get("uom")) or 0 for each in stated), default=0) or None


def _generic_attributes(elements: Elements, buildings: Indices) -> dict[str, Column]:
    """CityGML 3.0 wraps each of them, and moves its name into an element."""
    plain, plain_owners = elements.children(buildings, "stringAttribute", "intAttribute")
    wrappers, wrapped_owners = elements.children(buildings, "genericAttribute")
    wrapped = np.where(elements.is_empty(wrappers), NONE, wrappers + 1)
    names = pyarrow.concat_arrays([elements.attributes(plain, "name"), elements.texts(elements.child(wrapped, "name"))])
    rows, owners = elements.child(np.r_[plain, wrapped], "value"), np.r_[plain_owners, wrapped_owners]
    found = {}
    for name in GENERIC_ATTRIBUTES:
        is_it = as_flags(pyarrow.compute.equal(names, name))
        found[name] = elements.texts(first_of(rows[is_it], owners[is_it], len(buildings)))
    return found


def _envelope_crs(element: Element) -> str | None:
    bounds: Element = next(element.iterchildren("{*}boundedBy"), ())
    return bounds[0].get("srsName") if len(bounds) and local_name(bounds[0].tag) == "Envelope" else None


def _srs_names(elements: Elements, buildings: Indices, faces: solids.Faces, file_crs: str | None) -> Column:
    """That of a building's first face, or else of its envelope, or else of the file's."""
    first_faces = first_of(faces.polygon, faces.building, len(buildings))
    envelopes = elements.child(elements.child(buildings, "boundedBy"), "Envelope")
    of_faces = gml.inherited_by_each(elements, first_faces, "srsName")
    return pyarrow.compute.coalesce(of_faces, elements.attributes(envelopes, "srsName"), file_crs or "")


def _axes_named(srs_name: str, options: ReadOptions) -> Axes:
    axes = axes_of(options.required_srid(srs_name), "" if options.source_srid else srs_name)
    # Producers write easting first whatever the CRS defines, but latitude before longitude.
    longitude_first = options.longitude_first or says_longitude_first(srs_name)
    return axes._replace(northing_first=axes.is_geographic and not longitude_first)


def _axes(srs_names: list[str], found: polygons.Polygons, faces: solids.Faces, options: ReadOptions) -> list[Axes]:
    """For each building. One with no faces need not name a CRS."""
    named = {name: _axes_named(name, options) for name in {srs_names[each] for each in np.unique(faces.building)}}
    axes = [named.get(name, Axes(0, False, 1, 1)) for name in srs_names]
    if not any(each.northing_first for each in named.values()):
        return axes
    # Some write longitude first all the same, which shows where the other order makes no sense.
    buildings, first_points = np.unique(faces.building[owners_of(found.point_counts())], return_index=True)
    for building, (first, second, _) in zip(buildings, found.points[first_points], strict=True):
        if abs(first) > 90 or is_in_poland(first, second):
            axes[building] = axes[building]._replace(northing_first=False)
    return axes


def _edition(srs_name: str) -> int | None:
    return next((year for datum, year in EDITIONS.items() if datum in srs_name), None)


def _scan_year(written: str | None) -> int | None:
    return int(found[1]) if (found := re.match(r"\s*((19|20)\d\d)", written or "")) else None


def _id_in_gml_id(gml_id: str | None) -> str | None:
    return values.text(re.sub(r"^ID-\d{4}-(?=.{36}$)", "", gml_id or ""))


def _read_buildings(
    elements: Elements, file_crs: str | None, file_county: str | None, options: ReadOptions
) -> Iterator[Batch]:
    buildings = elements.named(FEATURE)
    verdicts = Verdicts(len(buildings))
    faces = find_faces(elements, buildings)
    found = _polygons(elements, faces, verdicts)
    srs_names = _srs_names(elements, buildings, faces, file_crs)
    attributes, gml_ids = _generic_attributes(elements, buildings), elements.gml_ids(buildings)

    # GUGiK's buildingId is the lokalnyId of the BDOT10k building, and ends its gml:id too.
    source_ids = verdicts.texts(attributes["buildingId"])
    if source_ids.null_count:
        source_ids = pyarrow.compute.coalesce(source_ids, verdicts.read(gml_ids, _id_in_gml_id))
    storey_rows, owners = elements.within(buildings, elements.named("storeysAboveGround"))
    storeys = verdicts.read(elements.texts(storey_rows), values.storeys, float, owners)
    return solids.models(
        found,
        faces._replace(polygon=np.arange(len(faces.polygon))),
        _axes(srs_names.to_pylist(), found, faces, options),
        lambda building: _stated_height_m(elements.at[buildings[building]]),
        verdicts,
        source_id=source_ids,
        version=verdicts.read(attributes["wersjaId"], values.version, datetime),
        county=verdicts.read(_id_prefixes(gml_ids), lambda prefix: values.county(prefix) or file_county),
        scan_year=verdicts.read(attributes["aktZrodla"], _scan_year, int),
        edition=verdicts.read(srs_names, _edition, int),
        roof_code=verdicts.read(elements.texts(elements.child(buildings, "roofType")), values.text),
        storeys=greatest(storeys.to_numpy(zero_copy_only=False), owners, len(buildings)),
    )


def _id_prefixes(ids: Column) -> Column:
    return pyarrow.compute.utf8_slice_codeunits(ids, 0, values.COUNTY_PREFIX_LENGTH)


def read_citygml(member: Member, options: ReadOptions) -> Iterator[Batch]:
    file_crs, file_county = _envelope_crs(xml_stream.root_of(member)), values.county(member.file_name)
    for features in xml_stream.feature_batches(member, (FEATURE,)):
        yield from _read_buildings(Elements(features), file_crs, file_county, options)


def xml_reading(member: Member, opening: Opening, options: ReadOptions) -> Reading | None:
    if opening.names[0] != "CityModel":
        return None
    # GUGiK's sheets may be empty. One that has members but no building was cut up wrongly, or is of other things.
    has_only_others = "cityObjectMember" in opening.names and FEATURE not in opening.names
    if has_only_others and next(xml_stream.feature_batches(member, (FEATURE,)), None) is None:
        raise UnusableDataError("is CityGML with no Building in it. Surfaces and parts must lie inside one.")
    return Reading(member.name, "CityGML", "model", read_citygml(member, options), read_piece=read_citygml)
