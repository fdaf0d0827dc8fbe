"""Address points and streets of the state register (PRG), from its shapefiles or saved WFS answers."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import pyarrow.compute

from metraz.errors import Reason
from metraz.readers import values, wfs
from metraz.readers.batches import Batch
from metraz.readers.columns import find_columns, unused_note
from metraz.readers.groups import Column, as_flags
from metraz.readers.layers import Layer, Rows
from metraz.readers.members import Member
from metraz.readers.reading import Reading, ReadOptions
from metraz.readers.records import AddressPoint, Street
from metraz.readers.verdicts import Verdicts
from metraz.readers.xml_stream import Opening

WFS_POINTS = "A07_Punkty_adresowe"
STREET_LAYER_NAME = re.compile(r"PRG_(Ulice|Place)|A08_Ulice", re.IGNORECASE)
COUNTY_IN_NAME = re.compile(r"PRG_[a-z]+_(\d{4})", re.IGNORECASE)
# The service writes the namespace, the lokalnyId and the version as one.
WHOLE_ID = r"^(?:PL\.[^_]*_)?(?P<id>.*?)(?:_(?P<version>\d{4}-\d\d-\d\dT.*))?$"

# In the shapefiles, in WFS, and in the shapefiles of before July 2026.
_NAMES = {
    "id": "ID_IIP",
    "house_number": "NUMER_PORZ NUMER_PORZADKOWY Numer",
    "postcode": "KOD_POCZT KOD_POCZTOWY PNA",
    "street": "NAZWA_ULC NAZWA_ULICY ULIC_nazwa",
    "commune": "NAZWA_GMI NAZWA_GMINY",
    "commune_code": "TERYT_GMI ID_GMINY TERYT",
    "town": "NAZWA_MSC NAZWA_MIEJSCOWOSCI SIMC_nazwa",
}
POINT_NAMES = {meaning: names.split() for meaning, names in _NAMES.items()}
STREET_NAMES = {meaning: POINT_NAMES[meaning] for meaning in ("id", "commune_code")} | {
    "street": [*POINT_NAMES["street"], "NAZWA_PELNA", "NAZWA"]
}


def is_of_localities(file_name: str) -> bool:
    return "prg_miejscowosc" in file_name.lower()


def street_name(cell: Any) -> str | None:
    """Without `ulica`, which only some communes write."""
    return values.text(re.sub(r"(?i)^(ul\.|ulica\s)", "", values.text(cell) or ""))


def postcode(cell: Any) -> str | None:
    return None if (written := values.text(cell)) == "00-000" else written


def county_of_unit(code: Any) -> str | None:
    """From the TERYT code of a county or of a commune."""
    return values.county((values.text(code) or "")[:4])


def reject_incomplete(wkb: Column, required: dict[str, Column], verdicts: Verdicts) -> None:
    verdicts.require_geometry(wkb)
    for meaning, column in required.items():
        verdicts.reject(as_flags(column.is_null()), Reason.BAD_VALUE, f"it has no {meaning}")


def _identity(rows: Rows, columns: dict[str, str], file_county: str | None) -> dict[str, Column]:
    verdicts = rows.verdicts
    parts = pyarrow.compute.extract_regex(verdicts.texts(rows.column(columns.get("id"))), WHOLE_ID)
    return {
        "source_id": pyarrow.compute.struct_field(parts, "id"),
        "version": verdicts.read(pyarrow.compute.struct_field(parts, "version"), values.version, datetime),
        "county": verdicts.read(
            rows.column(columns.get("commune_code")), lambda code: county_of_unit(code) or file_county
        ),
    }


def _points(rows: Rows, columns: dict[str, str], srids: Column, file_county: str | None) -> Iterator[Batch]:
    verdicts, identity = rows.verdicts, _identity(rows, columns, file_county)
    rules = {"street": street_name, "postcode": postcode} | dict.fromkeys(
        ("house_number", "commune", "town"), values.text
    )
    facts = {meaning: verdicts.read(rows.column(columns.get(meaning)), rule) for meaning, rule in rules.items()}
    reject_incomplete(rows.wkb, {"house number": facts["house_number"], "town": facts["town"]}, verdicts)
    yield verdicts.accepted(AddressPoint, srid=srids, geom=rows.wkb, **identity, **facts)
    yield from rows.rejections(identity["source_id"])


def _streets(rows: Rows, columns: dict[str, str], srids: Column, file_county: str | None) -> Iterator[Batch]:
    identity, names = (
        _identity(rows, columns, file_county),
        rows.verdicts.read(rows.column(columns["street"]), street_name),
    )
    reject_incomplete(rows.wkb, {"name": names}, rows.verdicts)
    yield rows.verdicts.accepted(Street, srid=srids, geom=rows.wkb, name=names, **identity)
    yield from rows.rejections(identity["source_id"])


def _file_county(member: Member) -> str | None:
    return values.county(found[1]) if (found := COUNTY_IN_NAME.search(member.file_name)) else None


def is_layer_of_points(layer: Layer) -> bool:
    """A layer of buildings may give each one's address too."""
    has_columns = {"house_number", "town"} <= find_columns(layer.columns, POINT_NAMES).keys()
    return has_columns and "Polygon" not in layer.geometry_type


def is_layer_of_streets(layer: Layer) -> bool:
    return bool(STREET_LAYER_NAME.search(layer.name)) and "street" in find_columns(layer.columns, STREET_NAMES)


def points_reading(name: str, member: Member, layer: Layer, options: ReadOptions) -> Reading:
    columns = find_columns(layer.columns, POINT_NAMES)
    batches = layer.read(lambda rows, srids: _points(rows, columns, srids, _file_county(member)), options)
    return Reading(name, f"PRG addresses, {layer.format}", "prg", batches, unused_note(layer.columns, columns.values()))


def streets_reading(name: str, member: Member, layer: Layer, options: ReadOptions) -> Reading:
    columns = find_columns(layer.columns, STREET_NAMES)
    batches = layer.read(lambda rows, srids: _streets(rows, columns, srids, _file_county(member)), options)
    return Reading(name, f"PRG streets, {layer.format}", "prg", batches, unused_note(layer.columns, columns.values()))


def xml_reading(member: Member, opening: Opening, options: ReadOptions) -> Reading | None:
    """A saved WFS answer."""
    if WFS_POINTS in opening.names:
        return points_reading(member.name, member, wfs.wfs_layer(member, (WFS_POINTS,)), options)
    if wfs.STREETS in opening.names and is_layer_of_streets(layer := wfs.wfs_layer(member, (wfs.STREETS,))):
        return streets_reading(member.name, member, layer, options)
    return None
