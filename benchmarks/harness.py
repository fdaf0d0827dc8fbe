"""What the benchmarks share: a server of their own, generated counties, and timed commands."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import NamedTuple

import psutil
from tabulate import tabulate

from metraz.demo.market import SOLD_SHARE, generate_sales
from metraz.demo.official_files import write_county
from metraz.demo.town import CENTRE, COUNTY, Building, generate_buildings
from metraz.server import cluster, embedded, session

TODAY = date(2025, 12, 1)
SEED = 11
METRAZ = (sys.executable, "-m", "metraz")


class Cost(NamedTuple):
    """Memory is the peak of the command with its workers, and that of the server's own, less its shared buffers."""

    seconds: float
    client_mb: float
    server_mb: float
    output: str = ""
    progress: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.{1 if self.seconds > 3 else 2}f} s, {self.client_mb:.0f} + {self.server_mb:.0f} MB"

    def stages(self) -> dict[str, float]:
        """From `--timings`."""
        found: dict[str, float] = {}
        for seconds, name in (line.split(" s  ") for line in self.progress.splitlines() if " s  " in line):
            found[name] = found.get(name, 0) + float(seconds)
        return found


@contextmanager
def workspace() -> Iterator[Path]:
    """A folder, with an embedded server in it that every command then uses."""
    with tempfile.TemporaryDirectory(prefix="metraz-bench-") as folder:
        os.environ.pop("METRAZ_DATABASE_URL", None)
        os.environ["METRAZ_HOME"] = folder
        session.connect().close()
        try:
            yield Path(folder)
        finally:
            embedded.stop()


def empty_database() -> None:
    cluster.create_database(cluster.MAIN_DATABASE, afresh=True)
    with session.connect() as db:
        db.execute("checkpoint")


def _megabytes(root: int, size: Callable) -> float:
    total = 0
    with suppress(psutil.Error):
        for process in (psutil.Process(root), *psutil.Process(root).children(recursive=True)):
            with suppress(psutil.Error):
                total += size(process.memory_info())
    return total / 2**20


def timed(*command: object, **options) -> Cost:
    server = int((embedded.data_dir() / "postmaster.pid").read_text().split()[0])
    client_mb = server_mb = 0.0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as progress:
        start = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), stdout=output, stderr=progress, **options)
        sampled = start
        while child.poll() is None:
            time.sleep(0.005)
            if time.perf_counter() > sampled + 0.25:
                sampled = time.perf_counter()
                client_mb = max(client_mb, _megabytes(child.pid, lambda memory: memory.rss))
                server_mb = max(server_mb, _megabytes(server, lambda memory: memory.rss - memory.shared))
        seconds = time.perf_counter() - start
        texts = [(file.seek(0), file.read())[1] for file in (output, progress)]
    if child.returncode:
        raise RuntimeError(texts[1][-4000:])
    return Cost(seconds, client_mb, server_mb, *texts)


def metraz(*arguments: object) -> Cost:
    return timed(*METRAZ, *arguments)


def generated_county(
    folder: Path,
    size: int,
    seed: int = SEED,
    county: str = COUNTY,
    centre: complex = CENTRE,
    sold_share: float = SOLD_SHARE,
) -> dict[str, Path]:
    buildings = generate_buildings(size, seed, county, centre)
    return write_county(folder, county, buildings, generate_sales(buildings, seed, TODAY, sold_share))


def next_edition(folder: Path, county: str, buildings: list[Building]) -> Path:
    """BDOT10k with every hundredth building a storey higher."""
    edited = [replace(each, sources=each.sources & {"bdot10k"}) for each in buildings]
    edited[::100] = [replace(each, recorded_storeys=3, version="2025-06-01") for each in edited[::100]]
    (folder / "next").mkdir(exist_ok=True)
    return write_county(folder / "next", county, edited, [])["bdot10k"]


def show(title: str, headings: tuple[str, ...], rows: list[tuple[object, ...]]) -> None:
    table = tabulate([list(map(str, row)) for row in rows], headings, tablefmt="github", disable_numparse=True)
    print(f"## {title}\n\n{table}\n", flush=True)
