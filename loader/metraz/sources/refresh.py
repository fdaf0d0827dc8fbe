"""Loads a source and remembers it, so that a reload can tell whether it has changed."""

import hashlib
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing
from datetime import date, timedelta
from enum import Enum
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import metraz.readers
from metraz.db import definitions
from metraz.db.connection import Connection, rows
from metraz.errors import NotPublishedError
from metraz.failures import USER_ERRORS, explain
from metraz.load.ahead import Background
from metraz.load.loads import (
    BegunLoad,
    Load,
    LoadOptions,
    LoadReport,
    begin_reading,
    layers_loaded,
    record_failure,
    store_together,
)
from metraz.readers.members import files_in, files_of_shapefile, printable
from metraz.sources import counties
from metraz.sources.locations import Source, on_disk

SOURCES_TOGETHER = len(counties.PARTS)
GROUPS_AHEAD = 2
# Naming a voivodeship again goes on where it stopped, and so passes over what was checked this lately.
RESUMED_WITHIN = timedelta(days=1)
# In the order of their last loads, so that reading them again does not change which wins a tie.
RECORDED = """
    select * from metraz.sources
    order by (select max(load_id) from metraz.datasets where source = location) nulls last, id
"""


class Occasion(Enum):
    NAMED = "the user has named the source"
    SCHEDULED = "a reload, which fetches only what is due"
    NOW = "a reload that fetches everything"


class Unchanged(NamedTuple):
    pass


class NotPublished(NamedTuple):
    pass


class NotDue(NamedTuple):
    until: date


Outcome = LoadReport | Unchanged | NotPublished | NotDue | Exception


@cache
def reader_digest() -> str:
    """Changes when a reader, or the way that its records are stored, is mended."""
    files = [*Path(metraz.readers.__file__).parent.rglob("*.py"), *(definitions.SQL_DIR / "load").rglob("*.sql")]
    return _digest(sorted(files, key=lambda file: file.name))


def _digest(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _content_digest(path: Path) -> str:
    files = files_of_shapefile(path) or files_in(path)
    # A user's rows are recorded under their file's name, so a renamed file is a change.
    names = "\n".join(printable(str(file.relative_to(path))) for file in files) if path.is_dir() else ""
    return hashlib.sha256((_digest(files) + names).encode()).hexdigest()


def recorded_sources(db: Connection, force: bool = False) -> list[Source]:
    recorded = [
        Source(row["location"], LoadOptions(row["source_crs"], row["layer"], row["complete"], force))
        for row in rows(db, RECORDED)
    ]
    # A county's parts stay together, at the place of the first.
    places: dict[str, int] = {}
    return sorted(recorded, key=lambda source: places.setdefault(source.county or source.location, len(places)))


def _record_of(db: Connection, source: Source) -> dict[str, Any]:
    """Empty if it is not followed."""
    found = rows(db, "select *, now() - checked_at as age from metraz.sources where location = %s", [source.name])
    return found[0] if found else {}


def _remember(db: Connection, source: Source, digest: str | None, *, was_checked: bool) -> None:
    db.execute(
        """insert into metraz.sources as old (
               location, source_crs, layer, complete, content_digest, reader_digest, checked_at)
           values (%(name)s, %(source_crs)s, %(layer)s, %(complete)s, %(digest)s, %(reader)s, now())
           on conflict (location) do update
           set (source_crs, layer, complete, content_digest, reader_digest, checked_at, error)
             = (excluded.source_crs, excluded.layer, excluded.complete, excluded.content_digest, excluded.reader_digest,
                case when %(was_checked)s then now() else old.checked_at end, null)""",
        source.options._asdict()
        | {"name": source.name, "digest": digest, "reader": reader_digest(), "was_checked": was_checked},
    )


def _note_failure(db: Connection, source: Source, error: Exception) -> None:
    # A mistyped path is forgotten. A county's part is retried by every reload.
    if source.county and not _record_of(db, source):
        _remember(db, source, None, was_checked=True)
    db.execute("update metraz.sources set error = %s where location = %s", [explain(error), source.name])


def _check_every(source: Source, occasion: Occasion) -> timedelta:
    if occasion == Occasion.SCHEDULED:
        return counties.check_every(source.location)
    if source.is_of_region:
        return max(counties.check_every(source.location), RESUMED_WITHIN)
    return timedelta(0)


def _is_due(source: Source, record: dict[str, Any], occasion: Occasion) -> bool:
    if source.options.force or not record or record["error"] or record["age"] >= _check_every(source, occasion):
        return True
    if source.part and counties.PARTS[source.part].every_county_has_it and not record["content_digest"]:
        return True
    from metraz.sources.download import is_cheap_to_check

    return occasion == Occasion.SCHEDULED and any(map(is_cheap_to_check, source.urls))


def _must_be_read_again(source: Source, record: dict[str, Any], occasion: Occasion) -> bool:
    """Even if its content is as it was."""
    options = source.options
    is_read_as_before = all(record.get(name) == getattr(options, name) for name in ("source_crs", "layer", "complete"))
    is_named_file = occasion == Occasion.NAMED and not source.county
    return options.force or is_named_file or not is_read_as_before or record.get("reader_digest") != reader_digest()


class _Known(NamedTuple):
    """What the database says of a source. It is asked first, since fetching runs in a thread with no connection."""

    record: dict[str, Any]
    layers: frozenset[str]


class _Fetched(NamedTuple):
    # What to load, or why there is nothing to.
    result: Load | BegunLoad | Outcome
    digest: str | None = None
    was_checked: bool = True


def _fetch(source: Source, known: _Known, occasion: Occasion, held: ExitStack) -> _Fetched:
    record = known.record
    loaded_digest = record.get("content_digest")
    is_due, must_read = _is_due(source, record, occasion), _must_be_read_again(source, record, occasion)
    if not is_due and not (must_read and loaded_digest):
        until = record["checked_at"] + _check_every(source, occasion)
        return _Fetched(NotDue(until.date()), loaded_digest, was_checked=False)
    try:
        path = held.enter_context(on_disk(source, may_use_copy=not is_due))
        digest = _content_digest(path)
    except USER_ERRORS as error:
        may_be_absent = source.part and not counties.PARTS[source.part].every_county_has_it and not loaded_digest
        return _Fetched(NotPublished() if isinstance(error, NotPublishedError) and may_be_absent else error)
    if digest == loaded_digest and not must_read:
        return _Fetched(Unchanged(), digest)
    file_name = f"{source.name}/{path.name}" if source.county else source.name
    load = Load(path, source.name, file_name, source.options, not source.urls, known.layers)
    return _Fetched(load, digest, is_due)


class _Group:
    """Sources that are committed together. They are fetched and read in the background from the start."""

    def __init__(self, db: Connection, sources: list[Source], occasion: Occasion, threads: _Threads) -> None:
        self.sources, self._held = sources, ExitStack()
        known = {source: _Known(_record_of(db, source), layers_loaded(db, source.name)) for source in sources}
        self._fetched: Future[dict[Source, _Fetched]] = threads.fetching.submit(self._begin, known, occasion, threads)

    def _begin(self, known: dict[Source, _Known], occasion: Occasion, threads: _Threads) -> dict[Source, _Fetched]:
        # In one order, so that two commands cannot each hold a download that the other waits for.
        by_name = sorted(self.sources, key=lambda source: source.name)
        fetched = {source: _fetch(source, known[source], occasion, self._held) for source in by_name}
        for source in self.sources:
            if isinstance(load := fetched[source].result, Load):
                begun = begin_reading(load, threads.reading)
                self._held.callback(begun.messages.close)
                fetched[source] = fetched[source]._replace(result=begun)
        return fetched

    def store(self, db: Connection) -> dict[Source, Outcome]:
        fetched = self._fetched.result()
        outcomes: dict[Source, Any] = {source: fetched[source].result for source in self.sources}
        for source, outcome in outcomes.items():
            if isinstance(outcome, Exception):
                record_failure(db, source.name, outcome)
        loads = {source: each for source, each in outcomes.items() if isinstance(each, BegunLoad)}
        try:
            outcomes.update(zip(loads, store_together(db, list(loads.values())) if loads else [], strict=True))
        except USER_ERRORS as error:
            if db.broken:
                raise
            outcomes.update(dict.fromkeys(loads, error))
        for source, outcome in outcomes.items():
            if isinstance(outcome, Exception):
                _note_failure(db, source, outcome)
            else:
                _remember(db, source, fetched[source].digest, was_checked=fetched[source].was_checked)
        return outcomes

    def close(self) -> None:
        """Lets go of its downloads: now, or if one is still arriving, once it has."""
        self._fetched.add_done_callback(lambda _: self._held.close())


class _Threads(NamedTuple):
    fetching: Background
    reading: Background


def _in_groups(sources: list[Source]) -> Iterator[list[Source]]:
    """A county's parts are loaded together, and so are as many other sources at a time."""
    for _, same_county in groupby(sources, lambda source: source.county):
        waiting = list(same_county)
        for start in range(0, len(waiting), SOURCES_TOGETHER):
            yield waiting[start : start + SOURCES_TOGETHER]


def refresh(db: Connection, sources: list[Source], occasion: Occasion) -> Iterator[tuple[Source, Outcome]]:
    """While one group is merged and derived, the next are fetched and read."""
    threads, begun = _Threads(Background(), Background()), deque[_Group]()
    waiting = deque(_in_groups(sources))
    try:
        while waiting or begun:
            while waiting and len(begun) <= GROUPS_AHEAD:
                begun.append(_Group(db, waiting.popleft(), occasion, threads))
            with closing(begun.popleft()) as group:
                outcomes = group.store(db)
            yield from outcomes.items()
    finally:
        for group in begun:
            group.close()


def sources_with_shared_rows(db: Connection) -> list[Source]:
    """The files and addresses last read by release 0.2.0, in which sources overwrote each other's rows."""
    names = {row["location"] for row in rows(db, "select location from metraz.sources where reader_digest is null")}
    return [source for source in recorded_sources(db) if source.location in names and not source.county]


def forget(db: Connection, names: list[str]) -> int:
    return db.execute("delete from metraz.sources where location = any (%s)", [names]).rowcount
