"""A user's own house sales, as CSV or XLSX."""

import hashlib
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

from metraz.crs import WGS84
from metraz.errors import BadFeatureError, MetrazError, UnknownFormatError
from metraz.readers import rcn_codes, values, wkb
from metraz.readers.members import Member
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
from metraz.readers.tables import UNITS, Table, best_header, tables_in, unit_of
from metraz.readers.typed_cells import FOREIGN_MONEY, slashes_put_day_first, typed_date, typed_number

MAX_TABLE_BYTES = 64 << 20
REQUIRED = {
    "sold_on": "Data sprzedaży",
    "price": "Cena",
    "lon": "Długość geograficzna",
    "lat": "Szerokość geograficzna",
}
USUAL = {"price": (1000, 1e9), "vat": (10, 1e9), "usable_area_m2": (10, 2000), "plot_area_m2": (20, 1e6)}


class _Sheet:
    def __init__(self, name: str, table: Table, options: ReadOptions, seen: Counter[str]) -> None:
        header_row, candidates = best_header(table)
        self.name, self.headings = name, [str(cell or "") for cell in table[header_row]]
        for meaning in (*UNITS, *REQUIRED):
            if len(rivals := [self.headings[column] for column in candidates.get(meaning, ())]) > 1:
                raise MetrazError(
                    f"has several columns that could be {meaning}: {' and '.join(rivals)}. Rename all but one."
                )
        self.columns = {meaning: columns[0] for meaning, columns in candidates.items()}
        self.units = {meaning: unit_of(self._cell(self.headings, meaning) or "", meaning) for meaning in UNITS}
        self.rows = [
            (number, row)
            for number, row in enumerate(table[header_row + 1 :], header_row + 2)
            if any(map(values.text, row)) and row != table[header_row]
        ]
        self.day_first = slashes_put_day_first([self._cell(row, "sold_on") for _, row in self.rows])
        self.srid, self.seen = options.source_srid or WGS84, seen
        if unused := [
            text for column, text in enumerate(self.headings) if text and column not in self.columns.values()
        ]:
            print(f"{name}: not using the columns {', '.join(unused)}", file=sys.stderr)

    def _cell(self, row: list[Any], meaning: str) -> Any:
        column = self.columns.get(meaning, len(row))
        return row[column] if column < len(row) else None

    def _size(self, row: list[Any], meaning: str) -> float | None:
        unit, (least, most) = self.units.get(meaning, 1), USUAL[meaning]
        size = typed_number(self._cell(row, meaning), meaning, (least / unit, most / unit))
        return None if size is None else values.number(round(size * unit, 4), meaning)

    def _code(self, row: list[Any], meaning: str, codes: rcn_codes.CodeList) -> str | None:
        if not codes.knows(word := codes.word(self._cell(row, meaning))):
            raise BadFeatureError(f"the {meaning} is {word!r}, which is not understood")
        return word

    def _ref(self, own_id: str | None, day_and_place: str) -> str:
        """A sale is known by its id in this file, or else by its day and place, so that an edit replaces it."""
        identity = f"{self.name} {own_id}" if own_id else day_and_place
        self.seen[identity] += 1
        return f"{own_id or 'sale'}-" + hashlib.sha256(f"{identity} {self.seen[identity]}".encode()).hexdigest()[:12]

    def read(self, numbered: tuple[int, list[Any]]) -> Iterator[Record]:
        row = numbered[1]
        if any(map(values.text, row[len(self.headings) :])):
            raise BadFeatureError("it has more cells than the header; a decimal comma may have split a number")
        sold_on = typed_date(self._cell(row, "sold_on"), self.day_first)
        lon, lat = (typed_number(self._cell(row, name), name, (-180, 180)) for name in ("lon", "lat"))
        if sold_on is None or lon is None or lat is None:
            raise BadFeatureError("it lacks a date, a longitude or a latitude")
        price_heading = self._cell(self.headings, "price")
        if 14 < lon < 24.2 and 49 < lat < 55 and FOREIGN_MONEY.search(f"{price_heading} {self._cell(row, 'price')}"):
            raise BadFeatureError("its price is not in złoty")
        price = values.money(self._size(row, "price"), "price")
        vat = values.money(0 if "netto" in price_heading.lower() else self._size(row, "vat"), "VAT")
        own_id = values.text(self._cell(row, "id"))
        ref = self._ref(own_id, f"{sold_on} {lon:.6f} {lat:.6f}")
        market = self._code(row, "market", rcn_codes.MARKET)
        yield Transaction(ref, ref, "table", kind="open_market", market=market, price=price, vat=vat)
        yield Deed(ref, None, sold_on, None)
        share = values.text(self._cell(row, "share")) or "1/1"
        yield Property(ref, "built_up_land", self._code(row, "right", rcn_codes.RIGHT), share, price)
        yield SoldObject(
            house := f"house of {ref}",
            "building",
            own_id if own_id and own_id.upper().endswith("_BUD") else None,
            use="residential",
            area=self._size(row, "usable_area_m2"),
            srid=self.srid,
            geom=wkb.point(*wkb.coordinates([lon, lat])),
        )
        yield SoldObject(ref, "parcel", area=self._size(row, "plot_area_m2"), area_unit="m2")
        yield Address(ref, *(values.text(self._cell(row, name)) for name in ("town", "street", "house_number")))
        yield from (Link(ref, role, ref) for role in ("deed", "property", "parcel"))
        yield from (Link(ref, "building", house), Link(house, "address", ref))


def read_sales_table(member: Member, options: ReadOptions) -> Iterator[Record]:
    """Raises at once, not while reading, if the file is no such table."""
    unknown = (
        "is not a format that Metraż reads: BDOT10k buildings, CityGML, CityJSON, RCN, polygons or a table of sales"
    )
    if member.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise UnknownFormatError("is an old Office file. Save a table of sales as XLSX or CSV.")
    if member.size > MAX_TABLE_BYTES:
        raise UnknownFormatError(f"{unknown} of up to {MAX_TABLE_BYTES >> 20} MB")
    tables = tables_in(member)
    headers = [best_header(table)[1] for table in tables]
    usable = [table for table, header in zip(tables, headers, strict=True) if header.keys() >= REQUIRED.keys()]
    if not usable:
        nearest = max(headers, key=len, default={})
        lacks = ", ".join(f"{name} (or {polish})" for name, polish in REQUIRED.items() if name not in nearest)
        raise UnknownFormatError(f"is a table of sales with no column for {lacks}" if len(nearest) > 1 else unknown)
    seen: Counter[str] = Counter()
    sheets = [_Sheet(member.name, table, options, seen) for table in usable]
    return (record for sheet in sheets for record in read_each(sheet.rows, sheet.read, lambda row: f"row {row[0]}"))
