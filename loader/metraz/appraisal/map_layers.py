"""What the workbench's map shows. A tile's shapes come as SVG paths, in its own pixels."""

from typing import Any, NamedTuple

from metraz.appraisal.comparables import search_rows
from metraz.appraisal.gathering import sales_by_id
from metraz.appraisal.results import Sale
from metraz.appraisal.valuation import Valuation
from metraz.db.connection import Connection, rows
from metraz.readers.values import folded

TILE_PX = 512
# At this zoom a pixel is a metre. Each step up halves that.
METRE_ZOOM = 16
LEAST_ZOOM, MOST_ZOOM = 10, 20
# From which each layer is drawn.
BUILDINGS_ZOOM, PARCELS_ZOOM, NAMES_ZOOM, NUMBERS_ZOOM = 14, 16, 15, 18
MOST_SHAPES = 10_000
SALES_AT_A_POINT = 8

BOX = "st_expand(st_makeenvelope(%(west)s, %(south)s, %(east)s, %(north)s, metraz.srid()), 20 / %(scale)s)"
IN_PIXELS = "st_transscale({}, 0 - %(west)s, 0 - %(north)s, %(scale)s, %(scale)s)"
SHAPES = f"""select string_agg(st_assvg({IN_PIXELS.format("geom")}, 1, 1), ' ')
             from (select geom from {{}} and geom && {BOX} limit {MOST_SHAPES}) as shapes"""
BUILDINGS = "metraz.derived_buildings where true"
# Where no map of buildings is loaded, the register's own outlines stand in.
REGISTERED = "metraz.source_objects where kind = 'building' and use = 'residential' and geom is not null"
DOTS = f"""
    select string_agg(distinct 'M' || round((st_x(geom) - %(west)s) * %(scale)s) || ' '
                                   || round((%(north)s - st_y(geom)) * %(scale)s) || 'h0', '')
    from (select geom from {{}} and geom && {BOX} limit {MOST_SHAPES}) as places
"""
# Flats are found by their buildings.
SOLD = {
    "house": "metraz.derived_sales where kind = 'house'",
    "flat": "metraz.derived_blocks where true",
    "plot": "metraz.derived_sales where kind = 'plot'",
}
# Each along the middle of its longest stretch in the tile, if that is long enough for it.
STREET_NAMES = f"""
    select distinct on (name) name as text, st_x(middle) as x, -st_y(middle) as y,
           mod(degrees(st_azimuth(st_lineinterpolatepoint(line, 0.4),
                                  st_lineinterpolatepoint(line, 0.6)))::numeric, 180) - 90 as turn_deg
    from (select name, st_linemerge(st_collectionextract(st_collect(st_clipbybox2d(
                     {IN_PIXELS.format("geom")}, 'BOX(8 -{TILE_PX - 8},{TILE_PX - 8} -8)')), 2)) as lines
          from metraz.streets where geom && {BOX} group by name) as streets,
         st_dump(lines) as part (path, line), st_lineinterpolatepoint(line, 0.5) as middle
    where st_length(line) > 7 * length(name) + 40 order by name, st_length(line) desc limit 30
"""
LABELS = f"""select {{}} as text, st_x(point) as x, -st_y(point) as y
             from metraz.{{}}, {IN_PIXELS.format("st_pointonsurface(geom)")} as point where geom && {BOX} limit 500"""
SALES_NEAR = """
    select id from metraz._sales
    where kind = %(kind)s and st_dwithin(geom, metraz._here(st_point(%(x)s, %(y)s)), %(reach_m)s)
    order by geom <-> metraz._here(st_point(%(x)s, %(y)s)), day desc limit %(most)s
"""
# Where no address points are loaded, the sales' own addresses stand in. Each typed word must start one of theirs.
SOLD_ADDRESSES = """
    select name, 'address' as kind, null as x, null as y
    from (select distinct town, street, house_number
          from (select * from metraz.derived_sales
                where house_number is not null and not exists (select from metraz.source_addresses) limit 100000) as s
         ) as sold, metraz._address(town, street, house_number) as name
    where ' ' || translate(lower(name), 'ąćęłńóśźżĄĆĘŁŃÓŚŹŻ.-/', 'acelnoszzacelnoszz') like all (%s)
    order by length(name), name limit 8
"""
# The place of the last valuation, or else of something that is loaded.
START = """
    select st_x(geom), st_y(geom) from st_centroid(coalesce(
        (select geom from metraz.saved_valuations order by saved_at desc limit 1),
        (select centre from metraz.lod1_gaps join metraz.county_totals using (county) order by buildings desc limit 1),
        (select geom from metraz.derived_sales where geom is not null order by id desc limit 1),
        (select geom from metraz.source_addresses limit 1), (select geom from metraz.source_parcels limit 1))) as geom
    where geom is not null
"""


class Tile(NamedTuple):
    parcels: str | None
    streets: str | None
    buildings: str | None
    # By kind of property.
    sales: dict[str, str | None]
    street_names: list[dict[str, Any]]
    house_numbers: list[dict[str, Any]]
    parcel_numbers: list[dict[str, Any]]
    pixels_a_metre: float


def tile(db: Connection, zoom: int, column: int, row: int, kinds: list[str]) -> Tile:
    """Rows count southwards from the CRS's origin, and so are negative in Poland."""
    scale = 2.0 ** (zoom - METRE_ZOOM)
    side_m = TILE_PX / scale
    west, north = column * side_m, -row * side_m
    box = {"west": west, "south": north - side_m, "east": west + side_m, "north": north, "scale": scale}

    def drawn(query: str, source: str, from_zoom: int = LEAST_ZOOM) -> str | None:
        return db.execute(query.format(source), box).fetchall()[0][0] if zoom >= from_zoom else None

    def written(query: str, from_zoom: int) -> list[dict[str, Any]]:
        return rows(db, query, box) if zoom >= from_zoom else []

    return Tile(
        parcels=drawn(SHAPES, "metraz._parcels where true", PARCELS_ZOOM),
        streets=drawn(SHAPES, "metraz.streets where true"),
        buildings=drawn(SHAPES, BUILDINGS, BUILDINGS_ZOOM) or drawn(SHAPES, REGISTERED, BUILDINGS_ZOOM),
        sales={kind: drawn(DOTS, SOLD[kind]) for kind in kinds},
        street_names=written(STREET_NAMES, NAMES_ZOOM),
        house_numbers=written(LABELS.format("house_number", "_addresses"), NUMBERS_ZOOM),
        parcel_numbers=written(LABELS.format("number", "parcels"), NUMBERS_ZOOM + 1),
        pixels_a_metre=scale,
    )


def start_place(db: Connection) -> tuple[float, float] | None:
    return db.execute(START).fetchone()


def completions(db: Connection, prefix: str) -> list[dict[str, Any]]:
    found = rows(db, "select name, kind, st_x(geom) as x, st_y(geom) as y from metraz.complete_place(%s, 8)", [prefix])
    patterns = [f"% {word}%" for word in map(folded, prefix.split()) if word]
    return found or (rows(db, SOLD_ADDRESSES, [patterns]) if patterns else [])


def sales_at(db: Connection, valuation: Valuation, x: float, y: float, reach_m: float) -> list[Sale]:
    """Each with why the search leaves it out. That is None for a comparable, and for one beyond the search's reach."""
    asked = {"kind": valuation.subject.kind, "x": x, "y": y, "reach_m": reach_m, "most": SALES_AT_A_POINT}
    ids = [sale_id for (sale_id,) in db.execute(SALES_NEAR, asked)]
    sales = sales_by_id(db, valuation.subject, ids)
    if sales and (found := valuation.evidence.comparison):
        sales |= {row["id"]: row for row in search_rows(db, valuation.subject, found.filters)}
    return [sales[sale_id] for sale_id in ids if sale_id in sales]
