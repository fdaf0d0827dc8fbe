"""Derives buildings, sales and their areas from what the sources said, for whatever a change has touched."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

from psycopg import sql

from metraz.db import definitions
from metraz.db.connection import Connection, value
from metraz.derive.heights import modules_ahead
from metraz.derive.stages import STAGES, Step
from metraz.errors import ServerError
from metraz.timing import timed

# Writers take turns on this advisory lock, so they cannot deadlock. Readers never wait for it.
WRITER_LOCK = 0x6D657472617A
WORK = """select from touched union all select from stale_transactions union all select from height_counties
          union all select from stale_counties union all select from stale_markets union all select from touched_land
          limit 1"""


def require_writer(db: Connection) -> None:
    if not value(db, "select has_table_privilege('metraz.loads', 'insert')"):
        raise ServerError(
            f"{db.info.user} may not change the data. As a superuser: GRANT metraz_loader TO {db.info.user}"
        )


def _run(db: Connection, step: Step) -> None:
    if isinstance(step.work, str):
        db.execute(definitions.script("derive", step.work))
    else:
        step.work(db)


@contextmanager
def dropping_temporary_tables(db: Connection) -> Iterator[None]:
    """So that the same script can run again before the transaction ends."""
    query = (
        "select array(select relname::text from pg_class where relnamespace = pg_my_temp_schema() and relkind = 'r')"
    )
    before = value(db, query)
    yield
    made = (sql.Identifier("pg_temp", name) for name in value(db, query) if name not in before)
    db.execute(sql.SQL("drop table {} cascade").format(sql.SQL(", ").join(made)))


@contextmanager
def deriving(db: Connection) -> Iterator[None]:
    """Inside a transaction: the body changes sources and fills the worklists of `sql/derive/worklists.sql`."""
    require_writer(db)
    db.execute("select pg_advisory_xact_lock(%s)", [WRITER_LOCK])
    with dropping_temporary_tables(db):
        db.execute(definitions.script("derive", "worklists"))
        yield
        if db.execute(WORK).rowcount:
            _derive(db)


def _derive(db: Connection) -> None:
    with ThreadPoolExecutor(1) as beside:
        # These take over a second, which passes while the server links.
        imports = beside.map(import_module, modules_ahead(db))
        for stage in STAGES:
            with timed(stage.name):
                for step in stage.steps:
                    # Two threads that import the same packages can deadlock.
                    if not isinstance(step.work, str):
                        list(imports)
                    _run(db, step)
                db.execute("select metraz._analyze_grown_tables()")
