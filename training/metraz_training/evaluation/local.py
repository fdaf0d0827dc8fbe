"""Learning from known areas, tested on the areas that it was not given."""

from pathlib import Path

import numpy as np
import pyogrio.raw
import shapely
from numpy.typing import NDArray

from metraz_core.area import describe_houses
from metraz_core.intervals import usable_area_range
from metraz_core.runtime import Floats
from metraz_training.evaluation.table import Table, coverage_and_half_width, mean_and_median_ape
from metraz_training.on_load.local_model import Houses, learn_from_known_areas

DUTCH_AREAS_FILE = "nl_bag_usable_area_no_heights.gpkg"
HEADINGS = ("shipped: median APE", "learned: mean APE", "median APE", "90% interval covers", "half-width")
FOLDS = 10


def _ranges_without(houses: Houses, hidden: NDArray[np.bool_]) -> Floats:
    learned = learn_from_known_areas(houses._replace(known_m2=np.where(hidden, np.nan, houses.known_m2)))
    assert learned
    return np.array([learned.low_m2, houses.estimate_m2 * learned.factor, learned.high_m2])[:, hidden]


def _scores(tested: Houses, ranges: Floats) -> tuple[str, ...]:
    low, estimate, high = ranges
    return (
        mean_and_median_ape(tested.estimate_m2, tested.known_m2)[1],
        *mean_and_median_ape(estimate, tested.known_m2),
        *coverage_and_half_width(low, estimate, high, tested.known_m2),
    )


def cross_validated(houses: Houses) -> tuple[str, ...]:
    """The figures under HEADINGS, from at least two known areas."""
    known = houses.take(~np.isnan(houses.known_m2))
    fold = np.random.default_rng(0).permutation(len(known.x)) % FOLDS
    ranges = np.empty((3, len(fold)))
    for each in np.unique(fold):
        ranges[:, fold == each] = _ranges_without(known, fold == each)
    return _scores(known, ranges)


def _dutch_houses(path: Path, town: str) -> Houses:
    meta, _, wkb, values = pyogrio.raw.read(path, layer=town)
    fields = dict(zip(meta["fields"], values, strict=True))
    outlines = shapely.from_wkb(wkb)
    keep = fields["single_house"] & (fields["usable_area"] > 0)
    keep &= (shapely.area(outlines) >= 25) & (shapely.area(outlines) <= 500)
    outlines, covered_m2 = outlines[keep], shapely.area(outlines[keep])
    x, y = shapely.get_coordinates(shapely.centroid(outlines)).T
    low, estimate, high = np.array(usable_area_range(describe_houses(covered_m2))[:3])
    return Houses(
        x, y, covered_m2, shapely.length(outlines), x * np.nan, estimate, low, high, fields["usable_area"][keep]
    )


def dutch_table(path: Path) -> Table:
    rows = []
    for town in ("berkel", "den_haag"):
        houses = _dutch_houses(path, town)
        for every in (5, 50):
            hidden = np.arange(len(houses.x)) % every != 0
            scores = _scores(houses.take(hidden), _ranges_without(houses, hidden))
            rows.append((town, f"{len(hidden):,}", f"1 in {every}", *scores))
    return Table(
        "Learning from known areas",
        ("town", "houses", "known", *HEADINGS),
        rows,
        "Dutch houses from their footprints alone, scored on those whose area was hidden. "
        "The method was worked out on Den Haag; Berkel is the test.",
    )
