"""The register's national tables: one row for each parcel, building or premises, with its sale repeated."""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from metraz.errors import BadFeatureError
from metraz.readers import rcn_codes, values
from metraz.readers.layers import Layer, Row
from metraz.readers.records import (
    Address,
    Deed,
    Link,
    Property,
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


def is_register_layer(columns: list[str]) -> bool:
    return ID_COLUMN in map(str.lower, columns)


def _ref(*parts: Any) -> str:
    return hashlib.md5(repr(parts).encode(), usedforsecurity=False).hexdigest()


def _address(ref: str, written: Any) -> Iterator[Record]:
    """As in `MSC:Gdańsk;UL:Długa Grobla;NR_PORZ:4`. Of several, joined by `|`, the first."""
    if first := (values.text(written) or "").split("|")[0]:
        parts = {name.strip().upper(): text for name, _, text in (part.partition(":") for part in first.split(";"))}
        yield Address(ref, *(values.text(parts.get(name)) for name in ("MSC", "UL", "NR_PORZ")))
        yield Link(ref, "address", ref)


def _fields(row: Row) -> dict[str, Any]:
    return {name.lower(): value for name, value in row.fields.items()}


def read_register_layer(layer: Layer, options: ReadOptions) -> Iterator[Record]:
    def read(row: Row) -> Iterator[Record]:
        fields = _fields(row)
        field = fields.get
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

        for kind, names in OBJECTS.items():
            if not any(column.startswith(names.prefix) for column in fields):
                continue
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
            yield from _address(ref, field(f"{names.prefix}adres"))

    return read_each(layer.rows, read, lambda row: values.text(_fields(row).get(ID_COLUMN)) or f"row {row.number}")
