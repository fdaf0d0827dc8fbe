"""Loads sources, each wholly or not at all, and records the attempts."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psycopg

from metraz import crs, progress
from metraz.db.connection import Connection, rows, value
from metraz.derive.steps import WRITER_LOCK, deriving, dropping_temporary_tables
from metraz.errors import NoDataError, UnusableDataError
from metraz.failures import USER_ERRORS, code_of, explain
from metraz.load.ahead import Background, ReadAhead
from metraz.load.merge import UNOWNED, merge_source
from metraz.load.messages import Message
from metraz.load.staging import stage_source
from metraz.readers.reading import ReadOptions
from metraz.timing import timed

DISPUTES = """
    select d.source, count(*), min(o.source_id) as example
    from outcomes as o join metraz.datasets as d on d.id = o.disputed_by
    where (o.rank > 0 or o.entity in ('footprint', 'model')) and d.source <> %s
    group by d.source order by d.source
"""
# Of a source's transactions, how many sold each kind of property, or have each reason for being no sale.
SALES_COUNTS = """
    select case when is_repeat then 'repeat' else coalesce(why_no_sale, property_kind) end, count(*)
    from metraz.source_transactions as said
    join metraz.derived_transactions as t using (key)
    left join (select transaction_key as key, is_repeat from metraz.derived_sales where is_own and is_repeat) as repeats
         using (key)
    where said.dataset_id = any (array(select id from metraz.datasets where source = %s and kind in ('rcn', 'sales')))
    group by 1 order by 2 desc, 1
"""
NOTHING_BUT_SALES = "select bool_and(source in ('rcn', 'sales')) from staged_files"


class LoadOptions(NamedTuple):
    source_crs: str | None = None
    layer: str | None = None
    # Whether BDOT10k files hold their whole county. None leaves it to their names.
    complete: bool | None = None
    force: bool = False


class LoadReport(NamedTuple):
    load_id: int
    added: int
    changed: int
    unchanged: int
    rejected: int
    retired: int
    removed: int
    older: int
    warnings: list[str]
    # How many of the source's are sales, under house, flat and plot, and how many are not, under each reason's code.
    transactions: dict[str, int]


class Load(NamedTuple):
    """`source` names the attempt in `metraz.loads`, and `file_name` stands for `path` in messages."""

    path: Path
    source: str
    file_name: str
    options: LoadOptions = LoadOptions()
    may_be_empty: bool = True
    # From `layers_loaded`.
    loaded_before: frozenset[str] = frozenset()


@contextmanager
def _attempts(db: Connection, sources: list[str]) -> Iterator[list[int]]:
    """The records are written outside the loads' transaction, so that they outlive a failure."""
    if not value(db, "select pg_try_advisory_lock(%s)", WRITER_LOCK):
        progress.tell("Waiting for another load to finish")
        db.execute("select pg_advisory_lock(%s)", [WRITER_LOCK])
    load_ids = []
    try:
        _record_error(db, value(db, "select array(select id from metraz.loads where status = 'running')"), None)
        start = "insert into metraz.loads (source, started_at, status) values (%s, now(), 'running') returning id"
        load_ids = [value(db, start, source) for source in sources]
        yield load_ids
    except BaseException as error:
        with suppress(psycopg.Error):
            _record_error(db, load_ids, error)
        raise
    finally:
        with suppress(psycopg.Error):
            db.execute("select pg_advisory_unlock(%s)", [WRITER_LOCK])


def _record_error(db: Connection, load_ids: list[int], error: BaseException | None) -> None:
    """With no error, they were killed, and nobody knows when."""
    cause = error or KeyboardInterrupt()
    db.execute(
        """update metraz.loads
           set status = 'failed', finished_at = case when %s then clock_timestamp() end, error = %s, error_code = %s
           where id = any (%s)""",
        [error is not None, explain(cause), code_of(cause), load_ids],
    )


def record_failure(db: Connection, source: str, error: Exception) -> None:
    """For a source that failed before it could be read."""
    with _attempts(db, [source]) as load_ids:
        _record_error(db, load_ids, error)


def _store(db: Connection, load_id: int, load: Load, messages: Iterable[Message]) -> LoadReport:
    with timed("read"):
        passed_over = stage_source(db, load.file_name, messages, load.options.complete)
    with timed("merge"):
        merge_source(db, load_id, load.source, load.file_name, passed_over, load.options.force)
        query = "select added, changed, unchanged, rejected, retired, removed from metraz.loads where id = %s"
        counts = rows(db, query, [load_id])[0]
        # A county may have no sales yet, but it has buildings.
        if not (load.may_be_empty or any(counts.values()) or value(db, NOTHING_BUT_SALES)):
            raise NoDataError(f"{load.file_name} holds no buildings or sales, so it was not taken for data")
        db.execute("select metraz._analyze_grown_tables()")
    warnings = [f"passed over {each.error}" for each in passed_over if isinstance(each.error, UnusableDataError)]
    warnings += [
        f"{row['source']} gives {row['count']:,} of these, such as {row['example']}, otherwise under the same version. "
        "The source loaded last is believed."
        for row in rows(db, DISPUTES, [UNOWNED])
    ]
    older = value(db, "select count(*) from outcomes where outcome = 'older'")
    return LoadReport(load_id, **counts, older=older, warnings=warnings, transactions={})


def layers_loaded(db: Connection, source: str) -> frozenset[str]:
    """The files and layers of buildings of the user's own that this source has given."""
    query = "select array(select name from metraz.datasets where source = %s and kind = 'polygons')"
    return frozenset(value(db, query, source))


def _read(load: Load) -> Iterator[Message]:
    # Arrow takes a fifth of a second to import, and most reloads read nothing.
    from metraz.load.reading import read_source

    options = ReadOptions(layer=load.options.layer, loaded_before=load.loaded_before)
    if name := load.options.source_crs:
        options = options._replace(
            source_srid=crs.horizontal_srid(name), longitude_first=crs.says_longitude_first(name)
        )
    yield from read_source(load.path, load.file_name, options)


class BegunLoad(NamedTuple):
    load: Load
    messages: ReadAhead[Message]


def begin_reading(load: Load, background: Background) -> BegunLoad:
    """It needs no database, and so can begin while an earlier load is being stored."""
    return BegunLoad(load, ReadAhead(_read(load), background))


def _with_sales_counted(db: Connection, load: Load, outcome: LoadReport | Exception) -> LoadReport | Exception:
    if isinstance(outcome, Exception):
        return outcome
    return outcome._replace(transactions=dict(db.execute(SALES_COUNTS, [load.source]).fetchall()))


def store_together(db: Connection, begun: list[BegunLoad]) -> list[LoadReport | Exception]:
    """One transaction, with a savepoint for each source. Deriving once costs a third of doing so after each."""
    outcomes: list[LoadReport | Exception] = []
    loads = [each.load for each in begun]
    with _attempts(db, [load.source for load in loads]) as load_ids, db.transaction(), deriving(db):
        for load_id, (load, messages) in zip(load_ids, begun, strict=True):
            try:
                with closing(messages), db.transaction(), dropping_temporary_tables(db):
                    outcomes.append(_store(db, load_id, load, messages))
            except USER_ERRORS as error:
                if db.broken:
                    raise
                _record_error(db, [load_id], error)
                outcomes.append(error)
        if any(isinstance(outcome, LoadReport) for outcome in outcomes):
            progress.tell("Linking and estimating")
    return [_with_sales_counted(db, load, outcome) for load, outcome in zip(loads, outcomes, strict=True)]


def load_together(db: Connection, loads: list[Load]) -> list[LoadReport | Exception]:
    background = Background()
    begun = [begin_reading(load, background) for load in loads]
    try:
        return store_together(db, begun)
    finally:
        for each in begun:
            each.messages.close()
