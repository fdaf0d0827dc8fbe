"""What the user knows better than the sources. It is stored apart, so no reload undoes it."""

from typing import Any

from metraz.db.connection import Connection, rows, value
from metraz.errors import MetrazError
from metraz.houses import House
from metraz.pipeline.derive import deriving

FACTS = ("usable_area_m2", "storeys", "height_m", "note")


def _take_corrections(db: Connection, house: House) -> dict[str, Any]:
    """Removes the house's corrections, marks what they bore on, and returns the latest with the house's ids."""
    ids = rows(
        db,
        """select (select key from metraz.derived_buildings where id = %s) as building_key,
                  (select cadastral_id from metraz.derived_sales where id = %s) as cadastral_id""",
        [house.building_id, house.sale_id],
    )[0]
    if not (ids["building_key"] or ids["cadastral_id"] or house.outline):
        raise MetrazError(f"{house.name} has no building, cadastral id or outline to keep a correction under")
    db.execute(
        "insert into touched select key, geom, true from metraz.derived_buildings where id = %s", [house.building_id]
    )
    db.execute(
        """insert into stale_transactions select transaction_id from metraz.derived_sales
           where cadastral_id = %s or footprint && %s::geometry""",
        [ids["cadastral_id"], house.outline],
    )
    earlier = rows(
        db,
        "delete from metraz.corrections where id in (select id from metraz._corrections(%s, %s, %s)) returning *",
        [*ids.values(), house.outline],
    )
    return {**max(earlier, key=lambda row: row["id"], default=dict.fromkeys(FACTS)), **ids, "geom": house.geom}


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


def correct(db: Connection, house: House, facts: dict[str, Any]) -> None:
    """`facts` has the keys of FACTS. None leaves an earlier correction of that fact in place."""
    _check(db, house, facts)
    with db.transaction(), deriving(db):
        db.execute(
            """insert into metraz.corrections (
                   building_key, cadastral_id, geom, usable_area_m2, storeys, height_m, note, made_on)
               values (%(building_key)s, %(cadastral_id)s, %(geom)s, %(usable_area_m2)s, %(storeys)s, %(height_m)s,
                       %(note)s, current_date)""",
            _take_corrections(db, house) | {name: fact for name, fact in facts.items() if fact is not None},
        )


def clear_correction(db: Connection, house: House) -> None:
    with db.transaction(), deriving(db):
        _take_corrections(db, house)


def exclude_sale(db: Connection, name: str, reason: str | None) -> dict[str, Any]:
    """With no reason, takes the exclusion back. Returns the sale."""
    found = rows(
        db,
        """select id, transaction_id, sold_on, lower(source_id) as key,
                  coalesce(cadastral_id, '') as house, %s as reason
           from metraz.derived_sales where lower(%s) in (lower(source_id), lower(cadastral_id), id::text)""",
        [reason, name.strip()],
    )
    if not found:
        raise MetrazError(f"no house sale has the id {name}. `metraz comparables` shows the ids.")
    if len(found) > 1:
        choices = "; ".join("{id} ({house}, {sold_on})".format(**sale) for sale in found)
        raise MetrazError(f"{name} fits several sales. Give one's id: {choices}")
    (sale,) = found
    with db.transaction(), deriving(db):
        db.execute("insert into stale_transactions values (%(transaction_id)s)", sale)
        db.execute(
            "delete from metraz.excluded_sales where (transaction_key, cadastral_id) = (%(key)s, %(house)s)", sale
        )
        if reason:
            db.execute("insert into metraz.excluded_sales values (%(key)s, %(house)s, %(reason)s, current_date)", sale)
    return sale


def unload_own_file(db: Connection, source: str) -> int:
    """Removes the sales and polygons that came from a source, and counts them. Official data is never removed."""
    with db.transaction(), deriving(db):
        datasets = value(
            db,
            """select array(select d.id from metraz.datasets as d where d.kind in ('sales', 'polygons') and d.name in (
                   select file from metraz.loaded_files join metraz.loads as l on l.id = load_id
                   where l.source = %s))""",
            source,
        )
        polygons = db.execute(
            """with gone as (delete from metraz.source_footprints where dataset_id = any (%s) returning key, geom)
               insert into touched select key, geom, true from gone""",
            [datasets],
        )
        db.execute(
            """insert into stale_counties select distinct coalesce(s.county, '')
               from metraz.derived_sales as s join metraz.source_transactions as t on t.id = s.transaction_id
               where t.dataset_id = any (%s)""",
            [datasets],
        )
        sales = db.execute(
            """with gone as (delete from metraz.source_transactions where dataset_id = any (%s) returning id)
               insert into stale_transactions select id from gone""",
            [datasets],
        )
    return polygons.rowcount + sales.rowcount
