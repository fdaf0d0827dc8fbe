"""Asks the database for a house's comparables and price, and sorts the answer for presenting."""

from datetime import date
from typing import Any

from psycopg import sql

from metraz.appraisal.results import Comparison, House, Sale
from metraz.db.connection import Connection, rows, value
from metraz.errors import MetrazError

# Sales left out for these reasons are counted, not listed: nobody expects them.
OUT_OF_PERIOD = ("too old", "after the valuation date")
LATEST_SALE = """select max(sold_on) from metraz.derived_sales
                 where county = %s and not flags && '{impossible_date}'"""


def _polygon(db: Connection, wkt: str) -> str:
    polygon: str | None = value(db, "select g from st_geomfromewkt(%s) as g where st_dimension(g) = 2", wkt)
    if not polygon:
        raise MetrazError("--within must be a polygon")
    return polygon


def _check_restored(names: list[str], sales: list[Sale]) -> None:
    """The SQL function has checked the reasons. Ids, which hold a digit, must each have let a sale in."""
    for name in {name.strip().lower() for name in names if any(map(str.isdigit, name))}:
        named = [s for s in sales if name in (str(s["id"]), s["source_id"].lower(), (s["cadastral_id"] or "").lower())]
        if not named:
            raise MetrazError(f"--restore {name}: no sale within the search has that id")
        if all(sale["left_out"] not in (None, "less similar") for sale in named):
            raise MetrazError(f"sale {name} is left out as {named[0]['left_out']!r}, which --restore cannot mend")


def find_comparables(db: Connection, house: House, filters: dict[str, Any]) -> Comparison:
    """`filters` are named arguments of the SQL function."""
    if house.geom is None:
        raise MetrazError(f"the register does not say where {house.name} is. Give its coordinates instead.")
    if house.usable_area_m2 is None:
        raise MetrazError(f"{house.name} has no usable area, since {house.note}. Give one with --area.")
    arguments = {
        **filters,
        "location": house.geom,
        "usable_area_m2": house.usable_area_m2,
        "plot_area_m2": house.plot_area_m2,
        "storeys": house.storeys,
        "within": filters.get("within") and _polygon(db, filters["within"]),
        "restore": list(filters.get("restore", ())),
        "with_left_out": True,
    }
    named = sql.SQL(", ").join(sql.SQL("{} => {}").format(sql.Identifier(n), sql.Placeholder(n)) for n in arguments)
    sales = rows(
        db,
        sql.SQL("select *, st_x(geom) as x, st_y(geom) as y from metraz.comparables({})").format(named),
        arguments,
    )
    _check_restored(arguments["restore"], sales)
    own_sales = [sale for sale in sales if sale["left_out"] == "own sale"]
    # The house's own sale is shown once, however many times it was entered.
    own_ids = {sale["id"] for sale in own_sales}
    sales = [sale for sale in sales if sale["duplicate_of"] not in own_ids]
    return Comparison(
        house,
        filters["on_date"],
        filters,
        [sale for sale in sales if sale["left_out"] is None],
        own_sales,
        [sale for sale in sales if sale["left_out"] not in (None, "own sale", "less similar", *OUT_OF_PERIOD)],
        [sale for sale in sales if sale["left_out"] == "less similar"],
        sum(sale["left_out"] in OUT_OF_PERIOD for sale in sales),
        value(db, LATEST_SALE, house.county or ""),
    )


def estimate_price(db: Connection, house: House, on_date: date) -> Sale:
    facts = [house.geom, house.usable_area_m2, house.plot_area_m2, on_date]
    return rows(db, "select * from metraz.estimate_price(%s, %s, %s, %s)", facts)[0]
