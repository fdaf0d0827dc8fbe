"""The analysis of a market, as plain data. The figures are SQL's."""

from datetime import date

from metraz.appraisal.appraise import one_state
from metraz.appraisal.choices import KINDS
from metraz.appraisal.comparables import polygon_of
from metraz.appraisal.coordinates import point_named
from metraz.appraisal.flats import flats_named
from metraz.appraisal.houses import houses_named, unknown
from metraz.appraisal.plots import plots_named
from metraz.appraisal.results import Market, MarketRequest, Row
from metraz.db.connection import Connection, rows, value
from metraz.errors import MetrazError
from metraz.settings import DEMO_DATABASE
from metraz.sources import counties

MAP_STREETS = 5000
ARGUMENTS = """%(kind)s, %(county)s, %(town)s, %(district)s, %(location)s::geometry, %(radius_m)s, %(within)s::geometry,
               %(on_date)s, %(sold_from)s, %(market)s, %(zoning)s"""
SUMMARY = f"select * from metraz.market_summary({ARGUMENTS}, %(period)s)"
INDEX = f"select * from metraz.price_index({ARGUMENTS}, %(period)s)"
COUNT = """select count(*) from metraz._sales_in(%(kind)s, %(county)s, %(town)s, %(location)s::geometry, %(radius_m)s,
                                                  %(within)s::geometry)"""
NEWEST = f"select max(sold_on) from metraz.market_sales({ARGUMENTS})"
# Flats share their building's point.
POINTS = f"""
    select st_x(geom) as x, st_y(geom) as y, count(*) as sales,
           percentile_cont(0.5) within group (order by price_per_m2) as median
    from metraz.market_sales({ARGUMENTS}) where not is_outlier and geom is not null group by 1, 2 order by 3 desc, 1, 2
"""
STREETS = """select array(select geom::text from metraz.streets
                          where geom && st_makeenvelope(%s, %s, %s, %s, metraz.srid())
                          order by st_length(geom) desc limit %s)"""
DATASETS = f"""
    select kind, nullif(county, '') as county, max(loaded_at)::date as loaded_on, max(newest_version)::date as newest
    from metraz.datasets
    where id in (select dataset_id from metraz.derived_sales
                 where id in (select id from metraz.market_sales({ARGUMENTS})))
    group by kind, county order by kind, county
"""


def _loaded_counties(db: Connection, name: str) -> list[str]:
    """The codes of those that the name or the code fits."""
    loaded = value(db, "select array(select county from metraz.county_totals)")
    codes = {name.strip(), *(county.code for county in counties.counties_named(name))}
    return sorted(codes.intersection(loaded))


def counties_with_sales(db: Connection) -> dict[str, str]:
    """Names by code, the busiest first. Sales of no known county are under an empty code."""
    query = """select county from metraz.county_totals where house_sales + flat_sales + plot_sales > 0
               order by house_sales + flat_sales + plot_sales desc"""
    known = counties.counties()
    return {code: known[code].name if code in known else code for (code,) in db.execute(query)}


def _with_place_settled(db: Connection, request: MarketRequest) -> MarketRequest:
    """A place is a county if one of that name is loaded, and otherwise a town."""
    if request.place and (request.place.strip().isdigit() or _loaded_counties(db, request.place)):
        request = request._replace(county=request.place)
    elif request.place:
        request = request._replace(town=request.place)
    if not request.county:
        return request
    codes = _loaded_counties(db, request.county)
    if not codes:
        raise MetrazError(f"no county {request.county} is loaded. `metraz status` shows what is.")
    if len(codes) > 1:
        raise MetrazError(f"{request.county} names several counties. Give the code: {', '.join(codes)}")
    return request._replace(county=codes[0])


def _centre(db: Connection, near: str) -> str:
    if point := point_named(db, near):
        return point
    places = {each["geom"] for each in houses_named(db, near) or flats_named(db, near)}
    places = places or {
        value(db, "select st_pointonsurface(%s::geometry)", p["outline"]) for p in plots_named(db, near)
    }
    if not places - {None}:
        raise unknown(db, near)
    spread = (
        "select st_length(st_boundingdiagonal(st_collect(%s::geometry[]))), st_centroid(st_collect(%s::geometry[]))"
    )
    ((spread_m, centre),) = db.execute(spread, [list(places)] * 2)
    if spread_m > 200:
        raise MetrazError(f"{near} fits {len(places)} places. Add its town, or give coordinates.")
    return str(centre)


def _streets(db: Connection, points: list[Row]) -> list[str]:
    if not points:
        return []
    xs, ys = ([point[axis] for point in points] for axis in "xy")
    return list(value(db, STREETS, min(xs), min(ys), max(xs), max(ys), MAP_STREETS))


def analyse_market(db: Connection, request: MarketRequest, *, for_a_file: bool = False) -> Market:
    """`db` must not be in a transaction."""
    with one_state(db):
        request = _with_place_settled(db, request)
        sold_from = value(db, "select metraz._period_start(%s, %s)", request.sold_from, request.on_date)
        asked = request._replace(sold_from=sold_from)._asdict() | {
            "location": request.near and _centre(db, request.near),
            "within": request.within and polygon_of(db, request.within),
        }
        ever = {"sold_from": date(1950, 1, 1), "on_date": date(9999, 1, 1)}
        if not request.kind:
            kinds = ("plot",) if request.zoning else KINDS
            asked["kind"] = max(kinds, key=lambda kind: rows(db, COUNT, asked | {"kind": kind})[0]["count"])

        summary = rows(db, SUMMARY, asked)
        total, *_ = summary
        points = rows(db, POINTS, asked) if for_a_file else []
        return Market(
            request=request._replace(kind=asked["kind"], sold_from=sold_from),
            total=total,
            periods=[row for row in summary if row["grouped_by"] == "period"],
            districts=[row for row in summary if row["grouped_by"] == "district"],
            districts_by_period=[row for row in summary if row["grouped_by"] == "both"],
            index={row["period_start"]: row for row in rows(db, INDEX, asked)},
            newest_ever=None if total["sales"] else rows(db, NEWEST, asked | ever)[0]["max"],
            county_name=county.name if (county := counties.counties().get(request.county or "")) else None,
            points=points,
            streets=_streets(db, points),
            datasets=rows(db, DATASETS, asked) if for_a_file else [],
            is_generated=db.info.dbname == DEMO_DATABASE,
        )
