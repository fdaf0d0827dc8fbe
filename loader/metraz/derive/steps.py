"""Derives buildings, sales and their areas from what the sources said, for whatever a change has touched."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

from psycopg import sql

from metraz.db import definitions
from metraz.db.connection import Connection, value
from metraz.derive.heights import infer_missing_heights, modules_ahead
from metraz.derive.local_areas import learn_local_areas
from metraz.errors import MetrazError
from metraz.timing import stage

# Writers take turns on this advisory lock, so they cannot deadlock. Readers never wait for it.
WRITER_LOCK = 0x6D657472617A
WORK = """select from touched union all select from stale_transactions union all select from height_counties
          union all select from stale_counties limit 1"""


def require_writer(db: Connection) -> None:
    if not value(db, "select has_table_privilege('metraz.loads', 'insert')"):
        raise MetrazError(
            f"{db.info.user} may not change the data. As a superuser: GRANT metraz_loader TO {db.info.user}"
        )


def _run(db: Connection, *steps: str) -> None:
    db.execute(definitions.script("derive", *steps) + b"\nselect metraz._analyze_grown_tables()")


@contextmanager
def dropping_temporary_tables(db: Connection) -> Iterator[None]:
    """So that the same script can run again before the transaction ends."""
    query = (
        "select array(select relname::text from pg_class where relnamespace = pg_my_temp_schema() and relkind = 'r')"
    )
    before = value(db, query)
    yield
    made = (sql.Identifier("pg_temp", name) for name in value(db, query) if name not in before)
    db.execute(sql.SQL("drop table {}").format(sql.SQL(", ").join(made)))


@contextmanager
def deriving(db: Connection, *, refit_heights: bool = False) -> Iterator[None]:
    """Inside a transaction: the body changes sources and fills the worklists of `sql/derive/worklists.sql`.

    A small change leaves a county's model of heights alone, unless `refit_heights`.
    """
    require_writer(db)
    db.execute("select pg_advisory_xact_lock(%s)", [WRITER_LOCK])
    with dropping_temporary_tables(db):
        db.execute(definitions.script("derive", "worklists"))
        yield
        if db.execute(WORK).rowcount:
            with ThreadPoolExecutor(1) as beside:
                # These take over a second, which passes while the server links.
                beside.map(import_module, modules_ahead(db))
                _derive_buildings(db)
            _derive_from_buildings(db, refit_heights)


def _derive_buildings(db: Connection) -> None:
    with stage("link buildings"):
        _run(db, "gather_buildings", "link_buildings")
    with stage("measure roofs and floors"):
        _run(db, "measure_buildings")
    with stage("estimate and store buildings"):
        _run(db, "estimate", "store_buildings")


def _derive_from_buildings(db: Connection, refit_heights: bool) -> None:
    with stage("infer heights"):
        infer_missing_heights(db, refit_heights)
        _run(db, "estimate_inferred", "estimate", "store_inferred")
    with stage("link sales"):
        _run(db, "gather_transactions", "pick_houses", "link_sales", "estimate", "price_sales", "store_sales")
        _run(db, "place_own_sales", "match_duplicates", "pool_duplicates", "apply_exclusions")
    with stage("learn from stated areas"):
        learn_local_areas(db, value(db, "select array(select distinct county from stale_counties)"))
        _run(db, "store_areas")
    with stage("fit prices"):
        db.execute("select set_config('metraz.fingerprint', %s, true)", [definitions.fingerprint()])
        _run(db, "fit_prices")


def derive_everything(db: Connection) -> None:
    """A county in each transaction, so that memory and locks do not grow with the country."""
    for county in value(db, "select array(select distinct county from metraz.datasets order by 1)"):
        with db.transaction(), deriving(db):
            db.execute("select set_config('metraz.county', %s, true)", [county])
            db.execute(definitions.script("derive", "whole_county"))
