"""Streams a source's records into temporary tables."""

import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from psycopg import sql

from metraz.db import definitions
from metraz.db.connection import Connection
from metraz.errors import MetrazError, UnknownFormatError
from metraz.readers.formats import readings
from metraz.readers.members import Member, naming_file, walk
from metraz.readers.records import TABLES, Reading, ReadOptions

BATCH_RECORDS = 5000
BATCH_BYTES = 16 << 20
# GUGiK names a county's whole class this way.
COUNTY_EDITION = re.compile(r"PL\.PZGiK\.\d+\.(?:BDOT10k\.)?(\d{4})_+OT_BUBD_A\b[^/]*$", re.IGNORECASE)


class Stage:
    def __init__(self, db: Connection, complete: bool | None) -> None:
        self._db, self._complete = db, complete
        self._batches: dict[Any, list[tuple[Any, ...]]] = defaultdict(list)
        self.files = 0
        self.srids: set[int] = set()
        db.execute(definitions.script("load", "staging"))

    def _flush(self) -> None:
        for kind, records in self._batches.items():
            table = sql.Identifier(TABLES[kind])
            columns = sql.SQL(", ").join(map(sql.Identifier, ("file_no", "scope", *kind._fields)))
            cursor = self._db.execute(sql.SQL("select {} from {} limit 0").format(columns, table))
            # A geometry's binary form is its WKB, and PostGIS's type is unknown to psycopg.
            known = self._db.adapters.types
            types = [
                column.type_code if known.get(column.type_code) else "bytea" for column in cursor.description or ()
            ]
            with cursor.copy(sql.SQL("copy {} ({}) from stdin (format binary)").format(table, columns)) as copy:
                copy.set_types(types)
                for record in records:
                    copy.write_row(record)
            if "srid" in kind._fields:
                at = 2 + kind._fields.index("srid")
                self.srids.update(record[at] for record in records if record[at])
        self._batches.clear()

    def _add(self, reading: Reading) -> None:
        self.files += 1
        print(f"Reading {reading.name} ({reading.format})", file=sys.stderr)
        edition = COUNTY_EDITION.search(reading.name)
        is_complete = reading.source == "bdot10k" and (bool(edition) if self._complete is None else self._complete)
        self._db.execute(
            "insert into staged_files values (%s, %s, %s, %s, %s)",
            [self.files, reading.name, reading.format, reading.source, is_complete],
        )
        origin = (self.files, 0 if reading.links_across_files else self.files)
        features = count = size = 0
        for record in reading.records:
            self._batches[type(record)].append(origin + record)
            features += 1
            count += 1
            size += len(getattr(record, "surfaces", None) or getattr(record, "geom", None) or b"")
            if count >= BATCH_RECORDS or size >= BATCH_BYTES:
                self._flush()
                count = size = 0
        if reading.source not in ("rcn", "sales"):
            self._db.execute("update staged_files set features = %s where file_no = %s", [features, self.files])

    def _add_member(self, member: Member, options: ReadOptions) -> None:
        with naming_file(member.name):
            for reading in readings(member, options):
                self._add(reading)

    def add_source(self, path: Path, name: str, options: ReadOptions) -> list[str]:
        """Why each file that was passed over was."""
        passed_over = []
        for member in walk(path, name):
            try:
                self._add_member(member, options)
            except UnknownFormatError as error:
                passed_over.append(str(error))
        self._flush()
        if not self.files:
            if len(passed_over) == 1:
                raise MetrazError(passed_over[0])
            raise MetrazError(f"{name}: none of its {len(passed_over)} files holds buildings or sales")
        return passed_over
