"""Gathers what a report draws: the building's solid, and the buildings and streets around it."""

from dataclasses import replace
from itertools import pairwise

from metraz.appraisal.results import Sale, Scenery, Subject
from metraz.db.connection import Connection, value

MAP_BUILDINGS = 40_000
MAP_STREETS = 3000
# A map is twice as wide as it is high, with room around its outermost sales.
MAP_MARGIN = 1.24
LEAST_MAP_HEIGHT_M = 105

MODEL = """select m.surfaces, m.geom, m.height_m from metraz.derived_buildings as b
           join metraz.source_models as m on m.id = b.model_id where b.id = %s"""
# The nearest to the subject. Where no buildings are loaded, the register's own outlines fill the map.
FOOTPRINTS = """
    with frame as (select st_makeenvelope(%s, %s, %s, %s, metraz.srid()) as box)
    select array(select b.geom::text from metraz.derived_buildings as b, frame where b.geom && box
                 order by b.geom <-> %s::geometry limit %s)
        || array(select distinct o.geom::text from metraz.source_objects as o, frame
                 where o.geom && box and o.kind = 'building' and o.use = 'residential'
                   and not exists (select from metraz.derived_buildings as b where b.geom && box))
"""
# The nearest to the subject, each cut to the frame.
STREETS = """
    with frame as (select st_makeenvelope(%s, %s, %s, %s, metraz.srid()) as box)
    select name, st_multi(st_linemerge(st_collectionextract(st_union(st_intersection(geom, box)), 2)))::text
    from metraz.streets, frame where geom && box and st_intersects(geom, box)
    group by name order by min(geom <-> %s::geometry), name limit %s
"""


def _solid(db: Connection, subject: Subject) -> str | None:
    """A LoD1 block is stored without its faces, and is raised from its outline."""
    import shapely

    surfaces, outline, height_m = db.execute(MODEL, [subject.building_id]).fetchone() or (None, None, None)
    if surfaces or not outline or not height_m:
        return surfaces
    parts = shapely.get_parts(shapely.from_wkb(outline))
    walls = [
        shapely.Polygon([(*start, 0), (*end, 0), (*end, height_m), (*start, height_m)])
        for ring in shapely.get_rings(parts)
        for start, end in pairwise(ring.coords)
    ]
    return shapely.MultiPolygon([*shapely.force_3d(parts, height_m), *walls]).wkb_hex


def _map_frame(subject: Subject, sales: list[Sale]) -> tuple[float, float, float, float]:
    import shapely

    places = shapely.from_wkb([subject.geom, *(sale["geom"] for sale in sales)])
    west, south, east, north = shapely.total_bounds(places).tolist()
    height_m = max(MAP_MARGIN * max(north - south, (east - west) / 2), LEAST_MAP_HEIGHT_M)
    x, y = (west + east) / 2, (south + north) / 2
    return x - height_m, y - height_m / 2, x + height_m, y + height_m / 2


def with_map(db: Connection, scenery: Scenery, subject: Subject, sales: list[Sale]) -> Scenery:
    frame = _map_frame(subject, sales)
    return replace(
        scenery,
        map_frame=frame,
        footprints=value(db, FOOTPRINTS, *frame, subject.geom, MAP_BUILDINGS),
        streets=dict(db.execute(STREETS, [*frame, subject.geom, MAP_STREETS]).fetchall()),
    )


def gather_scenery(db: Connection, subject: Subject, sales: list[Sale], price_model_json: str | None) -> Scenery:
    """There is a map only if there are `sales`."""
    scenery = Scenery(_solid(db, subject), None, [], {}, price_model_json)
    return with_map(db, scenery, subject, sales) if sales else scenery
