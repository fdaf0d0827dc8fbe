"""What the benchmarks share: a server of their own, generated inputs, and timed commands."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import IO, Any, NamedTuple

import psutil
from tabulate import tabulate

from metraz import demo
from metraz.demo import land
from metraz.demo.market import SOLD_SHARE, generate_sales
from metraz.demo.official_files import write_county
from metraz.demo.town import CENTRE, COUNTY, Building, generate_buildings
from metraz.server import cluster, embedded, session

PROJECT = Path(__file__).resolve().parents[1]
BUILD = PROJECT / "build"
TODAY = date(2025, 12, 1)
SEED = 11
METRAZ = (sys.executable, "-m", "metraz")
TOWN_GENERATORS = [Path(demo.__file__).with_name(name) for name in ("town.py", "market.py", "official_files.py")]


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


def median(costs: Iterable[Cost]) -> Cost:
    """The run of middling time, or the slower of two, with the most memory that any run took."""
    ordered = sorted(costs)
    return ordered[len(ordered) // 2]._replace(
        client_mb=max(each.client_mb for each in ordered), server_mb=max(each.server_mb for each in ordered)
    )


def in_turns(runs: int, *contenders: Callable[[], Cost]) -> list[Cost]:
    """Each contender's median. They take turns, so that a slow spell of the machine falls on all alike."""
    rounds = [[contender() for contender in contenders] for _ in range(runs)]
    return [median(costs) for costs in zip(*rounds, strict=True)]


def ratio(theirs: Cost, ours: Cost) -> str:
    """How many times as fast ours is."""
    return f"{theirs.seconds / ours.seconds:.2f}×"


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


def settle() -> None:
    """Does the upkeep that follows a load, so that the server does not do it while something else is timed."""
    with session.connect() as db:
        db.execute("vacuum analyze")
        db.execute("checkpoint")


def _megabytes(root: int, size: Callable) -> float:
    total = 0
    with suppress(psutil.Error):
        for process in (psutil.Process(root), *psutil.Process(root).children(recursive=True)):
            with suppress(psutil.Error):
                total += size(process.memory_info())
    return total / 2**20


def _whole_text(file: IO[str]) -> str:
    file.seek(0)
    return file.read()


def timed(*command: object, data_dir: Path | None = None, **options: Any) -> Cost:
    """`data_dir` is that of the server that the command uses, if it is not the workspace's."""
    server = int(((data_dir or embedded.data_dir()) / "postmaster.pid").read_text().split()[0])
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
        cost = Cost(time.perf_counter() - start, client_mb, server_mb, _whole_text(output), _whole_text(progress))
    if child.returncode:
        raise RuntimeError(cost.progress[-4000:] or cost.output[-4000:])
    return cost


def metraz(*arguments: object) -> Cost:
    return timed(*METRAZ, *arguments)


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


@contextmanager
def serving() -> Iterator[str]:
    """Runs the workbench, and gives its address."""
    with subprocess.Popen([*METRAZ, "serve", "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def built_once(folder: Path, build: Callable[[Path], object]) -> Path:
    """Fills `folder`, unless an earlier run finished doing so."""
    done = folder / ".complete"
    if not done.exists():
        print(f"Making {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        build(folder)
        done.touch()
    return folder


def cached_input(name: str, generators: Iterable[Path], write: Callable[[Path], object]) -> Path:
    """A folder under `build/`, which is written again only if one of the generators' source files changes."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in generators)).hexdigest()[:8]
    return built_once(BUILD / "inputs" / f"{name}-{digest}", write)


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


def cached_county(size: int) -> dict[str, Path]:
    """The four files of a county, by source. They must not be changed."""

    def write(folder: Path) -> None:
        for kind, path in generated_county(folder, size).items():
            (folder / kind).mkdir()
            path.rename(folder / kind / path.name)

    folder = cached_input(f"county-{size}", TOWN_GENERATORS, write)
    return {kind: next((folder / kind).iterdir()) for kind in ("bdot10k", "lod2", "lod1", "rcn")}


def cached_land(size: int) -> dict[str, Path]:
    """The same county's PRG and EGiB."""
    generators = [*TOWN_GENERATORS, Path(land.__file__)]
    folder = cached_input(
        f"land-{size}", generators, lambda to: land.write_land(to, COUNTY, generate_buildings(size, SEED), SEED)
    )
    return {"prg": folder / f"{COUNTY}_PRG.zip", "egib": folder / f"{COUNTY}.gpkg.zip"}


def next_edition(folder: Path, county: str, buildings: list[Building]) -> Path:
    """BDOT10k with every hundredth building a storey higher."""
    edited = [replace(each, sources=each.sources & {"bdot10k"}) for each in buildings]
    edited[::100] = [replace(each, recorded_storeys=3, version="2025-06-01") for each in edited[::100]]
    (folder / "next").mkdir(exist_ok=True)
    return write_county(folder / "next", county, edited, [])["bdot10k"]


def show(title: str, headings: tuple[str, ...], rows: list[tuple[object, ...]]) -> None:
    table = tabulate([list(map(str, row)) for row in rows], headings, tablefmt="github", disable_numparse=True)
    print(f"## {title}\n\n{table}\n", flush=True)
