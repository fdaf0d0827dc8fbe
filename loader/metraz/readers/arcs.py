"""GML rings that are made of curves, as straight steps."""

import cmath
import math

from metraz.errors import BadFeatureError, Reason
from metraz.readers.xml_stream import Element, local_name

ARC_STEP_RAD = math.radians(3)


def _arc(start: complex, middle: complex, end: complex) -> list[complex]:
    """Points after `start` along the circle through all three."""
    a, b = middle - start, end - start
    twice_area = (a.conjugate() * b).imag
    if abs(twice_area) < 1e-9:
        return [middle, end]
    centre = start + (abs(b) ** 2 * a - abs(a) ** 2 * b) * 1j / (2 * twice_area)
    sweep = cmath.phase((end - centre) / (start - centre)) % math.copysign(math.tau, twice_area)
    steps = math.ceil(abs(sweep) / ARC_STEP_RAD)
    return [centre + (start - centre) * cmath.rect(1, sweep * step / steps) for step in range(1, steps)] + [end]


def _along_arcs(numbers: list[float]) -> list[float]:
    if len(numbers) < 6 or len(numbers) % 4 != 2:
        raise BadFeatureError(Reason.BAD_GEOMETRY, "an arc does not have three points")
    given = list(map(complex, numbers[0::2], numbers[1::2], strict=False))
    points = given[:1] + [point for i in range(0, len(given) - 1, 2) for point in _arc(*given[i : i + 3])]
    return [value for point in points for value in (point.real, point.imag)]


SEGMENT_NAMES = ("LineStringSegment", "LineString", "Arc", "ArcString", "Circle")


def curved_ring(segments: list[tuple[Element, list[float]]]) -> list[float]:
    """From each segment and its 2D coordinates, those of the whole ring."""
    ring: list[float] = []
    for segment, numbers in segments:
        if local_name(segment.tag) == "Circle":
            raise BadFeatureError(Reason.BAD_GEOMETRY, "the outline is a gml:Circle, which is not supported")
        if local_name(segment.tag).startswith("Arc"):
            numbers = _along_arcs(numbers)
        ring += numbers[2:] if ring[-2:] == numbers[:2] else numbers
    return ring
