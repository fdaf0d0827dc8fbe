"""The registry of formats. It tells a file's format from its content, and hands the file to its reader.

To add a source, write its module and list it here.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from metraz.errors import AmbiguousFileError, MetrazError, UnknownFormatError, UnusableDataError
from metraz.readers import (
    bdot10k,
    citygml,
    cityjson,
    egib,
    own_buildings,
    prg,
    prg_gml,
    rcn_flat,
    rcn_gml,
    rcn_sheet,
    sales_table,
)
from metraz.readers.columns import refuse_our_own_export
from metraz.readers.layers import Layer, layers_in
from metraz.readers.members import Member
from metraz.readers.reading import Reading, ReadOptions
from metraz.readers.tables import tables_in
from metraz.readers.xml_stream import Opening, opening_of


class LayerFormat(NamedTuple):
    recognises: Callable[[Layer], bool]
    # It is given the name under which the layer is recorded.
    reading: Callable[[str, Member, Layer, ReadOptions], Reading]


# Each list is tried in order, and a reader gives None for a file that is not its own.
# A layer that none recognises is of a user's own buildings, and any other file may be a table of sales.
FILE_FORMATS = (cityjson.file_reading,)
LAYER_FORMATS = (
    LayerFormat(rcn_flat.is_its_layer, rcn_flat.layer_reading),
    LayerFormat(bdot10k.is_its_layer, bdot10k.layer_reading),
    LayerFormat(prg.is_layer_of_points, prg.points_reading),
    LayerFormat(prg.is_layer_of_streets, prg.streets_reading),
    LayerFormat(egib.is_layer_of_buildings, egib.buildings_reading),
    LayerFormat(egib.is_layer_of_parcels, egib.parcels_reading),
)
XML_FORMATS = (
    citygml.xml_reading,
    rcn_flat.xml_reading,
    rcn_gml.xml_reading,
    bdot10k.xml_reading,
    prg_gml.xml_reading,
    prg.xml_reading,
    egib.xml_reading,
)

DATA_SUFFIXES = (".gml", ".xml", ".geojson", ".gpkg", ".shp", ".parquet", ".csv", ".xlsx")


def _no_data(member: Member, why: str) -> UnknownFormatError:
    """A file with the name of data was surely meant to load."""
    return UnusableDataError(why) if member.name.lower().endswith(DATA_SUFFIXES) else UnknownFormatError(why)


def _xml_reading(member: Member, opening: Opening, options: ReadOptions) -> Reading:
    for xml_reading in XML_FORMATS:
        if reading := xml_reading(member, opening, options):
            return reading
    if opening.names[0].lower() == "html":
        raise _no_data(member, "is a web page, not data")
    raise UnknownFormatError(f"is XML (<{opening.names[0][:40]}>) but not BDOT10k buildings, CityGML, RCN, PRG or EGiB")


def _format_of(layer: Layer) -> LayerFormat | None:
    return next((each for each in LAYER_FORMATS if each.recognises(layer)), None)


def _chosen(found: list[Layer], options: ReadOptions) -> list[Layer]:
    if options.layer and len(found) > 1:
        chosen = [layer for layer in found if layer.name.casefold() == options.layer.casefold()]
        if not chosen:
            raise MetrazError(f"has no layer {options.layer}, only {', '.join(layer.name for layer in found)}")
        return chosen
    found = [layer for layer in egib.without_transactions(found) if not bdot10k.is_other_class(layer.name)]
    if official := list(filter(_format_of, found)):
        return official
    chosen = own_buildings.likeliest_layers(found)
    if not chosen:
        raise UnknownFormatError("has no layer of buildings or of sales")
    if len(chosen) > 1:
        names = ", ".join(layer.name for layer in chosen)
        raise AmbiguousFileError(f"has several polygon layers. Choose with --layer: {names}")
    return chosen


def _layer_readings(member: Member, found: list[Layer], options: ReadOptions) -> Iterator[Reading]:
    for layer in found:
        if not options.layer or layer.name.casefold() == options.layer.casefold() or len(found) == 1:
            refuse_our_own_export(layer.columns)
    # Choosing another layer adds to those already loaded, whose rows would otherwise count as deleted.
    chosen = [layer for layer in found if f"{member.name}:{layer.name}" in options.loaded_before]
    if options.layer or not chosen:
        chosen += [layer for layer in _chosen(found, options) if layer not in chosen]
    for layer in chosen:
        name = member.name if len(found) == 1 else f"{member.name}:{layer.name}"
        # Read as anything else, a layer that a user has loaded as their own would lose all of its rows.
        official = None if name in options.loaded_before else _format_of(layer)
        read = official.reading if official else own_buildings.layer_reading
        yield read(name, member, layer, options)


def _table_readings(member: Member, options: ReadOptions) -> list[Reading]:
    tables = tables_in(member)
    return rcn_sheet.readings(member, tables) or sales_table.readings(member, tables, options)


def readings(member: Member, options: ReadOptions) -> Iterator[Reading]:
    """Each reading must be used up before the next is asked for."""
    if bdot10k.is_other_class(member.file_name):
        raise UnknownFormatError(bdot10k.OTHER_CLASS)
    if prg.is_of_localities(member.file_name):
        raise UnknownFormatError("is PRG's layer of localities. Its address points and streets are what loads.")
    if not member.head.strip():
        raise _no_data(member, "is empty")
    if member.file_name.lower().endswith(".shx"):
        raise UnknownFormatError("is a shapefile's index. Load the .shp beside it.")
    for file_reading in FILE_FORMATS:
        if reading := file_reading(member, options):
            yield reading
            return
    with layers_in(member) as found:
        if found:
            yield from _layer_readings(member, found, options)
        elif opening := opening_of(member):
            yield _xml_reading(member, opening, options)
        else:
            yield from _table_readings(member, options)
