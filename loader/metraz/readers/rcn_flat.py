"""The register's national tables: one row for each parcel, building or premises, with its sale repeated."""

from collections.abc import Callable, Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.compute

from metraz.errors import Reason
from metraz.readers import rcn_codes, values
from metraz.readers.batches import Batch
from metraz.readers.columns import find_columns, unused_note
from metraz.readers.groups import Column, as_flags, owners_of, spans
from metraz.readers.layers import Layer, Rows
from metraz.readers.members import Member
from metraz.readers.reading import Reading, ReadOptions
from metraz.readers.records import Address, Link, RegisterRow
from metraz.readers.shapes import shapes_apart
from metraz.readers.verdicts import Verdicts
from metraz.readers.wfs import wfs_layer
from metraz.readers.xml_stream import Opening

WFS_TYPES = ("budynki", "dzialki", "lokale")
ID_COLUMN = "tran_lokalny_id_iip"


class ObjectColumns(NamedTuple):
    prefix: str
    id: str
    use: str
    area: str


OBJECTS = {
    "building": ObjectColumns("bud_", "bud_id_budynku", "bud_rodzaj", "bud_pow_uzyt"),
    "parcel": ObjectColumns("dzi_", "dzi_id_dzialki", "dzi_sposob_uzyt", "dzi_pow_ewid"),
    "premises": ObjectColumns("lok_", "lok_id_lokalu", "lok_funkcja", "lok_pow_uzyt"),
}


# In the order of the tables, by which names that a shapefile has cut are told apart.
_COLUMNS = f"""
    teryt {ID_COLUMN} tran_wersja_id tran_rodzaj_trans tran_rodzaj_rynku tran_sprzedajacy tran_kupujacy
    tran_cena_brutto tran_vat dok_oznaczenie dok_data nier_rodzaj nier_prawo nier_udzial nier_pow_gruntu
    nier_cena_brutto nier_vat bud_id_budynku bud_rodzaj bud_pow_uzyt bud_cena_brutto bud_adres dzi_id_dzialki
    dzi_przezn_wmpzp dzi_pow_ewid dzi_sposob_uzyt dzi_cena_brutto dzi_adres lok_id_lokalu lok_funkcja lok_liczba_izb
    lok_nr_kond lok_pow_uzyt lok_pow_przyn lok_cena_brutto lok_adres"""
NAMES = {name: [name] for name in _COLUMNS.split()}


def _addresses(written: Column) -> Iterator[Batch]:
    """As in `MSC:Gdańsk;UL:Długa Grobla;NR_PORZ:4`. Several are joined by `|`. The text itself owns their links."""
    lists = pyarrow.compute.split_pattern(written, "|")
    addresses, sizes = lists.flatten(), lists.value_lengths().to_numpy()
    owners, positions = written.take(owners_of(sizes)), spans(np.zeros_like(sizes), sizes)
    refs = pyarrow.compute.binary_join_element_wise(owners, pyarrow.array(positions).cast(pyarrow.string()), " ")
    verdicts = Verdicts(len(addresses))
    verdicts.reject(as_flags(pyarrow.compute.equal(addresses, "")), Reason.MALFORMED, "it is empty")

    def part(name: str) -> Column:
        found = pyarrow.compute.extract_regex(addresses, rf"(?i)(?:^|;)\s*{name}\s*:(?P<text>[^;]*)")
        return verdicts.texts(pyarrow.compute.struct_field(found, "text"))

    parts = {"town": part("MSC"), "street": part("UL"), "house_number": part("NR_PORZ")}
    yield verdicts.accepted(Address, ref=refs, position=positions, **parts)
    yield verdicts.accepted(Link, owner=owners, role="address", target=refs)


def _read_rows(rows: Rows, columns: dict[str, str], srids: Column) -> Iterator[Batch]:
    verdicts = rows.verdicts

    def field(name: str, rule: Callable[[Any], Any], gives: Any = str) -> Column:
        return verdicts.read(rows.column(columns.get(name)), rule, gives)

    def text(name: str) -> Column:
        return verdicts.texts(rows.column(columns.get(name)))

    source_ids = text(ID_COLUMN)
    verdicts.reject(as_flags(source_ids.is_null()), Reason.NO_ID, f"it has no {ID_COLUMN}")
    sale = {
        "source_id": source_ids,
        "version": field("tran_wersja_id", values.version, datetime),
        "county": field("teryt", values.county),
        "kind": field("tran_rodzaj_trans", rcn_codes.TRANSACTION_KIND.word),
        "market": field("tran_rodzaj_rynku", rcn_codes.MARKET.word),
        "seller": field("tran_sprzedajacy", rcn_codes.PARTY.word),
        "buyer": field("tran_kupujacy", rcn_codes.PARTY.word),
        "price": field("tran_cena_brutto", values.price, Decimal),
        "vat": field("tran_vat", values.vat, Decimal),
        "deed_number": text("dok_oznaczenie"),
        "sold_on": field("dok_data", values.deed_date, date),
        "unreadable_date": field("dok_data", values.unreadable_date),
        "property_kind": field("nier_rodzaj", rcn_codes.PROPERTY_KIND.word),
        "property_right": field("nier_prawo", rcn_codes.RIGHT.word),
        "share": text("nier_udzial"),
        "property_price": field("nier_cena_brutto", values.price, Decimal),
        "property_vat": field("nier_vat", values.vat, Decimal),
        "land_area": field("nier_pow_gruntu", values.land_area, float),
    }
    shape_refs, shapes = shapes_apart(rows.wkb, srids)
    yield shapes

    objects = [
        {
            "object_kind": kind,
            "cadastral_id": text(names.id),
            "use": field(names.use, rcn_codes.USES[kind].word),
            "zoning": text("dzi_przezn_wmpzp"),
            "area": field(names.area, values.area, float),
            "object_price": field(f"{names.prefix}cena_brutto", values.price, Decimal),
            "shape_ref": shape_refs,
            "addresses_ref": text(f"{names.prefix}adres"),
            "rooms": field("lok_liczba_izb", values.rooms, int),
            "floor": field("lok_nr_kond", values.floor, int),
            "ancillary_area_m2": field("lok_pow_przyn", values.ancillary_area, float),
        }
        for kind, names in OBJECTS.items()
        if any(name.startswith(names.prefix) for name in columns)
    ]
    for each in objects:
        yield from _addresses(each["addresses_ref"].drop_null().unique())
    for each in objects or [{}]:
        yield verdicts.accepted(RegisterRow, **sale, **each)
    yield from rows.rejections(source_ids)


def _reading(name: str, format_name: str, layer: Layer, options: ReadOptions) -> Reading:
    columns = find_columns(layer.columns, NAMES)
    batches = layer.read(lambda rows, srids: _read_rows(rows, columns, srids), options)
    return Reading(name, format_name, "rcn", batches, unused_note(layer.columns, columns.values()))


def is_its_layer(layer: Layer) -> bool:
    return ID_COLUMN in find_columns(layer.columns, NAMES)


def layer_reading(name: str, member: Member, layer: Layer, options: ReadOptions) -> Reading:
    return _reading(name, "RCN table", layer, options)


def xml_reading(member: Member, opening: Opening, options: ReadOptions) -> Reading | None:
    """A saved WFS response, which may have no rows."""
    is_empty_response = len(opening.names) < 9 and "mapserver" in opening.namespaces
    if ID_COLUMN not in find_columns(opening.names, NAMES) and not is_empty_response:
        return None
    return _reading(member.name, "RCN WFS", wfs_layer(member, WFS_TYPES, northing_first=True), options)
