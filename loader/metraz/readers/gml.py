"""GML geometry. Axis order is the caller's to say, since it follows the format and not the CRS."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow
import pyarrow.compute

from metraz.crs import says_northing_first
from metraz.errors import BadFeatureError, Reason
from metraz.readers import arcs, polygons
from metraz.readers.elements import Elements
from metraz.readers.groups import NONE, Column, Flags, Indices, as_flags, has_any, owners_of, spans, starts_of
from metraz.readers.polygons import Numbers
from metraz.readers.verdicts import Verdicts
from metraz.readers.xml_stream import Element

POLYGON_NAMES = ("Polygon", "PolygonPatch", "Triangle", "Rectangle")
LINE_NAMES = ("LineString", "LineStringSegment", "Arc", "ArcString")
POSITION_NAMES = ("posList", "pos", "coordinates")


def inherited(element: Element, attribute: str) -> str | None:
    """GML lets an attribute such as srsName stand on any enclosing geometry."""
    while element is not None:
        if value := element.get(attribute):
            return str(value)
        element = element.getparent()
    return None


def inherited_by_each(elements: Elements, rows: Indices, attribute: str) -> Column:
    return pyarrow.array([inherited(elements.at[row], attribute) for row in rows.tolist()], pyarrow.string())


def _coordinate(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        raise BadFeatureError(Reason.BAD_GEOMETRY, "a coordinate is not a number") from None


def numbers_in(elements: Elements, rows: Indices, features: Indices, verdicts: Verdicts) -> Numbers:
    """The coordinates written inside each of `rows`, which belong to `features`."""
    distinct, places = np.unique(rows, return_inverse=True)
    positions, owners = elements.within(distinct, elements.named(*POSITION_NAMES))
    written = elements.joined_texts(positions, owners, len(distinct), " ")
    has_commas = has_any(owners[elements.is_named(positions, "coordinates")], len(distinct))
    if has_commas.any():
        written = pyarrow.compute.if_else(has_commas, pyarrow.compute.replace_substring(written, ",", " "), written)
    written = pyarrow.compute.ascii_trim_whitespace(written.take(places))
    lists = pyarrow.compute.ascii_split_whitespace(
        pyarrow.compute.if_else(pyarrow.compute.equal(written, ""), None, written)
    )
    words, sizes = lists.flatten(), lists.value_lengths().fill_null(0).to_numpy().astype(np.intp)
    try:
        numbers = words.cast(pyarrow.float64())
    except pyarrow.ArrowInvalid:
        # Arrow does not say which word it was.
        numbers = verdicts.read(words, _coordinate, float, features[owners_of(sizes)]).fill_null(0)
    return Numbers(numbers.to_numpy(), sizes, features)


def _along_curves(elements: Elements, rings: Indices, written: Numbers, verdicts: Verdicts) -> Numbers:
    """Replaces the numbers of each ring that is made of curves."""
    curved = np.flatnonzero(elements.is_named(rings, "Ring"))
    if not len(curved):
        return written
    segments, owners = elements.within(rings[curved], elements.named(*arcs.SEGMENT_NAMES))
    runs = numbers_in(elements, segments, written.features[curved[owners]], verdicts)
    polygons.reject_unbounded(runs, verdicts)
    by_ring = defaultdict(list)
    for segment, ring, start, size in zip(segments, curved[owners], starts_of(runs.sizes), runs.sizes, strict=True):
        if verdicts.is_sound[written.features[ring]]:
            by_ring[ring].append((elements.at[segment], runs.numbers[start : start + size].tolist()))
    added: list[float] = []
    starts, sizes = starts_of(written.sizes), written.sizes.copy()
    for ring, its_segments in by_ring.items():
        with verdicts.judging(written.features[ring]):
            numbers = arcs.curved_ring(its_segments)
            starts[ring], sizes[ring] = len(written.numbers) + len(added), len(numbers)
            added += numbers
    return Numbers(np.r_[written.numbers, added][spans(starts, sizes)], sizes, written.features)


def rings_of(elements: Elements, rows: Indices, features: Indices, verdicts: Verdicts) -> tuple[Numbers, Indices]:
    """The rings of the polygons in `rows`, in that order, and how many each has."""
    distinct, places = np.unique(rows, return_inverse=True)
    rings, owners = elements.within(distinct, elements.named("LinearRing", "Ring"))
    counts = np.bincount(owners, minlength=len(distinct))
    rings = rings[np.argsort(owners, kind="stable")][spans(starts_of(counts)[places], counts[places])]
    written = numbers_in(elements, rings, features[owners_of(counts[places])], verdicts)
    return _along_curves(elements, rings, written, verdicts), counts[places]


class Geometries(NamedTuple):
    """One for each feature, or null."""

    wkb: Column
    srs_name: Column


class _Layout(NamedTuple):
    """How each feature writes its coordinates."""

    dimensions: Indices
    northing_first: Flags

    def easting_first(self, points: np.ndarray, features: Indices) -> np.ndarray:
        """In 2D. `features` has each point's."""
        return np.where(self.northing_first[features, None], points[:, 1::-1], points[:, :2])


def _inside(elements: Elements, holders: Indices, names: tuple[str, ...]) -> tuple[Indices, Indices]:
    """The elements of these names, in the order of their features, and each one's feature."""
    rows, features = elements.within(holders, elements.named(*names))
    return rows[np.argsort(features, kind="stable")], np.sort(features)


def _outlines(elements: Elements, holders: Indices, layout: _Layout, verdicts: Verdicts) -> Column:
    rows, features = _inside(elements, holders, POLYGON_NAMES)
    rings, ring_counts = rings_of(elements, rows, features, verdicts)
    found = polygons.closed_polygons(rings, layout.dimensions[rings.features], ring_counts, verdicts)
    is_line = found.ring_sizes < polygons.FEWEST_POINTS
    verdicts.reject(rings.features[is_line], Reason.BAD_GEOMETRY, "a ring has fewer than three corners")
    points = layout.easting_first(found.points, np.repeat(rings.features, found.ring_sizes))
    return found._replace(points=points).as_wkb(features, len(holders), 2)


def _lines(elements: Elements, holders: Indices, layout: _Layout, verdicts: Verdicts) -> Column:
    rows, features = _inside(elements, holders, LINE_NAMES)
    runs = numbers_in(elements, rows, features, verdicts)
    points, sizes = polygons.points_of(runs, layout.dimensions[features], verdicts)
    verdicts.reject(features[sizes < 2], Reason.BAD_GEOMETRY, "a line has fewer than two points")
    return polygons.lines_as_wkb(
        layout.easting_first(points, np.repeat(features, sizes)), sizes, features, len(holders)
    )


def _points(elements: Elements, holders: Indices, features: Indices, layout: _Layout, verdicts: Verdicts) -> Column:
    """`holders` are those of `features` alone."""
    runs, dimensions = numbers_in(elements, holders, features, verdicts), layout.dimensions[features]
    polygons.reject_unbounded(runs, verdicts)
    in_point = elements.is_named(elements.parent[elements.descendant(holders, *POSITION_NAMES)], "Point")
    is_point = in_point & (runs.sizes == dimensions)
    verdicts.reject(features[~is_point], Reason.BAD_GEOMETRY, "the geometry is neither a polygon nor a point")
    points = np.zeros((len(holders), 3))
    points[is_point] = polygons.points_at(runs.numbers, starts_of(runs.sizes)[is_point], dimensions[is_point])
    return polygons.points_as_wkb(layout.easting_first(points, features))


def plan_geometries(
    elements: Elements, holders: Indices, verdicts: Verdicts, *, northing_first: bool | None, with_lines: bool = False
) -> Geometries:
    """The polygons, or else the lines or the point, inside each feature's holder, in 2D.

    A holder may be NONE, or empty. With `northing_first` None, each geometry's srsName decides.
    """
    positions = elements.descendant(holders, *POSITION_NAMES)
    holders = np.where(positions == NONE, NONE, holders)
    srs_names = inherited_by_each(elements, positions, "srsName")
    is_3d = as_flags(pyarrow.compute.equal(inherited_by_each(elements, positions, "srsDimension"), "3"))
    if northing_first is None:
        is_swapped = as_flags(verdicts.read(srs_names, says_northing_first, bool))
    else:
        is_swapped = np.full(len(holders), northing_first)
    layout = _Layout(np.where(is_3d, 3, 2), is_swapped)

    wkb = _outlines(elements, holders, layout, verdicts)
    if with_lines:
        wkb = pyarrow.compute.coalesce(wkb, _lines(elements, holders, layout, verdicts))
    is_other = (holders != NONE) & as_flags(wkb.is_null())
    if is_other.any():
        points = _points(elements, holders[is_other], np.flatnonzero(is_other), layout, verdicts)
        wkb = pyarrow.compute.replace_with_mask(wkb, is_other, points)
    return Geometries(wkb, srs_names)
