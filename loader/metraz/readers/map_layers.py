"""Layers that are not buildings or sales: streets, railways, rivers, and a user's labels and tiles."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow

from metraz import progress
from metraz.errors import MetrazError
from metraz.readers import bdot10k, gml, layers, values, xml_stream
from metraz.readers.elements import Elements
from metraz.readers.members import Member, naming_file, walk
from metraz.readers.reading import ReadOptions
from metraz.readers.verdicts import Verdicts
from metraz.settings import POLISH_SRID

ROADS, CARRIAGEWAYS = "OT_SKDR_L", "OT_SKJZ_L"
RAIL_AND_WATER = ("OT_SKTR_L", "OT_SWRS_L", "OT_SWKN_L")
BARRIER_CLASSES = (ROADS, CARRIAGEWAYS, *RAIL_AND_WATER)
# What runs underground parts no land, and a tram runs in a street that is already there.
NO_BARRIER = re.compile(r"(?i)(polozenie|rodzajpoj|rodz_poj|rodzpoj)\w*=(-1|pod |trm|tramwaj|mtr|metro)")


class Shape(NamedTuple):
    fields: dict[str, Any]
    srid: int
    geom: bytes


class Barrier(NamedTuple):
    bdot10k_class: str | None
    srid: int
    geom: bytes


def _cells(rows: layers.Rows, name: str) -> list[Any]:
    """A list, such as an embedding, stays one."""
    is_list = pyarrow.types.is_nested(rows.fields[name].type)
    return (rows.fields[name] if is_list else rows.column(name)).to_pylist()


def _shapes(layer: layers.Layer, srid: int) -> Iterator[Shape]:
    for rows in layer.batches:
        for row, fault in rows.verdicts.faults.items():
            progress.warn(f"passed over feature {rows.numbers[row]} of {layer.name}: {fault}")
        for geom, *cells in zip(rows.wkb.to_pylist(), *(_cells(rows, name) for name in rows.fields), strict=True):
            if geom:
                yield Shape(dict(zip(rows.fields, cells, strict=True)), srid, geom)


def _lines_in(elements: Elements, name: str, options: ReadOptions) -> Iterator[Shape]:
    features = elements.named(name)
    verdicts = Verdicts(len(features))
    wkb, srs_names = gml.plan_geometries(elements, features, verdicts, northing_first=False, with_lines=True)
    for number, (row, geom, srs_name) in enumerate(zip(features, wkb.to_pylist(), srs_names.to_pylist(), strict=True)):
        if fault := verdicts.faults.get(number):
            progress.warn(f"passed over {elements.gml_ids(features[[number]])[0]}: {fault}")
        elif geom:
            fields = {xml_stream.local_name(child.tag): child.text for child in elements.at[row]}
            yield Shape(fields, options.srid(srs_name) or POLISH_SRID, geom)


def _gml_lines(member: Member, name: str, options: ReadOptions) -> Iterator[Shape]:
    for features in xml_stream.feature_batches(member, (name,)):
        yield from _lines_in(Elements(features), name, options)


def _barrier_layers(
    member: Member, options: ReadOptions, any_lines: bool
) -> Iterator[tuple[str | None, Iterator[Shape]]]:
    named = bdot10k.class_named(member.file_name)
    if named and named not in BARRIER_CLASSES:
        return
    if named and member.file_name.lower().endswith((".xml", ".gml")):
        yield named, _gml_lines(member, named, options)
        return
    with layers.layers_in(member) as found:
        for layer in found:
            if (named := bdot10k.class_named(layer.name)) in BARRIER_CLASSES:
                yield named, _shapes(layer, options.srid(layer.crs) or POLISH_SRID)
            elif any_lines and not named and re.search("Line|Curve|Unknown", layer.geometry_type):
                yield None, _shapes(layer, options.required_srid(layer.crs))


def read_barriers(path: Path, options: ReadOptions, *, any_lines: bool) -> Iterator[Barrier]:
    """BDOT10k's roads, railways and rivers under `path` and, if asked, every other line layer."""
    for member in walk(path, str(path)):
        with naming_file(member.name):
            for named, shapes in _barrier_layers(member, options, any_lines):
                for shape in shapes:
                    facts = (f"{name}={values.text(fact)}" for name, fact in shape.fields.items())
                    if not (named and any(map(NO_BARRIER.match, facts))):
                        yield Barrier(named, shape.srid, shape.geom)


def read_polygons(path: Path, options: ReadOptions) -> list[Shape]:
    """The one polygon layer under `path`, or that which `options` names."""
    names, read = [], []
    for member in walk(path, str(path)):
        with naming_file(member.name), layers.layers_in(member) as found:
            for layer in (layer for layer in found if layer.has_polygons):
                names.append(layer.name)
                if not options.layer or options.layer.lower() in (layer.name.lower(), Path(layer.name).stem.lower()):
                    read.append(list(_shapes(layer, options.required_srid(layer.crs))))
    if names and len(read) != 1:
        raise MetrazError(
            f"{path}: choose one of its polygon layers with --layer or --features-layer: {', '.join(names)}"
        )
    if not any(read):
        raise MetrazError(f"{path} holds no polygons as GeoJSON, shapefile, GeoPackage, FlatGeobuf or GeoParquet")
    return read[0]
