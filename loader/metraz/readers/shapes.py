"""Sold objects' geometries, each distinct one apart from the objects that have it."""

import numpy as np
import pyarrow

from metraz.readers.batches import Batch, batch_of
from metraz.readers.groups import Column, as_flags
from metraz.readers.records import Shape


def shapes_apart(wkb: Column, srids: Column) -> tuple[Column, Batch]:
    """Each object's `shape_ref`, which is null where it has no geometry, and the shapes."""
    is_drawn = as_flags(wkb.is_valid())
    geometries = wkb.filter(is_drawn).dictionary_encode()
    pairs = geometries.indices.to_numpy().astype(np.int64) << 32 | srids.filter(is_drawn).to_numpy()
    distinct, places = np.unique(pairs, return_inverse=True)
    geom, srid = geometries.dictionary.take(distinct >> 32), distinct & 0xFFFFFFFF
    refs = pyarrow.array([Shape.of(*each).ref for each in zip(srid, geom.to_pylist(), strict=True)], pyarrow.binary())
    rows = np.zeros(len(wkb), np.intp)
    rows[is_drawn] = places
    return refs.take(pyarrow.array(rows, mask=~is_drawn)), batch_of(Shape, len(refs), ref=refs, srid=srid, geom=geom)
