"""Brings figures from the database into a valuation: at its start, on a new question, and on an update."""

import math
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

from psycopg import sql

from metraz.appraisal.appraise import Request, appraise_found, datasets_behind, one_state, place_of
from metraz.appraisal.comparables import check_has_place, is_named
from metraz.appraisal.coordinates import name_of_point
from metraz.appraisal.overrides import Overrides
from metraz.appraisal.results import Appraisal, Sale, Subject
from metraz.appraisal.subjects import find_subject
from metraz.appraisal.suggestions import suggest
from metraz.appraisal.valuation import DROPPED, FOUND, TAKEN, HeldSale, Valuation, usual_features
from metraz.db.connection import Connection, rows, value
from metraz.errors import MetrazError, UnclearNameError

# Of the less similar sales, and of those left out.
MOST_KEPT = 60
SAME_PLACE_M = 50
SALES = """
    select v.*, s.net_price, s.area_m2, s.usable_area_source, st_x(v.geom) as x, st_y(v.geom) as y,
           round(st_distance(v.geom, %(geom)s::geometry)::numeric, 1)::float8 as distance_m,
           metraz._is_weak_estimate(s.estimate_basis) and s.usable_area_source = 'estimate' as is_weak_estimate,
           null as left_out, null as left_out_code
    from metraz.{view} as v join metraz._sales as s using (id)
    where id = any (%(ids)s) and v.geom is not null
"""
# A sale that was unloaded and came back has another id, but the same day, and its place and price or its cadastral id.
SAME_SALE = """
    select coalesce(duplicate_of, id) from metraz.derived_sales
    where kind = %(kind)s and geom && st_expand(%(geom)s::geometry, 30) and sold_on = %(sold_on)s
      and (cadastral_id = %(cadastral_id)s
           or price = %(price)s and (kind <> 'flat' or usable_area_m2 = %(area_m2)s))
      and id <> all (%(others)s)
    order by (cadastral_id = %(cadastral_id)s) is true desc, source_id = %(source_id)s desc,
             geom <-> %(geom)s::geometry, id
    limit 1
"""


def sales_by_id(db: Connection, subject: Subject, ids: list[int]) -> dict[int, Sale]:
    """Those of the subject's kind, however far away, in the form of a search's rows."""
    query = sql.SQL(SALES).format(view=sql.Identifier(f"{subject.kind}_sales"))
    return {row["id"]: row for row in rows(db, query, {"geom": subject.geom, "ids": ids})}


def _id_today(db: Connection, kind: str, sale: HeldSale, others: list[int]) -> int:
    """The one that it is held under, if it has gone or now repeats one of the `others`."""
    today_id = value(db, "select coalesce(duplicate_of, id) from metraz.derived_sales where id = %s", sale.id)
    if today_id is None and (found := db.execute(SAME_SALE, sale.row | {"kind": kind, "others": others}).fetchone()):
        today_id = found[0]
    return int(today_id) if today_id and today_id not in others else sale.id


def _renew_sales(db: Connection, valuation: Valuation) -> None:
    """Gives each held sale today's id and figures."""
    for sale in valuation.sales:
        others = [other.id for other in valuation.sales if other is not sale]
        sale.row = sale.row | {"id": _id_today(db, valuation.subject.kind, sale, others)}
    today = sales_by_id(db, valuation.subject, [sale.id for sale in valuation.sales])
    for sale in valuation.sales:
        sale.row, sale.is_gone = today.get(sale.id, sale.row), sale.id not in today


def _choose_sales(valuation: Valuation) -> None:
    """The search's comparables, and all that the appraiser has decided on."""
    found = valuation.evidence.comparison
    chosen = [valuation.held(row["id"]) or HeldSale(row) for row in (found.comparables if found else [])]
    chosen_ids = {sale.id for sale in chosen}
    for sale in valuation.sales:
        if sale.use in (FOUND, DROPPED):
            sale.use = FOUND if sale.id in chosen_ids else DROPPED
    others = [sale for sale in valuation.sales if sale.id not in chosen_ids]
    valuation.sales = chosen + [sale for sale in others if sale.use != DROPPED or sale.is_written_on]


def _trimmed(appraisal: Appraisal) -> Appraisal:
    """A valuation keeps the figures, and not the buildings and streets that a map draws behind them."""
    if found := appraisal.comparison:
        found = replace(found, less_similar=found.less_similar[:MOST_KEPT], left_out=found.left_out[:MOST_KEPT])
    scenery = appraisal.scenery and replace(appraisal.scenery, map_frame=None, footprints=[], streets={})
    return replace(appraisal, comparison=found, scenery=scenery)


def _evidence(
    db: Connection, subject: Subject, on_date: date, filters: dict[str, Any], *, with_price: bool
) -> Appraisal:
    """A subject with no area yet has no comparables."""
    is_described = bool(subject.area_m2 and subject.geom)
    search = filters if is_described else None
    request = Request(None, on_date, search=search, with_price=with_price and is_described, with_scenery=with_price)
    return _trimmed(appraise_found(db, subject, request, with_map=False))


def _take_restored_sales(valuation: Valuation) -> None:
    """A sale that was restored by its id is the appraiser's choice, and must not hang on a later search's reach."""
    if not ((found := valuation.evidence.comparison) and found.restored_ids):
        return
    restored = [sale for sale in valuation.sales if any(is_named(sale.row, name) for name in found.restored_ids)]
    for sale in restored:
        sale.use = TAKEN
    valuation.filters |= {"restore": found.restored_reasons, "max_count": max(len(valuation.sales) - len(restored), 1)}


def valuation_of(request: Request, appraisal: Appraisal) -> Valuation:
    facts = {name: fact for name, fact in request.overrides._asdict().items() if fact is not None}
    filters = {name: each for name, each in (request.search or {}).items() if each is not None and each != ()}
    features = usual_features(appraisal.subject.kind)
    valuation = Valuation(
        request.subject or "", request.on_date, facts, filters, _trimmed(appraisal), date.today(), features
    )
    _choose_sales(valuation)
    _take_restored_sales(valuation)
    suggest(valuation)
    return valuation


def start_valuation(db: Connection, name: str, kind: str | None, on_date: date) -> Valuation:
    with one_state(db):
        subject = find_subject(db, name, kind, Overrides(), on_date, is_to_value=True)
        check_has_place(subject)
        return valuation_of(Request(name, on_date), _evidence(db, subject, on_date, {}, with_price=True))


def _subject_today(db: Connection, valuation: Valuation) -> Subject:
    """By the name that it was given, or else by its own id or a house's place. It must still lie where it did."""
    earlier, point_xy, said = valuation.subject, valuation.evidence.point_xy, Overrides(**valuation.facts)
    assert point_xy
    for name in (valuation.name, earlier.name, *[name_of_point(*point_xy)] * (earlier.kind == "house")):
        with suppress(UnclearNameError):
            subject = find_subject(db, name, earlier.kind, said, valuation.on_date, is_to_value=True)
            if (place := place_of(db, subject)) and math.dist(place, point_xy) <= SAME_PLACE_M:
                return subject
    raise MetrazError(f"today's data no longer tells which property {valuation.title} is, so it keeps its figures")


def _name_sources(db: Connection, valuation: Valuation) -> None:
    """Adds those of sales that the search did not choose."""
    named = {(each["kind"], each["county"]): each for each in valuation.evidence.datasets}
    behind = datasets_behind(db, valuation.subject, [sale.row for sale in valuation.sales if sale.is_chosen])
    if missing := [each for each in behind if (each["kind"], each["county"]) not in named]:
        valuation.evidence = replace(valuation.evidence, datasets=[*named.values(), *missing])


def hold_sale(db: Connection, valuation: Valuation, sale_id: int) -> HeldSale:
    """The sale as the valuation has it. One that it lacks comes in undecided, from its search or from the database."""
    if held := valuation.held(sale_id):
        return held
    searched = (row for row in valuation.searched_rows if row["id"] == sale_id)
    row = next(searched, None) or sales_by_id(db, valuation.subject, [sale_id]).get(sale_id)
    if row is None or HeldSale(row).sold_on is None:
        raise MetrazError(f"no sale of a {valuation.subject.kind} with a date and a place has the id {sale_id}")
    valuation.sales.append(held := HeldSale(row, DROPPED))
    return held


def use_sale(db: Connection, valuation: Valuation, sale: HeldSale, use: str) -> None:
    sale.use = use
    _name_sources(db, valuation)


def gather_again(db: Connection, valuation: Valuation, *, with_price: bool) -> None:
    """Takes today's figures for its question, and keeps its choices. The slow price model may be left as it is."""
    earlier = valuation.evidence
    with one_state(db):
        subject = _subject_today(db, valuation)
        evidence = _evidence(db, subject, valuation.on_date, valuation.filters, with_price=with_price)
        valuation.evidence = evidence if with_price else replace(evidence, price=earlier.price, scenery=earlier.scenery)
        _renew_sales(db, valuation)
        _choose_sales(valuation)
        _name_sources(db, valuation)
    valuation.gathered_on = date.today()
    suggest(valuation)
