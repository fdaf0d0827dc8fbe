"""Checks rings and writes them as WKB, so that nothing malformed reaches COPY."""

import struct
from collections.abc import Iterable
from typing import Any

from metraz.errors import BadFeatureError

# Coordinates as the file has them, in words or numbers, and flat: x, y, [z,] x, y, [z,] …
Ring = list[Any]

_HEADER = struct.Struct("<BII").pack
_Z = {2: 0, 3: 1000}


def coordinates(written: Iterable[Any]) -> list[float]:
    try:
        numbers = list(map(float, written))
    except (ValueError, TypeError, OverflowError):
        raise BadFeatureError("a coordinate is not a number") from None
    if not abs(sum(numbers)) < 1e15:
        raise BadFeatureError("a coordinate is not a finite number")
    return numbers


def point(x: float, y: float) -> bytes:
    return struct.pack("<BIdd", 1, 1, x, y)


def line(numbers: list[float]) -> bytes:
    if len(numbers) < 4 or len(numbers) % 2:
        raise BadFeatureError("a line is not two or more 2D points")
    return struct.pack(f"<BII{len(numbers)}d", 1, 2, len(numbers) // 2, *numbers)


def multipolygon(polygons: list[list[Ring]], dimension: int, northing_first: bool = False) -> bytes:
    """An open ring is closed."""
    kind = 3 + _Z[dimension]
    parts = [_HEADER(1, kind + 3, len(polygons))]
    for rings in polygons:
        parts.append(_HEADER(1, kind, len(rings)))
        for ring in rings:
            numbers = coordinates(ring)
            if len(ring) % dimension:
                raise BadFeatureError(
                    f"a ring has {len(ring)} numbers, which is not a whole count of {dimension}D points"
                )
            if numbers[:dimension] != numbers[-dimension:]:
                numbers += numbers[:dimension]
            if (count := len(numbers)) < 4 * dimension:
                raise BadFeatureError("a ring has fewer than three corners")
            if northing_first:
                numbers[0::dimension], numbers[1::dimension] = numbers[1::dimension], numbers[0::dimension]
            parts.append(struct.pack(f"<I{count}d", count // dimension, *numbers))
    return b"".join(parts)
