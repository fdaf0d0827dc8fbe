"""Measures the buildings tile by tile, each with a margin, so that memory does not grow with the area."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely
from joblib import Parallel, delayed

from metraz.db.connection import Connection
from metraz_training.fabric.characters import MARGIN_M, Tile, measure_characters

TILE_BUILDINGS = 15_000
TILES_AT_ONCE = 2
GRID_M = 250
CHOSEN = "(%(counties)s = '{}'::text[] or county = any (%(counties)s))"
FRAME = "st_expand(st_makeenvelope(%(west)s, %(south)s, %(east)s, %(north)s, metraz.srid()), %(margin_m)s)"
SQUARES = f"""
    select floor(st_xmin(geom) / {GRID_M}), floor(st_ymin(geom) / {GRID_M}), count(*)
    from metraz.derived_buildings where {CHOSEN} group by 1, 2 order by 1, 2
"""
# A building is in the tile of its box's corner. Its lot, which follows its id, decides which samples it is in.
BUILDINGS = f"""
    select st_asbinary(geom), coalesce(storeys, case when height_m > 0 then greatest(1, height_m / 3 - 0.5) end), id,
           ({CHOSEN} and st_xmin(geom) >= %(west)s and st_xmin(geom) < %(east)s
                     and st_ymin(geom) >= %(south)s and st_ymin(geom) < %(north)s) is true,
           ('x' || left(md5(lower(source_id)), 8))::bit(32)::int8 / 2 ^ 32
    from metraz.derived_buildings where geom && {FRAME} order by lower(source_id), geom
"""
LINES = f"""
    select array(select distinct st_asbinary(geom) from barriers where is_street = %(is_street)s and geom && {FRAME}
                 order by 1)
"""


def _boxes(squares: Any) -> Iterator[Any]:
    """Halves the occupied grid squares, across their longer side, until each half is small enough."""
    low, high = squares[:, :2].min(axis=0), squares[:, :2].max(axis=0)
    if squares[:, 2].sum() <= TILE_BUILDINGS or len(squares) == 1:
        yield np.r_[low, high + 1] * GRID_M
        return
    axis = np.argmax(high - low)
    first = squares[:, axis] <= (low[axis] + high[axis]) / 2
    yield from _boxes(squares[first])
    yield from _boxes(squares[~first])


def plan_tiles(db: Connection, counties: list[str]) -> tuple[list[dict[str, Any]], int]:
    """The tiles, and the count of buildings in them."""
    squares = np.array(db.execute(SQUARES, {"counties": counties}).fetchall(), float).reshape(-1, 3)
    return [
        dict(zip(("west", "south", "east", "north"), box.tolist(), strict=True), counties=counties, margin_m=MARGIN_M)
        for box in (_boxes(squares) if len(squares) else ())
    ], int(squares[:, 2].sum())


def _read_tile(db: Connection, plan: dict[str, Any]) -> tuple[Tile, Any]:
    found = db.execute(BUILDINGS, plan, binary=True).fetchall()
    storeys, *facts = np.array([row[1:] for row in found], float).T
    lines = (db.execute(LINES, plan | {"is_street": is_street}).fetchall()[0][0] for is_street in (True, False))
    outlines, streets, others = (shapely.from_wkb(np.array(wkb, object)) for wkb in ([row[0] for row in found], *lines))
    return Tile(outlines, storeys, streets, others), facts


def _measure_tile(tile: Tile, facts: Any) -> Any:
    ids, is_own, lots = facts
    own = is_own.astype(bool)
    x, y = shapely.get_coordinates(shapely.point_on_surface(tile.outlines[own])).T
    characters = measure_characters(tile, own)
    return characters.set_index([ids[own].astype(int), x, y, lots[own]]).rename_axis(["id", "x", "y", "lot"])


def measure_tiles(db: Connection, plans: list[dict[str, Any]]) -> Iterator[Any]:
    """For each tile, the characters of its own buildings, indexed by id, x, y and lot."""
    workers = Parallel(min(len(plans), TILES_AT_ONCE), return_as="generator", pre_dispatch="n_jobs", batch_size=1)
    return workers(delayed(_measure_tile)(*_read_tile(db, plan)) for plan in plans)
