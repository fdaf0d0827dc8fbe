"""GML geometry. Axis order is the caller's to say, since it follows the format and not the CRS."""

import cmath
import math

from metraz.errors import BadFeatureError
from metraz.readers import wkb
from metraz.readers.xml_stream import Element, local_name

POLYGON_NAMES = {"Polygon", "PolygonPatch", "Triangle", "Rectangle"}
POSITION_NAMES = {"posList", "pos", "coordinates"}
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
        raise BadFeatureError("an arc does not have three points")
    given = list(map(complex, numbers[0::2], numbers[1::2]))
    points = given[:1] + [point for i in range(0, len(given) - 1, 2) for point in _arc(*given[i : i + 3])]
    return [value for point in points for value in (point.real, point.imag)]


def _words(element: Element) -> list[str]:
    children = element[:]
    if children and local_name(children[0].tag) in ("posList", "pos"):
        return " ".join([child.text or " ".join(_words(child)) for child in children]).split()
    words = " ".join([each.text or "" for each in element.iter("{*}posList", "{*}pos")]).split()
    return words or (element.findtext(".//{*}coordinates") or "").replace(",", " ").split()


def numbers_in(element: Element) -> list[float]:
    return wkb.coordinates(_words(element))


def _curved_ring(element: Element) -> list[float]:
    ring: list[float] = []
    for piece in element.iter("{*}LineStringSegment", "{*}LineString", "{*}Arc", "{*}ArcString", "{*}Circle"):
        numbers = numbers_in(piece)
        if local_name(piece.tag) == "Circle":
            raise BadFeatureError("the outline is a gml:Circle, which is not supported")
        if local_name(piece.tag).startswith("Arc"):
            numbers = _along_arcs(numbers)
        ring += numbers[2:] if ring[-2:] == numbers[:2] else numbers
    return ring


def rings_of(polygon: Element) -> list[wkb.Ring]:
    rings: list[wkb.Ring] = []
    for boundary in polygon[:]:
        for ring in boundary[:1]:
            rings.append(_curved_ring(ring) if local_name(ring.tag) == "Ring" else _words(ring))
    return rings


def inherited(element: Element, attribute: str) -> str | None:
    """GML lets an attribute such as srsName stand on any enclosing geometry."""
    while element is not None:
        if value := element.get(attribute):
            return str(value)
        element = element.getparent()
    return None


def plan_geometry(element: Element, northing_first: bool) -> tuple[bytes, str | None] | None:
    """The polygons or the point inside `element`, and their srsName. None if it is empty."""
    polygons, position, srs_name, stated_dimension = [], None, None, None
    for each in element.iter():
        name = local_name(each.tag)
        if name in POLYGON_NAMES:
            polygons.append(each)
        if position is None:
            # On the way down to the first position, the nearest to it wins.
            for attribute, text in each.items():
                if attribute == "srsName":
                    srs_name = text
                elif attribute == "srsDimension":
                    stated_dimension = text
            position = each if name in POSITION_NAMES else None
    if position is None:
        return None
    srs_name = srs_name or inherited(element, "srsName")
    dimension = 3 if (stated_dimension or inherited(element, "srsDimension")) == "3" else 2
    if polygons:
        return wkb.multipolygon(list(map(rings_of, polygons)), dimension, northing_first), srs_name
    numbers = numbers_in(element)
    if local_name(position.getparent().tag) != "Point" or len(numbers) != dimension:
        raise BadFeatureError("the geometry is neither a polygon nor a point")
    return wkb.point(numbers[northing_first], numbers[not northing_first]), srs_name
