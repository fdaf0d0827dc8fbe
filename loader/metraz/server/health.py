"""What is loaded, and what is wrong, each fault with its remedy."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any, NamedTuple

import psycopg

from metraz import settings
from metraz.db.connection import Connection, rows, value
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
    return rows(
        db,
        """select metraz.srid(), b.*, s.*, (select count(*) from metraz.transactions) as transactions
           from (select count(*) as buildings, count(*) filter (where height_source <> 'inferred') as heights,
                        count(*) filter (where height_source = 'inferred') as inferred,
                        count(model_area_m2) as estimates
                 from metraz.derived_buildings) as b,
                (select count(*) as house_sales, count(price) as priced,
                        count(*) filter (where usable_area_source = 'estimate') as estimated_sales,
                        max(sold_on) filter (where not flags && '{impossible_date}') as latest_sale
                 from metraz.derived_sales where not is_repeat) as s""",
    )[0]


def datasets(db: Connection) -> list[dict[str, Any]]:
    return rows(
        db,
        """select d.kind as source, d.name as dataset, held.features, d.newest_version::date as "newest record",
                  to_char(d.loaded_at, 'YYYY-MM-DD HH24:MI') as loaded, nullif(d.source, d.name) as "from"
           from metraz.datasets as d
           join (select dataset_id, count(*) as features
                 from (select dataset_id from metraz.source_footprints where retired_on is null
                       union all select dataset_id from metraz.source_models
                       union all select dataset_id from metraz.source_transactions) as features
                 group by dataset_id) as held on held.dataset_id = d.id
           order by d.name, d.kind, d.load_id""",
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
