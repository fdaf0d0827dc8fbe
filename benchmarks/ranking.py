"""Chooses the ranking's steps on real markets' older sales, and tests them on their newest fifth.

python benchmarks/ranking.py FOLDER_WITH_THE_MARKETS [house] [flat] [--choose]

With --choose, each step in turn is tried larger and smaller, starting from sql/schema/ranking.sql's. The newest fifth
plays no part in that. Without it, the steps as they stand are tested.
"""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from harness import show, workspace

from metraz.db.connection import Connection, rows
from metraz.derive.accuracy import comparables_errors
from metraz.load.loads import Load, load_together
from metraz.server import cluster, session

MARKETS = {"house": {"ames": 32615, "lucas_county": 32617}, "flat": {"krakow_flats": 2180}}
# Those that these markets state facts for.
CHOSEN = {
    "house": ("area", "near_m", "distance", "days", "plot"),
    "flat": ("area", "near_m", "distance", "days", "floor", "rooms", "other_building"),
}
OLDER, NEWEST = (0.55, 0.8), (0.8, 1.0)
SUBJECTS, ROUNDS, FACTOR, LEAST_GAIN = 1000, 2, 1.8, 0.002


def loaded(folder: Path, name: str, srid: int) -> Connection:
    os.environ["METRAZ_SRID"] = str(srid)
    cluster.create_database(name, afresh=True)
    db = session.connect(name, may_set_up=True)
    path = folder / f"{name}.csv.gz"
    load_together(db, [Load(path, name, path.name)])
    db.execute("analyze")
    return db


def set_steps(db: Connection, steps: dict[str, float]) -> None:
    columns = ", ".join(f"{name} float8" for name in steps)
    figures = ", ".join(f"'{figure}'::float8" for figure in steps.values())
    db.execute(f"""create or replace function metraz._ranking_steps(asked_kind text) returns table ({columns})
                   immutable begin atomic select {figures}; end""")


def loss(markets: list[Connection], kind: str, steps: dict[str, float]) -> float:
    """The root of a capped error follows the median, and is far less noisy."""

    def of_one(db: Connection) -> float:
        set_steps(db, steps)
        errors = comparables_errors(db, "", kind, OLDER, SUBJECTS * 2 // len(markets))
        return float(np.nanmean(np.sqrt(np.minimum(errors, 50) + 1)))

    with ThreadPoolExecutor() as pool:
        return float(np.mean(list(pool.map(of_one, markets))))


def choose(markets: list[Connection], kind: str) -> None:
    (steps,) = rows(markets[0], "select * from metraz._ranking_steps(%s)", [kind])
    best = loss(markets, kind, steps)
    for name in CHOSEN[kind] * ROUNDS:
        for factor in (FACTOR, 1 / FACTOR):
            tried = steps | {name: float(f"{steps[name] * factor:.2g}")}
            if (found := loss(markets, kind, tried)) < best - LEAST_GAIN:
                steps, best = tried, found
                break
        print(f"{best:.3f}", {name: steps[name] for name in CHOSEN[kind]}, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("kinds", nargs="*", default=list(MARKETS))
    parser.add_argument("--choose", action="store_true")
    asked, table = parser.parse_args(), []
    with workspace():
        for kind in asked.kinds:
            markets = {name: loaded(asked.folder, name, srid) for name, srid in MARKETS[kind].items()}
            if asked.choose:
                choose(list(markets.values()), kind)
                continue
            for name, db in markets.items():
                errors = comparables_errors(db, "", kind, NEWEST, most=100_000)
                table.append((name, f"{len(errors):,}", np.isnan(errors).sum(), f"{np.nanmedian(errors):.1f}%"))
    if table:
        show("The mean of 12 comparables", ("market", "sales tested", "with none", "median APE"), table)


if __name__ == "__main__":
    main()
