"""Comparables and prices of flats in SQL, among millions, with a thousand in one building.

python benchmarks/flats.py [FLATS]
"""

import csv
import math
import sys
import time
from datetime import timedelta
from pathlib import Path
from random import Random
from statistics import quantiles

from harness import TODAY, metraz, settle, show, workspace

from metraz.db.connection import Connection, value
from metraz.server import session

FLATS = 4_000_000
CITY_FLATS, LARGEST_BUILDING = 40_000, 1000
SUBJECTS = 400
CALLS = {
    "`comparable_flats`": "select * from metraz.comparable_flats(%s, %s, %s, rooms => %s, floor => %s)",
    "`estimate_flat_price`": "select * from metraz.estimate_flat_price(%s, %s, %s, %s, %s)",
}


def write_city(path: Path) -> Path:
    """Three years of sales, as dense as Kraków's. The largest building sold all of its flats in the last two."""
    random = Random(5)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(
            ["property_kind", "sold_on", "price", "usable_area_m2", "rooms", "floor", "market", "lon", "lat"]
        )
        written = 0
        while written < CITY_FLATS:
            is_new = not written or random.random() < 0.03
            count = LARGEST_BUILDING if not written else random.randint(20, 200) if is_new else random.randint(1, 5)
            place = (round(random.gauss(20, 0.04), 5), round(random.gauss(50, 0.025), 5)) if written else (20, 50)
            unit_price = random.lognormvariate(9.4, 0.15)
            for _ in range(count):
                area_m2, days_ago = round(random.uniform(25, 90), 2), random.randrange(1095 if written else 700)
                price = round(area_m2 * unit_price * random.lognormvariate(-0.08 * days_ago / 365, 0.1), -2)
                flat = (area_m2, 1 + int(area_m2 // 25), random.randint(1, 10), "primary" if is_new else "secondary")
                writer.writerow(["flat", TODAY - timedelta(days_ago), price, *flat, *place])
            written += count
    return path


def copy_city_up_to(db: Connection, count: int) -> None:
    """Whole copies, side by side in rows of ten, which is quicker than loading that many."""
    loaded, last = db.execute("select count(*), max(id) from metraz.derived_sales").fetchone()
    db.execute("create temp table city as select * from metraz.derived_sales order by block_id, sold_on")
    for copy in range(1, math.ceil(count / loaded)):
        moved = f"st_translate(geom, {-40_000 * (copy % 10)}, {40_000 * (copy // 10)})"
        db.execute(f"""
            insert into metraz.derived_sales (
                id, kind, transaction_key, dataset_id, source_id, is_own, sold_on, price, vat, transaction_kind, market,
                rooms, floor, usable_area_m2, usable_area_low_m2, usable_area_high_m2, county, flags, geom, block_id)
            select id + {copy * last}, kind, 'copy', dataset_id, source_id, false, sold_on, price, vat,
                   transaction_kind, market, rooms, floor, usable_area_m2, usable_area_m2, usable_area_m2, 'copy',
                   flags, {moved}, metraz._block_id({moved}, market = 'primary')
            from city limit {count - copy * loaded}""")
    db.execute("""insert into metraz.derived_blocks
                  select distinct on (block_id) block_id, market = 'primary', metraz._block_point(geom)
                  from metraz.derived_sales where county = 'copy'""")


def timings(db: Connection, query: str, subjects: list[tuple]) -> list[str]:
    seconds = []
    for geom, area_m2, rooms, floor in subjects[:10] + subjects:
        start = time.perf_counter()
        assert db.execute(query, [geom, area_m2 + 0.005, TODAY, rooms, floor], binary=True).fetchall()[0][0]
        seconds.append(time.perf_counter() - start)
    return [f"{1000 * quantiles(seconds[10:], n=20)[place]:.1f} ms" for place in (9, 18)]


def time_flats(folder: Path, count: int) -> None:
    load = metraz("load", write_city(folder / "flats.csv"))
    commands = {
        "`metraz load`": load,
        "`metraz value`": metraz("value", "50, 20", "--area", 50, "--date", TODAY),
        "`metraz market`": metraz("market", "--date", TODAY),
        "`metraz market --out`": metraz("market", "--date", TODAY, "--out", folder / "market.html"),
    }
    show(f"A city of {CITY_FLATS:,} flat sales", ("", "time and memory"), list(commands.items()))
    with session.connect() as db:
        largest = value(db, "select mode() within group (order by block_id) from metraz.derived_sales")
        copy_city_up_to(db, count)
        settle()
        sample = """select geom::text, usable_area_m2, rooms, floor from metraz.derived_sales
                    where {} order by md5(id::text) limit %s"""
        places = {"anywhere": "county = ''", f"in the building of {LARGEST_BUILDING:,}": f"block_id = {largest}"}
        rows = [
            (name, place, *timings(db, query, db.execute(sample.format(condition), [SUBJECTS]).fetchall()))
            for name, query in CALLS.items()
            for place, condition in places.items()
        ]
        total = value(db, "select count(*) from metraz.flat_sales")
    show(f"Among {total:,} flat sales", ("", "subjects", "median", "95th percentile"), rows)


if __name__ == "__main__":
    with workspace() as scratch:
        time_flats(scratch, int(sys.argv[1]) if len(sys.argv) > 1 else FLATS)
