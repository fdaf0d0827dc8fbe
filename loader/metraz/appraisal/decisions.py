"""What the user knows better than the sources: corrections of houses, and exclusions of sales."""

from typing import Any

from metraz.appraisal.results import House
from metraz.db.connection import Connection, rows, value
from metraz.derive.steps import deriving
from metraz.errors import MetrazError

HOUSE_IDS = """
    select (select b.key from metraz.derived_buildings as b
            where b.id = %s and exists (select from metraz._statements where key = b.key and is_official)
           ) as building_key,
           (select cadastral_id from metraz.derived_sales where id = %s) as cadastral_id
"""
# Whatever the corrections with these ids fit, or fitted.
MARK_CORRECTED = """
    with corrected as (
        select * from metraz.corrections where id = any (%s)
    ), buildings as (
        insert into touched (key, geom) select building_key, geom from corrected
    )
    insert into stale_transactions
    select s.transaction_key
    from corrected as c
    join metraz._sold_houses as s on s.cadastral_id = c.cadastral_id or s.geom && st_expand(c.geom, 40)
"""
ADD_CORRECTION = """
    insert into metraz.corrections (
        name, building_key, cadastral_id, geom, usable_area_m2, storeys, height_m, note, made_on)
    select %(name)s, %(building_key)s, %(cadastral_id)s, %(outline)s,
           coalesce(%(usable_area_m2)s, earlier.usable_area_m2),
           coalesce(%(storeys)s, earlier.storeys), coalesce(%(height_m)s, earlier.height_m),
           coalesce(%(note)s, earlier.note), current_date
    from metraz._corrected_facts(%(building_key)s, %(cadastral_id)s, %(outline)s) as earlier
    returning id
"""
# Any telling of a sale names the one that counts.
FIND_SALE = """
    select distinct kept.id, kept.county, kept.sold_on, coalesce(kept.cadastral_id, kept.source_id) as house
    from metraz.derived_sales as s join metraz.derived_sales as kept on kept.id = coalesce(s.duplicate_of, s.id)
    where lower(%s) in (lower(s.source_id), lower(s.cadastral_id), s.id::text)
    order by kept.id
"""
ADD_EXCLUSION = """
    insert into metraz.excluded_sales (
        name, reason, made_on, transaction_keys, cadastral_id, sold_on, price, stated_area_m2, geom, reach_m)
    select s.source_id, %(reason)s, current_date, marks.*
    from metraz.derived_sales as s, metraz._marks_of_sale(s.id) as marks where s.id = %(id)s
"""
DROP_EXCLUSIONS = """
    delete from metraz.excluded_sales as e
    where %(id)s = (select coalesce(duplicate_of, id) from metraz.derived_sales where id = metraz._excluded_sale(e))
"""


def _identity(db: Connection, house: House) -> dict[str, Any]:
    identity = rows(db, HOUSE_IDS, [house.building_id, house.sale_id])[0] | {"outline": house.outline}
    if not any(identity.values()):
        raise MetrazError(
            f"{house.name} has no building, cadastral id or outline to keep a correction under. "
            "If it is from a table of yours, correct it there."
        )
    return identity


def _corrections_of(db: Connection, identity: dict[str, Any]) -> list[int]:
    query = "select id from metraz._corrections(%(building_key)s, %(cadastral_id)s, %(outline)s)"
    return [row["id"] for row in rows(db, query, identity)]


def _drop_corrections(db: Connection, ids: list[int]) -> None:
    db.execute(MARK_CORRECTED, [ids])
    db.execute("delete from metraz.corrections where id = any (%s)", [ids])


def _check(db: Connection, house: House, facts: dict[str, Any]) -> None:
    """A slip here would also teach the estimates of the houses around."""
    if (
        value(db, "select metraz._stated_area_flag(%s, %s)", facts["usable_area_m2"], house.covered_area_m2)
        == "impossible_area"
    ):
        footprint = f" on a footprint of {house.covered_area_m2:.0f} m²" if house.covered_area_m2 else ""
        raise MetrazError(f"{facts['usable_area_m2']:g} m² cannot be a house's usable area{footprint}")
    if why := value(db, "select _metraz_why_no_house(100, 40, %s, %s)", facts["height_m"], facts["storeys"]):
        raise MetrazError(f"nothing was stored: {why}")


def correct(db: Connection, house: House, name: str, facts: dict[str, Any]) -> None:
    """`facts` has usable_area_m2, storeys, height_m and note. None leaves an earlier correction in place."""
    _check(db, house, facts)
    with db.transaction(), deriving(db):
        identity = _identity(db, house)
        earlier = _corrections_of(db, identity)
        added = rows(db, ADD_CORRECTION, {**identity, **facts, "name": name.strip()})[0]["id"]
        _drop_corrections(db, earlier)
        db.execute(MARK_CORRECTED, [[added]])


def clear_correction(db: Connection, house: House) -> None:
    with db.transaction(), deriving(db):
        _drop_corrections(db, _corrections_of(db, _identity(db, house)))


def clear_unfitted(db: Connection, kind: str, name: str) -> bool:
    """Drops the decisions of this name that fit nothing, and so cannot be reached through a house or a sale."""
    table = {"correction": "metraz.corrections", "exclusion": "metraz.excluded_sales"}[kind]
    unfitted = "select id from metraz.decisions where kind = %s and lower(name) = lower(%s) and not in_force"
    with db.transaction(), deriving(db):
        return bool(db.execute(f"delete from {table} where id in ({unfitted})", [kind, name.strip()]).rowcount)


def exclude_sale(db: Connection, name: str, reason: str | None) -> dict[str, Any]:
    """With no reason, takes the exclusion back. Returns the sale."""
    with db.transaction(), deriving(db):
        found = rows(db, FIND_SALE, [name.strip()])
        if not found:
            raise MetrazError(f"no sale has the id {name}. `metraz comparables` shows the ids.")
        if len(found) > 1:
            choices = "; ".join("{id} ({house}, {sold_on})".format(**sale) for sale in found)
            raise MetrazError(f"{name} fits several sales. Give one's id: {choices}")
        (sale,) = found
        db.execute("insert into stale_markets values (%(county)s)", sale)
        db.execute(DROP_EXCLUSIONS, sale)
        if reason:
            db.execute(ADD_EXCLUSION, sale | {"reason": reason})
    return sale
