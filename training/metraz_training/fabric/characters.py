"""Morphometric characters of each building, its cell and its street, and their means over its neighbourhood.

Each depends only on what lies within MARGIN_M, so that tiles measured apart meet without a seam.
"""

import warnings
from typing import Any, NamedTuple

import geopandas
import momepy
import numpy as np
import pandas
import shapely
from libpysal.graph import Graph
from scipy import sparse
from scipy.spatial import KDTree

from metraz_core.runtime import Floats
from metraz_training.fabric.cells import tessellate
from metraz_training.on_load.height_features import TOUCHING_M

NEIGHBOURHOOD_M = 120
MARGIN_M = 400
# Longer streets are cut into pieces, so that a piece's profile is a local fact.
STREET_PIECE_M = 200
STREET_REACH_M = 100
BATCH_BUILDINGS = 5000

SHAPES = {
    "circular_compactness": momepy.circular_compactness,
    "square_compactness": momepy.square_compactness,
    "convexity": momepy.convexity,
    "rectangularity": momepy.rectangularity,
    "shape_index": momepy.shape_index,
    "equivalent_rectangular_index": momepy.equivalent_rectangular_index,
    "elongation": momepy.elongation,
    "facade_ratio_m": momepy.facade_ratio,
    "longest_axis_m": momepy.longest_axis_length,
}
STREET_CHARACTERS = (
    "length_m", "linearity", "width_m", "width_deviation_m", "openness", "height_storeys", "height_deviation_storeys",
    "height_to_width", "buildings_per_100_m", "covered_m2", "orientation", "distance_m", "building_alignment",
    "cell_alignment", "junctions_near", "dead_ends_near",
)  # fmt: skip


class Tile(NamedTuple):
    outlines: Any
    storeys: Floats
    streets: Any
    other_barriers: Any  # railways and rivers


def _sizes(shapes: Any) -> dict[str, Any]:
    return {"area_m2": shapes.area, "perimeter_m": shapes.length, **{n: f(shapes) for n, f in SHAPES.items()}}


def _touching(shapes: Any) -> Any:
    own, other = shapes.sindex.query(shapes, "dwithin", distance=TOUCHING_M)
    links = (np.ones(np.sum(own != other)), (own[own != other], other[own != other]))
    return Graph.from_sparse(sparse.coo_array(links, (len(shapes), len(shapes))).tocsr())


def _building_characters(buildings: Any, storeys: Any, facing: Any, attached: Any) -> dict[str, Any]:
    corner_distances = momepy.centroid_corner_distance(buildings)
    wall_m = momepy.shared_walls(buildings, strict=False, tolerance=TOUCHING_M / 2)
    return {
        **_sizes(buildings),
        "storeys": storeys,
        "floor_area_m2": momepy.floor_area(buildings.area, storeys, 1),
        "form_factor": momepy.form_factor(buildings, 3 * storeys),
        "courtyard_m2": momepy.courtyard_area(buildings).clip(0),
        "courtyard_index": momepy.courtyard_index(buildings),
        "corners_count": momepy.corners(buildings),
        "squareness": momepy.squareness(buildings),
        "corner_distance_m": corner_distances["mean"],
        "corner_distance_deviation_m": corner_distances["std"],
        "orientation": facing,
        "shared_wall_share": (wall_m / buildings.length).clip(0, 1),
        "attached_count": attached.cardinalities,
        "attached_area_m2": buildings.area + attached.lag(buildings.area),
    }


def _cell_characters(buildings: Any, cells: Any, storeys: Any, facing: Any, adjacent: Any) -> dict[str, Any]:
    cell_facing = momepy.orientation(cells)
    return {
        **_sizes(cells),
        "orientation": cell_facing,
        "building_alignment": momepy.cell_alignment(facing, cell_facing),
        "covered_share": (buildings.area / cells.area).clip(0, 1),
        "floor_area_ratio": storeys * (buildings.area / cells.area).clip(0, 1),
        "neighbours_count": momepy.neighbors(cells, adjacent),
        "neighbours_per_metre": momepy.neighbors(cells, adjacent, weighted=True),
        "neighbour_distance_m": momepy.neighbor_distance(buildings, adjacent),
        "neighbour_alignment": momepy.alignment(facing, adjacent),
        "reached_area_m2": cells.area + adjacent.lag(cells.area),
    }


def _nodes_near(streets: Any, places: Floats) -> dict[str, Floats]:
    pieces = shapely.get_parts(shapely.union_all(streets.to_numpy()))
    ends = shapely.get_coordinates(np.r_[shapely.get_point(pieces, 0), shapely.get_point(pieces, -1)]).round(1)
    nodes, degree = np.unique(ends, axis=0, return_counts=True)
    return {
        name: KDTree(nodes[chosen]).query_ball_point(places, STREET_REACH_M, return_length=True)
        for name, chosen in (("junctions_near", degree > 2), ("dead_ends_near", degree == 1))
    }


def _street_characters(buildings: Any, streets: Any, storeys: Any, facing: Any, cell_facing: Any) -> Any:
    """NaN for a building with no street in reach."""
    found = pandas.DataFrame(np.nan, buildings.index, STREET_CHARACTERS)
    (rows, nearest), distance_m = streets.sindex.nearest(buildings, max_distance=STREET_REACH_M, return_distance=True)
    if not len(rows):
        return found
    # A corner lies equally near two pieces, and the tile must not decide between them.
    links = pandas.DataFrame({"street": nearest, "distance_m": distance_m}, rows).sort_values("street")
    links = links[~links.index.duplicated()]
    profile = momepy.street_profile(streets.to_frame("geometry"), buildings.to_frame("geometry"), height=storeys)
    profile = profile.reindex(
        columns=["width", "width_deviation", "openness", "height", "height_deviation", "hw_ratio"]
    ).set_axis(STREET_CHARACTERS[2:8], axis=1)
    along = buildings.area.groupby(links.street)
    profile = profile.assign(
        length_m=streets.length,
        linearity=momepy.linearity(streets),
        buildings_per_100_m=100 * along.count() / streets.length,
        covered_m2=along.sum(),
        orientation=momepy.orientation(streets),
    )
    found.loc[links.index, profile.columns] = profile.loc[links.street].to_numpy()
    return found.assign(
        distance_m=links.distance_m,
        building_alignment=momepy.cell_alignment(facing, found.orientation),
        cell_alignment=momepy.cell_alignment(cell_facing, found.orientation),
        **_nodes_near(streets, buildings.centroid.get_coordinates().to_numpy()),
    )


def _largest_parts(shapes: Any) -> Any:
    parts = geopandas.GeoSeries(shapes).explode()
    parts = parts.iloc[np.argsort(-parts.area.to_numpy(), kind="stable")]
    return parts[~parts.index.duplicated()].sort_index()


def _own_characters(tile: Tile) -> Any:
    buildings, storeys = _largest_parts(tile.outlines), pandas.Series(tile.storeys)
    cells = _largest_parts(tessellate(buildings.to_numpy(), np.r_[tile.streets, tile.other_barriers]))
    facing = momepy.orientation(buildings)
    of_cells = _cell_characters(buildings, cells, storeys, facing, _touching(cells))
    elements = {
        "building": _building_characters(buildings, storeys, facing, _touching(buildings)),
        "cell": of_cells,
        "street": _street_characters(
            buildings, geopandas.GeoSeries(tile.streets), storeys, facing, of_cells["orientation"]
        ),
    }
    table = pandas.DataFrame(
        {f"{element}_{name}": values for element, found in elements.items() for name, values in found.items()}
    )
    return table.astype(float).replace([np.inf, -np.inf], np.nan)


def _is_size(name: str) -> bool:
    return name.endswith(("_m", "_m2", "_count", "_storeys", "_ratio", "_near"))


def measure_characters(tile: Tile, is_own: Any) -> Any:
    """A row for each building in `is_own`. Sizes are log(1 + size), and `near_…` are the neighbourhood's means."""
    # momepy and NumPy warn of each building that has no neighbour or no street, whose character is then NaN.
    with warnings.catch_warnings(action="ignore"):
        own = _own_characters(tile)
    own = own.apply(lambda values: np.log1p(values.clip(0)) if _is_size(values.name) else values)
    places = shapely.get_coordinates(shapely.centroid(tile.outlines))
    tree = KDTree(places)
    # Sheds are many but say little, and one vast hall should not speak for the houses around it.
    say = np.clip(shapely.area(tile.outlines), 1, 1000)[:, None] * own.notna().to_numpy()
    weighted = own.fillna(0).to_numpy() * say
    means = []
    for batch in np.array_split(places[is_own], np.sum(is_own) // BATCH_BUILDINGS + 1):
        pairs = KDTree(batch).sparse_distance_matrix(tree, NEIGHBOURHOOD_M, output_type="ndarray")
        nearness = sparse.csr_array(
            ((1 - pairs["v"] / NEIGHBOURHOOD_M) ** 2, (pairs["i"], pairs["j"])), (len(batch), len(places))
        )
        total = nearness @ say
        means.append(nearness @ weighted / np.where(total > 0, total, np.nan))
    near = pandas.DataFrame(np.vstack(means), own.index[is_own], own.columns)
    return own[is_own].join(near.add_prefix("near_")).astype(np.float32)
