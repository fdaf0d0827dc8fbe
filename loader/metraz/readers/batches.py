"""Many records of one kind, as Arrow columns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from types import UnionType
from typing import Any, NamedTuple, get_args

import numpy as np
import pyarrow

from metraz.readers.records import Record

BATCH_RECORDS = 20_000
ARROW_TYPES: dict[Any, Any] = {
    str: pyarrow.string(),
    bytes: pyarrow.binary(),
    bool: pyarrow.bool_(),
    int: pyarrow.int32(),
    float: pyarrow.float64(),
    Decimal: pyarrow.decimal128(16, 2),
    date: pyarrow.date32(),
    datetime: pyarrow.timestamp("us"),
    list[str]: pyarrow.list_(pyarrow.string()),
}


class Batch(NamedTuple):
    kind: Any  # a class from `records`
    columns: pyarrow.RecordBatch


def arrow_type(annotation: Any) -> Any:
    """Of `float`, or of `float | None`."""
    return ARROW_TYPES[get_args(annotation)[0] if isinstance(annotation, UnionType) else annotation]


@cache
def schema_of(kind: Any) -> pyarrow.Schema:
    return pyarrow.schema({name: arrow_type(annotation) for name, annotation in kind.__annotations__.items()})


def _as_column(given: Any, count: int, column_type: Any) -> Any:
    if isinstance(given, pyarrow.Array):
        return given.cast(column_type)
    if isinstance(given, np.ndarray):
        # NaN becomes null.
        return pyarrow.array(given, from_pandas=True).cast(column_type)
    return pyarrow.repeat(pyarrow.scalar(given, column_type), count)


def batch_of(kind: Any, count: int, /, **fields: Any) -> Batch:
    """Each field is an Arrow or NumPy array, or one value for all. One that is left out takes its default."""
    schema, given = schema_of(kind), kind(**fields)
    columns = [_as_column(getattr(given, field.name), count, field.type) for field in schema]
    return Batch(kind, pyarrow.record_batch(columns, schema=schema))


def in_batches(records: Iterable[Record]) -> Iterator[Batch]:
    """For readers that work a row at a time."""
    waiting: dict[type, list[Record]] = defaultdict(list)

    def take_waiting(kind: type) -> Batch:
        return Batch(kind, pyarrow.record_batch(list(zip(*waiting.pop(kind), strict=True)), schema=schema_of(kind)))

    for record in records:
        waiting[type(record)].append(record)
        if len(waiting[type(record)]) >= BATCH_RECORDS:
            yield take_waiting(type(record))
    for kind in list(waiting):
        yield take_waiting(kind)
