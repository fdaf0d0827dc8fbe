"""The cells of a CSV file or a workbook, and which column means what."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from metraz.errors import AmbiguousFileError, DamagedFileError, OwnExportError, UnknownFormatError
from metraz.readers import values
from metraz.readers.columns import OUR_OWN_RESULTS
from metraz.readers.members import Member, encoding_of

Table = list[list[Any]]

MAX_TITLE_ROWS = 30
MAX_TABLE_BYTES = 64 << 20
UNKNOWN_FORMAT = (
    "is not a format that Metraż reads: BDOT10k buildings, CityGML, CityJSON, RCN, PRG, EGiB, polygons "
    "or a table of sales"
)
OUR_WORKBOOKS_NAMES = ({"valuation_date", "usable_area", "plot_area"}, {"market_date"})
_AREA_UNIT = "(w?(m2|mkw|ha|ar|a))?"
# Matched against a heading's folded form, less anything in brackets.
HEADINGS = {
    "sold_on": r"soldon|saledate|date|data(sprzedazy|transakcji|aktu(notarialnego)?|umowy)?",
    "price": r"((sale)?price|cena(transakcyjna|transakcji|sprzedazy|nieruchomosci|calkowita)?(brutto|netto)?)"
    r"(w?(tys|mln)?(zl|pln|eur|usd))?",
    "vat": r"(kwota|stawka)?(podat(ku|ek))?vat(rate|w?(tys)?(zl|pln))?",
    "usable_area_m2": r"(usablearea|pow(ierzchnia)?(uz|uzyt|uzytk|uzytkowa|domu)"
    r"(budynku|domu|lokalu|mieszkania)?|pu|puz|metraz)(w?m2)?",
    "plot_area_m2": rf"(plotarea|pow(ierzchnia)?(ewidencyjna)?(dzialki|gruntu)){_AREA_UNIT}",
    "lon": r"lon|lng|long|longitude|dl(ugosc)?geo(gr|graficzna)?|dlugosc|easting",
    "lat": r"lat|latitude|szer(okosc)?geo(gr|graficzna)?|szerokosc|northing",
    "x": r"(wsp|wspolrzedna)?x(1992|92|2000|2180|coord)?",
    "y": r"(wsp|wspolrzedna)?y(1992|92|2000|2180|coord)?",
    "address": r"address|adres(nieruchomosci|domu|budynku)?|ulicai?(nr|numer)(domu)?",
    "commune": r"commune|gmina",
    "postcode": r"postcode|zip|kodpocztowy",
    "building_id": r"(building|cadastral)id|(id|identyfikator)budynku|identyfikatoregib",
    "parcel_id": r"parcelid|(id|identyfikator)dzial(ki|ek)",
    "parcel_number": r"parcel(number|no)?|(nr|numery?)(ew|ewid|ewidencyjny)?dzial(ki|ek)|dzialkanr",
    "district": r"district|(nazwa)?obrebu?(ewidencyjny)?",
    "id": r"id|sourceid|identyfikator",
    "town": r"town|miejscowosc|miasto",
    "street": r"street|ulica",
    "house_number": r"housenumber|(nr|numer)(domu|porzadkowy|budynku)",
    "market": r"market|rynek|(rodzaj|typ)rynku",
    "share": r"share|udzial(wprawie)?",
    "right": r"(property)?right|(rodzaj)?praw[ao](donieruchomosci)?",
    "transaction_kind": r"transaction(kind|type)|(rodzaj|typ|tryb|forma)(transakcji|sprzedazy|zbycia)",
    "property_kind": r"property(kind|type)|(rodzaj|typ)(nieruchomosci|nier|obiektu)|przedmiot(transakcji|sprzedazy)?",
    "flat_number": r"flat(number|no)|(nr|numer)(lokalu|mieszkania)",
    "flat_id": r"flatid|(id|identyfikator)(lokalu|mieszkania)",
    "rooms": r"rooms|(liczba|ilosc|l)?(izb|izby|pokoi|pokoje)",
    # The ground floor is kondygnacja 1, as in the register, and piętro 0.
    "floor": r"floor",
    "kondygnacja": r"(nr|numer)?kondygnacj[ai]",
    "pietro": r"(nr|numer)?pietr[oa]",
    "zoning": r"zoning|mpzp|przeznaczenie(terenu|dzialki|w?mpzp|wplanie)?",
    "land_use": r"landuse|sposobuzytkowania",
    # These can mean more than one thing, and their cells decide.
    "number": r"nr|numer",
    "some_area": rf"(area|pow(ierzchnia)?(lokalu|mieszkania)?){_AREA_UNIT}",
    "some_kind": r"kind|type|rodzaj|typ|nieruchomosc",
    "plot": rf"(plot|dzialk[ai]|gruntu?){_AREA_UNIT}",
}
PER_SQUARE_METRE = re.compile(r"(?i)(/|\bza|\bper)\s*(1\s*)?m")
_PRICE_UNITS = {"": 1, "zl": 1, "pln": 1, "brutto": 1, "netto": 1, "eur": 1, "usd": 1, "tys": 1e3, "mln": 1e6}
UNITS: dict[str, dict[str, float]] = {
    "price": _PRICE_UNITS,
    "net_price": _PRICE_UNITS,
    "vat": {"": 1, "zl": 1, "pln": 1, "proc": 1, "stawka": 1, "kwota": 1, "tys": 1e3},
    "usable_area_m2": {"": 1, "m": 1, "m2": 1, "mkw": 1, "kw": 1},
    "plot_area_m2": {"": 1, "m": 1, "m2": 1, "mkw": 1, "kw": 1, "a": 100, "ar": 100, "ary": 100, "ha": 1e4},
}


def columns_of(row: list[Any]) -> dict[str, list[int]]:
    """Every column that could hold each meaning."""
    texts = [str(cell or "")[:100] for cell in row]
    names = ["" if PER_SQUARE_METRE.search(text) else values.folded(re.sub(r"[\[(].*", "", text)) for text in texts]
    return {
        meaning: found
        for meaning, pattern in HEADINGS.items()
        if (found := [column for column, name in enumerate(names) if re.fullmatch(pattern, name)])
    }


def best_header(table: Table) -> tuple[int, dict[str, list[int]]]:
    headers = enumerate(map(columns_of, table[:MAX_TITLE_ROWS]))
    return max(headers, key=lambda header: len(header[1]), default=(0, {}))


def unit_of(heading: str, meaning: str) -> float:
    """What the column's figures are multiplied by, to give złoty or square metres."""
    units = UNITS[meaning]
    name, bracketed = (
        list(map(values.folded, re.split(r"[\W_]+", part))) for part in re.split(r"[\[(]|$", heading)[:2]
    )
    if unknown := [word for word in bracketed if word not in units and word != "w"]:
        raise AmbiguousFileError(
            f"has the column {heading!r}, whose unit {unknown[0]!r} is not one of: {', '.join(filter(None, units))}"
        )
    return max(units.get(word, 1) for word in name + bracketed)


def _sheets(member: Member) -> dict[str, Table]:
    from openpyxl import load_workbook

    try:
        with member.on_disk(".xlsx") as path:
            workbook = load_workbook(path, read_only=True, data_only=True)
            if any(workbook.defined_names.keys() >= names for names in OUR_WORKBOOKS_NAMES):
                raise OwnExportError(OUR_OWN_RESULTS)
            for sheet in workbook:
                # Some programs declare a wrong size, which would hide every cell but one.
                sheet.reset_dimensions()
            return {sheet.title: list(map(list, sheet.iter_rows(values_only=True))) for sheet in workbook}
    except OwnExportError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise DamagedFileError(f"is a damaged workbook ({error})") from None


def _csv(member: Member) -> Table:
    with member.open() as stream:
        written = stream.read()
    encoding = encoding_of(written)
    content = written.decode(encoding).removeprefix("\ufeff") if encoding else ""

    def rows(delimiter: str) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(content, newline=""), delimiter=delimiter, skipinitialspace=True)

    try:
        delimiter = max(";,\t|", key=lambda mark: len(best_header(list(islice(rows(mark), MAX_TITLE_ROWS)))[1]))
        return list(rows(delimiter))
    except csv.Error as error:
        raise UnknownFormatError(f"is not a table that can be read ({error})") from None


def tables_in(member: Member) -> dict[str, Table]:
    """By the name of each sheet."""
    if member.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise UnknownFormatError("is an old Office file. Save a table of sales as XLSX or CSV.")
    if member.size > MAX_TABLE_BYTES:
        raise UnknownFormatError(f"{UNKNOWN_FORMAT} of up to {MAX_TABLE_BYTES >> 20} MB")
    return _sheets(member) if member.head.startswith(b"PK") else {"": _csv(member)}
