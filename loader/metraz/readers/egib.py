"""The cadastre (EGiB): parcels and buildings, from the county exports or saved WFS answers."""

import re
from collections.abc import Iterator
from typing import Any

import pyarrow.compute

from metraz.errors import BadFeatureError, Reason
from metraz.readers import values
from metraz.readers.batches import Batch
from metraz.readers.columns import find_columns, unused_note
from metraz.readers.groups import Column, as_flags
from metraz.readers.layers import Layer, Rows
from metraz.readers.members import Member
from metraz.readers.reading import Reading, ReadOptions
from metraz.readers.records import CadastralBuilding, Parcel
from metraz.readers.verdicts import Verdicts
from metraz.readers.wfs import wfs_layer
from metraz.readers.xml_stream import Opening

# The commune, the district, perhaps a map sheet, and the number.
PARCEL_ID = re.compile(r"\d{6}_\d\.\d{4}\.(AR_[\w,-]+\.)?\d[\w/,-]*", re.IGNORECASE)

PARCEL_NAMES = {
    "id": ["id_dzialki"],
    "district": ["nazwa_obrebu"],
    "commune": ["nazwa_gminy"],
    # The national service spells it the second way.
    "area": ["pole_ewidencyjne", "pole_ewidenyjne"],
}
BUILDING_NAMES = {
    "id": ["id_budynku"],
    # A county that has both columns keeps the fire rating in the second.
    "kind": ["funkcja", "rodzaj"],
    "storeys": ["kondygnacje_nadziemne"],
}
# What the cadastre does not publish, and so marks a layer as the user's own work.
OWN_NAMES = {
    "height": ["height", "height_m", "wysokosc", "wysokosc_m"],
    "usable_area": ["usable_area", "usable_area_m2", "powierzchnia_uzytkowa", "pow_uzytkowa", "pow_uzyt"],
    "own_storeys": ["storeys", "floors", "liczba_kondygnacji"],
}


def building_kind(written: Any) -> str | None:
    """From a letter, a number or a name."""
    name = values.folded(values.text(written) or "")
    if re.match(r"(budyn[a-z]{2})?m($|iesz)|110", name):
        return "residential"
    if re.search(r"^g$|gospodarcz|^108", name):
        return "outbuilding"
    return "other" if name else None


def _storeys(cell: Any) -> float | None:
    """Some counties count a half storey, and some write a remark."""
    try:
        return values.storeys(cell)
    except BadFeatureError:
        return None


def _counties(source_ids: Column, verdicts: Verdicts) -> Column:
    """A building with no id lies in the county of the rows around it."""
    communes = pyarrow.compute.utf8_slice_codeunits(source_ids, 0, values.COUNTY_PREFIX_LENGTH)
    return pyarrow.compute.fill_null_backward(pyarrow.compute.fill_null_forward(verdicts.read(communes, values.county)))


def _buildings(rows: Rows, columns: dict[str, str], srids: Column) -> Iterator[Batch]:
    verdicts = rows.verdicts
    source_ids = verdicts.texts(rows.column(columns["id"]))
    verdicts.require_geometry(rows.wkb)
    yield verdicts.accepted(
        CadastralBuilding,
        source_id=source_ids,
        srid=srids,
        geom=rows.wkb,
        county=_counties(source_ids, verdicts),
        kind=verdicts.read(rows.column(columns.get("kind")), building_kind),
        storeys=verdicts.read(rows.column(columns.get("storeys")), _storeys, float),
    )
    yield from rows.rejections(source_ids)


def _stated_area(cell: Any) -> float | None:
    """The outline has an area anyway."""
    try:
        return values.known_number(cell, "the area")
    except BadFeatureError:
        return None


def _parcels(rows: Rows, columns: dict[str, str], srids: Column) -> Iterator[Batch]:
    verdicts = rows.verdicts
    source_ids = verdicts.texts(rows.column(columns["id"]))
    is_whole = as_flags(pyarrow.compute.match_substring_regex(source_ids, f"^{PARCEL_ID.pattern}", ignore_case=True))
    verdicts.reject(~is_whole, Reason.NO_ID, "it has no whole id of a parcel, such as 206201_1.0003.30/2")
    verdicts.require_geometry(rows.wkb)
    yield verdicts.accepted(
        Parcel,
        source_id=source_ids,
        srid=srids,
        geom=rows.wkb,
        district=verdicts.read(rows.column(columns.get("district")), values.text),
        commune=verdicts.read(rows.column(columns.get("commune")), values.text),
        stated_area=verdicts.read(rows.column(columns.get("area")), _stated_area, float),
    )
    yield from rows.rejections(source_ids)


def is_layer_of_buildings(layer: Layer) -> bool:
    columns = find_columns(layer.columns, BUILDING_NAMES | OWN_NAMES)
    return "id" in columns and "kind" in columns and not columns.keys() & OWN_NAMES


def is_layer_of_parcels(layer: Layer) -> bool:
    """A layer of buildings may name each one's parcel too."""
    tells_of_buildings = find_columns(layer.columns, BUILDING_NAMES | OWN_NAMES).keys() - {"kind"}
    is_named_for_buildings = re.search("budyn|build", layer.name, re.IGNORECASE)
    return "id" in find_columns(layer.columns, PARCEL_NAMES) and not tells_of_buildings and not is_named_for_buildings


def without_transactions(layers: list[Layer]) -> list[Layer]:
    """A county's export also has a layer of sales. They are loaded from the price register's own file."""
    if {"dzialki", "transakcje"} <= {layer.name for layer in layers}:
        return [layer for layer in layers if layer.name != "transakcje"]
    return layers


def buildings_reading(name: str, member: Member, layer: Layer, options: ReadOptions) -> Reading:
    columns = find_columns(layer.columns, BUILDING_NAMES)
    batches = layer.read(lambda rows, srids: _buildings(rows, columns, srids), options)
    return Reading(
        name, f"EGiB buildings, {layer.format}", "egib", batches, unused_note(layer.columns, columns.values())
    )


def parcels_reading(name: str, member: Member, layer: Layer, options: ReadOptions) -> Reading:
    columns = find_columns(layer.columns, PARCEL_NAMES)
    batches = layer.read(lambda rows, srids: _parcels(rows, columns, srids), options)
    return Reading(name, f"EGiB parcels, {layer.format}", "egib", batches, unused_note(layer.columns, columns.values()))


def xml_reading(member: Member, opening: Opening, options: ReadOptions) -> Reading | None:
    """A saved WFS answer, of the national service or of a county's."""
    for feature, names, reading in (
        ("budynki", BUILDING_NAMES, buildings_reading),
        ("dzialki", PARCEL_NAMES, parcels_reading),
    ):
        if written := next((name for name in opening.names if name.lower() == feature), None):
            layer = wfs_layer(member, (written,))
            if "id" in find_columns(layer.columns, names):
                return reading(member.name, member, layer, options)
    return None
