"""What a building's footprint and its neighbours say of its height."""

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
FEATURE_COUNT = 68


class Buildings(NamedTuple):
    outlines: NDArray[np.object_]
    storeys: Floats
    kind: Floats  # a code, NaN if unknown
    height_m: Floats  # NaN unless measured


def _shape(outlines: NDArray[np.object_]) -> Floats:
    """Area first."""
    area, perimeter = shapely.area(outlines), shapely.length(outlines)
    box = shapely.oriented_envelope(outlines)
    quarter, box_area = shapely.length(box) / 4, shapely.area(box)
    spare = np.sqrt(np.maximum(quarter**2 - box_area, 0))
    corners = shapely.get_num_coordinates(outlines)
    hull = shapely.area(shapely.convex_hull(outlines))
    ratios = (area / perimeter, area / perimeter**2, area / hull, area / box_area, corners / perimeter)
    return np.column_stack([area, perimeter, quarter - spare, quarter + spare, corners, *ratios])


def _weighted_mean(values: Floats, weights: Floats) -> Floats:
    weights = weights * ~np.isnan(values)
    total = weights.sum(axis=1)
    return (np.nan_to_num(values) * weights).sum(axis=1) / np.where(total > 0, total, np.nan)


class Neighbourhoods:
    """The features that do not depend on which heights are known are worked out once."""

    def __init__(self, buildings: Buildings) -> None:
        self.buildings, self.count = buildings, len(buildings.outlines)
        self.places = shapely.get_coordinates(shapely.centroid(buildings.outlines))
        batches = np.array_split(np.arange(self.count), self.count // BATCH_BUILDINGS + 1)
        self.shape = np.vstack([_shape(buildings.outlines[rows]) for rows in batches])
        self.log_area = np.log(self.shape[:, 0])
        self._find_shared_walls()
        tree = KDTree(self.places)
        nearest = np.vstack([self._nearest(tree, rows) for rows in batches])
        self.fixed = np.column_stack(
            [self.shape, buildings.storeys, buildings.kind, *self._attachment(), *self._density(), nearest]
        )

    def _find_shared_walls(self) -> None:
        outlines = self.buildings.outlines
        own, other = shapely.STRtree(outlines).query(outlines, "dwithin", distance=TOUCHING_M)
        own, other = own[own < other], other[own < other]
        touching, place = np.unique(own, return_inverse=True)
        grown = shapely.buffer(outlines[touching], TOUCHING_M, join_style="mitre")
        wall_m = shapely.area(shapely.intersection(grown[place], shapely.make_valid(outlines[other]))) / TOUCHING_M
        wall_m = np.minimum(wall_m, self.shape[own, 1] / 2) + 0.01
        self.own, self.other, self.wall_m = np.r_[own, other], np.r_[other, own], np.r_[wall_m, wall_m]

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
            shared_m / self.shape[:, 1],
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
        np.add.at(grids[1], tuple(cells.T), self.shape[:, 0])
        for reach_m in REACHES_M:
            side = 2 * reach_m // CELL_M + 1
            count, area = (
                ndimage.uniform_filter(grid, side, mode="constant")[tuple(cells.T)] * side**2 for grid in grids
            )
            features += [count.round(), (area / count).round()]
        return features

    def _nearest(self, tree: KDTree, batch: Indices) -> Floats:
        distances, rows = tree.query(self.places[batch], list(range(2, NEAREST + 2)))
        sizes = np.r_[self.log_area, np.nan][rows]
        near = 1 / (5 + distances)
        typical = _weighted_mean(sizes, near)
        spread = np.sqrt(_weighted_mean((sizes - typical[:, None]) ** 2, near))
        storeys = _weighted_mean(np.r_[self.buildings.storeys, np.nan][rows], near)
        gaps = np.minimum(distances[:, [0, 3, NEAREST - 1]], REACHES_M[-1]).T
        return np.column_stack([*gaps, typical, self.log_area[batch] - typical, spread, storeys])

    def features(self, rows: Indices, known: Flags) -> Floats:
        """For the buildings in `rows`, using the heights of `known` buildings other than each itself."""
        height_m = np.where(known, self.buildings.height_m, np.nan)
        sources = np.r_[np.flatnonzero(known), self.count]
        heights, storeys = np.r_[height_m, np.nan], np.r_[self.buildings.storeys, np.nan]
        width = np.log(np.maximum(self.shape[:, 2], 0.1))
        columns = []
        # Nearest by place alone, then by place and likeness: a shed's height is told by other sheds.
        for metres_per_log in (0, 120, 1200):
            points = np.column_stack([self.places, metres_per_log * self.log_area, metres_per_log * width])
            distances, found = KDTree(points[known]).query(points[rows], list(range(1, NEAREST + 2)))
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
        return np.column_stack([self.fixed[rows], *columns])
