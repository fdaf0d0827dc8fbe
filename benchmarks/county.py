"""A generated county through the command line: the whole load and its stages, reloads, and one house."""

import os
import shutil
import subprocess
from pathlib import Path

import psycopg
import tools
from harness import (
    METRAZ,
    SEED,
    TODAY,
    TOWN_GENERATORS,
    Cost,
    cached_county,
    cached_input,
    cached_land,
    empty_database,
    in_turns,
    median,
    metraz,
    next_edition,
    ratio,
    show,
    timed,
)

from metraz.db.connection import value
from metraz.demo.town import COUNTY, generate_buildings
from metraz.server import session

FIRST_LOAD = "`load`, all six files"
EARLIER_COMMIT, EARLIER_VERSION = "0eaa09c", "0.2.0"
COUNTS = """select (select count(*) from metraz.buildings) as buildings,
                   (select count(usable_area_m2) from metraz.buildings) as areas,
                   (select count(*) from metraz.transactions) as transactions,
                   (select count(*) from metraz.house_sales) as house_sales"""


def whole_load(files: dict[str, Path]) -> Cost:
    empty_database()
    return metraz("load", "--timings", *files.values())


def _later_inputs(size: int) -> tuple[Path, str]:
    """The county's next edition of BDOT10k, and the id of a house with a LoD2 model."""

    def write(folder: Path) -> None:
        buildings = generate_buildings(size, SEED)
        next_edition(folder, COUNTY, buildings).rename(folder / "bdot10k.zip")
        subject = next(each.id for each in buildings[size // 2 :] if each.true_area_m2 and "lod2" in each.sources)
        (folder / "subject").write_text(subject)

    folder = cached_input(f"next-edition-{size}", TOWN_GENERATORS, write)
    return folder / "bdot10k.zip", (folder / "subject").read_text()


def costs_of(folder: Path, size: int, runs: int) -> dict[str, Cost]:
    files = cached_county(size) | cached_land(size)
    edition, subject = _later_inputs(size)
    followed = folder / files["bdot10k"].name

    def first_load() -> Cost:
        shutil.copyfile(files["bdot10k"], followed)
        return whole_load({**files, "bdot10k": followed})

    def reload_of_next_edition() -> Cost:
        shutil.copyfile(edition, followed)
        return metraz("reload")

    loads = {
        FIRST_LOAD: first_load,
        "`reload`, nothing changed": lambda: metraz("reload"),
        "`reload`, 1% of BDOT10k changed": reload_of_next_edition,
    }
    costs = dict(zip(loads, in_turns(runs, *loads.values()), strict=True))
    reports = ("--out", folder / "report.html", "--out", folder / "report.xlsx")
    commands = {
        "`estimate`": ("estimate", subject),
        "`comparables`": ("comparables", subject, "--date", TODAY),
        "`value`, HTML and XLSX": ("value", subject, "--date", TODAY, *reports),
    }
    return costs | {name: median(metraz(*command) for _ in range(runs)) for name, command in commands.items()}


def _cell(name: str, costs: dict[str, Cost]) -> str:
    if "reload" in name:
        return f"{costs[name]} ({ratio(costs[FIRST_LOAD], costs[name])})"
    return str(costs[name])


def show_counties(costs: dict[int, dict[str, Cost]]) -> None:
    headings = ("", *(f"{size:,} buildings" for size in costs))
    columns = list(costs.values())
    show("Commands", headings, [(name, *(_cell(name, each) for each in columns)) for name in columns[0]])
    _show_stages(headings, [each[FIRST_LOAD] for each in columns])


def _show_stages(headings: tuple[str, ...], loads: list[Cost]) -> None:
    stages = [load.stages() for load in loads]
    names = dict.fromkeys(name for each in stages for name in each)
    rows = [(name, *(f"{each[name]:.1f}" if name in each else "" for each in stages)) for name in names]
    show("Stages of the load, s", headings, rows)


def _earlier_load(home: Path, files: dict[str, Path]) -> tuple[Cost, tuple]:
    """The earlier commit's load, on a new server of its own, and its answer to `COUNTS`."""
    environment = {**os.environ, "PYTHONPATH": tools.release_path(EARLIER_COMMIT), "METRAZ_HOME": str(home)}

    def run(*arguments: str) -> str:
        return subprocess.check_output([*METRAZ, *arguments], env=environment, text=True)

    try:
        run("db", "upgrade")
        with psycopg.connect(run("db", "url").strip(), autocommit=True) as db:
            assert value(db, "select extension from metraz_version()") == EARLIER_VERSION
            db.execute("checkpoint")
            cost = timed(*METRAZ, "load", "--timings", *files.values(), data_dir=home / "postgresql", env=environment)
            return cost, db.execute(COUNTS).fetchone()
    finally:
        run("db", "stop")
        shutil.rmtree(home)


def beside_earlier_commit(folder: Path, size: int, runs: int) -> None:
    files = cached_county(size)

    def earlier() -> Cost:
        with session.connect() as db:
            our_counts = db.execute(COUNTS).fetchone()
        # Otherwise our server would vacuum its new rows while the other is timed.
        empty_database()
        cost, counts = _earlier_load(folder / "earlier", files)
        assert counts == our_counts, f"{EARLIER_COMMIT} counts {counts}, and we {our_counts}"
        return cost

    ours, theirs = in_turns(runs, lambda: whole_load(files), earlier)
    headings = ("", "Metraż", f"commit {EARLIER_COMMIT}")
    row = (f"{size:,} buildings", ours, theirs, ratio(theirs, ours))
    show("Four files, everything derived", (*headings, "ratio"), [row])
    _show_stages(headings, [ours, theirs])
