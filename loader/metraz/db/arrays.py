"""Moves columns between PostgreSQL and NumPy or Arrow, by name. A county's rows as tuples would fill memory."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from psycopg import sql

from metraz.db import binary_copy
from metraz.db.connection import Connection

if TYPE_CHECKING:
    from metraz_core.runtime import Floats

BATCH_ROWS = 20_000


def batches(db: Connection, query: str, parameters: Any) -> Iterator[dict[str, Sequence[Any]]]:
    """Each batch by its columns. There is at least one, which may be empty."""
    with db.transaction(), db.cursor("batches", binary=True) as cursor:
        # A cursor is otherwise planned for its first rows, and may walk the whole country's index for their order.
        db.execute("set local cursor_tuple_fraction = 1")
        rows = cursor.execute(query.encode(), parameters).fetchmany(BATCH_ROWS)
        names = [column.name for column in cursor.description or ()]
        if not rows:
            yield dict.fromkeys(names, ())
        while rows:
            yield dict(zip(names, zip(*rows, strict=True), strict=True))
            rows = cursor.fetchmany(BATCH_ROWS)


def joined_columns(some: list[dict[str, Any]]) -> dict[str, Any]:
    import numpy as np

    return {name: np.concatenate([each[name] for each in some]) for name in some[0]}


def as_numbers(batch: dict[str, Sequence[Any]]) -> dict[str, Floats]:
    """NULL becomes NaN."""
    import numpy as np

    return {name: np.array(cells, dtype=float) for name, cells in batch.items()}


def read_columns(db: Connection, query: str, parameters: Any) -> dict[str, Floats]:
    return joined_columns(list(map(as_numbers, batches(db, query, parameters))))


def copy_encoded(db: Connection, table: str, names: Iterable[str], encoded: Iterable[bytes]) -> None:
    """Each of `encoded` is from `binary_copy.encoded_rows`."""
    columns = sql.SQL(", ").join(map(sql.Identifier, names))
    statement = sql.SQL("copy {} ({}) from stdin (format binary)").format(sql.Identifier(table), columns)
    with db.cursor().copy(statement) as copy:
        for part in (binary_copy.HEADER, *encoded, binary_copy.TRAILER):
            copy.write(part)


def write_columns(db: Connection, table: str, **columns: Any) -> None:
    """Each array must have its column's own type: bool, int64 or float64."""
    import pyarrow

    copy_encoded(db, table, columns, [binary_copy.encoded_rows(pyarrow.record_batch(columns))])
