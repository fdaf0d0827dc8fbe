"""A generated part of Poland on one server: load rate, size on disk, and queries during reloads. It takes an hour.

python benchmarks/country.py [COUNTIES [BUILDINGS_EACH]]
"""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import quantiles

import queries
from harness import TODAY, metraz, next_edition, show, workspace

from metraz.db import connection, embedded
from metraz.demo.market import generate_sales
from metraz.demo.official_files import write_county
from metraz.demo.town import generate_buildings
from metraz.sources.counties import counties

POLAND_BUILDINGS = 16_400_000
# Over twice the real share, so that three million buildings bring a million house sales.
SOLD_SHARE = 0.5
CLIENTS, CLIENT_SECONDS, RELOADED = 16, 25, 8
CLIENT_SCRIPT = f"""
\\set id random(1, :last)
select c.* from (select geom from metraz.house_sales where id >= :id order by id limit 1) as subject,
                metraz.comparables(geom, 140, '{TODAY}') as c;
"""


def buildings_of(number: int, size: int) -> tuple[str, list]:
    code = sorted(counties())[number]
    return code, generate_buildings(size, number, code, complex(300_000 + number % 20 * 20_000, 250_000 + number // 20 * 20_000))


def write_files(folder: Path, number: int, size: int) -> list[Path]:
    """As in Poland, only some counties have LoD2: here every third, the first and the hundredth among them."""
    code, buildings = buildings_of(number, size)
    if number % 3:
        buildings = [replace(each, sources=each.sources - {"lod2"}) for each in buildings]
    (folder / code).mkdir()
    files = write_county(folder / code, code, buildings, generate_sales(buildings, number, TODAY, SOLD_SHARE))
    return [path for kind, path in files.items() if kind != "lod2" or not number % 3]


def load_counties(folder: Path, count: int, size: int) -> None:
    seconds = []
    # The next county is written on whatever the load leaves idle.
    with ProcessPoolExecutor(1, initializer=os.nice, initargs=(19,)) as writer:
        files = write_files(folder, 0, size)
        for number in range(count):
            # The ends are timed alone, since they are compared.
            is_end = number in (0, count - 1)
            following = None if is_end else writer.submit(write_files, folder, number + 1, size)
            cost = metraz("load", "--timings", *files)
            seconds.append(cost.seconds)
            print(f"County {number + 1}: {cost}", *[cost.stages()] * is_end, file=sys.stderr, flush=True)
            shutil.rmtree(files[0].parent)
            if number + 1 < count:
                files = following.result() if following else write_files(folder, number + 1, size)
    with connection.connect() as db:
        buildings = connection.value(db, "select count(*) from metraz.buildings")
        gigabytes = connection.value(db, "select pg_database_size(current_database())") / 1e9
    scale, tenth = POLAND_BUILDINGS / buildings, max(count // 10, 1)
    show(
        f"{buildings:,} buildings in {count} counties",
        ("", "measured", "Poland, extrapolated"),
        [
            ("loading", f"{sum(seconds) / 60:.0f} min, {buildings / sum(seconds):,.0f} a second", f"{scale * sum(seconds) / 3600:.1f} h"),
            ("on disk", f"{gigabytes:.1f} GB", f"{scale * gigabytes:.0f} GB"),
            ("first county; last", f"{seconds[0]:.1f} s; {seconds[-1]:.1f} s", ""),
            (f"mean of the first {tenth}; last", f"{sum(seconds[:tenth]) / tenth:.1f} s; {sum(seconds[-tenth:]) / tenth:.1f} s", ""),
        ],
    )


def clients_during_reloads(folder: Path, editions: list[Path], pause_ms: int) -> tuple[str, ...]:
    (script := folder / "client.sql").write_text(CLIENT_SCRIPT)
    with connection.connect() as db:
        last = connection.value(db, "select max(id) from metraz.house_sales")
    rate = [f"--rate={CLIENTS * 1000 / pause_ms}"] if pause_ms else []
    options = [f"--client={CLIENTS}", f"--time={CLIENT_SECONDS}", f"--define=last={last}", f"--file={script}", *rate]
    command = [embedded.program("pgbench"), "--no-vacuum", "--log", f"--log-prefix={folder}/{pause_ms}", *options]
    reloads = []
    with subprocess.Popen([*command, connection.address()], stdout=subprocess.DEVNULL) as clients:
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


def main(count: int = 100, size: int = 30_500) -> None:
    with workspace() as folder:
        load_counties(folder, count, size)
        with connection.connect() as db:
            queries.comparables(db)
            subject = connection.value(db, "select source_id from metraz.buildings where kind = 'house' limit 1")
        commands = (("estimate", subject), ("comparables", subject, "--date", TODAY), ("status",))
        show("Commands", ("", ""), [(each[0], sorted(metraz(*each) for _ in range(3))[1]) for each in commands])
        editions = [next_edition(folder, *buildings_of(number, size)) for number in range(min(RELOADED, count))]
        rows = [clients_during_reloads(folder, editions, pause_ms) for pause_ms in (0, 200)]
        headings = (f"{CLIENTS} clients", "queries a second", "median", "95th", "99th percentile", "a 1% reload")
        show("`comparables` during reloads", headings, rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
