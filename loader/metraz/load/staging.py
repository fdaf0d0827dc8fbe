"""Copies a source's rows into temporary tables, and places their geometry while more is being read."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from metraz import crs, progress
from metraz.db import arrays, definitions
from metraz.db.connection import Connection, value
from metraz.db.facts import database_srid
from metraz.errors import CrsError, NoDataError
from metraz.load.entities import STAGED
from metraz.load.messages import File, Message, PassedOver, Rows, StartOver
from metraz.readers.members import SHAPEFILE_COMPANIONS

# How GUGiK names the file that holds all of a county's features of one kind.
COUNTY_EDITIONS = {
    "bdot10k": re.compile(r"PL\.PZGiK\.\d+\.(?:BDOT10k\.)?(\d{4})_+OT_BUBD_A\b[^/]*$", re.IGNORECASE),
    "prg": re.compile(r"PRG_(PunktyAdresowe|Ulice)_\d{4}\.shp$", re.IGNORECASE),
    "egib": re.compile(r"[/\\]\d{4}\.gpkg(:dzialki|:budynki)?$", re.IGNORECASE),
}
# Several of their records make one feature, so only the database can count them.
LINKED_SOURCES = ("rcn", "sales", "prg")
COPIED_TOGETHER_BYTES = 6 << 20


class _Staging:
    def __init__(self, db: Connection) -> None:
        db.execute(definitions.script("load", "staging"))
        self.db = db
        self.files: list[File] = []
        self.passed_over: list[PassedOver] = []
        self.records_by_file = Counter[int]()
        self._srids: set[int] = set()
        self._waiting: dict[Any, list[bytes]] = defaultdict(list)

    def take(self, rows: Rows) -> None:
        for srid in set(rows.srids) - self._srids:
            self._admit(srid)
        self.records_by_file[rows.file_number] += rows.row_count
        self._waiting[rows.kind].append(rows.encoded)
        if sum(map(len, self._waiting[rows.kind])) >= COPIED_TOGETHER_BYTES:
            self._copy(rows.kind)

    def _admit(self, srid: int) -> None:
        if not value(self.db, "select exists (select from spatial_ref_sys where srid = %s)", srid):
            raise CrsError(f"PostGIS does not know EPSG:{srid}. Give another code for it with --source-crs.")
        stored_srid = database_srid(self.db)
        box = crs.plausible_box(srid, stored_srid) or (None,) * 4
        self.db.execute(
            "insert into crs_limits values (%s, st_makeenvelope(%s, %s, %s, %s), %s)", [srid, *box, stored_srid]
        )
        self._srids.add(srid)

    def _copy(self, kind: Any) -> None:
        table, place_script = STAGED[kind]
        arrays.copy_encoded(self.db, table, ("file_no", *kind._fields), self._waiting.pop(kind))
        if place_script:
            self.db.execute(definitions.script("load", place_script), prepare=False)

    def finish(self, complete: bool | None) -> None:
        for kind in list(self._waiting):
            self._copy(kind)
        for file in self.files:
            is_complete = False
            if edition := COUNTY_EDITIONS.get(file.source):
                is_complete = bool(edition.search(file.name)) if complete is None else complete
            features = None if file.source in LINKED_SOURCES else self.records_by_file[file.number]
            self.db.execute(
                """insert into staged_files (file_no, name, format, source, is_complete, features, has_unsure_axes)
                   values (%s, %s, %s, %s, %s, %s, %s)""",
                [file.number, file.name, file.format, file.source, is_complete, features, file.has_unsure_axes],
            )


def _why_nothing_was_read(name: str, passed_over: list[PassedOver]) -> Exception:
    # A shapefile's companions say nothing of why it was passed over.
    telling = [each for each in passed_over if not each.name.lower().endswith(SHAPEFILE_COMPANIONS)] or passed_over
    if len(telling) == 1:
        return telling[0].error
    return NoDataError(f"{name}: none of its {len(passed_over)} files holds buildings, addresses, parcels or sales")


def stage_source(db: Connection, name: str, messages: Iterable[Message], complete: bool | None) -> list[PassedOver]:
    db.execute("savepoint staging")
    staging = _Staging(db)
    with progress.counting(" records") as advance:
        for message in messages:
            match message:
                case File():
                    progress.tell(f"Reading {message.name} ({message.format})")
                    for note in message.notes:
                        progress.tell(f"  {note}")
                    staging.files.append(message)
                case Rows():
                    staging.take(message)
                    advance(message.row_count)
                case PassedOver():
                    staging.passed_over.append(message)
                case StartOver():
                    db.execute("rollback to staging")
                    staging = _Staging(db)
    if not staging.files:
        raise _why_nothing_was_read(name, staging.passed_over)
    staging.finish(complete)
    return staging.passed_over
