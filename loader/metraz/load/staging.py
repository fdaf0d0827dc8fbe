"""Copies a source's rows into temporary tables, and places their geometry while more is being read."""

import pickle
import re
from collections import Counter
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from psycopg import sql

from metraz import crs, progress
from metraz.db import definitions
from metraz.db.connection import Connection, value
from metraz.errors import MetrazError
from metraz.load.reading import File, Message, PassedOver, Rows, StartOver
from metraz.readers.layers import SHAPEFILE_COMPANIONS
from metraz.readers.records import TABLES

# GUGiK names a county's whole class this way.
COUNTY_EDITION = re.compile(r"PL\.PZGiK\.\d+\.(?:BDOT10k\.)?(\d{4})_+OT_BUBD_A\b[^/]*$", re.IGNORECASE)
PLACED_TOGETHER = 10_000


class _Staging:
    def __init__(self, db: Connection) -> None:
        db.execute(definitions.script("load", "staging"))
        self.db = db
        self.files: list[File] = []
        self.passed_over: list[PassedOver] = []
        self.records_by_file = Counter[int]()
        self._types: dict[Any, list[Any]] = {}
        self._srids: set[int | None] = {None}
        self._unplaced = 0

    def copy(self, kind: Any, rows: list[tuple[Any, ...]]) -> None:
        fields = ("file_no", "scope", *kind._fields)
        table, columns = sql.Identifier(TABLES[kind]), sql.SQL(", ").join(map(sql.Identifier, fields))
        if kind not in self._types:
            found = self.db.execute(sql.SQL("select {} from {} limit 0").format(columns, table), prepare=False)
            # A geometry's binary form is its WKB, and PostGIS's type is unknown to psycopg.
            codes = (column.type_code for column in found.description or ())
            self._types[kind] = [code if self.db.adapters.types.get(code) else "bytea" for code in codes]
        with self.db.cursor().copy(sql.SQL("copy {} ({}) from stdin (format binary)").format(table, columns)) as copy:
            copy.set_types(self._types[kind])
            for row in rows:
                copy.write_row(row)
        self.records_by_file[rows[0][0]] += len(rows)
        if "srid" in fields:
            for srid in set(map(itemgetter(fields.index("srid")), rows)) - self._srids:
                self._admit(srid)
            self._unplaced += len(rows)
            if self._unplaced >= PLACED_TOGETHER:
                self.place()

    def _admit(self, srid: int) -> None:
        if not value(self.db, "select exists (select from spatial_ref_sys where srid = %s)", srid):
            raise MetrazError(f"PostGIS does not know EPSG:{srid}. Give another code for it with --source-crs.")
        database_srid = value(self.db, "select metraz.srid()")
        box = crs.plausible_box(srid, database_srid) or (None,) * 4
        self.db.execute(
            "insert into crs_limits values (%s, st_makeenvelope(%s, %s, %s, %s), %s)", [srid, *box, database_srid]
        )
        self._srids.add(srid)

    def place(self) -> None:
        self.db.execute(definitions.script("load", "place"), prepare=False)
        self._unplaced = 0


def stage_source(db: Connection, name: str, messages: Iterator[Message], complete: bool | None) -> list[PassedOver]:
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
                    for kind, rows in pickle.loads(message.pickled).items():
                        staging.copy(kind, rows)
                        advance(len(rows))
                case PassedOver():
                    staging.passed_over.append(message)
                case StartOver():
                    db.execute("rollback to staging")
                    staging = _Staging(db)
    if not staging.files:
        # A shapefile's companions say nothing of why it was passed over.
        reasons = [each.error for each in staging.passed_over if not each.name.lower().endswith(SHAPEFILE_COMPANIONS)]
        if len(reasons or staging.passed_over) == 1:
            raise MetrazError(reasons[0] if reasons else staging.passed_over[0].error)
        raise MetrazError(f"{name}: none of its {len(staging.passed_over)} files holds buildings or sales")
    staging.place()
    for file in staging.files:
        is_complete = file.source == "bdot10k" and (
            bool(COUNTY_EDITION.search(file.name)) if complete is None else complete
        )
        features = None if file.source in ("rcn", "sales") else staging.records_by_file[file.number]
        db.execute(
            "insert into staged_files values (%s, %s, %s, %s, %s, %s)",
            [file.number, file.name, file.format, file.source, is_complete, features],
        )
    return staging.passed_over
