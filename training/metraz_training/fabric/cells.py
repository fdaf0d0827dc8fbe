"""The land that belongs to each building: its cell in an enclosed tessellation."""

from typing import Any

import geopandas
import momepy
import numpy as np
import shapely

# A cell ends this far from its building, so that open country does not count as a garden.
CELL_REACH_M = 50
SHRINK_M = 0.4
SEGMENT_M = 2.0


def _cores(outlines: Any) -> Any:
    """Outlines drawn apart, as a tessellation needs. Of two that overlap, the larger keeps the shared part."""
    cores = shapely.buffer(outlines, -SHRINK_M, join_style="mitre")
    rank = np.argsort(np.lexsort((*shapely.bounds(outlines).T, shapely.area(outlines))))
    smaller, larger = shapely.STRtree(cores).query(cores, "intersects")
    for own, other in zip(*(rows[rank[smaller] < rank[larger]] for rows in (smaller, larger)), strict=True):
        cores[own] = cores[own].difference(outlines[other])
    return cores


def tessellate(outlines: Any, barriers: Any) -> Any:
    """One cell for each outline; a sliver's is its own outline. With no barriers, this is plain tessellation."""
    cores = geopandas.GeoSeries(_cores(outlines))
    cores = cores[cores.area > 0.5]
    reaches = shapely.buffer(outlines, CELL_REACH_M, quad_segs=2)
    frame = shapely.box(*shapely.total_bounds(reaches))
    enclosures = momepy.enclosures(geopandas.GeoSeries(barriers), limit=frame)
    rows, homes = enclosures.sindex.query(cores, "intersects")
    if len(set(homes)) < len(homes):
        parts = momepy.enclosed_tessellation(cores, enclosures, 0, SEGMENT_M, simplify=False, n_jobs=1).geometry
        parts = parts[parts.index >= 0].make_valid()
    else:
        # momepy fails where no enclosure needs dividing.
        parts = enclosures.geometry[homes].set_axis(cores.index[rows])

    # A building that a line crosses has a part on each side, and keeps that which holds most of it.
    near = shapely.buffer(shapely.intersection(parts.to_numpy(), reaches[parts.index]), 0)
    held_m2 = shapely.area(shapely.intersection(near, outlines[parts.index]))
    order = np.argsort(held_m2)
    order = order[held_m2[order] > 0]
    cells = outlines.copy()
    cells[parts.index[order]] = near[order]
    return cells
