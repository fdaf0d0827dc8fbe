"""Learning from known areas, tested on the areas that it was not given."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio.raw
import shapely
from numpy.typing import NDArray

from metraz_core.area import HULL, PERIMETER, WIDTH, describe_houses, usable_area_m2, without
from metraz_core.intervals import usable_area_range
from metraz_core.runtime import Floats
from metraz_training.evaluation.table import Table, coverage_and_half_width, mean_and_median_ape
from metraz_training.on_load.county_areas import Recorded, attic_shares, final_areas
from metraz_training.on_load.local_model import Houses, learn_from_known_areas

DUTCH_AREAS_FILE = "nl_bag_usable_area_no_heights.gpkg"
HEADINGS = ("before learning: median APE", "learned: mean APE", "median APE", "90% interval covers", "half-width")
FOLDS = 10
TOWNS = ("berkel", "den_haag")
DUTCH_STOREYS = 3


def _ranges_without(houses: Houses, hidden: NDArray[np.bool_]) -> Floats:
    learned = learn_from_known_areas(houses._replace(known_m2=np.where(hidden, np.nan, houses.known_m2)))
    assert learned
    return np.array([learned.low_m2, houses.estimate_m2 * learned.factor, learned.high_m2])[:, hidden]


def scores(tested: Houses, ranges: Floats) -> tuple[str, ...]:
    low, estimate, high = ranges
    return (
        mean_and_median_ape(tested.estimate_m2, tested.known_m2)[1],
        *mean_and_median_ape(estimate, tested.known_m2),
        *coverage_and_half_width(low, estimate, high, tested.known_m2),
    )


def cross_validated(recorded: Recorded, borrowed_line: Sequence[float]) -> Floats:
    """Rows of low, estimate and high for the houses of known area, each from all but its own fold of those areas."""
    is_known = ~np.isnan(recorded.houses.known_m2)
    fold = np.full(len(is_known), -1)
    fold[is_known] = np.random.default_rng(0).permutation(is_known.sum()) % FOLDS
    ranges = np.empty((3, is_known.sum()))
    for each in np.unique(fold[is_known]):
        known_m2 = np.where(fold == each, np.nan, recorded.houses.known_m2)
        seen = recorded._replace(houses=recorded.houses._replace(known_m2=known_m2))
        areas = final_areas(seen.take(is_known), attic_shares(seen), borrowed_line)
        is_hidden = fold[is_known] == each
        ranges[:, is_hidden] = np.array([areas.low_m2, areas.estimate_m2, areas.high_m2])[:, is_hidden]
    return ranges


def _dutch_outlines(path: Path, town: str) -> tuple[Any, Floats]:
    """Those of single houses, and their usable areas."""
    meta, _, wkb, values = pyogrio.raw.read(path, layer=town)
    fields = dict(zip(meta["fields"], values, strict=True))
    outlines = shapely.from_wkb(wkb)
    keep = fields["single_house"] & (fields["usable_area"] > 0)
    keep &= (shapely.area(outlines) >= 25) & (shapely.area(outlines) <= 500)
    return outlines[keep], fields["usable_area"][keep]


def _described(outlines: Any, storeys: float | None = None) -> Floats:
    boxes = shapely.oriented_envelope(outlines)
    mean_side_m = shapely.length(boxes) / 4
    shape = {
        "perimeter_m": shapely.length(outlines),
        "hull_m2": shapely.area(shapely.convex_hull(outlines)),
        "width_m": mean_side_m - np.sqrt(np.maximum(mean_side_m**2 - shapely.area(boxes), 0)),
    }
    return describe_houses(shapely.area(outlines), None, storeys, **shape)


def _dutch_houses(path: Path, town: str) -> Houses:
    outlines, known_m2 = _dutch_outlines(path, town)
    x, y = shapely.get_coordinates(shapely.centroid(outlines)).T
    low, estimate, high = np.array(usable_area_range(_described(outlines))[:3])
    return Houses(x, y, shapely.area(outlines), shapely.length(outlines), x * np.nan, estimate, low, high, known_m2)


def _ape_at_own_level(houses: Floats, true_m2: Floats) -> str:
    estimate_m2 = usable_area_m2(houses)
    return mean_and_median_ape(estimate_m2 * np.median(true_m2 / estimate_m2), true_m2)[0]


def outlines_table(path: Path) -> Table:
    rows = []
    for town in TOWNS:
        outlines, true_m2 = _dutch_outlines(path, town)
        houses = _described(outlines, DUTCH_STOREYS)
        rows.append(
            (
                town,
                _ape_at_own_level(without(houses, PERIMETER, HULL, WIDTH), true_m2),
                _ape_at_own_level(houses, true_m2),
            )
        )
    return Table(
        "What the outline adds to its area",
        ("town", "area alone: mean APE", "outline: mean APE"),
        rows,
        f"Dutch houses, taken to have {DUTCH_STOREYS} storeys, with one factor for each town."
        " Nothing was fitted on them.",
    )


def dutch_table(path: Path) -> Table:
    rows = []
    for town in TOWNS:
        houses = _dutch_houses(path, town)
        for every in (5, 50):
            hidden = np.arange(len(houses.x)) % every != 0
            figures = scores(houses.take(hidden), _ranges_without(houses, hidden))
            rows.append((town, f"{len(hidden):,}", f"1 in {every}", *figures))
    return Table(
        "Learning from known areas",
        ("town", "houses", "known", *HEADINGS),
        rows,
        "Dutch houses from their footprints alone, scored on those whose area was hidden. "
        "The method was worked out on Den Haag; Berkel is the test.",
    )
