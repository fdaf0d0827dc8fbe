"""Lets each county's heights and stated areas, and those of like counties, correct the estimates of its houses."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from metraz.db import arrays
from metraz.db.connection import Connection, rows, value

if TYPE_CHECKING:
    from metraz_training.on_load.county_areas import Recorded

STALE_COUNTIES = "select array(select distinct county from stale_counties order by 1)"
# What it had borrowed stays, so that a change can be told.
STORE_LESSON = """
    insert into metraz.county_lessons (county, attic_shares, profile, stated_areas, information, pull)
    values (%s, %s, %s, %s, %s, %s)
    on conflict (county) do update
    set (attic_shares, profile, stated_areas, information, pull)
      = (excluded.attic_shares, excluded.profile, excluded.stated_areas, excluded.information, excluded.pull)
"""
STORE_LOAN = """
    with moved as (
        insert into stale_counties
        select county from metraz.county_lessons where county = %(county)s and borrowed_line <> %(line)s
    )
    update metraz.county_lessons
    set (borrowed_line, lenders, borrowed_areas) = (%(line)s, %(lenders)s, %(stated_areas)s)
    where county = %(county)s
      and (borrowed_line, lenders, borrowed_areas) <> (%(line)s, %(lenders)s::text[], %(stated_areas)s)
"""


class EstimatedHouses(NamedTuple):
    """Each is a sale or a building, under its id in that table."""

    is_sale: Any
    ids: Any
    recorded: Recorded


def estimated_houses(db: Connection, county: str) -> EstimatedHouses:
    from metraz_training.on_load.county_areas import Recorded
    from metraz_training.on_load.local_model import Houses

    columns = arrays.read_columns(db, "select * from metraz._estimated_houses(%s)", [county])
    is_sale, ids = columns.pop("is_sale").astype(bool), columns.pop("id").astype("int64")
    with_attic_m2, evidence = columns.pop("with_attic_m2"), columns.pop("attic_evidence")
    return EstimatedHouses(is_sale, ids, Recorded(Houses(**columns), with_attic_m2, evidence))


def _store_lesson(db: Connection, county: str, recorded: Recorded) -> None:
    """What the county's own houses teach, to itself and to others."""
    from metraz_training.on_load.borrowing import profile
    from metraz_training.on_load.county_areas import attic_shares, with_attics
    from metraz_training.on_load.local_model import lesson_of

    if not len(recorded.houses.x):
        db.execute("delete from metraz.county_lessons where county = %s", [county])
        return
    shares = attic_shares(recorded)
    houses, _ = with_attics(recorded, shares)
    information, pull = (each.ravel().tolist() for each in lesson_of(houses))
    db.execute(STORE_LESSON, [county, list(shares), profile(recorded.houses), len(houses.known.x), information, pull])


def _renew_loans(db: Connection) -> None:
    """A county whose borrowed line has moved becomes stale."""
    from metraz_training.on_load.borrowing import County, borrow

    query = "select county, profile, stated_areas, information, pull from metraz.county_lessons order by county"
    counties = [County(*row) for row in db.execute(query, binary=True)]
    loans = [{"county": county.code, **borrow(county, counties)._asdict()} for county in counties]
    db.cursor().executemany(STORE_LOAN, loans)


def _write_final_areas(db: Connection, estimated: EstimatedHouses, lesson: dict[str, Any]) -> None:
    from metraz_core.attics import AtticShares
    from metraz_training.on_load.county_areas import final_areas

    areas = final_areas(estimated.recorded, AtticShares(*lesson["attic_shares"]), lesson["borrowed_line"])
    arrays.write_columns(db, "local_estimates", is_sale=estimated.is_sale, id=estimated.ids, **areas._asdict())


def learn_local_areas(db: Connection) -> None:
    """Fills `local_estimates` for the stale counties, and for those that borrow from them."""
    if not (counties := value(db, STALE_COUNTIES)):
        return
    # Most loads are of one county, which is then read once.
    houses_of = lru_cache(1)(lambda county: estimated_houses(db, county))
    for county in counties:
        _store_lesson(db, county, houses_of(county).recorded)
    _renew_loans(db)
    for lesson in rows(
        db, "select * from metraz.county_lessons where county in (table stale_counties) order by county"
    ):
        _write_final_areas(db, houses_of(lesson["county"]), lesson)
