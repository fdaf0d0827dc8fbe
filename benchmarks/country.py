"""A generated part of Poland on one server: load rate, size on disk, and queries during reloads. It takes an hour.

python benchmarks/country.py [COUNTIES [BUILDINGS_EACH]]
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import mean, quantiles

import queries
from harness import TODAY, metraz, next_edition, show, workspace

from metraz.db import connection
from metraz.demo.market import generate_sales
from metraz.demo.official_files import write_county
from metraz.demo.town import generate_buildings
from metraz.server import cluster, embedded, session
from metraz.sources.counties import counties

POLAND_BUILDINGS = 16_400_000
# Several times the real share, so that searches meet many sales.
SOLD_SHARE = 0.5
ENDS, WITH_SALES = 10, 36
CLIENTS, CLIENT_SECONDS, RELOADED = 16, 25, 8
CLIENT_SCRIPT = f"""
\\set id random(1, :last)
select c.* from (select geom from metraz.house_sales where id >= :id order by id limit 1) as subject,
                metraz.comparables(geom, 140, '{TODAY}') as c;
"""


def buildings_of(number: int, size: int) -> tuple[str, list]:
    code = sorted(counties())[number]
    return code, generate_buildings(
        size, number, code, complex(300_000 + number % 20 * 20_000, 250_000 + number // 20 * 20_000)
    )


def write_files(folder: Path, number: int, count: int, size: int) -> list[Path]:
    """To save time, the middle counties lack 3D models, and most lack sales. A third of the rest have LoD2."""
    code, buildings = buildings_of(number, size)
    lacks = {"lod1", "lod2"} if ENDS <= number < count - ENDS else {"lod2"} if number % 3 else set()
    lacks |= {"rcn"} if WITH_SALES <= number < count - ENDS else set()
    buildings = [replace(each, sources=each.sources - lacks) for each in buildings]
    (folder / code).mkdir(exist_ok=True)
    files = write_county(
        folder / code, code, buildings, [] if "rcn" in lacks else generate_sales(buildings, number, TODAY, SOLD_SHARE)
    )
    return [path for kind, path in files.items() if kind not in lacks]


def database_gb() -> float:
    with session.connect() as db:
        return connection.value(db, "select pg_database_size(current_database())") / 1e9


def load_counties(folder: Path, numbers: range, size: int) -> Iterator[tuple[float, float]]:
    """Each county's time, and the gigabytes that it added."""
    # The next county is written on whatever the load leaves idle, except beside the two that are compared.
    with ProcessPoolExecutor(1, initializer=os.nice, initargs=(19,)) as writer:
        following = None
        for number in numbers:
            files = following.result() if following else write_files(folder, number, numbers.stop, size)
            is_alone = number in (0, numbers[-1])
            following = None if is_alone else writer.submit(write_files, folder, number + 1, numbers.stop, size)
            before_gb, cost = database_gb(), metraz("load", "--timings", *files)
            added_gb = database_gb() - before_gb
            print(f"County {number + 1}: {cost}, {added_gb:.3f} GB", *[cost.stages()] * is_alone, file=sys.stderr)
            shutil.rmtree(files[0].parent)
            yield cost.seconds, added_gb


def show_loading(costs: list[tuple[float, float]], size: int) -> None:
    seconds, added_gb = zip(*costs, strict=True)
    scale = POLAND_BUILDINGS / size
    rows = [
        ("all counties", f"{sum(seconds) / 60:.0f} min, {database_gb():.1f} GB"),
        ("first county; last", f"{seconds[0]:.1f} s; {seconds[-1]:.1f} s"),
        ("mean of the first ten; last ten", f"{mean(seconds[:ENDS]):.1f} s; {mean(seconds[-ENDS:]):.1f} s"),
        (
            "Poland, extrapolated from the last ten",
            f"{scale * mean(seconds[-ENDS:]) / 3600:.1f} h, {scale * mean(added_gb[-ENDS:]):.0f} GB",
        ),
    ]
    show(f"{len(costs)} counties of {size:,} buildings", ("", ""), rows)


def clients_during_reloads(folder: Path, editions: list[Path], pause_ms: int) -> tuple[str, ...]:
    (script := folder / "client.sql").write_text(CLIENT_SCRIPT)
    with session.connect() as db:
        last = connection.value(db, "select max(id) from metraz.house_sales")
    rate = [f"--rate={CLIENTS * 1000 / pause_ms}"] if pause_ms else []
    options = [f"--client={CLIENTS}", f"--time={CLIENT_SECONDS}", f"--define=last={last}", f"--file={script}", *rate]
    command = [embedded.program("pgbench"), "--no-vacuum", "--log", f"--log-prefix={folder}/{pause_ms}", *options]
    reloads = []
    with subprocess.Popen([*command, cluster.address()], stdout=subprocess.DEVNULL) as clients:
        while clients.poll() is None and editions:
            reloads.append(metraz("load", editions.pop()).seconds)
    assert clients.returncode == 0
    ms = [int(line.split()[2]) / 1000 for log in folder.glob(f"{pause_ms}.*") for line in log.read_text().splitlines()]
    cuts = quantiles(ms, n=100)
    return (
        f"each every {pause_ms} ms" if pause_ms else "flat out",
        f"{len(ms) / CLIENT_SECONDS:.0f}",
        *(f"{cuts[place]:.1f} ms" for place in (49, 94, 98)),
        f"{reloads[0]:.1f} s",
    )


def main(count: int = 169, size: int = 43_000) -> None:
    with workspace() as folder:
        show_loading(list(load_counties(folder, range(count), size)), size)
        query(folder, count, size)


def query(folder: Path, count: int, size: int) -> None:
    with session.connect() as db:
        queries.copy_sales_up_to(db, 1_000_000)
        queries.comparables(db)
        subject = connection.value(db, "select source_id from metraz.buildings where kind = 'house' limit 1")
        sold = connection.value(db, "select cadastral_id from metraz.house_sales where building_id > 0 limit 1")
    commands = (("estimate", subject), ("comparables", sold, "--date", TODAY), ("status",))
    show("Commands", ("", ""), [(each[0], sorted(metraz(*each) for _ in range(3))[1]) for each in commands])
    editions = [next_edition(folder, *buildings_of(number, size)) for number in range(min(RELOADED, count))]
    rows = [clients_during_reloads(folder, editions, pause_ms) for pause_ms in (0, 200)]
    headings = (f"{CLIENTS} clients", "queries a second", "median", "95th", "99th percentile", "a 1% reload")
    show("`comparables` during reloads", headings, rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
