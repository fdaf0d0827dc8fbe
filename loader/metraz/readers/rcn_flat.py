"""The register's national tables: one row for each parcel, building or premises, with its sale repeated."""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from metraz.errors import BadFeatureError
from metraz.readers import rcn_codes, values
from metraz.readers.columns import find_columns, unused_note
from metraz.readers.layers import Layer, Row
from metraz.readers.records import (
    Address,
    Deed,
    Link,
    Property,
    Reading,
    ReadOptions,
    Record,
    SoldObject,
    Transaction,
    read_each,
)
from metraz.settings import POLISH_SRID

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
    dzi_przezn_wmpzp dzi_pow_ewid dzi_sposob_uzyt dzi_cena_brutto dzi_adres lok_id_lokalu lok_funkcja lok_pow_uzyt
    lok_cena_brutto lok_adres"""
NAMES = {name: [name] for name in _COLUMNS.split()}


def is_register_layer(columns: list[str]) -> bool:
    return ID_COLUMN in find_columns(columns, NAMES)


def _ref(*parts: Any) -> str:
    return hashlib.md5(repr(parts).encode(), usedforsecurity=False).hexdigest()


def _addresses(owner: str, written: Any) -> Iterator[Record]:
    """As in `MSC:Gdańsk;UL:Długa Grobla;NR_PORZ:4`. Several are joined by `|`."""
    for position, address in enumerate(filter(None, (values.text(written) or "").split("|"))):
        parts = {name.strip().upper(): text for name, _, text in (part.partition(":") for part in address.split(";"))}
        ref = f"{owner} {position}"
        town, street, house_number = (values.text(parts.get(name)) for name in ("MSC", "UL", "NR_PORZ"))
        yield Address(ref, town, street, house_number, position)
        yield Link(owner, "address", ref)


def register_reading(name: str, kind: str, layer: Layer, options: ReadOptions) -> Reading:
    columns = find_columns(layer.columns, NAMES)
    notes = unused_note(layer.columns, columns.values())
    return Reading(name, kind, "rcn", _records(layer, columns, options), notes, links_across_files=True)


def _records(layer: Layer, columns: dict[str, str], options: ReadOptions) -> Iterator[Record]:
    held = {kind: names for kind, names in OBJECTS.items() if any(name.startswith(names.prefix) for name in columns)}

    def read(row: Row) -> Iterator[Record]:
        field = {name: row.fields.get(column) for name, column in columns.items()}.get
        if not (source_id := values.text(field(ID_COLUMN))):
            raise BadFeatureError(f"it has no {ID_COLUMN}")
        version = values.version(field("tran_wersja_id"))
        sale = _ref(source_id.casefold(), version)
        yield Transaction(
            sale,
            source_id,
            "flat",
            version,
            county=values.county(field("teryt")),
            kind=rcn_codes.TRANSACTION_KIND.word(field("tran_rodzaj_trans")),
            market=rcn_codes.MARKET.word(field("tran_rodzaj_rynku")),
            seller=rcn_codes.PARTY.word(field("tran_sprzedajacy")),
            buyer=rcn_codes.PARTY.word(field("tran_kupujacy")),
            price=values.money(field("tran_cena_brutto"), "the price"),
            vat=values.money(field("tran_vat"), "the VAT"),
        )
        yield Deed(sale, values.text(field("dok_oznaczenie")), *values.deed_date(field("dok_data")))
        yield Link(sale, "deed", sale)

        # A property has no id here: only its values tell it from another in the same deed.
        sold = Property(
            sale,
            rcn_codes.PROPERTY_KIND.word(field("nier_rodzaj")),
            rcn_codes.RIGHT.word(field("nier_prawo")),
            share=values.text(field("nier_udzial")),
            price=values.money(field("nier_cena_brutto"), "the price"),
            vat=values.money(field("nier_vat"), "the VAT"),
            land_area=values.number(field("nier_pow_gruntu"), "the land area"),
        )
        yield (sold := sold._replace(ref=_ref(*sold)))
        yield Link(sale, "property", sold.ref)

        for kind, names in held.items():
            geom, crs = row.geometry() or (None, None)
            cadastral_id = values.text(field(names.id))
            ref = _ref(sold.ref, kind, cadastral_id or (geom, field(names.use), field(names.area)))
            yield SoldObject(
                ref,
                kind,
                cadastral_id,
                use=rcn_codes.USES[kind].word(field(names.use)),
                zoning=values.text(field("dzi_przezn_wmpzp")),
                area=values.number(field(names.area), "the area"),
                price=values.money(field(f"{names.prefix}cena_brutto"), "the price"),
                srid=options.srid(crs or layer.crs) or POLISH_SRID,
                geom=geom,
            )
            yield Link(sold.ref, kind, ref)
            yield from _addresses(ref, field(f"{names.prefix}adres"))

    def name(row: Row) -> str:
        return values.text(row.fields.get(columns.get(ID_COLUMN, ""))) or f"row {row.number}"

    return read_each(layer.rows, read, name)
