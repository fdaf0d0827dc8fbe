"""Moves numbers between PostgreSQL and NumPy in batches, since a county's rows as tuples would fill memory."""

from typing import Any

import numpy as np
from psycopg import sql

from metraz.db.connection import Connection
from metraz_core.runtime import Floats

BATCH_ROWS = 20_000
TYPES = {"b": "bool", "i": "int8", "f": "float8"}


def read_columns(db: Connection, query: str, parameters: Any) -> Floats:
    """One row of the result for each column of the query. NULL becomes NaN."""
    with db.transaction(), db.cursor("columns", binary=True) as cursor:
        cursor.execute(query.encode(), parameters)
        batches = [np.empty((0, len(cursor.description or ())))]
        while batch := cursor.fetchmany(BATCH_ROWS):
            batches.append(np.array(batch, dtype=float))
    return np.concatenate(batches).T


def write_columns(db: Connection, table: str, *columns: Any) -> None:
    with db.cursor().copy(sql.SQL("copy {} from stdin (format binary)").format(sql.Identifier(table))) as copy:
        copy.set_types([TYPES[column.dtype.kind] for column in columns])
        for start in range(0, len(columns[0]), BATCH_ROWS):
            for row in zip(*(column[start : start + BATCH_ROWS].tolist() for column in columns), strict=True):
                copy.write_row(row)
