"""Tells a file's format from its content, and hands it to its reader."""

import re
from collections.abc import Iterable, Iterator

from metraz.errors import MetrazError, UnknownFormatError, UnusableDataError
from metraz.readers import bdot10k, layer_buildings, layers, rcn_flat, values, xml_stream
from metraz.readers.citygml import read_citygml
from metraz.readers.columns import refuse_our_own_export
from metraz.readers.members import Member
from metraz.readers.rcn_gml import read_rcn_gml
from metraz.readers.records import Reading, ReadOptions, XmlReader
from metraz.readers.sales_table import sales_readings
from metraz.settings import POLISH_SRID

OTHER_CLASS = f"is a BDOT10k class other than buildings, which are in {bdot10k.FEATURE}"
DATA_SUFFIXES = (".gml", ".xml", ".geojson", ".gpkg", ".shp", ".parquet", ".csv", ".xlsx")


def _no_data(member: Member, why: str) -> UnknownFormatError:
    """A file with the name of data was surely meant to load."""
    return UnusableDataError(why) if member.name.lower().endswith(DATA_SUFFIXES) else UnknownFormatError(why)


def _is_other_class(name: str) -> bool:
    """BDOT10k's forests and lakes are polygons too."""
    return bdot10k.class_named(name) not in (None, bdot10k.FEATURE)


def _xml_readings(member: Member, root: xml_stream.Element, options: ReadOptions) -> Iterator[Reading]:
    def reading(kind: str, source: str, read: XmlReader) -> Reading:
        return Reading(member.name, kind, source, read(member, options), read_piece=read)

    names = [xml_stream.local_name(element.tag) for element in root.iter()]
    namespaces = " ".join(root.nsmap.values())
    if names[0] == "CityModel":
        # GUGiK's sheets may be empty. One that has members but no building was cut up wrongly, or is of other things.
        has_only_others = "cityObjectMember" in names and "Building" not in names
        if has_only_others and next(xml_stream.features(member, ("Building",)), None) is None:
            raise UnusableDataError("is CityGML with no Building in it. Surfaces and parts must lie inside one.")
        yield reading("CityGML", "model", read_citygml)
    elif rcn_flat.is_register_layer(names) or (len(names) < 9 and "mapserver" in namespaces):
        yield rcn_flat.register_reading(member.name, "RCN WFS", layers.wfs_layer(member, rcn_flat.WFS_TYPES), options)
    elif any(name.startswith("RCN_") for name in names) or re.search("rejestrcen|schemas/rcn", namespaces):
        yield reading("RCN GML", "rcn", read_rcn_gml)
    elif bdot10k.FEATURE in names or ("Topograficznych10k" in namespaces and bdot10k.FEATURE in member.file_name):
        yield reading("BDOT10k GML", "bdot10k", bdot10k.read_gml)
    elif "Topograficznych10k" in namespaces:
        raise UnknownFormatError(OTHER_CLASS)
    elif names[0].lower() == "html":
        raise _no_data(member, "is a web page, not data")
    else:
        raise UnknownFormatError(f"is XML (<{names[0][:40]}>) but not BDOT10k buildings, CityGML or RCN")


def _chosen(found: list[layers.Layer], options: ReadOptions) -> list[layers.Layer]:
    """A GeoPackage may hold plots and streets beside its buildings, so several polygon layers need a choice."""
    if options.layer and len(found) > 1:
        chosen = [layer for layer in found if layer.name.casefold() == options.layer.casefold()]
        if not chosen:
            raise MetrazError(f"has no layer {options.layer}, only {', '.join(layer.name for layer in found)}")
        return chosen
    found = [layer for layer in found if not _is_other_class(layer.name)]
    if official := [x for x in found if rcn_flat.is_register_layer(x.columns) or bdot10k.is_building_layer(x.columns)]:
        return official
    polygons = [layer for layer in found if layer.has_polygons]
    if not polygons:
        raise UnknownFormatError("has no layer of buildings or of sales")
    named = [layer for layer in polygons if layer_buildings.BUILDING_LAYER_NAME.search(layer.name)]
    not_parcels = [layer for layer in polygons if not layer_buildings.is_parcel_layer(layer)]
    if len(chosen := named or not_parcels or polygons[:1]) > 1:
        raise MetrazError(f"has several polygon layers. Choose with --layer: {', '.join(x.name for x in chosen)}")
    return chosen


def _layer_readings(member: Member, found: list[layers.Layer], options: ReadOptions) -> Iterator[Reading]:
    for layer in found:
        if not options.layer or layer.name.casefold() == options.layer.casefold() or len(found) == 1:
            refuse_our_own_export(layer.columns)
    # Choosing another layer adds to those already loaded, whose rows would otherwise count as deleted.
    chosen = [layer for layer in found if f"{member.name}:{layer.name}" in options.loaded_before]
    if options.layer or not chosen:
        chosen += [layer for layer in _chosen(found, options) if layer not in chosen]
    for layer in chosen:
        name = member.name if len(found) == 1 else f"{member.name}:{layer.name}"
        if rcn_flat.is_register_layer(layer.columns):
            yield rcn_flat.register_reading(name, "RCN table", layer, options)
        elif bdot10k.is_building_layer(layer.columns):
            srid, county = options.srid(layer.crs) or POLISH_SRID, values.county(member.file_name, layer.name)
            yield layer_buildings.bdot10k_reading(name, layer, srid, county)
        else:
            yield layer_buildings.polygon_reading(name, layer, options.required_srid(layer.crs))


def readings(member: Member, options: ReadOptions) -> Iterable[Reading]:
    """Each reading must be used up before the next is asked for."""
    if _is_other_class(member.file_name):
        raise UnknownFormatError(OTHER_CLASS)
    if not member.head.strip():
        raise _no_data(member, "is empty")
    if member.file_name.lower().endswith(".shx"):
        raise UnknownFormatError("is a shapefile's index. Load the .shp beside it.")
    if member.first_mark == b"{" and re.search(rb'"(CityJSON|CityObjects)"', member.head):
        # It needs NumPy, which would add a third to the start of each worker.
        from metraz.readers.cityjson import read_cityjson

        yield Reading(member.name, "CityJSON", "model", read_cityjson(member, options))
        return
    with layers.layers_in(member) as found:
        if found:
            yield from _layer_readings(member, found, options)
        elif member.first_mark == b"<" and (root := xml_stream.opening(member)) is not None:
            yield from _xml_readings(member, root, options)
        else:
            yield from sales_readings(member, options)
