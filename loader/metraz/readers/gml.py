"""GML geometry. Axis order is the caller's to say, since it follows the format and not the CRS."""

import cmath
import math
from array import array

from metraz.errors import BadFeatureError
from metraz.readers import wkb
from metraz.readers.xml_stream import Element, local_name

POLYGON_TAGS = ("{*}Polygon", "{*}PolygonPatch", "{*}Triangle", "{*}Rectangle")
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


def _along_arcs(numbers: wkb.Ring) -> wkb.Ring:
    if len(numbers) < 6 or len(numbers) % 4 != 2:
        raise BadFeatureError("an arc does not have three points")
    given = list(map(complex, numbers[0::2], numbers[1::2]))
    points = given[:1] + [point for i in range(0, len(given) - 1, 2) for point in _arc(*given[i : i + 3])]
    return array("d", (value for point in points for value in (point.real, point.imag)))


def numbers_in(element: Element) -> wkb.Ring:
    texts = (each.text or "" for each in element.iter("{*}posList", "{*}pos"))
    if words := " ".join(texts).split():
        return wkb.coordinates(words)
    return wkb.coordinates((element.findtext(".//{*}coordinates") or "").replace(",", " ").split())


def _ring(boundary: Element) -> wkb.Ring:
    if len(boundary) and local_name(boundary[0].tag) == "Ring":
        ring = array("d")
        for piece in boundary.iter("{*}LineStringSegment", "{*}LineString", "{*}Arc", "{*}ArcString", "{*}Circle"):
            numbers = numbers_in(piece)
            if local_name(piece.tag) == "Circle":
                raise BadFeatureError("the outline is a gml:Circle, which is not supported")
            if local_name(piece.tag).startswith("Arc"):
                numbers = _along_arcs(numbers)
            ring += numbers[2:] if ring[-2:] == numbers[:2] else numbers
        return ring
    return numbers_in(boundary)


def rings(polygon: Element, dimension: int, northing_first: bool) -> list[wkb.Ring]:
    found = [wkb.closed(_ring(boundary), dimension) for boundary in polygon if len(boundary)]
    if northing_first:
        for ring in found:
            wkb.swap_axes(ring, dimension)
    return found


def inherited(element: Element, attribute: str) -> str | None:
    """GML lets an attribute such as srsName stand on any enclosing geometry."""
    while element is not None:
        if value := element.get(attribute):
            return str(value)
        element = element.getparent()
    return None


def first_position(element: Element) -> Element | None:
    return next(element.iter("{*}posList", "{*}pos", "{*}coordinates"), None)


def plan_geometry(element: Element, northing_first: bool) -> tuple[bytes, str | None] | None:
    """The polygons or the point inside `element`, and their srsName. None if it is empty."""
    if (position := first_position(element)) is None:
        return None
    dimension = 3 if inherited(position, "srsDimension") == "3" else 2
    srs_name = inherited(position, "srsName")
    if polygons := [rings(polygon, dimension, northing_first) for polygon in element.iter(*POLYGON_TAGS)]:
        return wkb.multipolygon(polygons, dimension), srs_name
    numbers = numbers_in(element)
    if local_name(position.getparent().tag) != "Point" or len(numbers) != dimension:
        raise BadFeatureError("the geometry is neither a polygon nor a point")
    return wkb.point(numbers[northing_first], numbers[not northing_first]), srs_name
