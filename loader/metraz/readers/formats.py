"""Tells a file's format from its content, and hands it to its reader."""

import re
from collections.abc import Iterable, Iterator

from metraz.errors import MetrazError, UnknownFormatError
from metraz.readers import bdot10k, layers, rcn_flat, values, xml_stream
from metraz.readers.citygml import read_citygml
from metraz.readers.layer_buildings import read_bdot10k_layer, read_polygon_layer
from metraz.readers.members import Member
from metraz.readers.rcn_gml import read_rcn_gml
from metraz.readers.records import Reading, ReadOptions, XmlReader
from metraz.readers.sales_table import read_sales_table
from metraz.settings import POLISH_SRID

OTHER_CLASS = f"is a BDOT10k class other than buildings, which are in {bdot10k.FEATURE}"
BUILDING_LAYER_NAME = re.compile("build|budyn|batiment|gebaeude|pand", re.IGNORECASE)


def _is_other_class(name: str) -> bool:
    """BDOT10k's forests and lakes are polygons too."""
    return bdot10k.class_named(name) not in (None, bdot10k.FEATURE)


def _xml_readings(member: Member, root: xml_stream.Element, options: ReadOptions) -> Iterator[Reading]:
    def reading(kind: str, source: str, read: XmlReader) -> Reading:
        return Reading(member.name, kind, source, read(member, options), read_piece=read)

    names = [xml_stream.local_name(element.tag) for element in root.iter()]
    namespaces = " ".join(root.nsmap.values())
    if names[0] == "CityModel":
        yield reading("CityGML", "model", read_citygml)
    elif rcn_flat.is_register_layer(names) or (len(names) < 9 and "mapserver" in namespaces):
        yield _register_reading(member.name, "RCN WFS", layers.wfs_layer(member, rcn_flat.WFS_TYPES, names), options)
    elif any(name.startswith("RCN_") for name in names) or re.search("rejestrcen|schemas/rcn", namespaces):
        yield reading("RCN GML", "rcn", read_rcn_gml)
    elif bdot10k.FEATURE in names or ("Topograficznych10k" in namespaces and bdot10k.FEATURE in member.file_name):
        yield reading("BDOT10k GML", "bdot10k", bdot10k.read_gml)
    elif "Topograficznych10k" in namespaces:
        raise UnknownFormatError(OTHER_CLASS)
    elif names[0].lower() == "html":
        raise UnknownFormatError("is a web page, not data")
    else:
        raise UnknownFormatError(f"is XML (<{names[0][:40]}>) but not BDOT10k buildings, CityGML or RCN")


def _register_reading(name: str, kind: str, layer: layers.Layer, options: ReadOptions) -> Reading:
    return Reading(name, kind, "rcn", rcn_flat.read_register_layer(layer, options), links_across_files=True)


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
    named = [layer for layer in polygons if BUILDING_LAYER_NAME.search(layer.name)]
    if len(chosen := named or polygons) > 1:
        raise MetrazError(f"has several polygon layers. Choose with --layer: {', '.join(x.name for x in chosen)}")
    return chosen


def _layer_readings(member: Member, found: list[layers.Layer], options: ReadOptions) -> Iterator[Reading]:
    for layer in _chosen(found, options):
        name = member.name if len(found) == 1 else f"{member.name}:{layer.name}"
        if rcn_flat.is_register_layer(layer.columns):
            yield _register_reading(name, "RCN table", layer, options)
        elif bdot10k.is_building_layer(layer.columns):
            srid, county = options.srid(layer.crs) or POLISH_SRID, values.county(member.file_name, layer.name)
            yield Reading(name, f"BDOT10k {layer.format}", "bdot10k", read_bdot10k_layer(layer, srid, county))
        else:
            records = read_polygon_layer(layer, options.required_srid(layer.crs))
            yield Reading(name, f"{layer.format} polygons", "polygons", records)


def readings(member: Member, options: ReadOptions) -> Iterable[Reading]:
    """Each reading must be used up before the next is asked for."""
    if _is_other_class(member.file_name):
        raise UnknownFormatError(OTHER_CLASS)
    if not member.head.strip():
        raise UnknownFormatError("is empty")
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
            yield Reading(member.name, "sales table", "sales", read_sales_table(member, options))
