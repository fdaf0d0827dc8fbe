"""Checks rings and writes them as WKB, so that nothing malformed reaches COPY."""

import struct
from array import array
from typing import Any, TypeAlias

from fastnumbers import try_array

from metraz.errors import BadFeatureError

# Coordinates, flat: x, y, [z,] x, y, [z,] …
Ring: TypeAlias = "array[float]"

_HEADER = struct.Struct("<BII").pack
_COUNT = struct.Struct("<I").pack
_Z = {2: 0, 3: 1000}


def coordinates(values: list[Any]) -> Ring:
    numbers = array("d", bytes(8 * len(values)))
    try:
        try_array(values, numbers)
    except (ValueError, TypeError, OverflowError):
        raise BadFeatureError("a coordinate is not a number") from None
    if not abs(sum(numbers)) < 1e15:
        raise BadFeatureError("a coordinate is not a finite number")
    return numbers


def closed(ring: Ring, dimension: int) -> Ring:
    if len(ring) % dimension:
        raise BadFeatureError(f"a ring has {len(ring)} numbers, which is not a whole count of {dimension}D points")
    return ring if ring[:dimension] == ring[-dimension:] else ring + ring[:dimension]


def swap_axes(ring: Ring, dimension: int) -> None:
    ring[0::dimension], ring[1::dimension] = ring[1::dimension], ring[0::dimension]


def point(x: float, y: float) -> bytes:
    return struct.pack("<BIdd", 1, 1, x, y)


def line(numbers: Ring) -> bytes:
    if len(numbers) < 4 or len(numbers) % 2:
        raise BadFeatureError("a line is not two or more 2D points")
    return _HEADER(1, 2, len(numbers) // 2) + numbers.tobytes()


def multipolygon(polygons: list[list[Ring]], dimension: int) -> bytes:
    kind = 3 + _Z[dimension]
    parts: list[Any] = [_HEADER(1, kind + 3, len(polygons))]
    for rings in polygons:
        parts.append(_HEADER(1, kind, len(rings)))
        for ring in rings:
            if len(ring) < 4 * dimension:
                raise BadFeatureError("a ring has fewer than three corners")
            parts += _COUNT(len(ring) // dimension), ring
    return b"".join(parts)
