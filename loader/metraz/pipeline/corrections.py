"""What the user knows better than the sources. It is stored apart, so no reload undoes it."""

from metraz.db.connection import Connection, value
from metraz.errors import MetrazError
from metraz.houses import House
from metraz.pipeline.derive import deriving


def _mark_stale(db: Connection, house: House) -> None:
    db.execute(
        "insert into touched select key, geom, true from metraz.derived_buildings where id = %s",
        [house.building_id],
    )
    db.execute(
        "insert into stale_transactions select transaction_id from metraz.derived_sales where cadastral_id = %s",
        [house.name],
    )


def _keys(db: Connection, house: House) -> list[str]:
    """The building's key, then the cadastral id, under which a house known only from the register is corrected."""
    keys: list[str] = value(
        db,
        """select array_remove(array[(select key from metraz.derived_buildings where id = %s),
                                     (select lower(cadastral_id) from metraz.derived_sales where id = %s)], null)""",
        house.building_id,
        house.sale_id,
    )
    if not keys:
        raise MetrazError(f"{house.name} has no building id or cadastral id to keep a correction under")
    return keys


def correct(
    db: Connection,
    house: House,
    usable_area_m2: float | None,
    storeys: float | None,
    height_m: float | None,
    note: str | None,
) -> None:
    """None leaves an earlier correction of that fact in place."""
    with db.transaction(), deriving(db):
        for key in _keys(db, house):
            db.execute(
                """insert into metraz.corrections as old (key, usable_area_m2, storeys, height_m, note, made_on)
                   values (%s, %s, %s, %s, %s, current_date)
                   on conflict (key) do update
                   set usable_area_m2 = coalesce(excluded.usable_area_m2, old.usable_area_m2),
                       storeys = coalesce(excluded.storeys, old.storeys),
                       height_m = coalesce(excluded.height_m, old.height_m),
                       note = coalesce(excluded.note, old.note), made_on = current_date""",
                [key, usable_area_m2, storeys, height_m, note],
            )
        _mark_stale(db, house)


def clear_correction(db: Connection, house: House) -> None:
    with db.transaction(), deriving(db):
        db.execute("delete from metraz.corrections where key = any (%s)", [_keys(db, house)])
        _mark_stale(db, house)


def exclude_sale(db: Connection, sale: str, reason: str | None) -> str:
    """With no reason, takes the exclusion back. Returns the transaction's id."""
    found = value(
        db,
        """select array_agg(distinct source_id || ' of ' || coalesce(sold_on::text, 'no date')) from metraz.house_sales
           where lower(%s) in (lower(source_id), lower(cadastral_id), id::text)""",
        sale.strip(),
    )
    if not found:
        raise MetrazError(f"no house sale has the id {sale}. `metraz comparables` shows the ids.")
    if len(found) > 1:
        raise MetrazError(f"{sale} was sold more than once. Give one transaction: {'; '.join(found)}")
    source_id: str = found[0].rpartition(" of ")[0]
    with db.transaction(), deriving(db):
        db.execute(
            "insert into stale_transactions select id from metraz.source_transactions where key = lower(%s)",
            [source_id],
        )
        db.execute("delete from metraz.excluded_sales where key = lower(%s)", [source_id])
        if reason:
            db.execute("insert into metraz.excluded_sales values (lower(%s), %s, current_date)", [source_id, reason])
    return source_id
