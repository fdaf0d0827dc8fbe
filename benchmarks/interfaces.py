"""Every command, SQL function, view and page, on a small county and a large one with houses, flats and plots.

python benchmarks/interfaces.py [BUILDINGS ...]
"""

import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

import httpx
from harness import (
    TODAY,
    TOWN_GENERATORS,
    cached_input,
    empty_database,
    metraz,
    seconds_of,
    serving,
    settle,
    show,
    workspace,
)

from metraz.appraisal.map_layers import METRE_ZOOM, TILE_PX
from metraz.db.connection import Connection, rows, value
from metraz.demo import flats_and_plots, land
from metraz.demo.market import generate_sales
from metraz.demo.official_files import write_county
from metraz.demo.town import COUNTY, generate_buildings
from metraz.server import session

SIZES = (5_000, 120_000)
# Not the seed of the other benchmarks, on whose county the load was profiled.
SEED = 29
SUBJECTS = 5
# Each has a house that was not sold, and a house, a flat and a plot that were.
SUBJECT_ROWS = """
    with homes as (
        select row_number() over (order by md5(b.id::text)) as turn, b.id as building_id, b.geom::text as outline,
               st_centroid(b.geom)::text as here, st_x(st_centroid(b.geom)) as x, st_y(st_centroid(b.geom)) as y,
               format('%%s, %%s %%s', town, street, house_number) as address, street, a.parcel_id
        from (select * from metraz.addresses where length(house_number) <= 4 limit 2000) as a
        join metraz.buildings as b on b.id = a.building_id
        where b.usable_area_m2 is not null and not exists (select from metraz.house_sales where building_id = b.id)),
    houses as (select row_number() over (order by md5(id::text)) as turn, id as sale_id, geom::text as sold_house
               from metraz.house_sales),
    flats as (select row_number() over (order by md5(id::text)) as turn, geom::text as flat, cadastral_id as flat_id
              from metraz.flat_sales),
    plots as (select row_number() over (order by md5(id::text)) as turn, geom::text as plot from metraz.plot_sales),
    solids as (select row_number() over () as turn, solid::text
               from (select surfaces as solid from metraz.source_models where lod = 2 limit 100) as first_ones)
    select * from homes join houses using (turn) join flats using (turn)
    join plots using (turn) join solids using (turn)
    order by turn limit %s"""
FUNCTIONS = {
    "`attic_usable_area`": "attic_usable_area(8, 10, 0.8, 40)",
    "`estimate_usable_area`": "estimate_usable_area(%(outline)s, 8, 2)",
    "`estimate_usable_area_range`": "estimate_usable_area_range(%(outline)s, 8, 2)",
    "`estimate_usable_area_from_records`": "estimate_usable_area_from_records(%(outline)s, 8, 1)",
    "`lod_corrected_height`": "lod_corrected_height(%(outline)s, 6, 1)",
    "`lod2_usable_area`": "lod2_usable_area(%(solid)s)",
    "`paper_usable_area`": "paper_usable_area('nn-3-10-1', %(outline)s, 8, 2)",
    "`lidar_height_error`": "lidar_height_error(1)",
    "`metraz_version`": "metraz_version()",
    "`find_houses`, by address": "metraz.find_houses(%(address)s::text)",
    "`find_houses`, by place": "metraz.find_houses(%(here)s::geometry)",
    "`find_flats`": "metraz.find_flats(%(flat_id)s)",
    "`find_plots`": "metraz.find_plots(%(parcel_id)s)",
    "`complete_place`": "metraz.complete_place(left(%(street)s, 4))",
    "`similar_names`": "metraz.similar_names(overlay(%(address)s placing 'x' from 3))",
    "`fabric_type_at`": "metraz.fabric_type_at(%(here)s)",
    "`comparables`": "metraz.comparables(%(here)s, 140, %(day)s)",
    "`comparable_flats`": "metraz.comparable_flats(%(flat)s, 50, %(day)s)",
    "`comparable_plots`": "metraz.comparable_plots(%(plot)s, 900, %(day)s, zoning => 'MN')",
    "`estimate_price`": "metraz.estimate_price(%(here)s, 140, 700, %(day)s)",
    "`estimate_price` of a sold house": "metraz.estimate_price(%(sold_house)s, 140, 700, %(day)s)",
    "`estimate_flat_price`": "metraz.estimate_flat_price(%(flat)s, 50, %(day)s)",
    "`estimate_plot_price`": "metraz.estimate_plot_price(%(plot)s, 900, %(day)s, 'MN')",
    "`market_sales`": "metraz.market_sales('house', %(county)s, on_date => %(day)s)",
    "`market_summary`": "metraz.market_summary('house', %(county)s, on_date => %(day)s)",
    "`price_index`": "metraz.price_index('house', %(county)s, on_date => %(day)s)",
}
VIEWS = """select array(select viewname::text from pg_views
                        where schemaname = 'metraz' and viewname !~ '^_' order by viewname)"""

type Subject = dict[str, Any]
type Times = dict[str, float]


def whole_county(size: int) -> list[Path]:
    def write(folder: Path) -> None:
        buildings = generate_buildings(size, SEED)
        other_sales = flats_and_plots.generate_flats_and_plots(buildings, SEED, TODAY)
        write_county(folder, COUNTY, buildings, [*generate_sales(buildings, SEED, TODAY), *other_sales])
        land.write_land(folder, COUNTY, buildings, SEED)

    generators = [*TOWN_GENERATORS, Path(land.__file__), Path(flats_and_plots.__file__)]
    return sorted(cached_input(f"whole-county-{size}", generators, write).glob("*.zip"))


def time_functions(db: Connection, subjects: list[Subject]) -> Times:
    def call(function: str, subject: Subject) -> None:
        db.execute(f"select * from {function}", subject | {"day": TODAY, "county": COUNTY}).fetchall()

    return {
        name: median(seconds_of(call, function, subject) for subject in subjects)
        for name, function in FUNCTIONS.items()
    }


def time_views(db: Connection) -> Times:
    """Every column of the first thousand rows, as a table in QGIS asks."""
    return {f"`{view}`": seconds_of(rows, db, f"select * from metraz.{view} limit 1000") for view in value(db, VIEWS)}


def time_commands(folder: Path, subject: Subject) -> Times:
    """In this order, since some undo what the one before did."""
    house, dated = subject["address"], ("--date", TODAY)
    commands = {
        "--help": ("--help",),
        "status": ("status",),
        "sql": ("sql", "select 1"),
        "styles": ("styles", folder),
        "db upgrade, up to date": ("db", "upgrade"),
        "reload, nothing changed": ("reload",),
        "estimate": ("estimate", house),
        "comparables": ("comparables", house, *dated),
        "value": ("value", house, *dated),
        "value, a flat": ("value", subject["flat_id"], *dated),
        "value, a plot": ("value", subject["parcel_id"], "--kind", "plot", "--zoning", "MN", *dated),
        **{
            f"value --out .{suffix}": ("value", house, *dated, "--out", folder / f"house.{suffix}")
            for suffix in ("csv", "gpkg", "xlsx", "html", "docx")
        },
        "value --save": ("value", house, *dated, "--save"),
        "valuation list": ("valuation", "list"),
        "valuation set": ("valuation", "set", 1, "filter.max_count=14"),
        "valuation show": ("valuation", "show", 1),
        "valuation update": ("valuation", "update", 1),
        "valuation delete": ("valuation", "delete", 1, "--yes"),
        "market": ("market", "--kind", "house", *dated),
        "market --out .html": ("market", "--kind", "house", *dated, "--out", folder / "market.html"),
        "correct --area": ("correct", house, "--area", 150),
        "correct --storeys": ("correct", house, "--storeys", 2),
        "correct --clear": ("correct", house, "--clear"),
        "exclude": ("exclude", subject["sale_id"]),
        "exclude --clear": ("exclude", subject["sale_id"], "--clear"),
        "heights export": ("heights", "export", folder / "heights.onnx"),
        "heights import": ("heights", "import", folder / "heights.onnx"),
        "evaluate": ("evaluate",),
    }
    return {f"`{name}`": metraz(*arguments).seconds for name, arguments in commands.items()}


def time_one_visit(client: httpx.Client, subject: Subject) -> Times:
    def get(path: str, query: dict[str, object]) -> None:
        client.get(path, params=query).raise_for_status()

    start = time.perf_counter()
    started = client.post("valuations/", data={"name": subject["address"], "date": str(TODAY)})
    times = {"Starting a valuation": time.perf_counter() - start}
    valuation = "valuations/" + started.headers["location"].split("/")[-2]
    column, row = (int(metres // TILE_PX) for metres in (subject["x"], -subject["y"]))
    market = {"kind": "house", "date": str(TODAY)}
    pages = {
        "Home": ("", {}),
        "Suggestions": ("suggestions", {"q": subject["street"][:4]}),
        "A found house": ("found", {"q": subject["address"]}),
        "A map tile": (f"tiles/{METRE_ZOOM}/{column}/{row}.svg", {}),
        **{f"Step: {step}": (f"{valuation}/{step}", {}) for step in ("property", "sales", "grades", "draft")},
        "Changes since saving": (f"{valuation}/changes", {}),
        "Sales at a point": (f"{valuation}/sales-at", {"x": subject["x"], "y": subject["y"], "reach": 100}),
        "The house's drawing": (f"{valuation}/model.svg", {}),
        "The trend's drawing": (f"{valuation}/trend.svg", {}),
        **{f"The {kind.upper()}": (f"{valuation}/file", {"format": kind}) for kind in ("xlsx", "html", "docx")},
        "Market": ("market", market),
        "Data": ("data/", {}),
    }
    return times | {name: seconds_of(get, *page) for name, page in pages.items()}


def time_pages(subjects: list[Subject]) -> Times:
    with serving() as address, httpx.Client(base_url=f"{address}en/", timeout=None, trust_env=False) as client:
        visits = [time_one_visit(client, subject) for subject in subjects]
    return {page: median(visit[page] for visit in visits) for page in visits[0]}


def time_everything(folder: Path) -> dict[str, Times]:
    """On the county that is loaded."""
    with session.connect() as db:
        subjects = rows(db, SUBJECT_ROWS, [SUBJECTS])
        in_sql = {"Functions": time_functions(db, subjects), "Views, 1,000 rows": time_views(db)}
    return in_sql | {"Commands": time_commands(folder, subjects[0]), "Pages": time_pages(subjects)}


def show_sizes(found: dict[int, dict[str, Times]]) -> None:
    columns = list(found.values())
    for title, times in columns[0].items():
        table = [(name, *(f"{1000 * column[title][name]:,.1f}" for column in columns)) for name in times]
        show(f"{title}, ms", ("", *(f"{size:,} buildings" for size in found)), table)


def main(sizes: list[int]) -> None:
    found = {}
    with workspace() as folder:
        for size in sizes:
            empty_database()
            load = metraz("load", *whole_county(size))
            settle()
            found[size] = time_everything(folder)
            found[size]["Commands"]["`load`"] = load.seconds
    show_sizes(found)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or list(SIZES))
