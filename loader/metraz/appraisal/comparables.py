"""Asks the database for a house's comparables and price, and sorts the answer for presenting."""

from datetime import date
from typing import Any

from psycopg import sql

from metraz.appraisal.results import Comparison, House, LeftOut, Sale
from metraz.db.connection import Connection, rows, value
from metraz.errors import MetrazError

# Sales left out for these reasons are counted, not listed: nobody expects them.
OUT_OF_PERIOD = (LeftOut.TOO_OLD, LeftOut.AFTER_VALUATION_DATE)
# A sale with one of these codes passed every rule.
ELIGIBLE = (None, LeftOut.LESS_SIMILAR)
NOT_LISTED_AS_LEFT_OUT = (*ELIGIBLE, LeftOut.OWN_SALE, *OUT_OF_PERIOD)

COMPARABLES = """
    select *, st_x(geom) as x, st_y(geom) as y, metraz._is_weak_estimate(estimate_basis) as is_weak_estimate
    from metraz.comparables({})
"""
LATEST_SALE = """select max(sold_on) from metraz.derived_sales
                 where county = %s and not flags && '{impossible_date}'"""


def _polygon(db: Connection, wkt: str) -> str:
    polygon: str | None = value(db, "select g from st_geomfromewkt(%s) as g where st_dimension(g) = 2", wkt)
    if not polygon:
        raise MetrazError("--within must be a polygon")
    return polygon


def _reasons_and_ids(db: Connection, restore: list[str]) -> tuple[list[str], list[str]]:
    """Sorts what the user restored into the labels of reasons, however each was named, and the ids of sales."""
    reasons, ids = [], []
    for name in restore:
        if label := value(db, "select (select label from metraz._restorable_reason(%s))", name):
            reasons.append(label)
        else:
            ids.append(name.strip())
    return reasons, ids


def _check_restored(sale_id: str, sales: list[Sale]) -> None:
    """Refuses an id that let no sale in."""
    name = sale_id.lower()
    named = [s for s in sales if name in (str(s["id"]), s["source_id"].lower(), (s["cadastral_id"] or "").lower())]
    if not named:
        raise MetrazError(f"--restore {name}: no sale within the search has that id")
    if not any(sale["left_out_code"] in ELIGIBLE for sale in named):
        raise MetrazError(f"sale {name} is left out as {named[0]['left_out']!r}, which --restore cannot mend")


def find_comparables(db: Connection, house: House, filters: dict[str, Any]) -> Comparison:
    """`filters` are named arguments of the SQL function."""
    if house.geom is None:
        raise MetrazError(f"the register does not say where {house.name} is. Give its coordinates instead.")
    if house.usable_area_m2 is None:
        raise MetrazError(
            f"{house.name} has no usable area, since {house.note}. Give --area, or --footprint and --storeys."
        )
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
    sales = rows(db, sql.SQL(COMPARABLES).format(named), arguments)
    restored_reasons, restored_ids = _reasons_and_ids(db, arguments["restore"])
    for sale_id in restored_ids:
        _check_restored(sale_id, sales)

    own_sales = [sale for sale in sales if sale["left_out_code"] == LeftOut.OWN_SALE]
    # The house's own sale is shown once, however many times it was entered.
    own_ids = {sale["id"] for sale in own_sales}
    sales = [sale for sale in sales if sale["duplicate_of"] not in own_ids]
    return Comparison(
        house=house,
        on_date=filters["on_date"],
        filters=filters,
        restored_reasons=restored_reasons,
        restored_ids=restored_ids,
        comparables=[sale for sale in sales if sale["left_out_code"] is None],
        own_sales=own_sales,
        left_out=[sale for sale in sales if sale["left_out_code"] not in NOT_LISTED_AS_LEFT_OUT],
        less_similar=[sale for sale in sales if sale["left_out_code"] == LeftOut.LESS_SIMILAR],
        out_of_period=sum(sale["left_out_code"] in OUT_OF_PERIOD for sale in sales),
        latest_sale=value(db, LATEST_SALE, house.county or ""),
    )


def estimate_price(db: Connection, house: House, on_date: date) -> Sale:
    facts = [house.geom, house.usable_area_m2, house.plot_area_m2, on_date]
    return rows(db, "select * from metraz.estimate_price(%s, %s, %s, %s)", facts)[0]
