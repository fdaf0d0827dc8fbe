"""A user's own sales, as CSV or XLSX."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from typing import Any

from metraz.crs import PL_2000_ZONES, is_in_poland
from metraz.errors import AmbiguousFileError, BadFeatureError, Reason, UnknownFormatError, UnusableDataError
from metraz.readers import polygons, rcn_codes, values
from metraz.readers.batches import in_batches
from metraz.readers.columns import refuse_our_own_export
from metraz.readers.members import Member
from metraz.readers.reading import Reading, ReadOptions
from metraz.readers.records import Address, Deed, Link, Property, Record, Rejected, Shape, SoldObject, Transaction
from metraz.readers.table_places import WAYS_TO_PLACE, Grid, grid_of, written_place
from metraz.readers.tables import UNITS, UNKNOWN_FORMAT, Table, best_header, unit_of
from metraz.readers.typed_cells import (
    FOREIGN_MONEY,
    slashes_put_day_first,
    typed_date,
    typed_floor,
    typed_number,
    typed_rooms,
    with_whole_years,
    without_unit,
)
from metraz.settings import POLISH_SRID, WGS84

REQUIRED = {"sold_on": "Data sprzedaży", "price": "Cena"}
A_PLACE = "the place: an address (Adres), a parcel's id (Identyfikator działki), X and Y, or lon and lat"
# These place a row only where no coordinates do, and are otherwise kept like any other column.
NAMES_OF_PLACES = {"address", "postcode", "commune", "parcel_number", "parcel_id", "district"}
# These are read for the one kind of row, and in any other are kept like any other column.
READ_FOR = {
    "flat": {"rooms", "floor", "kondygnacja", "pietro", "flat_id", "flat_number", "some_area"},
    "plot": {"zoning", "land_use", "some_area"},
}
SIGNS_OF_A_FLAT = {"flat_number", "flat_id"}
FLAT_IN_ADDRESS = re.compile(r"(?i)\d\s?[a-z]?[\s,]*(m|lok|lokal|mieszk|mieszkanie)\.?\s*\d")
WITH_A_GARAGE = re.compile("garaz|postojow|parking")
LARGEST_GARAGE_M2 = 20
NEW_FLATS_VAT_RATE = Decimal(8)
GROUND_FLOORS = {"floor": 1, "kondygnacja": 1, "pietro": 0}
NEVER_KEPT = re.compile("notar|^lp$")
USUAL = {
    "price": (1000, 1e9),
    "net_price": (1000, 1e9),
    "vat": (10, 1e9),
    "usable_area_m2": (10, 2000),
    "plot_area_m2": (20, 1e6),
}
AREA_UNIT = re.compile(r"(?i)m\^?[2²]|m\s?kw|(?<![a-z])(ha|a|ar|ary)(?![a-z])")
HOUSE_PLOTS_M2 = (100, 20_000)
NO_VAT = ("zw", "zwolniony", "zwolniona", "np", "nie", "niedotyczy", "niepodlega", "bezvat", "exempt")
# As in the database: a VAT up to this is a rate.
HIGHEST_VAT_RATE = 30
# For each kind of row, the register's kind of property, and the kind and use of the object that bears its place.
AS_REGISTERED = {
    "house": ("built_up_land", "building", "residential"),
    "flat": ("premises", "premises", "residential"),
    "plot": ("bare_land", "parcel", None),
    "other": ("built_up_land", "building", "other"),
}


def _could_be_plots(cells: list[str]) -> bool:
    """Parcel numbers are whole, often have a slash, and run from 1 to tens of thousands."""
    if any(AREA_UNIT.search(cell) for cell in cells):
        return True
    try:
        sizes = [typed_number(cell, "plot", HOUSE_PLOTS_M2) or 0 for cell in cells]
    except BadFeatureError:
        return False
    return all(HOUSE_PLOTS_M2[0] <= size <= HOUSE_PLOTS_M2[1] for size in sizes)


def _size_in(written: Any, meaning: str, heading_unit: float) -> float | None:
    """A unit in the cell itself overrules the heading's."""
    cell, own_unit = without_unit(written, UNITS[meaning])
    unit, (least, most) = own_unit or heading_unit, USUAL[meaning]
    if values.UNKNOWN_SIZE.fullmatch(values.text(cell) or "") and "area" in meaning:
        return None
    size = typed_number(cell, meaning, (least / unit, most / unit))
    return None if size is None else values.number(round(size * unit, 4), meaning)


def _as_shown(cell: Any) -> str | None:
    return values.text(cell.date() if isinstance(cell, datetime) and cell.time() == time() else cell)


class _Sheet:
    def __init__(self, name: str, table: Table, options: ReadOptions, seen: Counter[str]) -> None:
        header_row, candidates = best_header(table)
        self.name, self.headings = name, [str(cell or "") for cell in table[header_row]]
        self._part_net_from_gross(candidates)
        for meaning in ("usable_area_m2", "plot_area_m2", "lon", "lat", *REQUIRED):
            if len(rivals := [self.headings[column] for column in candidates.get(meaning, ())]) > 1:
                raise AmbiguousFileError(
                    f"has several columns that could be {meaning}: {' and '.join(rivals)}. Rename all but one."
                )
        self.columns = {meaning: columns[0] for meaning, columns in candidates.items()}
        self.rows = [
            (number, row)
            for number, row in enumerate(table[header_row + 1 :], header_row + 2)
            if any(map(values.text, row)) and row != table[header_row]
        ]
        self._settle_kind_column()
        self._settle_number_column(candidates.get("number", []))
        plot_notes = self._settle_plot_column()
        self.other_columns = {kind: self._other_columns(kind) for kind in AS_REGISTERED}
        kept = dict.fromkeys(heading for kind in self._kinds() for heading in self.other_columns[kind])
        self.notes = [f"keeping the columns {', '.join(kept)} as they are"] if kept else []
        self.notes += plot_notes
        if "zoning" in self.columns and not self.columns.keys() & {"property_kind", "usable_area_m2"}:
            self.notes.append("taking its rows for houses. If they are plots, add a column Rodzaj that says działka.")
        self.units = {meaning: unit_of(self._cell(self.headings, meaning) or "", meaning) for meaning in UNITS}
        days = with_whole_years([self._cell(row, "sold_on") for _, row in self.rows])
        self.days, self.day_first = dict(zip(dict(self.rows), days, strict=True)), slashes_put_day_first(days)
        self.grid, self.seen = self._settle_coordinates(options.source_srid), seen

    def _kinds(self) -> list[str]:
        """Those of which it has rows."""
        found = {}
        for _, row in self.rows:
            with suppress(BadFeatureError):
                found[self._property_kind(row)] = True
        return list(found)

    def _other_columns(self, kind: str) -> dict[str, int]:
        """Those that a row of this kind only keeps, by their headings. A notary's name is personal data."""
        has_coordinates = any(axes <= self.columns.keys() for axes in ({"lon", "lat"}, {"x", "y"}))
        of_other_kinds = set().union(*READ_FOR.values()) - READ_FOR.get(kind, set())
        kept = {*of_other_kinds, *(NAMES_OF_PLACES if has_coordinates else ())}
        read = {column for meaning, column in self.columns.items() if meaning not in kept}
        headings = ((values.text(" ".join(heading.split())), column) for column, heading in enumerate(self.headings))
        return {
            heading: column
            for heading, column in headings
            if heading and column not in read and not NEVER_KEPT.search(values.folded(heading))
        }

    def _settle_coordinates(self, given_srid: int | None) -> Grid:
        """From here on, the columns `lon` and `lat` are the easting and the northing."""
        if not {"x", "y"} <= self.columns.keys() or {"lon", "lat"} <= self.columns.keys():
            return Grid(given_srid or WGS84, x_is_northing=False)
        points: list[tuple[float, float]] = []
        for _, row in self.rows:
            with suppress(BadFeatureError):
                points += filter(None, [self._point(row, "x", "y")])
        grid = grid_of(points, given_srid)
        x, y = self.columns["x"], self.columns["y"]
        self.columns["lon"], self.columns["lat"] = (y, x) if grid.x_is_northing else (x, y)
        return grid

    def _point(self, row: list[Any], *axes: str) -> tuple[float, float] | None:
        first, second = (typed_number(self._cell(row, axis), axis, (-180, 180)) for axis in axes)
        # Some programs write zeros for a place that they do not know.
        if first is None or second is None or first == second == 0:
            return None
        return first, second

    def _other_cells(self, row: list[Any], kind: str) -> str | None:
        columns = self.other_columns[kind]
        cells = {heading: _as_shown(row[column]) for heading, column in columns.items() if column < len(row)}
        filled = {heading: text for heading, text in cells.items() if text}
        return json.dumps(filled) if filled else None

    def _part_net_from_gross(self, candidates: dict[str, list[int]]) -> None:
        net = [column for column in candidates["price"] if "netto" in self.headings[column].lower()]
        if len(net) == 1:
            candidates["net_price"] = net
            candidates["price"] = [column for column in candidates["price"] if column not in net] or net

    def _filled_cells(self, meaning: str) -> list[str]:
        return [cell for _, row in self.rows if (cell := values.text(self._cell(row, meaning)))]

    def _settle_kind_column(self) -> None:
        """A bare `Rodzaj` is the kind of property or of transaction, whichever most of its cells name."""
        cells = self._filled_cells("some_kind")
        column = self.columns.pop("some_kind", None)
        lists = {"property_kind": rcn_codes.KIND_IN_A_TABLE, "transaction_kind": rcn_codes.TRANSACTION_KIND}
        for meaning, codes in lists.items():
            known = sum(codes.knows(codes.word(cell)) and not cell.isdigit() for cell in cells)
            if column is not None and meaning not in self.columns and 2 * known > len(cells):
                self.columns[meaning] = column
                return

    def _settle_number_column(self, columns: list[int]) -> None:
        """A bare `Nr` is the house's if it follows the street or the town, and otherwise counts the rows."""
        self.columns.pop("number", None)
        for column in columns:
            if column - 1 in (self.columns.get("street"), self.columns.get("town")):
                self.columns.setdefault("house_number", column)

    def _settle_plot_column(self) -> list[str]:
        """A bare `Działka` holds either areas or parcel numbers. Returns a note of which it was taken for."""
        heading, cells = self._cell(self.headings, "plot"), self._filled_cells("plot")
        column = self.columns.pop("plot", None)
        if column is None:
            return []
        if "plot_area_m2" in self.columns:
            self.columns.setdefault("parcel_number", column)
            return []
        has_unit = bool(AREA_UNIT.search(heading) or re.search(r"[\[(]", heading))
        if not has_unit and ("district" in self.columns or not _could_be_plots(cells)):
            self.columns.setdefault("parcel_number", column)
            return [f"{heading} looks like parcel numbers. If it holds areas, rename it “{heading} [m2]”."]
        self.columns["plot_area_m2"] = column
        return [] if has_unit else [f"taking {heading} for areas. If it holds parcel numbers, rename it “Nr działki”."]

    def _cell(self, row: list[Any], meaning: str) -> Any:
        column = self.columns.get(meaning, len(row))
        return row[column] if column < len(row) else None

    def _size(self, row: list[Any], meaning: str) -> float | None:
        return _size_in(self._cell(row, meaning), meaning, self.units[meaning])

    def _code(self, row: list[Any], meaning: str, codes: rcn_codes.CodeList) -> str | None:
        if not codes.knows(word := codes.word(self._cell(row, meaning))):
            raise BadFeatureError(
                Reason.BAD_VALUE, f"the {meaning} is {word!r}, which is not understood as any of: {codes.examples}"
            )
        return word

    def _vat(self, row: list[Any]) -> Decimal | None:
        """An amount or a rate, as in the register. The database tells them apart."""
        written = values.text(self._cell(row, "vat")) or ""
        if values.folded(written) in NO_VAT:
            return Decimal(0)
        if written.endswith("%"):
            return values.money(written.removesuffix("%"), "the VAT rate")
        return values.money(self._size(row, "vat"), "VAT")

    def _gross_price_and_vat(self, row: list[Any], usual_rate: Decimal) -> tuple[Decimal | None, Decimal | None]:
        net, vat = values.money(self._size(row, "net_price"), "price"), self._vat(row)
        has_gross = self.columns["price"] != self.columns.get("net_price")
        gross = values.money(self._size(row, "price"), "price") if has_gross else None
        if not net:
            return gross, vat
        if gross:
            if gross < net:
                raise BadFeatureError(Reason.BAD_VALUE, "its net price is above its gross price")
            return gross, gross - net
        vat = usual_rate if vat is None else vat
        if vat <= HIGHEST_VAT_RATE:
            # A spreadsheet holds 8% as 0.08.
            vat = round(net * (vat if vat < 1 else vat / 100), 2)
        return net + vat, vat

    def _floor(self, row: list[Any]) -> int | None:
        floors = (typed_floor(self._cell(row, name), ground) for name, ground in GROUND_FLOORS.items())
        return next((floor for floor in floors if floor is not None), None)

    def _property_kind(self, row: list[Any]) -> str:
        if stated := self._code(row, "property_kind", rcn_codes.KIND_IN_A_TABLE):
            return stated
        is_owned_as_premises = rcn_codes.RIGHT.word(self._cell(row, "right")) == "premises_ownership"
        filled = {meaning for meaning in self.columns if values.text(self._cell(row, meaning))}
        # Beside a plot, a floor is more likely a house's count of them.
        has_sign = filled & SIGNS_OF_A_FLAT or (self._floor(row) is not None and "plot_area_m2" not in filled)
        has_number = any(
            FLAT_IN_ADDRESS.search(str(self._cell(row, name))) for name in ("address", "street", "house_number")
        )
        return "flat" if is_owned_as_premises or has_sign or has_number else "house"

    def _area_m2(self, row: list[Any], meaning: str) -> float | None:
        """Of a flat or a plot, for which a bare `Powierzchnia` can mean only one thing."""
        if (area_m2 := self._size(row, meaning)) is not None or "some_area" not in self.columns:
            return area_m2
        unit = unit_of(self._cell(self.headings, "some_area"), meaning)
        return _size_in(self._cell(row, "some_area"), meaning, unit)

    def _cadastral_id(self, row: list[Any], meaning: str, ending: str) -> str | None:
        named = values.text(self._cell(row, meaning)) or values.text(self._cell(row, "id")) or ""
        return named if named.upper().endswith(ending) else None

    def _sold_object(self, row: list[Any], kind: str, ref: str) -> SoldObject:
        """The one that bears the row's place."""
        _, object_kind, use = AS_REGISTERED[kind]
        if kind == "plot":
            named = values.folded(str(self._cell(row, "property_kind")))
            zoning = values.text(self._cell(row, "zoning")) or (
                "R" if "roln" in named else "ZL" if "lesn" in named else None
            )
            use = rcn_codes.USES["parcel"].word(self._cell(row, "land_use"))
            return SoldObject(ref, object_kind, use=use, zoning=zoning)
        if kind == "flat":
            floor, area_m2 = self._floor(row), self._area_m2(row, "usable_area_m2")
            is_garage = floor is not None and floor < 0 and area_m2 is not None and area_m2 < LARGEST_GARAGE_M2
            return SoldObject(
                ref,
                object_kind,
                self._cadastral_id(row, "flat_id", "_LOK"),
                "garage" if is_garage else use,
                area=area_m2,
                rooms=typed_rooms(self._cell(row, "rooms")),
                floor=floor,
                flat_number=values.text(self._cell(row, "flat_number")),
            )
        building_id = self._cadastral_id(row, "building_id", "_BUD")
        return SoldObject(ref, object_kind, building_id, use, area=self._size(row, "usable_area_m2"))

    def _ref(self, own_id: str | None, day_and_place: str) -> str:
        """A sale is known by its id in this file, or else by its day and place."""
        identity = f"{self.name} {own_id}" if own_id else day_and_place
        self.seen[identity] += 1
        return f"{own_id or 'sale'}-" + hashlib.sha256(f"{identity} {self.seen[identity]}".encode()).hexdigest()[:12]

    def records(self) -> Iterator[Record]:
        """All of each row's records, or its rejection."""
        for number, row in self.rows:
            try:
                yield from tuple(self._read(row, self.days[number]))
            except BadFeatureError as fault:
                yield Rejected(f"row {number}", fault.code, str(fault))

    def _read(self, row: list[Any], day: Any) -> Iterator[Record]:
        if any(map(values.text, row[len(self.headings) :])):
            raise BadFeatureError(
                Reason.MALFORMED, "it has more cells than the header; a decimal comma may have split a number"
            )
        sold_on = typed_date(day, self.day_first)
        point = self._point(row, "lon", "lat")
        place = None if point else written_place(lambda meaning: values.text(self._cell(row, meaning)))
        if sold_on is None or not (point or place):
            raise BadFeatureError(Reason.BAD_VALUE, "it lacks a date, or has no coordinates, address or cadastral id")
        written = (self._cell(cells, meaning) for cells in (self.headings, row) for meaning in ("price", "net_price"))
        is_polish = not point or is_in_poland(*point) or self.grid.srid in (POLISH_SRID, *PL_2000_ZONES.values())
        if is_polish and FOREIGN_MONEY.search(" ".join(map(str, written))):
            raise BadFeatureError(Reason.BAD_VALUE, "its price is not in złoty")
        kind, market = self._property_kind(row), self._code(row, "market", rcn_codes.MARKET)
        usual_rate = NEW_FLATS_VAT_RATE if (kind, market) == ("flat", "primary") else Decimal(0)
        price, vat = self._gross_price_and_vat(row, usual_rate)
        own_id = values.text(self._cell(row, "id"))
        ref = self._ref(own_id, f"{sold_on} {point[0]:.6f} {point[1]:.6f}" if point else f"{sold_on} {place}")
        terms = self._code(row, "transaction_kind", rcn_codes.TRANSACTION_KIND)
        yield Transaction(
            ref,
            ref,
            "table",
            kind=terms,
            market=market,
            price=price,
            vat=vat,
            place=place,
            other_columns=self._other_cells(row, kind),
        )
        yield Deed(ref, None, sold_on, None)
        share, right = values.text(self._cell(row, "share")) or "1/1", self._code(row, "right", rcn_codes.RIGHT)
        property_kind, object_kind, _ = AS_REGISTERED[kind]
        yield Property(ref, property_kind, right, share, price)
        shape = Shape.of(self.grid.srid, polygons.point_as_wkb(*point)) if point else None
        if shape:
            yield shape
        sold = f"sold in {ref}"
        yield self._sold_object(row, kind, sold)._replace(shape_ref=shape.ref if shape else None)
        if kind == "flat" and WITH_A_GARAGE.search(values.folded(str(self._cell(row, "property_kind")))):
            yield from (
                SoldObject(garage := f"garage in {ref}", "premises", use="garage"),
                Link(ref, "premises", garage),
            )
        plot_m2 = self._area_m2(row, "plot_area_m2") if kind == "plot" else self._size(row, "plot_area_m2")
        yield SoldObject(ref, "parcel", area=plot_m2, area_unit="m2")
        town, street, house_number = (values.text(self._cell(row, name)) for name in ("town", "street", "house_number"))
        yield Address(ref, town, street, house_number)
        yield from (Link(ref, role, ref) for role in ("deed", "property", "parcel"))
        yield from (Link(ref, object_kind, sold), Link(sold, "address", ref))


def _lacking(header: dict[str, list[int]]) -> list[str]:
    lacks = [f"{name} (or {polish})" for name, polish in REQUIRED.items() if name not in header]
    return lacks if any(way <= header.keys() for way in WAYS_TO_PLACE) else [*lacks, A_PLACE]


def readings(member: Member, tables: dict[str, Table], options: ReadOptions) -> list[Reading]:
    """One for each sheet. Raises at once, not while reading, if the file is no such table."""
    headers = {title: best_header(table) for title, table in tables.items() if table}
    for title, (row, _) in headers.items():
        refuse_our_own_export([str(cell) for cell in tables[title][row]])
    usable = [title for title, (_, header) in headers.items() if not _lacking(header)]
    if not usable:
        nearest = max((header for _, header in headers.values()), key=len, default={})
        if len(nearest) <= 1:
            raise UnknownFormatError(UNKNOWN_FORMAT)
        raise UnusableDataError(f"is a table of sales with no column for {', '.join(_lacking(nearest))}")
    seen: Counter[str] = Counter()
    found = []
    for title in usable:
        sheet = _Sheet(member.name, tables[title], options, seen)
        name = f"{member.name}:{title}" if len(usable) > 1 else member.name
        batches = in_batches(sheet.records())
        found.append(Reading(name, "sales table", "sales", batches, sheet.notes, has_unsure_axes=sheet.grid.is_unsure))
    return found
