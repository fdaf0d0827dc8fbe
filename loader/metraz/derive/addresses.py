"""Matches the address points of the tiles that have changed to their buildings."""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any, NamedTuple

from metraz.db import arrays
from metraz.db.connection import Connection, value

# A tile's own addresses are those that it holds, less those on its north and east edges.
ADDRESSES = """
    select id, st_x(geom) as x, st_y(geom) as y, dense_rank() over (order by town, street) as street,
           metraz._leading_number(house_number) as number,
           st_x(geom) >= st_xmin(tile) and st_x(geom) < st_xmax(tile)
           and st_y(geom) >= st_ymin(tile) and st_y(geom) < st_ymax(tile) as is_own
    from metraz._addresses, cast(%(tile)s as geometry) as tile
    where geom && st_expand(%(tile)s::geometry, 130) order by x, y, source_id
"""
# The numbers are those of metraz_training.on_load.addresses.Kind.
BUILDINGS = """
    select id, st_asbinary(geom) as geom,
           case when not metraz._may_be_a_home(kind, covered_area_m2) then 3
                when kind = 'apartment_block' or covered_area_m2 > 300 then 1
                when kind is null then 2 else 0 end as kind
    from metraz.derived_buildings
    where geom && st_expand(%(tile)s::geometry, 200)
      and (metraz._may_be_a_home(kind, covered_area_m2) or kind = 'other')
    order by st_xmin(geom), st_ymin(geom), source_id
"""
PARCELS = """
    select id, st_asbinary(geom) as geom from metraz._parcels
    where geom && st_expand(%(tile)s::geometry, 200) order by key
"""
STREETS = "select st_asbinary(geom) as geom from metraz.streets where geom && st_expand(%(tile)s::geometry, 200)"
TILES_WITH_ADDRESSES = """
    select array(select tile::text from stale_tiles
                 where exists (select from metraz._addresses where geom && tile offset 0))
"""
TILES_AT_ONCE = 2

type Columns = dict[str, Any]


class _Tile(NamedTuple):
    points: Columns
    buildings: Columns
    parcels: Columns
    streets: Columns


def _with_shapes(db: Connection, query: str, tile: str) -> Columns:
    """The query's columns: `geom` as shapes, and the rest as whole numbers."""
    import numpy as np
    import shapely

    def as_arrays(batch: Columns) -> Columns:
        shapes = shapely.from_wkb(np.array(batch.pop("geom"), object))
        return {"geom": shapes} | {name: np.array(cells, np.int64) for name, cells in batch.items()}

    return arrays.joined_columns(list(map(as_arrays, arrays.batches(db, query, {"tile": tile}))))


def _read_tile(db: Connection, tile: str) -> _Tile:
    points = arrays.read_columns(db, ADDRESSES, {"tile": tile})
    return _Tile(points, *(_with_shapes(db, query, tile) for query in (BUILDINGS, PARCELS, STREETS)))


def _match_tile(tile: _Tile) -> Columns:
    """The rows of `matched_addresses` for the tile's own addresses."""
    import numpy as np
    import shapely

    from metraz_training.on_load.addresses import NONE, Addresses, Surroundings, link_addresses

    points, buildings, parcels, streets = tile
    links = link_addresses(
        Addresses(shapely.points(points["x"], points["y"]), points["street"].astype(int), points["number"]),
        Surroundings(buildings["geom"], buildings["kind"], parcels["geom"], streets["geom"]),
    )
    columns = {
        "address_id": points["id"].astype(np.int64)[links.address],
        # The index NONE takes the last item.
        "building_id": np.append(buildings["id"], NONE)[links.building],
        "parcel_id": np.append(parcels["id"], NONE)[links.parcel],
        "probability": links.probability.round(3),
        "is_clear": links.is_clear,
    }
    is_own = points["is_own"][links.address] == 1
    return {name: cells[is_own] for name, cells in columns.items()}


def match_addresses(db: Connection) -> None:
    """NumPy and GEOS work without Python's lock, so two tiles are matched while the next is read."""
    if not (stale_tiles := value(db, TILES_WITH_ADDRESSES)):
        return
    # Here, since threads that import the same packages can deadlock.
    import_module("metraz_training.on_load.addresses")
    tiles = (_read_tile(db, tile) for tile in stale_tiles)
    with ThreadPoolExecutor(TILES_AT_ONCE) as matching:
        for columns in matching.map(_match_tile, tiles, buffersize=TILES_AT_ONCE):
            arrays.write_columns(db, "matched_addresses", **columns)
