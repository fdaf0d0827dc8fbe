"""Loads sources, each wholly or not at all, and records the attempts."""

import re
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psycopg

from metraz import crs
from metraz.db import definitions
from metraz.db.connection import Connection, rows, value
from metraz.errors import MetrazError
from metraz.failures import USER_ERRORS, explain
from metraz.pipeline.ahead import read_ahead
from metraz.pipeline.derive import WRITER_LOCK, deriving, dropping_temporary_tables
from metraz.pipeline.reading import Message, read_source
from metraz.pipeline.staging import stage_source
from metraz.pipeline.timing import stage
from metraz.readers.records import ReadOptions

# A county loses about one building in a hundred between editions.
PLAUSIBLE_RETIRED_SHARE = 0.1
ALWAYS_PLAUSIBLE_RETIRED = 5
# Of the files that are passed over, those that the user surely meant to load.
SHOULD_HOLD_DATA = re.compile(
    r"(?i)table of sales with|\.(gml|xml|geojson|gpkg|shp|parquet|csv): is (empty|a web page)"
)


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
    older: int
    warnings: list[str]


class Load(NamedTuple):
    """`source` names the attempt in `metraz.loads`, and `file_name` stands for `path` in messages."""

    path: Path
    source: str
    file_name: str
    options: LoadOptions = LoadOptions()
    may_be_empty: bool = True


@contextmanager
def _attempts(db: Connection, sources: list[str]) -> Iterator[list[int]]:
    """The records are written outside the loads' transaction, so that they outlive a failure."""
    if not value(db, "select pg_try_advisory_lock(%s)", WRITER_LOCK):
        print("Waiting for another load to finish", file=sys.stderr)
        db.execute("select pg_advisory_lock(%s)", [WRITER_LOCK])
    load_ids = []
    try:
        db.execute("update metraz.loads set status = 'failed', error = 'it was interrupted' where status = 'running'")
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


def _record_error(db: Connection, load_ids: list[int], error: BaseException) -> None:
    db.execute(
        "update metraz.loads set status = 'failed', finished_at = clock_timestamp(), error = %s where id = any (%s)",
        [explain(error), load_ids],
    )


def record_failure(db: Connection, source: str, error: Exception) -> None:
    """For a source that failed before it could be read."""
    with _attempts(db, [source]) as load_ids:
        _record_error(db, load_ids, error)


def _reject_unplaced(db: Connection) -> None:
    db.execute(definitions.script("load", "reject_unplaced"))
    for file in rows(db, "select * from misplaced_files limit 1"):
        raise MetrazError(
            f"{file['name']}: read as EPSG:{file['srid']}, it lies far outside the area of this database's "
            f"EPSG:{value(db, 'select metraz.srid()')}. If longitude and latitude are swapped, swap them. "
            "If it is in another CRS, give that with --source-crs. If it is from another "
            "country, load it into a new database set up with METRAZ_SRID."
        )


def _retire(db: Connection, force: bool) -> int:
    db.execute(definitions.script("load", "retire"))
    counties = rows(db, "select * from retirements")
    for county in counties:
        before = county["before"]
        if not force and county["retired"] > max(ALWAYS_PLAUSIBLE_RETIRED, PLAUSIBLE_RETIRED_SHARE * before):
            raise MetrazError(
                f"this edition would retire {county['retired']:,} of the {before:,} buildings of county "
                f"{county['county']}. If it holds only part of the county, add --partial; if it is right, --force."
            )
    return sum(county["retired"] for county in counties)


def _merge(db: Connection, name: str, force: bool) -> int:
    """Returns how many buildings were retired."""
    _reject_unplaced(db)
    db.execute(definitions.script("load", "join_register", "compare"))
    if not value(db, "select exists (select from outcomes)"):
        for first in rows(db, "select *, count(*) over () from staged_rejections limit 1"):
            raise MetrazError(
                f"{name}: none of its {first['count']:,} features could be loaded; "
                f"{first['source_id']}, for one, because {first['reason']}"
            )
    db.execute(definitions.script("load", "merge"))
    return _retire(db, force)


def _report(db: Connection, load_id: int, retired: int, passed_over: list[str]) -> LoadReport:
    db.execute("select set_config('metraz.load_id', %s, true)", [str(load_id)])
    db.execute(definitions.script("load", "record"))
    counts = db.execute(
        "update metraz.loads set retired = %s where id = %s returning added, changed, unchanged, rejected, retired",
        [retired, load_id],
    ).fetchall()[0]
    warnings = [
        f"the new data for county {row['county']} lies {row['distance_m'] / 1000:.0f} km from its earlier data. "
        "Its axes may be swapped."
        for row in rows(db, "select * from strayed_counties")
    ]
    warnings += [f"passed over {reason}" for reason in passed_over if SHOULD_HOLD_DATA.search(reason)]
    older = value(db, "select count(*) from outcomes where outcome = 'older'")
    return LoadReport(load_id, *counts, older=older, warnings=warnings)  # type: ignore[misc]


def _store(db: Connection, load_id: int, load: Load, messages: Iterator[Message]) -> LoadReport:
    with stage("read"):
        passed_over = stage_source(db, load.file_name, messages, load.options.complete)
    with stage("merge"):
        report = _report(db, load_id, _merge(db, load.file_name, load.options.force), passed_over)
        if not (load.may_be_empty or report.added or report.changed or report.unchanged):
            raise MetrazError(f"{load.file_name} holds no buildings or sales, so it was not taken for data")
        db.execute("select metraz._analyze_grown_tables()")
    return report


def _read(load: Load) -> Iterator[Message]:
    source_crs, layer = load.options.source_crs, load.options.layer
    yield from read_source(
        load.path, load.file_name, ReadOptions(crs.horizontal_srid(source_crs) if source_crs else None, layer)
    )


def load_together(db: Connection, loads: list[Load]) -> list[LoadReport | Exception]:
    """One transaction, with a savepoint for each source. Deriving once costs a third of doing so after each."""
    outcomes: list[LoadReport | Exception] = []
    with (
        _attempts(db, [load.source for load in loads]) as load_ids,
        read_ahead(list(map(_read, loads))) as streams,
        db.transaction(),
        deriving(db),
    ):
        for load_id, load, messages in zip(load_ids, loads, streams, strict=True):
            try:
                with closing(messages), db.transaction(), dropping_temporary_tables(db):
                    outcomes.append(_store(db, load_id, load, messages))
            except USER_ERRORS as error:
                if db.broken:
                    raise
                _record_error(db, [load_id], error)
                outcomes.append(error)
        if any(isinstance(outcome, LoadReport) for outcome in outcomes):
            print("Linking and estimating", file=sys.stderr)
    return outcomes
