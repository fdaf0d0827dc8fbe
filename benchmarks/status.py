"""`metraz status` on millions of buildings. One county is loaded and its rows are copied in SQL, which is quick.

The copies are only there to be counted: each has a county code of its own, but they lie on top of each other.
"""

import math

from county import whole_load
from harness import cached_county, median, metraz, show

from metraz.db import definitions
from metraz.db.connection import Connection, value
from metraz.server import health, session

BUILDINGS = 7_000_000
COPIED_TABLES = (
    "datasets",
    "source_footprints",
    "source_transactions",
    "derived_buildings",
    "derived_transactions",
    "derived_sales",
)
# All but the primary key, each with the statement that drops it.
INDEXES = """
    select coalesce('alter table ' || indrelid::regclass || ' drop constraint ' || conname,
                    'drop index ' || indexrelid::regclass),
           pg_get_indexdef(indexrelid)
    from pg_index left join pg_constraint on conindid = indexrelid and contype = 'u'
    where indrelid = %s::regclass and not indisprimary
"""
COLUMNS_BUT_ID = """
    select string_agg(quote_ident(attname), ', ') from pg_attribute
    where attrelid = %s::regclass and attnum > 0 and not attisdropped and attname <> 'id' and attgenerated = ''
"""


def multiply_rows(db: Connection, table: str, times: int) -> None:
    indexes = db.execute(INDEXES, [table]).fetchall()
    for drop, _ in indexes:
        db.execute(drop)
    columns = value(db, COLUMNS_BUT_ID, table)
    last_id = value(db, f"select coalesce(max(id), 0) from {table}")
    db.execute(f"create temp table original as table {table}")
    for copy in range(1, times):
        copied = ", ".join(f"'{copy:04}'" if name == "county" else name for name in columns.split(", "))
        db.execute(
            f"insert into {table} (id, {columns}) overriding system value "
            f"select id + {copy * last_id}, {copied} from original"
        )
    db.execute("drop table original")
    # Only a B-tree can help to count, and the others take long to build.
    for _, create in indexes:
        if "USING btree" in create:
            db.execute(create.replace("CREATE UNIQUE", "CREATE"))
    db.execute(f"vacuum analyze {table}")


def time_status(county_size: int, building_count: int, runs: int) -> None:
    whole_load(cached_county(county_size))
    with session.connect() as db:
        loaded = value(db, "select count(*) from metraz.buildings")
        times = math.ceil(building_count / loaded)
        for table in COPIED_TABLES:
            multiply_rows(db, f"metraz.{table}", times)
        with db.transaction():
            db.execute(definitions.script("derive", "worklists"))
            db.execute("insert into recounted_counties select county from metraz.datasets")
            db.execute(definitions.script("derive", "count_totals"))
        assert health.totals(db)["buildings"] == loaded * times
        db.execute("checkpoint")
    cost = median(metraz("status") for _ in range(runs))
    show("`metraz status`", ("buildings", "cost"), [(f"{loaded * times:,}", cost)])
