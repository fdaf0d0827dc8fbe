"""Types of fabric found with no labels: k-means makes many small groups, and Ward's method joins them in a tree."""

from typing import Any

import numpy as np
from scipy.cluster import hierarchy
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from metraz_core.runtime import Floats

SMALL_GROUPS = 120
# Most characters are variants of shape, and with equal weights would drown what tells districts apart.
WEIGHTS = {
    "near_building_area_m2": 6,
    "near_building_storeys": 8,
    "near_building_shared_wall_share": 5,
    "near_building_longest_axis_m": 3,
    "near_cell_covered_share": 4,
    "near_cell_floor_area_ratio": 3,
}
OTHER_WEIGHT = 0.5
# All of a user's own features together have the say of one leading character.
USERS_WEIGHT = 8
USERS_PREFIX = "user_"


def _weights(names: list[str]) -> Floats:
    users = np.char.startswith(names, USERS_PREFIX)
    ours = [
        WEIGHTS.get(name, OTHER_WEIGHT * (name.startswith("near_") and "orientation" not in name)) for name in names
    ]
    return np.where(users, USERS_WEIGHT / max(int(users.sum()), 1) ** 0.5, np.array(ours))


def _branches(node: Any, types: int, groups: int, order: Floats, path: str = "") -> dict[str, list[int]]:
    """The small groups under each path, such as 2.1.2, from the root to a type."""
    if node.id <= 2 * groups - 1 - types:
        return {path or "1": node.pre_order()}
    children = sorted((node.left, node.right), key=lambda child: order[child.pre_order()].mean())
    found: dict[str, list[int]] = {}
    for number, child in enumerate(children, 1):
        found |= _branches(child, types, groups, order, f"{path}.{number}".lstrip("."))
    return found


class Typology:
    """`names` are the types' paths in the tree. At each fork, 1 is the side with less of `ordered_by`."""

    # Threads would add the sums in varying order, and so vary the types.
    @threadpool_limits.wrap(1)
    def __init__(self, characters: Any, types: int, ordered_by: str = "near_building_floor_area_m2") -> None:
        self._centre = characters.mean().fillna(0).to_numpy(float)
        spread = characters.std().to_numpy(float)
        self._scale = np.where(spread > 1e-4, spread, np.inf)
        self._weights = _weights(list(characters.columns))
        points = self._points(characters)
        groups = min(SMALL_GROUPS, len(np.unique(points.round(3), axis=0)))
        self._groups = KMeans(groups, n_init=3, random_state=0).fit(points)
        centres = self._groups.cluster_centers_
        branches = {"1": [0]}
        if groups > 1:
            size = centres[:, characters.columns.get_loc(ordered_by)]
            branches = _branches(hierarchy.to_tree(hierarchy.ward(centres)), min(types, groups), groups, size)
        self.names = list(branches)
        self._type_of_group = np.zeros(groups, int)
        for number, members in enumerate(branches.values()):
            self._type_of_group[members] = number

    def _points(self, characters: Any) -> Floats:
        return np.nan_to_num((characters.to_numpy(float) - self._centre) / self._scale).clip(-4, 4) * self._weights

    def predict(self, characters: Any) -> Any:
        return self._type_of_group[self._groups.predict(self._points(characters))]
