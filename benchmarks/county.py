"""A generated county through each interface: loading, reloading, commands and SQL.

python benchmarks/county.py [BUILDINGS…]
"""

import sys
import time
from dataclasses import replace
from pathlib import Path
from statistics import quantiles

from harness import TODAY, empty_database, metraz, show, workspace

from metraz.db import connection
from metraz.demo.market import generate_sales
from metraz.demo.official_files import write_county
from metraz.demo.town import COUNTY, generate_buildings

PER_HOUSE = {
    "comparables": "select count(*) from metraz.comparables(%s, 140, '2025-12-01')",
    "estimate_price": "select estimate from metraz.estimate_price(%s, 140, 700, '2025-12-01')",
}
PER_ROW = {
    "estimate_usable_area": "estimate_usable_area(geom, height_m, storeys)",
    "estimate_usable_area_range": "(estimate_usable_area_range(geom, height_m, storeys)).low",
}


def commands(folder: Path, size: int) -> dict[str, tuple[str, str]]:
    buildings = generate_buildings(size, 11)
    sales = list(generate_sales(buildings, 11, TODAY))
    files = write_county(folder, COUNTY, buildings, sales)
    costs = {f"`load` {name}": metraz("load", path) for name, path in files.items()}
    costs["`reload`, nothing changed"] = metraz("reload")
    edited = [
        replace(each, recorded_storeys=3, version="2025-06-01") if n % 100 == 0 else each
        for n, each in enumerate(buildings)
    ]
    (folder / "next").mkdir(exist_ok=True)
    write_county(folder / "next", COUNTY, [replace(each, sources=each.sources & {"bdot10k"}) for each in edited], [])[
        "bdot10k"
    ].replace(files["bdot10k"])
    costs["`reload`, 1% of buildings changed"] = metraz("reload")
    subject = next(each.id for each in buildings[size // 2 :] if each.true_area_m2 and "lod2" in each.sources)
    costs["`estimate`"] = metraz("estimate", subject)
    costs["`comparables`"] = metraz("comparables", subject, "--date", TODAY)
    costs["`value`, HTML and XLSX"] = metraz(
        "value", subject, "--date", TODAY, "--out", folder / "r.html", "--out", folder / "r.xlsx"
    )
    return {name: cost.cells() for name, cost in costs.items()}


def queries() -> dict[str, str]:
    found = {}
    with connection.connect() as db:
        db.execute("set max_parallel_workers_per_gather = 0")
        places = connection.value(
            db, "select array(select geom::text from metraz.house_sales order by md5(id::text) limit 200)"
        )
        for name, query in PER_HOUSE.items():
            seconds = []
            for place in places:
                start = time.perf_counter()
                db.execute(query, [place])
                seconds.append(time.perf_counter() - start)
            found[f"`{name}`, 95th percentile"] = f"{1000 * quantiles(seconds, n=20)[-1]:.1f} ms"
        db.execute("create temp table houses as select * from metraz.buildings where kind = 'house' limit 20000")
        for name, call in PER_ROW.items():
            start = time.perf_counter()
            count = connection.value(db, f"select count({call}) from houses")
            found[f"`{name}`, a row"] = f"{1e6 * (time.perf_counter() - start) / count:.0f} µs"
    return found


def main(sizes: list[int]) -> None:
    timings, latencies = [], []
    with workspace() as folder:
        for size in sizes:
            empty_database()
            timings.append(commands(folder, size))
            latencies.append(queries())
    headings = tuple(f"{size:,} buildings" for size in sizes)
    show(
        "Commands",
        ("", *headings),
        [(name, *("{} s, {} MB".format(*each[name]) for each in timings)) for name in timings[0]],
    )
    show("SQL", ("", *headings), [(name, *(each[name] for each in latencies)) for name in latencies[0]])


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [16_700, 167_000])
