"""Copies a source's rows into temporary tables."""

import pickle
import re
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from psycopg import sql
from tqdm import tqdm

from metraz.db import definitions
from metraz.db.connection import Connection
from metraz.errors import MetrazError
from metraz.pipeline.reading import File, Message, PassedOver, Rows, StartOver
from metraz.readers.records import TABLES

# GUGiK names a county's whole class this way.
COUNTY_EDITION = re.compile(r"PL\.PZGiK\.\d+\.(?:BDOT10k\.)?(\d{4})_+OT_BUBD_A\b[^/]*$", re.IGNORECASE)


class Staged(NamedTuple):
    files: list[File]
    srids: set[int]
    passed_over: list[str]
    records_by_file: Counter[int]


def _copy(db: Connection, kind: Any, rows: list[tuple[Any, ...]], staged: Staged) -> None:
    table = sql.Identifier(TABLES[kind])
    columns = sql.SQL(", ").join(map(sql.Identifier, ("file_no", "scope", *kind._fields)))
    cursor = db.execute(sql.SQL("select {} from {} limit 0").format(columns, table), prepare=False)
    # A geometry's binary form is its WKB, and PostGIS's type is unknown to psycopg.
    types = [each.type_code if db.adapters.types.get(each.type_code) else "bytea" for each in cursor.description or ()]
    with cursor.copy(sql.SQL("copy {} ({}) from stdin (format binary)").format(table, columns)) as copy:
        copy.set_types(types)
        for row in rows:
            copy.write_row(row)
    staged.records_by_file[rows[0][0]] += len(rows)
    if "srid" in kind._fields:
        at = 2 + kind._fields.index("srid")
        staged.srids.update({row[at] for row in rows} - {None})


def stage_source(db: Connection, name: str, messages: Iterator[Message], complete: bool | None) -> Staged:
    db.execute(definitions.script("load", "staging"))
    staged = Staged([], set(), [], Counter())
    with tqdm(unit=" records", unit_scale=True, leave=False, disable=None, delay=0.5) as progress:
        for message in messages:
            match message:
                case File():
                    progress.write(f"Reading {message.name} ({message.format})", sys.stderr)
                    staged.files.append(message)
                case Rows():
                    for kind, rows in pickle.loads(message.pickled).items():
                        _copy(db, kind, rows, staged)
                        progress.update(len(rows))
                case PassedOver():
                    staged.passed_over.append(message.reason)
                case StartOver():
                    db.execute(sql.SQL("truncate {}").format(sql.SQL(", ").join(map(sql.Identifier, TABLES.values()))))
                    staged = Staged([], set(), [], Counter())
    if not staged.files:
        if len(staged.passed_over) == 1:
            raise MetrazError(staged.passed_over[0])
        raise MetrazError(f"{name}: none of its {len(staged.passed_over)} files holds buildings or sales")
    for file in staged.files:
        is_complete = file.source == "bdot10k" and (
            bool(COUNTY_EDITION.search(file.name)) if complete is None else complete
        )
        features = None if file.source in ("rcn", "sales") else staged.records_by_file[file.number]
        db.execute("insert into staged_files values (%s, %s, %s, %s, %s, %s)", [*file, is_complete, features])
    return staged
