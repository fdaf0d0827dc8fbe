"""Rows that belong to owners, as rings do to polygons. `owners` holds each row's owner, numbered from 0 to `count`."""

from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute
from numpy.typing import NDArray

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
# A pyarrow array.
Column = Any

# The index that stands for no row.
NONE = -1


def starts_of(sizes: Indices) -> Indices:
    return np.cumsum(sizes) - sizes


def owners_of(sizes: Indices) -> Indices:
    """[2, 0, 1] gives [0, 0, 2]."""
    return np.repeat(np.arange(len(sizes)), sizes)


def spans(starts: Indices, sizes: Indices) -> Indices:
    """The ranges from each start, joined: [10, 20] and [2, 3] give [10, 11, 20, 21, 22]."""
    return np.repeat(starts - starts_of(sizes), sizes) + np.arange(sizes.sum())


def first_of(rows: Indices, owners: Indices, count: int) -> Indices:
    """Each owner's first row, or NONE. A row whose owner is NONE is passed over."""
    first = np.full(count + 1, NONE)
    found, places = np.unique(owners, return_index=True)
    first[found] = rows[places]
    return first[:count]


def has_any(owners: Indices, count: int) -> Flags:
    return np.bincount(owners, minlength=count) > 0


def greatest(numbers: Any, owners: Indices, count: int) -> Any:
    """NaN for an owner with none."""
    found = np.full(count, np.nan)
    np.fmax.at(found, owners, np.asarray(numbers, dtype=float))
    return found


def least(numbers: Any, owners: Indices, count: int) -> Any:
    return -greatest(-np.asarray(numbers, dtype=float), owners, count)


def joined(pieces: Column, sizes: Indices, separator: str | bytes) -> Column:
    """Each owner's texts or bytes as one. `pieces` are in the order of their owners, and none is null."""
    lists = pyarrow.ListArray.from_arrays(np.r_[0, np.cumsum(sizes)].astype(np.int32), pieces)
    return pyarrow.compute.binary_join(lists, separator)


def as_flags(column: Column) -> Flags:
    return column.fill_null(False).to_numpy(zero_copy_only=False)


def null_unless(is_kept: Flags, column: Column) -> Column:
    return pyarrow.compute.if_else(is_kept, column, None)
