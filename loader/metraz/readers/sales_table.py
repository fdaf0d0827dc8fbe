"""A user's own house sales, as CSV or XLSX."""

import csv
import hashlib
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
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
from metraz.readers.typed_cells import slashes_put_day_first, typed_date, typed_number

MAX_TABLE_BYTES = 64 << 20
MAX_TITLE_ROWS = 30

# Matched against a heading's folded form, less any unit in brackets.
HEADINGS = {
    "sold_on": r"soldon|saledate|date|data(sprzedazy|transakcji|aktu(notarialnego)?|umowy)?",
    "price": r"(sale)?price|cena(transakcyjna|transakcji|sprzedazy|nieruchomosci|calkowita)?(brutto)?(zl|pln)?",
    "usable_area_m2": r"(usablearea|pow(ierzchnia)?(uz|uzyt|uzytk|uzytkowa|domu)(budynku|domu)?|pu|puz|metraz)(m2)?",
    "plot_area_m2": r"(plotarea|(pow(ierzchnia)?)?(dzialki|dzialka|gruntu))(m2|ha)?",
    "lon": r"lon|lng|long|longitude|dl(ugosc)?geo(gr|graficzna)?|dlugosc",
    "lat": r"lat|latitude|szer(okosc)?geo(gr|graficzna)?|szerokosc",
    "id": r"id|sourceid|identyfikator",
    "town": r"town|miejscowosc|miasto",
    "street": r"street|ulica",
    "house_number": r"housenumber|(nr|numer)(domu|porzadkowy)",
    "market": r"market|rynek|rodzajrynku",
}
REQUIRED = ("sold_on", "price", "lon", "lat")

Table = list[list[Any]]


def _columns(row: list[Any]) -> dict[str, int]:
    names = [values.folded(re.sub(r"[\[(].*", "", str(cell or "")[:100])) for cell in row]
    return {
        meaning: found[0]
        for meaning, pattern in HEADINGS.items()
        if (found := [column for column, name in enumerate(names) if re.fullmatch(pattern, name)])
    }


def _best_header(table: Table) -> tuple[int, dict[str, int]]:
    headers = enumerate(map(_columns, table[:MAX_TITLE_ROWS]))
    return max(headers, key=lambda header: len(header[1]), default=(0, {}))


def _sheets(member: Member) -> list[Table]:
    from openpyxl import load_workbook

    try:
        with member.on_disk(".xlsx") as path:
            workbook = load_workbook(path, read_only=True, data_only=True)
            for sheet in workbook:
                # Some programs declare a wrong size, which would hide every cell but one.
                sheet.reset_dimensions()
            return [list(map(list, sheet.iter_rows(values_only=True))) for sheet in workbook]
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise MetrazError(f"is a damaged workbook ({error})") from None


def _csv(member: Member) -> Table:
    from charset_normalizer import from_bytes

    with member.open() as stream:
        content = str(from_bytes(stream.read(), cp_isolation=["utf_8", "utf_16", "cp1250"]).best() or "")

    def rows(delimiter: str) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(content, newline=""), delimiter=delimiter, skipinitialspace=True)

    try:
        delimiter = max(";,\t|", key=lambda mark: len(_best_header(list(islice(rows(mark), MAX_TITLE_ROWS)))[1]))
        return list(rows(delimiter))
    except csv.Error as error:
        raise UnknownFormatError(f"is not a table that can be read ({error})") from None


class _Sheet:
    def __init__(self, table: Table, options: ReadOptions, seen: Counter[str]) -> None:
        header_row, self.columns = _best_header(table)
        self.headings = table[header_row]
        self.rows = [
            (number, row)
            for number, row in enumerate(table[header_row + 1 :], header_row + 2)
            if any(map(values.text, row)) and row != self.headings
        ]
        self.day_first = slashes_put_day_first([self._cell(row, "sold_on") for _, row in self.rows])
        self.srid, self.seen = options.source_srid or WGS84, seen

    def _cell(self, row: list[Any], meaning: str) -> Any:
        column = self.columns.get(meaning, len(row))
        return row[column] if column < len(row) else None

    def _unit(self, meaning: str) -> float:
        heading = str(self._cell(self.headings, meaning)).lower()
        return 1e4 if re.search(r"(?<![a-z])ha\b", heading) else 1e3 if re.search(r"\btys\b", heading) else 1

    def _size(self, row: list[Any], meaning: str, usual: tuple[float, float]) -> float | None:
        unit = self._unit(meaning)
        size = typed_number(self._cell(row, meaning), meaning, (usual[0] / unit, usual[1] / unit))
        return None if size is None else values.number(round(size * unit, 4), meaning)

    def read(self, numbered: tuple[int, list[Any]]) -> Iterator[Record]:
        row = numbered[1]
        if any(map(values.text, row[len(self.headings) :])):
            raise BadFeatureError("it has more cells than the header; a decimal comma may have split a number")
        sold_on = typed_date(self._cell(row, "sold_on"), self.day_first)
        lon, lat = (typed_number(self._cell(row, name), name, (-180, 180)) for name in ("lon", "lat"))
        if sold_on is None or lon is None or lat is None:
            raise BadFeatureError("it lacks a date, a longitude or a latitude")
        price = values.money(self._size(row, "price", (1000, 1e9)), "price")
        # A sale is known by its day and place, so that a corrected price replaces the old one.
        self.seen[where := f"{sold_on} {lon:.6f} {lat:.6f}"] += 1
        ref = "sale-" + hashlib.sha256(f"{where} {self.seen[where]}".encode()).hexdigest()[:12]
        market = rcn_codes.MARKET.word(self._cell(row, "market"))
        yield Transaction(ref, ref, "table", kind="open_market", market=market, price=price)
        yield Deed(ref, None, sold_on, None)
        yield Property(ref, "built_up_land", share="1/1", price=price)
        yield SoldObject(
            house := f"{ref} house",
            "building",
            values.text(self._cell(row, "id")),
            use="residential",
            area=self._size(row, "usable_area_m2", (10, 2000)),
            srid=self.srid,
            geom=wkb.point(*wkb.coordinates([lon, lat])),
        )
        yield SoldObject(ref, "parcel", area=self._size(row, "plot_area_m2", (20, 1e6)), area_unit="m2")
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
    tables = _sheets(member) if member.head.startswith(b"PK") else [_csv(member)]
    headers = [_best_header(table)[1] for table in tables]
    usable = [table for table, header in zip(tables, headers, strict=True) if header.keys() >= set(REQUIRED)]
    if not usable:
        nearest = max(headers, key=len, default={})
        lacks = ", ".join(name for name in REQUIRED if name not in nearest)
        raise UnknownFormatError(f"is a table of sales with no column for {lacks}" if len(nearest) > 1 else unknown)
    seen: Counter[str] = Counter()
    sheets = [_Sheet(table, options, seen) for table in usable]
    return (record for sheet in sheets for record in read_each(sheet.rows, sheet.read, lambda row: f"row {row[0]}"))
