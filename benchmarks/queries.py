"""Estimates and comparables in SQL, on one core, beside the usual ways of doing the same."""

import math
import time
from statistics import quantiles

from harness import TODAY, show

from metraz.db.connection import Connection, value

PLAIN_PLPYTHON = """
create or replace function pg_temp.plain(
    covered_m2 float8, perimeter_m float8, hull_m2 float8, width_m float8, h float8, sn float8)
returns float8 language plpython3u as $$
if "session" not in SD:
    import numpy
    from metraz_core import runtime
    SD["session"] = runtime.open_session((runtime.MODELS_DIR / "usable_area.onnx").read_bytes())
    SD["array"] = numpy.array
row = SD["array"]([[covered_m2, h, sn, None, None, None, 1.9, perimeter_m, hull_m2, width_m, 0, 0, None]], dtype=float)
return SD["session"].run(None, {"features": row})[0].item()
$$"""
ESTIMATES = {
    "plain PL/Python and `session.run`": """
        select sum(pg_temp.plain(st_area(geom), st_perimeter(geom), _metraz_hull_m2(geom),
                                 _metraz_width_m(geom), h, sn))
        from houses""",
    "`estimate_usable_area`": "select sum(estimate_usable_area(geom, h, sn)) from houses",
    "`estimate_usable_areas`": """
        select sum(area) from (select unnest(array_agg(id)), unnest(estimate_usable_areas(array_agg(geom), array_agg(h),
                                      array_agg(sn))) as area from houses group by id / 10000) as each""",
}
RANGES = {
    "`estimate_usable_area_range`": """
        select sum(high) from houses, estimate_usable_area_range(geom, h, sn) where id <= %s""",
    "`estimate_usable_area_ranges`": """
        select sum(high)
        from (select array_agg(id) as ids, array_agg(geom) as geoms, array_agg(h) as h, array_agg(sn) as sn
              from houses where id <= %s group by id / 10000) as batch,
             estimate_usable_area_ranges(ids, geoms, h, sn)""",
}
# Each does the work but keeps the stored area, which local learning has moved, so that the answers can be compared.
AS_IT_GOES = {
    "estimating each area as it goes": "estimate_usable_area(d.footprint, d.height_m, d.storeys)",
    "estimating each area and its interval": "(estimate_usable_area_range(d.footprint, d.height_m, d.storeys)).low",
}
SUBJECTS = 400
PRICED = {
    "`estimate_price`": (
        "metraz.buildings where kind = 'house' and metraz._own_sales(st_centroid(geom)) = '{}'",
        SUBJECTS,
    ),
    "`estimate_price` of a sold house, which refits": ("metraz.house_sales where county <> 'copy'", 40),
}


def estimates(db: Connection, count: int = 1_000_000) -> None:
    db.execute("set max_parallel_workers_per_gather = 0; drop table if exists houses")
    db.execute(f"""
        create table houses as
        with real as materialized (select geom, height_m as h, storeys as sn from metraz.buildings
                                   where kind = 'house' and usable_area_m2 is not null and height_m < 20 limit {count})
        select row_number() over () as id, real.*
        from real, generate_series(1, {count} / (select count(*) from real) + 1)
        limit {count}""")
    db.execute(PLAIN_PLPYTHON)
    db.execute("vacuum analyze houses")
    race(db, f"{count:,} estimates", ESTIMATES, rel_tol=1e-9, decimals=1)
    race(db, f"{count // 10:,} estimates with intervals", RANGES, count // 10, rel_tol=1e-6, decimals=2)
    db.execute("drop table houses")


def race(db: Connection, title: str, queries: dict[str, str], *parameters: int, rel_tol: float, decimals: int) -> None:
    """Times each query beside the first, whose total they must all give."""
    found = {}
    for name, query in queries.items():
        start = time.perf_counter()
        found[name] = value(db, query, *parameters), time.perf_counter() - start
    expected, peer_s = next(iter(found.values()))
    assert all(math.isclose(total, expected, rel_tol=rel_tol) for total, _ in found.values()), found
    rows = [(name, f"{seconds:.{decimals}f} s", f"{peer_s / seconds:.1f}×") for name, (_, seconds) in found.items()]
    show(title, ("", "time", "ratio"), rows)


def copy_sales_up_to(db: Connection, count: int) -> None:
    """Whole copies of the market, side by side to the north, which is quicker than loading that many."""
    loaded, last, span_m = db.execute(
        "select count(*), max(id), max(st_y(geom)) - min(st_y(geom)) + 5000 from metraz.derived_sales"
    ).fetchone()
    db.execute("create temp table copied as select * from metraz.derived_sales order by geom")
    for copy in range(1, math.ceil(count / loaded)):
        db.execute(f"""
            update copied set id = id + {last}, building_id = null, county = 'copy', duplicate_of = null,
                              transaction_key = 'copy ' || id, cadastral_id = cadastral_id || '+',
                              geom = st_translate(geom, 0, {span_m}), footprint = st_translate(footprint, 0, {span_m}),
                              plot = st_translate(plot, 0, {span_m});
            insert into metraz.derived_sales select * from copied limit {count - copy * loaded}""")
    db.execute("vacuum analyze metraz.derived_sales")


def _answers(db: Connection, query: str, places: list[str]) -> tuple[list, list[float]]:
    answers, seconds = [], []
    for place in places[:10] + places:
        start = time.perf_counter()
        answers.append(db.execute(query, [place, TODAY], binary=True).fetchall())
        seconds.append(time.perf_counter() - start)
    return answers, seconds[10:]


def comparables(db: Connection) -> None:
    places = value(
        db, "select array(select geom::text from metraz.house_sales order by md5(id::text) limit %s)", SUBJECTS
    )
    ours = value(db, "select pg_get_functiondef('metraz._search'::regproc)")
    scan = "reads_all) as near"
    assert ours.count(scan) == 1
    expected, seconds = _answers(db, "select * from metraz.comparables(%s, 140, %s)", places)
    found = {"`comparables`": seconds}
    for name, call in AS_IT_GOES.items():
        estimate = f"(select {call} from metraz.derived_sales as d where d.id = near.id)"
        work = f" where (near.usable_area_source <> 'estimate' or {estimate} is distinct from 0) is not false"
        db.execute(ours.replace(scan, scan + work).encode())
        answers, found[name] = _answers(db, "select * from metraz.comparables(%s, 140, %s)", places)
        assert answers == expected
    db.execute(ours.encode())
    # The copies have no price model.
    for name, (houses, count) in PRICED.items():
        subjects = value(
            db, f"select array(select st_centroid(geom)::text from {houses} order by id %% 997 limit %s)", count
        )
        _, found[name] = _answers(db, "select * from metraz.estimate_price(%s, 140, 700, %s)", subjects)
    rows = [
        (
            name,
            *(f"{1000 * quantiles(each, n=20)[place]:.1f} ms" for place in (9, 18)),
            f"{sum(each) / sum(seconds):.1f}×" * (name in AS_IT_GOES),
        )
        for name, each in found.items()
    ]
    count = value(db, "select count(*) from metraz.house_sales")
    show(f"Among {count:,} house sales", ("", "median", "95th percentile", "ours is faster by"), rows)
