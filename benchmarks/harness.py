"""What the benchmarks share: a server of their own, generated counties, and timed commands."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import NamedTuple

from tabulate import tabulate

from metraz.db import connection, embedded
from metraz.demo.market import generate_sales
from metraz.demo.official_files import write_county
from metraz.demo.town import COUNTY, generate_buildings

TODAY = date(2025, 12, 1)
# A child's peak memory starts from its parent's, so a small process stands between us and the command.
MEASURE = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    peak_mb: float

    def cells(self) -> tuple[str, str]:
        return f"{self.seconds:.2f}", f"{self.peak_mb:.0f}"


@contextmanager
def workspace() -> Iterator[Path]:
    """A folder, with an embedded server in it that every command then uses."""
    with tempfile.TemporaryDirectory(prefix="metraz-bench-") as folder:
        os.environ.pop("METRAZ_DATABASE_URL", None)
        os.environ["METRAZ_HOME"] = folder
        connection.connect().close()
        try:
            yield Path(folder)
        finally:
            embedded.stop()


def empty_database() -> None:
    connection.create_database(connection.MAIN_DATABASE, afresh=True)
    connection.connect().close()


def timed(*command: object) -> Cost:
    start = time.perf_counter()
    result = subprocess.run(
        [sys.executable, "-c", MEASURE, *map(str, command)], capture_output=True, text=True, check=False
    )
    if result.returncode:
        raise RuntimeError(result.stderr)
    return Cost(time.perf_counter() - start, int(result.stdout) / 1024)


def metraz(*arguments: object) -> Cost:
    return timed(sys.executable, "-m", "metraz", *arguments)


def generated_county(folder: Path, size: int, seed: int = 11) -> dict[str, Path]:
    buildings = generate_buildings(size, seed)
    return write_county(folder, COUNTY, buildings, generate_sales(buildings, seed, TODAY))


def show(title: str, headings: tuple[str, ...], rows: list[tuple[object, ...]]) -> None:
    print(f"## {title}\n\n{tabulate(rows, headings, tablefmt='github', disable_numparse=True)}\n", flush=True)
