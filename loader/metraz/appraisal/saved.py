"""Saved valuations. They take no writer's lock, so that saving never waits for a load."""

from dataclasses import replace
from typing import Any

from metraz.appraisal.coordinates import name_of_point
from metraz.appraisal.market import analyse_market
from metraz.appraisal.results import Appraisal, Market, MarketRequest, Plot
from metraz.appraisal.scenery import with_map
from metraz.appraisal.stored_form import from_json, to_json
from metraz.appraisal.valuation import Valuation
from metraz.appraisal.working import as_appraisal, search_facts, work_out
from metraz.db.connection import Connection, rows, value
from metraz.errors import ConflictError, NoValuationError

LEAST_MARKET_RADIUS_M = 2000
MARKET_STREETS = 400
INSERT = """
    insert into metraz.saved_valuations (title, kind, on_date, value, geom, choices, evidence)
    values (%(title)s, %(kind)s, %(on_date)s, %(value)s, %(geom)s, %(choices)s, %(evidence)s) returning id
"""
UPDATE = """
    update metraz.saved_valuations
    set (title, on_date, value, geom, choices) = (%(title)s, %(on_date)s, %(value)s, %(geom)s, %(choices)s),
        evidence = coalesce(%(evidence)s, evidence), market = case when %(keeps_market)s then market end,
        revision = revision + 1, saved_at = now()
    where id = %(id)s and revision = %(revision)s
"""


def _columns(valuation: Valuation, *, with_evidence: bool) -> dict[str, Any]:
    choices = {name: each for name, each in vars(valuation).items() if name not in ("evidence", "id", "revision")}
    result = work_out(valuation).result
    return {
        "id": valuation.id,
        "revision": valuation.revision,
        "title": valuation.title,
        "kind": valuation.subject.kind,
        "on_date": valuation.on_date,
        "value": result and result.value_zl,
        "geom": valuation.subject.geom,
        "choices": to_json(choices),
        "evidence": to_json(valuation.evidence) if with_evidence else None,
    }


def save_new(db: Connection, valuation: Valuation) -> int:
    valuation.id = int(rows(db, INSERT, _columns(valuation, with_evidence=True))[0]["id"])
    return valuation.id


def save(db: Connection, valuation: Valuation, *, with_evidence: bool, keeps_market: bool) -> None:
    """Only if nobody else has saved it since it was opened."""
    columns = _columns(valuation, with_evidence=with_evidence) | {"keeps_market": keeps_market}
    if not db.execute(UPDATE, columns).rowcount:
        raise ConflictError(valuation.id)
    valuation.revision += 1


def open_valuation(db: Connection, valuation_id: int) -> Valuation:
    query = "select revision, choices::text, evidence::text from metraz.saved_valuations where id = %s"
    if not (found := db.execute(query, [valuation_id]).fetchone()):
        raise NoValuationError(valuation_id)
    revision, choices, evidence = found
    return Valuation(**from_json(choices), evidence=from_json(evidence), id=valuation_id, revision=revision)


def list_valuations(db: Connection) -> list[dict[str, Any]]:
    return rows(db, "select * from metraz.valuations order by saved_at desc, id desc")


def delete_valuation(db: Connection, valuation_id: int) -> None:
    if not db.execute("delete from metraz.saved_valuations where id = %s", [valuation_id]).rowcount:
        raise NoValuationError(valuation_id)


def _local_market(db: Connection, valuation: Valuation) -> Market:
    subject, found = valuation.subject, valuation.evidence.comparison
    assert valuation.evidence.point_xy
    asked_market = found.filters["market"] if found else "any"
    request = MarketRequest(
        valuation.on_date,
        subject.kind,
        near=name_of_point(*valuation.evidence.point_xy),
        radius_m=max(search_facts(valuation)["search_radius_m"], LEAST_MARKET_RADIUS_M),
        sold_from=valuation.filters.get("sold_from"),
        market=None if asked_market == "any" else asked_market,
        zoning=subject.plot_kind if isinstance(subject, Plot) else None,
        period="quarter" if subject.kind == "flat" else "half",
    )
    market = analyse_market(db, request, for_a_file=True)
    return replace(market, streets=market.streets[:MARKET_STREETS])


def market_of(db: Connection, valuation: Valuation) -> Market:
    """The analysis around the subject. It is made when first needed, and kept until the search changes."""
    if kept := value(db, "select market::text from metraz.saved_valuations where id = %s", valuation.id):
        return from_json(kept)
    market = _local_market(db, valuation)
    if valuation.id:
        keep = "update metraz.saved_valuations set market = %s where (id, revision) = (%s, %s) and market is null"
        db.execute(keep, [to_json(market), valuation.id, valuation.revision])
    return market


def for_a_report(db: Connection, valuation: Valuation) -> Appraisal:
    """Its own figures, over today's buildings and streets."""
    appraisal = as_appraisal(valuation)
    if not (appraisal.scenery and appraisal.comparison and appraisal.comparison.comparables):
        return appraisal
    return replace(
        appraisal, scenery=with_map(db, appraisal.scenery, appraisal.subject, appraisal.comparison.comparables)
    )
