"""Loads a source and remembers it, so that a reload can tell whether it has changed."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from metraz.db.connection import Connection, rows, value
from metraz.errors import MetrazError, NotPublishedError
from metraz.failures import USER_ERRORS, explain
from metraz.pipeline.load import Load, LoadOptions, LoadReport, load_together, record_failure
from metraz.readers.members import files_in
from metraz.sources import counties
from metraz.sources.secrets import without_secrets

COUNTY_PART = re.compile(r"county (\d{4}) (\w+)")
URL = re.compile(r"https?://", re.IGNORECASE)
# What a load did, or in a few words why there was none, or why it failed.
Outcome = LoadReport | str | Exception


class Source(NamedTuple):
    location: str  # an absolute path, an address, or "county 2062 rcn"
    options: LoadOptions

    @property
    def name(self) -> str:
        return without_secrets(self.location) if URL.match(self.location) else self.location

    @property
    def county(self) -> str | None:
        return part[1] if (part := COUNTY_PART.fullmatch(self.location)) else None


def sources_named(argument: str, options: LoadOptions) -> list[Source]:
    if URL.match(argument):
        return [Source(argument, options)]
    if "://" in argument:
        raise MetrazError(f"only http and https addresses can be loaded, not {argument.partition(':')[0]}")
    path = Path(argument).expanduser()
    if argument and (path.exists() or "/" in argument or re.fullmatch(r"\.\w+", path.suffix)):
        # Not resolved: a link such as `latest.zip` is followed anew at each reload.
        return [Source(str(path.absolute()), options)]
    code = counties.find_county(argument).code
    options = options._replace(complete=options.complete is not False)
    return [Source(f"county {code} {part}", options) for part in counties.TEMPLATES]


def recorded_sources(db: Connection, force: bool) -> list[Source]:
    return [
        Source(row["location"], LoadOptions(row["source_crs"], row["layer"], row["complete"], force))
        for row in rows(db, "select * from metraz.sources order by id")
    ]


@contextmanager
def on_disk(location: str) -> Iterator[Path]:
    part = COUNTY_PART.fullmatch(location)
    if not part and not URL.match(location):
        yield Path(location)
        return
    from metraz.sources.download import downloaded

    urls = counties.addresses(*part.groups()) if part else [location]
    with ExitStack() as held:
        for url in urls:
            try:
                path = held.enter_context(downloaded(url))
                break
            except NotPublishedError:
                if url == urls[-1]:
                    raise
        yield path


def _content_digest(path: Path) -> str:
    files = files_in(path)
    if path.suffix.lower() == ".shp":
        files = sorted(file for file in path.parent.iterdir() if file.stem == path.stem and file.is_file()) or files
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _remember(db: Connection, source: Source, digest: str | None) -> None:
    db.execute(
        """insert into metraz.sources (location, source_crs, layer, complete, content_digest, checked_at)
           values (%s, %s, %s, %s, %s, now())
           on conflict (location) do update
           set (source_crs, layer, complete, content_digest, checked_at, error)
             = (excluded.source_crs, excluded.layer, excluded.complete, excluded.content_digest, now(), null)""",
        [source.name, source.options.source_crs, source.options.layer, source.options.complete, digest],
    )


def _note_failure(db: Connection, source: Source, error: Exception) -> None:
    # A mistyped path is forgotten. A county's part is retried by every reload.
    if source.county and not _loaded_digest(db, source):
        _remember(db, source, None)
    db.execute("update metraz.sources set error = %s where location = %s", [explain(error), source.name])


def _loaded_digest(db: Connection, source: Source) -> Any:
    return value(db, "select content_digest from metraz.sources where location = %s", source.name)


def _refresh_together(db: Connection, sources: list[Source], skip_unchanged: bool) -> dict[Source, Outcome]:
    outcomes: dict[Source, Outcome] = {}
    loads: dict[Source, Load] = {}
    digests: dict[Source, str | None] = {}
    with ExitStack() as held:
        # In one order, so that two commands cannot each hold a download that the other waits for.
        for source in sorted(sources, key=lambda source: source.name):
            try:
                path = held.enter_context(on_disk(source.location))
                digests[source] = _content_digest(path)
            except USER_ERRORS as error:
                if isinstance(error, NotPublishedError) and source.county and not _loaded_digest(db, source):
                    outcomes[source], digests[source] = "not published", None
                else:
                    record_failure(db, source.name, error)
                    outcomes[source] = error
                continue
            if (skip_unchanged or source.county) and digests[source] == _loaded_digest(db, source):
                outcomes[source] = "unchanged since it was last loaded"
            else:
                file_name = f"{source.name}/{path.name}" if source.county else source.name
                loads[source] = Load(path, source.name, file_name, source.options, str(path) == source.location)
        if due := [source for source in sources if source in loads]:
            try:
                outcomes.update(zip(due, load_together(db, [loads[source] for source in due]), strict=True))
            except USER_ERRORS as error:
                if db.broken:
                    raise
                outcomes.update(dict.fromkeys(due, error))
    for source in sources:
        if isinstance(outcome := outcomes[source], Exception):
            _note_failure(db, source, outcome)
        else:
            _remember(db, source, digests[source])
    return outcomes


def refresh(db: Connection, sources: list[Source], *, skip_unchanged: bool) -> Iterator[tuple[Source, Outcome]]:
    """A county's parts are loaded together, and so are as many other sources at a time."""
    for _, same_county in groupby(dict.fromkeys(sources), lambda source: source.county):
        waiting = list(same_county)
        for start in range(0, len(waiting), len(counties.TEMPLATES)):
            outcomes = _refresh_together(
                db, together := waiting[start : start + len(counties.TEMPLATES)], skip_unchanged
            )
            yield from ((source, outcomes[source]) for source in together)


def names_of(argument: str) -> list[str]:
    """What an argument may be recorded as: itself, a full path, or a county's parts."""
    if COUNTY_PART.fullmatch(argument):
        return [argument]
    return [source.name for source in sources_named(argument, LoadOptions())]


def forget(db: Connection, names: list[str]) -> int:
    return db.execute("delete from metraz.sources where location = any (%s)", [names]).rowcount
