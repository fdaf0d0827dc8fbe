"""What a building's footprint and its neighbours say of its height."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from metraz_core.runtime import Floats

Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

# Outlines from different surveys rarely touch exactly.
TOUCHING_M = 0.3
CELL_M = 25
REACHES_M = (50, 100, 250, 500)
NEAREST = 16
BATCH_BUILDINGS = 20_000
FIXED_COUNT, FEATURE_COUNT = 31, 68
CORES = 2


class Buildings(NamedTuple):
    outlines: NDArray[np.object_]
    storeys: Floats
    kind: Floats  # a code, NaN if unknown
    height_m: Floats  # NaN unless measured


def _sides_m(outlines: NDArray[np.object_]) -> Floats:
    """Width and length of the smallest rectangle around each."""
    box = shapely.oriented_envelope(outlines)
    quarter = shapely.length(box) / 4
    spare = np.sqrt(np.maximum(quarter**2 - shapely.area(box), 0))
    return np.column_stack([quarter - spare, quarter + spare])


def batches(rows: Indices) -> list[Indices]:
    return np.array_split(rows, len(rows) // BATCH_BUILDINGS + 1)


def _weighted_mean(values: Floats, weights: Floats) -> Floats:
    weights = weights * ~np.isnan(values)
    total = weights.sum(axis=1)
    return (np.nan_to_num(values) * weights).sum(axis=1) / np.where(total > 0, total, np.nan)


def _tree(points: Floats) -> KDTree:
    return KDTree(points, balanced_tree=False, compact_nodes=False)


class Neighbourhoods:
    """Features that do not depend on which heights are known are worked out once, and only where they are asked for."""

    def __init__(self, buildings: Buildings) -> None:
        self.buildings, self.count = buildings, len(outlines := buildings.outlines)
        # GEOS works without Python's lock, so this part, the slowest, runs beside the rest.
        with ThreadPoolExecutor(1) as beside:
            sides_m = beside.map(_sides_m, (outlines[rows] for rows in batches(np.arange(self.count))))
            centres = (shapely.centroid(outlines[rows]) for rows in batches(np.arange(self.count)))
            self.places = np.vstack(list(map(shapely.get_coordinates, centres)))
            self.area_m2, self.perimeter_m = shapely.area(outlines), shapely.length(outlines)
            self.log_area = np.log(self.area_m2)
            self._by_outline, self._by_place = shapely.STRtree(outlines), _tree(self.places)
            self._densities = np.column_stack(self._density())
            self.sides_m = np.vstack(list(sides_m))
        self._fixed = np.empty((self.count, FIXED_COUNT))
        self._is_described = np.zeros(self.count, bool)
        self.own, self.other, self.wall_m = np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0)

    def _describe(self, rows: Indices) -> None:
        self._find_shared_walls(rows)
        area, perimeter, outlines = self.area_m2[rows], self.perimeter_m[rows], self.buildings.outlines[rows]
        corners, hull = shapely.get_num_coordinates(outlines), shapely.area(shapely.convex_hull(outlines))
        box = self.sides_m[rows].prod(axis=1)
        self._fixed[rows] = np.column_stack(
            [
                *(area, perimeter, self.sides_m[rows], corners),
                *(
                    area / perimeter,
                    area / perimeter**2,
                    area / hull,
                    area / np.maximum(box, area),
                    corners / perimeter,
                ),
                *(values[rows] for values in (self.buildings.storeys, self.buildings.kind, *self._attachment())),
                *(self._densities[rows], self._nearest(rows)),
            ]
        )
        self._is_described[rows] = True

    def _find_shared_walls(self, rows: Indices) -> None:
        outlines = self.buildings.outlines
        place, other = self._by_outline.query(outlines[rows], "dwithin", distance=TOUCHING_M)
        own, other = rows[place][rows[place] != other], other[rows[place] != other]
        touching, place = np.unique(own, return_inverse=True)
        grown = shapely.buffer(outlines[touching], TOUCHING_M, join_style="mitre")
        wall_m = shapely.area(shapely.intersection(grown[place], shapely.make_valid(outlines[other]))) / TOUCHING_M
        wall_m = np.minimum(wall_m, self.perimeter_m[own] / 2) + 0.01
        self.own, self.other, self.wall_m = np.r_[self.own, own], np.r_[self.other, other], np.r_[self.wall_m, wall_m]

    def _over_walls(self, values: Floats, weights: Floats) -> Floats:
        weights = weights * ~np.isnan(values)
        total = np.bincount(self.own, weights, self.count)
        return np.bincount(self.own, np.nan_to_num(values) * weights, self.count) / np.where(total > 0, total, np.nan)

    def _attachment(self) -> list[Floats]:
        shared_m = np.bincount(self.own, self.wall_m, self.count).astype(float)
        larger = self._over_walls(self.log_area[self.other], self.wall_m) - self.log_area
        return [
            np.bincount(self.own, minlength=self.count).astype(float),
            shared_m,
            shared_m / self.perimeter_m,
            larger,
        ]

    def _density(self) -> list[Floats]:
        """Counts and mean sizes out to each reach, from running sums over the cells that hold a building."""
        cells = (self.places // CELL_M).astype(np.int64)
        # Empty rows and columns are squeezed out beyond the reach, so far-apart towns need no vast grid.
        for axis in (0, 1):
            used, place = np.unique(cells[:, axis], return_inverse=True)
            cells[:, axis] = np.r_[0, np.cumsum(np.minimum(np.diff(used), REACHES_M[-1] // CELL_M + 1))][place]
        features = []
        grids = np.zeros((2, *(cells.max(axis=0) + 1)), np.float32)
        np.add.at(grids[0], tuple(cells.T), 1)
        np.add.at(grids[1], tuple(cells.T), self.area_m2)
        for reach_m in REACHES_M:
            side = 2 * reach_m // CELL_M + 1
            count, area = (
                ndimage.uniform_filter(grid, side, mode="constant")[tuple(cells.T)] * side**2 for grid in grids
            )
            features += [count.round(), (area / count).round()]
        return features

    def _nearest(self, batch: Indices) -> Floats:
        distances, rows = self._by_place.query(self.places[batch], list(range(2, NEAREST + 2)), workers=CORES)
        sizes = np.r_[self.log_area, np.nan][rows]
        near = 1 / (5 + distances)
        typical = _weighted_mean(sizes, near)
        spread = np.sqrt(_weighted_mean((sizes - typical[:, None]) ** 2, near))
        storeys = _weighted_mean(np.r_[self.buildings.storeys, np.nan][rows], near)
        gaps = np.minimum(distances[:, [0, 3, NEAREST - 1]], REACHES_M[-1]).T
        return np.column_stack([*gaps, typical, self.log_area[batch] - typical, spread, storeys])

    def features(self, rows: Indices, known: Flags) -> Floats:
        """For the buildings in `rows`, using the heights of `known` buildings other than each itself.

        They are rounded to single precision, in which the trees are fitted.
        """
        for batch in batches(rows[~self._is_described[rows]]):
            self._describe(batch)
        height_m = np.where(known, self.buildings.height_m, np.nan)
        sources = np.r_[np.flatnonzero(known), self.count]
        heights, storeys = np.r_[height_m, np.nan], np.r_[self.buildings.storeys, np.nan]
        width = np.log(np.maximum(self.sides_m[:, 0], 0.1))
        columns = []
        # Nearest by place alone, then by place and likeness: a shed's height is told by other sheds.
        for metres_per_log in (0, 120, 1200):
            points = np.column_stack([self.places, metres_per_log * self.log_area, metres_per_log * width])
            distances, found = _tree(points[known]).query(points[rows], list(range(1, NEAREST + 2)), workers=CORES)
            found = sources[found]
            order = np.argsort(found == rows[:, None], axis=1, kind="stable")[:, :NEAREST]
            distances, found = (np.take_along_axis(each, order, axis=1) for each in (distances, found))
            near, weights = heights[found], 1 / (5 + distances) ** 2
            mean = _weighted_mean(near, weights)
            ranked = np.sort(near, axis=1)
            columns += [mean, np.sqrt(_weighted_mean((near - mean[:, None]) ** 2, weights)), near[:, 0], near[:, 1]]
            columns += [np.median(near[:, :5], axis=1), *ranked[:, [3, NEAREST // 2, NEAREST - 4]].T]
            columns += [
                np.minimum(distances[:, 0], 1e4),
                np.r_[self.log_area, np.nan][found[:, 0]] - self.log_area[rows],
            ]
            columns.append(_weighted_mean(near, weights * (storeys[found] == storeys[rows, None])))
        alike = self.wall_m / (0.05 + (self.log_area[self.own] - self.log_area[self.other]) ** 2)
        columns += [self._over_walls(height_m[self.other], weights)[rows] for weights in (self.wall_m, alike)]
        for pick in (np.fmax, np.fmin):
            extreme = np.full(self.count, np.nan)
            pick.at(extreme, self.own, height_m[self.other])
            columns.append(extreme[rows])
        return np.column_stack([self._fixed[rows], *columns]).astype(np.float32).astype(float)
