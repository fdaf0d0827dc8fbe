"""One load for the workbench. It tells of its progress in lines of JSON."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from metraz import progress
from metraz.db.connection import Connection
from metraz.db.facts import first_rejections
from metraz.failures import USER_ERRORS, code_of, explain
from metraz.load.loads import LoadOptions, LoadReport
from metraz.server import session
from metraz.sources.locations import Source, county_sources
from metraz.sources.refresh import NotPublished, Occasion, Outcome, recorded_sources, refresh
from metraz.web import uploads

TELL_EVERY_S = 0.3


def _tell(**message: Any) -> None:
    sys.stdout.write(json.dumps(message) + "\n")
    sys.stdout.flush()


class JsonListener(progress.Listener):
    def tell(self, news: str) -> None:
        _tell(news=news)

    def warn(self, doubt: str) -> None:
        _tell(news=doubt)

    @contextmanager
    def counting(self, unit: str, total: int | None, done: int) -> Iterator[progress.Advance]:
        told_at = 0.0

        def advance(amount: int) -> None:
            nonlocal done, told_at
            done += amount
            if time.monotonic() > told_at + TELL_EVERY_S:
                told_at = time.monotonic()
                _tell(unit=unit.strip(), done=done, total=total)

        yield advance
        _tell(unit="", done=0, total=None)


def _described(db: Connection, outcome: Outcome) -> dict[str, Any]:
    match outcome:
        case Exception():
            error = uploads.without_folders(explain(outcome))
            return {"outcome": "failed", "code": code_of(outcome), "error": error}
        case LoadReport():
            rejections = first_rejections(db, outcome.load_id)
            reasons = [f"{source_id}: {reason}" if source_id else reason for source_id, reason in rejections]
            return {"outcome": "loaded", **outcome._asdict(), "remarks": outcome.warnings + reasons}
        case NotPublished():
            return {"outcome": "not_published"}
    return {"outcome": "unchanged"}


def _settle_upload(db: Connection, source: Source, *, has_failed: bool) -> None:
    """One that failed is dropped, and the version that it was to replace comes back."""
    folder = Path(source.location)
    if not has_failed:
        uploads.drop_earlier(folder)
    elif uploads.take_back(folder):
        list(refresh(db, [source], Occasion.NOW))


def load(db: Connection, what: str, which: str = "") -> None:
    """`what` is county, folder or reload."""
    if what == "reload":
        sources, occasion = recorded_sources(db), Occasion.SCHEDULED
    else:
        sources, occasion = (
            county_sources(which, LoadOptions()) if what == "county" else [Source(which)],
            Occasion.NAMED,
        )
    for source, outcome in refresh(db, sources, occasion):
        _tell(source=source.name if source.county else Path(source.name).name, **_described(db, outcome))
        if what == "folder":
            _settle_upload(db, source, has_failed=isinstance(outcome, Exception))


if __name__ == "__main__":
    progress.listen(JsonListener())
    database, *arguments = sys.argv[1:]
    try:
        with session.connect(database or None) as connection:
            load(connection, *arguments)
    except USER_ERRORS as error:
        _tell(source="", outcome="failed", code=code_of(error), error=explain(error))
