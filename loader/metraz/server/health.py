"""What is loaded, and what is wrong, each fault with its remedy."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any, NamedTuple

import psycopg

from metraz import settings
from metraz.db.connection import Connection, rows, value
from metraz.db.facts import count_outdated_counties
from metraz.failures import explain
from metraz.server.versions import INSTALL
from metraz.sources.counties import check_every

# The latest load, if it was cut short, or failed on a source that never loaded. Other failures are in `sources`.
UNMENDED_LOAD = """
    select * from (select * from metraz.loads order by id desc limit 1) as latest
    where not exists (select from metraz.sources where checked_at > started_at) and case status
        when 'running' then not exists (
            select from pg_locks join pg_database on oid = database
            where locktype = 'advisory' and granted and datname = current_database())
        when 'failed' then not exists (select from metraz.sources where location = source)
                       and not exists (select from metraz.loads where source = latest.source and status = 'done')
    end
"""
OPEN_SCHEMAS = """
    select distinct extnamespace::regnamespace::text from pg_extension
    where extname in ('postgis', 'metraz') and has_schema_privilege('public', extnamespace, 'create')
"""


class Fault(NamedTuple):
    problem: str
    remedy: str


def totals(db: Connection) -> dict[str, Any]:
    counted = (
        "buildings heights inferred estimates transactions house_sales priced estimated_sales flat_sales plot_sales"
    )
    sums = ", ".join(f"coalesce(sum({name}), 0) as {name}" for name in counted.split())
    return rows(db, f"select metraz.srid(), {sums}, max(latest_sale) as latest_sale from metraz.county_totals")[0]


def unplaced_rows(db: Connection) -> int:
    return int(
        value(
            db,
            """select count(*)
           from metraz.source_transactions as said join metraz.derived_transactions using (key)
           where said.written_place is not null and why_no_sale in ('unplaced', 'ambiguous_place')""",
        )
    )


def datasets(db: Connection) -> list[dict[str, Any]]:
    return rows(
        db,
        """select kind as source, name as dataset, features, newest_version::date as "newest record",
                  to_char(loaded_at, 'YYYY-MM-DD HH24:MI') as loaded, nullif(source, name) as "from"
           from metraz.datasets where features > 0 order by name, kind, load_id""",
    )


def unfitted_decisions(db: Connection) -> list[dict[str, Any]]:
    return rows(
        db,
        """select kind, name, made_on,
                  concat_ws(', ', usable_area_m2 || ' m²', storeys || ' storeys', height_m || ' m high',
                            'sold on ' || sold_on, 'for ' || round(price) || ' zł', note) as said
           from metraz.decisions where not in_force order by kind, id""",
    )


def faults(db: Connection, max_age: timedelta) -> Iterator[Fault]:
    try:
        value(db, "select estimate_usable_area(st_makeenvelope(0, 0, 10, 10), 8, 2)")
    except psycopg.Error as error:
        yield Fault(
            f"the server cannot run the area model: {explain(error)}",
            INSTALL if settings.database_url() else f"Run `metraz db stop`, then delete {settings.programs_dir()}.",
        )
    if counties := count_outdated_counties(db):
        yield Fault(
            f"an upgrade is unfinished. Counties that still have the earlier release's estimates: {counties}",
            "If it is not running, run `metraz db upgrade`.",
        )
    for (schema,) in db.execute(OPEN_SCHEMAS):
        yield Fault(
            f"every role may create functions in the schema {schema}, and so stand in for those that Metraż calls",
            f"As a superuser: REVOKE CREATE ON SCHEMA {schema} FROM PUBLIC",
        )
    for source in rows(db, "select *, now() - checked_at as age from metraz.sources order by id"):
        if source["error"]:
            yield Fault(
                f"{source['location']} failed: {source['error']}",
                "Mend it and run `metraz reload`, or stop following it with `metraz forget`. "
                "If it was renamed, load the new name, and forget the old with --unload.",
            )
        elif source["age"] > max_age + check_every(source["location"]):
            yield Fault(
                f"{source['location']} is stale: it was last checked on {source['checked_at']:%Y-%m-%d}",
                "Run `metraz reload`, and schedule it.",
            )
    for load in rows(db, UNMENDED_LOAD):
        yield Fault(
            f"the last load, of {load['source']}, failed: {load['error'] or 'it was interrupted'}",
            "Nothing of it was stored. Mend the cause and run `metraz load` again.",
        )
