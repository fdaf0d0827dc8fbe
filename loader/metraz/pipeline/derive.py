"""Derives buildings, sales and their areas from what the sources said, for whatever a change has touched."""

from collections.abc import Iterator
from contextlib import contextmanager

from metraz.db import definitions
from metraz.db.connection import Connection, value
from metraz.errors import MetrazError
from metraz.pipeline.heights import infer_missing_heights
from metraz.pipeline.local_areas import learn_local_areas
from metraz.pipeline.prices import refit_prices

# Writers take turns on this advisory lock, so they cannot deadlock. Readers never wait for it.
WRITER_LOCK = 0x6D657472617A
BUILDING_STEPS = ("link_buildings", "measure_buildings", "estimate", "store_buildings")
INFERRED_STEPS = ("estimate_inferred", "estimate", "store_inferred")
SALE_STEPS = ("link_sales", "estimate", "store_sales")
WORK = "select from touched union all select from stale_transactions union all select from height_counties limit 1"


def require_writer(db: Connection) -> None:
    if not value(db, "select has_table_privilege('metraz.loads', 'insert')"):
        raise MetrazError(
            f"{db.info.user} may not change the data. As a superuser: GRANT metraz_loader TO {db.info.user}"
        )


def _analyze_grown_tables(db: Connection) -> None:
    db.execute("select metraz._analyze_grown_tables()")


def _run(db: Connection, *steps: str) -> None:
    db.execute(definitions.script("derive", *steps))
    _analyze_grown_tables(db)


@contextmanager
def deriving(db: Connection) -> Iterator[None]:
    """Inside a transaction: the body changes sources and fills the worklists of `sql/derive/worklists.sql`."""
    require_writer(db)
    db.execute("select pg_advisory_xact_lock(%s)", [WRITER_LOCK])
    # Compiling these one-off statements costs more than running them.
    db.execute("set local jit = off")
    db.execute(definitions.script("derive", "worklists"))
    yield
    if not db.execute(WORK).rowcount:
        return
    _analyze_grown_tables(db)
    _run(db, *BUILDING_STEPS)
    infer_missing_heights(db)
    _run(db, *INFERRED_STEPS, *SALE_STEPS)
    counties = value(db, "select array(select distinct county from stale_counties)")
    learn_local_areas(db, counties)
    db.execute(definitions.script("derive", "store_areas"))
    refit_prices(db, counties)


def derive_everything(db: Connection) -> None:
    with deriving(db):
        db.execute("""
            insert into touched (key, is_footprint)
            select key, true from metraz.source_footprints union select key, true from metraz.source_models;
            insert into stale_transactions select id from metraz.source_transactions
        """)
