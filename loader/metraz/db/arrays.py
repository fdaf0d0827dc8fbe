"""Moves numbers between PostgreSQL and NumPy in batches, since a county's rows as tuples would fill memory."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from psycopg import sql

from metraz.db.connection import Connection

if TYPE_CHECKING:
    from metraz_core.runtime import Floats

BATCH_ROWS = 20_000
TYPES = {"b": "bool", "i": "int8", "f": "float8"}


def batches(db: Connection, query: str, parameters: Any) -> Iterator[list[Any]]:
    """At least one, which may be empty."""
    with db.transaction(), db.cursor("batches", binary=True) as cursor:
        # A cursor is otherwise planned for its first rows, and may walk the whole country's index for their order.
        db.execute("set local cursor_tuple_fraction = 1")
        yield cursor.execute(query.encode(), parameters).fetchmany(BATCH_ROWS)
        while batch := cursor.fetchmany(BATCH_ROWS):
            yield batch


def read_columns(db: Connection, query: str, parameters: Any, count: int) -> "Floats":
    """One row of the result for each of the query's `count` columns. NULL becomes NaN."""
    import numpy as np

    return np.vstack([np.array(batch, dtype=float).reshape(-1, count) for batch in batches(db, query, parameters)]).T


def write_columns(db: Connection, table: str, *columns: Any) -> None:
    with db.cursor().copy(sql.SQL("copy {} from stdin (format binary)").format(sql.Identifier(table))) as copy:
        copy.set_types([TYPES[column.dtype.kind] for column in columns])
        for start in range(0, len(columns[0]), BATCH_ROWS):
            for row in zip(*(column[start : start + BATCH_ROWS].tolist() for column in columns), strict=True):
                copy.write_row(row)
