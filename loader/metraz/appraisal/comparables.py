"""Asks the database for a property's comparables, and sorts the answer for presenting."""

from collections import Counter
from typing import Any

from psycopg import sql

from metraz.appraisal.results import ELIGIBLE, Comparison, Flat, House, LeftOut, Plot, Sale, Subject
from metraz.db.connection import Connection, rows, value
from metraz.errors import MetrazError, NotForThisKindError

# Sales left out for these reasons are counted, not listed: nobody expects them.
OUT_OF_PERIOD = (LeftOut.TOO_OLD, LeftOut.AFTER_VALUATION_DATE)
CROWDED_OUT = (LeftOut.SAME_BATCH, LeftOut.NEWER_IN_BUILDING)
NOT_LISTED_AS_LEFT_OUT = (*ELIGIBLE, LeftOut.OWN_SALE, *OUT_OF_PERIOD, *CROWDED_OUT)

# Each adds the columns by which reports treat every kind alike.
COMPARABLES = {
    "house": """
        select *, st_x(geom) as x, st_y(geom) as y, usable_area_m2 as area_m2,
               adjusted_price_per_m2 as adjusted_net_price_per_m2,
               metraz._is_weak_estimate(estimate_basis) as is_weak_estimate
        from metraz.comparables({})""",
    "flat": """
        select *, st_x(geom) as x, st_y(geom) as y, usable_area_m2 as area_m2, false as is_weak_estimate
        from metraz.comparable_flats({})""",
    "plot": """
        select *, st_x(geom) as x, st_y(geom) as y, plot_area_m2 as area_m2,
               adjusted_price_per_m2 as adjusted_net_price_per_m2, false as is_weak_estimate,
               null as usable_area_source
        from metraz.comparable_plots({})""",
}
FILTERS_OF_SOME = {
    "house": {"min_plot_m2", "max_plot_m2", "min_storeys", "max_storeys", "property_right", "allow_estimates"},
    "flat": {"min_storeys", "max_storeys", "min_floor", "max_floor", "min_rooms", "max_rooms"},
    "plot": {"property_right"},
}
FLAT_S_MARKET = """
    select in_market from metraz._flat_subject(
        %(location)s, %(usable_area_m2)s, %(rooms)s, %(floor)s, %(flat)s, 'auto', %(sold_from)s, %(on_date)s)
"""
# In the county of the best sale. The latest up to the valuation date, or with none, the latest of all.
LATEST_SALE = """
    select day as latest_sale, coalesce(metraz._is_long_before(day, %(on_date)s), false) as is_stale
    from (select coalesce(max(sold_on) filter (where sold_on <= %(on_date)s), max(sold_on)) as day
          from metraz.derived_sales
          where county = %(county)s and kind = %(kind)s and not metraz._lacks_date(flags)) as latest
"""


def polygon_of(db: Connection, wkt: str) -> str:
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


def is_named(sale: Sale, name: str) -> bool:
    return name.lower() in (str(sale["id"]), sale["source_id"].lower(), (sale["cadastral_id"] or "").lower())


def _check_restored(sale_id: str, sales: list[Sale]) -> None:
    """Refuses an id that let no sale in."""
    name = sale_id.lower()
    named = [sale for sale in sales if is_named(sale, name)]
    if not named:
        raise MetrazError(f"--restore {name}: no sale within the search has that id")
    if not any(sale["left_out_code"] in ELIGIBLE for sale in named):
        raise MetrazError(f"sale {name} is left out as {named[0]['left_out']!r}, which --restore cannot mend")


def check_has_place(subject: Subject) -> None:
    if subject.geom is None:
        raise MetrazError(f"the register does not say where {subject.name} is. Give its coordinates instead.")


def _check_is_described(subject: Subject) -> None:
    check_has_place(subject)
    if subject.area_m2 is not None:
        return
    if isinstance(subject, House):
        raise MetrazError(
            f"{subject.name} has no usable area, since {subject.note}. Give --area, or --footprint and --storeys. "
            "If it is no house, give --kind."
        )
    if isinstance(subject, Flat):
        raise MetrazError(
            f"{subject.name} is taken for a flat, and no sale gives its area. Give --area, and --floor and --rooms "
            "if you know them." + ("" if subject.name.endswith("_LOK") else " For a whole house, give --kind house.")
        )
    raise MetrazError(f"{subject.name} is on no known parcel. Give its area with --plot.")


def _described(subject: Subject) -> dict[str, Any]:
    """The arguments that tell the SQL function what it is."""
    if isinstance(subject, Plot):
        return {"location": subject.plot or subject.geom, "plot_area_m2": subject.area_m2, "zoning": subject.plot_kind}
    facts = {"location": subject.geom, "usable_area_m2": subject.area_m2, "storeys": subject.storeys}
    if isinstance(subject, Flat):
        return facts | {"rooms": subject.rooms, "floor": subject.floor, "flat": subject.flat}
    return facts | {"plot_area_m2": subject.plot_area_m2}


def _settled_filters(db: Connection, subject: Subject, asked: dict[str, Any]) -> dict[str, Any]:
    """Those that were given, and the market, which a report must name."""
    filters = {name: each for name, each in asked.items() if each is not None}
    if others := (filters.keys() & set().union(*FILTERS_OF_SOME.values())) - FILTERS_OF_SOME[subject.kind]:
        raise NotForThisKindError(subject.kind, others)
    if "market" in filters:
        return filters
    if subject.kind == "flat":
        facts = _described(subject) | {"sold_from": filters.get("sold_from"), "on_date": filters["on_date"]}
        return filters | {"market": rows(db, FLAT_S_MARKET, facts)[0]["in_market"]}
    return filters | {"market": "secondary" if subject.kind == "house" else "any"}


def search_rows(db: Connection, subject: Subject, filters: dict[str, Any]) -> list[Sale]:
    """The comparables, and every other sale that near with its reason."""
    arguments = {
        **filters,
        **_described(subject),
        "within": filters.get("within") and polygon_of(db, filters["within"]),
        "restore": list(filters.get("restore", ())),
        "with_left_out": True,
    }
    named = sql.SQL(", ").join(sql.SQL("{} => {}").format(sql.Identifier(n), sql.Placeholder(n)) for n in arguments)
    return rows(db, sql.SQL(COMPARABLES[subject.kind]).format(named), arguments)


def find_comparables(db: Connection, subject: Subject, asked: dict[str, Any]) -> Comparison:
    """`asked` has named arguments of the SQL function. One that is None takes its default."""
    _check_is_described(subject)
    filters = _settled_filters(db, subject, asked)
    sales = search_rows(db, subject, filters)
    restored_reasons, restored_ids = _reasons_and_ids(db, list(filters.get("restore", ())))
    for sale_id in restored_ids:
        _check_restored(sale_id, sales)

    own_sales = [sale for sale in sales if sale["left_out_code"] == LeftOut.OWN_SALE]
    # The subject's own sale is shown once, however many times it was entered.
    own_ids = {sale["id"] for sale in own_sales}
    sales = [sale for sale in sales if sale["duplicate_of"] not in own_ids]
    codes = Counter(sale["left_out_code"] for sale in sales)
    county = sales[0]["county"] if sales else subject.county
    return Comparison(
        subject=subject,
        on_date=filters["on_date"],
        filters=filters,
        restored_reasons=restored_reasons,
        restored_ids=restored_ids,
        comparables=[sale for sale in sales if sale["left_out_code"] is None],
        own_sales=own_sales,
        left_out=[sale for sale in sales if sale["left_out_code"] not in NOT_LISTED_AS_LEFT_OUT],
        less_similar=[sale for sale in sales if sale["left_out_code"] == LeftOut.LESS_SIMILAR],
        out_of_period=sum(codes[code] for code in OUT_OF_PERIOD),
        same_batch=codes[LeftOut.SAME_BATCH],
        newer_in_building=codes[LeftOut.NEWER_IN_BUILDING],
        **rows(db, LATEST_SALE, {"county": county or "", "kind": subject.kind, "on_date": filters["on_date"]})[0],
    )
