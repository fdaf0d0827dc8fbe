"""A county's price register as a spreadsheet, in the layout of Kraków's "Wykaz transakcji".

Two rows of headings name each column's group and its meaning. A numbered row starts a transaction, and the rows
under it add properties and their parcels, buildings and premises.
"""

import re
from collections.abc import Iterator
from itertools import combinations, zip_longest
from typing import Any

from metraz.errors import BadFeatureError, Reason
from metraz.readers import rcn_codes, values
from metraz.readers.batches import in_batches
from metraz.readers.members import Member
from metraz.readers.reading import Reading
from metraz.readers.records import Address, Deed, Link, Property, Record, Rejected, SoldObject, Transaction
from metraz.readers.tables import MAX_TITLE_ROWS, Table
from metraz.readers.typed_cells import typed_date, typed_number

# Folded headings.
GROUPS = {
    "transakcja": "transaction",
    "nieruchomosc": "property",
    "opisdzialki": "parcel",
    "opisbudynku": "building",
    "opislokalu": "premises",
}
HEADINGS = {
    "id": "oznaczenietransakcji|identyfikator.*",
    "deed": "dokument",
    "sold_on": "datatransakcji",
    "kind": "rodzaj(transakcji|nieruchomosci|budynku)|sposobuzytkowania|funkcjalokalu",
    "market": "rodzajrynku",
    "seller": "sprzedajacy",
    "buyer": "kupujacy",
    "price": "cena.*",
    "vat": "kwotapodatkuvat.*",
    "right": "rodzajprawa",
    "share": "udzial",
    "area": "powierzchnia(nieruchomosci|ewidencyjna|uzytkowa)",
    "rooms": "liczbaizb",
    "floor": "(nr|numer)?kondygnacj[ai]",
    "ancillary": "powierzchnia.*przynaleznych",
    "zoning": "przeznaczeniewmpzp",
    "address": "adres",
}
# As in "UL. KAROLA BUNSCHA 14C m.26, KRAKÓW". The street or the number may be missing.
ADDRESS = re.compile(
    r"(UL\.)?\s*(?P<street>.*?)\s*(?P<number>(?<!\S)\d[\w/-]*|(?<!\S)-)?(\s+(m\.|nrlok\.)[^,]*)?(,\s*(?P<town>[^,]*))?",
    re.IGNORECASE,
)
# Some counties number a deed's transactions 1, 2, 3.
SHORTEST_UNIQUE_ID = 16
USUAL_PRICE = (1000, 1e9)

# A row's cells, by their group and then their meaning.
Row = dict[str, dict[str, Any]]


def _columns(groups: list[Any], headings: list[Any]) -> dict[int, tuple[str, str]]:
    """A group's name stands only over its first column."""
    found, group = {}, None
    for column, (above, heading) in enumerate(zip_longest(groups, headings)):
        group = GROUPS.get(values.folded(str(above or "")), group)
        name = values.folded(str(heading or ""))
        meaning = next((meaning for meaning, pattern in HEADINGS.items() if re.fullmatch(pattern, name)), None)
        if group and meaning:
            found[column] = group, meaning
    return found


def _money(cell: Any, meaning: str) -> Any:
    return values.money(typed_number(cell, meaning, USUAL_PRICE), meaning)


def _addresses(written: Any, owner: str) -> Iterator[Record]:
    for position, line in enumerate(filter(None, map(values.text, str(written or "").splitlines()))):
        if parts := ADDRESS.fullmatch(line.title()):
            ref, number = f"{owner} address {position}", values.text((parts["number"] or "").upper())
            yield Address(ref, values.text(parts["town"]), values.text(parts["street"]), number, position)
            yield Link(owner, "address", ref)


def _sold_object(kind: str, cells: dict[str, Any], ref: str) -> Iterator[Record]:
    yield SoldObject(
        ref,
        kind,
        values.text(cells.get("id")),
        use=rcn_codes.USES[kind].word(cells.get("kind")),
        zoning=values.text(";".join(str(cells.get("zoning", "")).splitlines())),
        area=values.area(cells.get("area")),
        area_unit="ha" if kind == "parcel" else "m2",
        price=_money(cells.get("price"), "the price"),
        rooms=values.rooms(cells.get("rooms")),
        floor=values.floor(cells.get("floor")),
        ancillary_area_m2=values.ancillary_area(cells.get("ancillary")),
    )
    yield from _addresses(cells.get("address"), ref)


def _transaction(cells: dict[str, Any], ref: str) -> Iterator[Record]:
    if not (source_id := values.text(cells.get("id"))):
        raise BadFeatureError(Reason.NO_ID, "the transaction has no id")
    # As in "1 - umowa (akt notarialny) - Rep. A 222/2025".
    deed_number = values.text(re.split(" [-–] ", values.text(cells.get("deed")) or "")[-1])
    try:
        sold_on = typed_date(cells.get("sold_on"), slashed_day_first=True)
    except BadFeatureError:
        sold_on = None
    yield Transaction(
        ref,
        source_id if len(source_id) >= SHORTEST_UNIQUE_ID else f"{deed_number} {sold_on} {source_id}",
        "sheet",
        kind=rcn_codes.TRANSACTION_KIND.word(cells.get("kind")),
        market=rcn_codes.MARKET.word(cells.get("market")),
        seller=rcn_codes.PARTY.word(cells.get("seller")),
        buyer=rcn_codes.PARTY.word(cells.get("buyer")),
        price=_money(cells.get("price"), "the price"),
        vat=_money(cells.get("vat"), "the VAT"),
    )
    yield Deed(ref, deed_number, sold_on, None if sold_on else values.text(cells.get("sold_on")))
    yield Link(ref, "deed", ref)


def _sale(rows: dict[int, Row]) -> Iterator[Record]:
    """From a transaction's rows, by their numbers."""
    sale_ref = property_ref = f"row {min(rows)}"
    yield from _transaction(rows[min(rows)].get("transaction", {}), sale_ref)
    for number, row in rows.items():
        if cells := row.get("property"):
            property_ref = f"row {number} property"
            yield Property(
                property_ref,
                rcn_codes.PROPERTY_KIND.word(cells.get("kind")),
                rcn_codes.RIGHT.word(cells.get("right")),
                values.text(cells.get("share")),
                _money(cells.get("price"), "the price"),
                _money(cells.get("vat"), "the VAT"),
                values.land_area(cells.get("area")),
            )
            yield Link(sale_ref, "property", property_ref)
        for kind in (kind for kind in row if kind in rcn_codes.USES):
            yield from _sold_object(kind, row[kind], f"row {number} {kind}")
            yield Link(property_ref, kind, f"row {number} {kind}")


def _records(table: Table, first_row: int, columns: dict[int, tuple[str, str]]) -> Iterator[Record]:
    sales: list[dict[int, Row]] = []
    for number, cells in enumerate(table[first_row:], first_row + 1):
        row: Row = {}
        for column, (group, meaning) in columns.items():
            if column < len(cells) and values.text(cells[column]):
                row.setdefault(group, {})[meaning] = cells[column]
        # The headings may be repeated on each printed page.
        if not row or cells in table[:first_row]:
            continue
        if "transaction" in row or not sales:
            sales.append({})
        sales[-1][number] = row
    for rows in sales:
        try:
            yield from tuple(_sale(rows))
        except BadFeatureError as fault:
            yield Rejected(f"row {min(rows)}", fault.code, str(fault))


def _reading(name: str, table: Table) -> Reading | None:
    for groups_row, row in combinations(range(min(len(table), MAX_TITLE_ROWS)), 2):
        if not GROUPS.keys() & {values.folded(str(cell)) for cell in table[groups_row]}:
            continue
        columns = _columns(table[groups_row], table[row])
        if {("transaction", "id"), ("transaction", "price"), ("property", "kind")} <= set(columns.values()):
            return Reading(name, "RCN spreadsheet", "rcn", in_batches(_records(table, row + 1, columns)))
    return None


def readings(member: Member, tables: dict[str, Table]) -> list[Reading]:
    """One for each sheet in this layout."""
    found = (_reading(member.name + (f":{title}" if len(tables) > 1 else ""), table) for title, table in tables.items())
    return list(filter(None, found))
