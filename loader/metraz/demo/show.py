"""The main job, from files to comparables, on a generated town."""

import sys
import tempfile
from datetime import date
from pathlib import Path
from statistics import mean, median

from tabulate import tabulate

from metraz import settings
from metraz.appraisal.appraise import Request, appraise
from metraz.db import connection
from metraz.demo.flats_and_plots import generate_flats_and_plots
from metraz.demo.land import write_land
from metraz.demo.market import generate_sales
from metraz.demo.official_files import write_county
from metraz.demo.town import COUNTY, TOWN, Building, generate_buildings
from metraz.derive.area_accuracy import FEWEST_TO_SCORE
from metraz.load.loads import Load, load_together
from metraz.reports.terminal import explain_area, explain_price, list_comparables
from metraz.server import cluster, session
from metraz.server.upgrade import upgrade

SUBJECT = """
    select b.source_id, format('%s, %s %s', town, street, house_number)
    from metraz.buildings as b join metraz.addresses on building_id = b.id
    where usable_area_source = 'estimate'
    order by height_source = 'lod1' desc nulls last, storeys = 2 desc nulls last, abs(covered_area_m2 - 110) limit 1
"""


def _accuracy(db: connection.Connection, buildings: list[Building]) -> str:
    truth = {name: each.true_area_m2 for each in buildings for name in (each.id, each.cadastral_id)}
    by_basis: dict[str, list[tuple[float, bool]]] = {}
    for row in connection.rows(db, "select * from metraz.buildings where usable_area_source = 'estimate'"):
        if true_m2 := truth[row["source_id"]]:
            covered = row["usable_area_low_m2"] <= true_m2 <= row["usable_area_high_m2"]
            by_basis.setdefault(row["estimate_basis"], []).append((abs(row["usable_area_m2"] / true_m2 - 1), covered))
    table = [
        (
            basis,
            len(results),
            f"{median(error for error, _ in results):.1%}",
            f"{mean(hit for _, hit in results):.0%}",
        )
        for basis, results in sorted(by_basis.items(), key=lambda item: -len(item[1]))
        if len(results) >= FEWEST_TO_SCORE
    ]
    return tabulate(table, ("estimated from", "houses", "median error", "inside the 90% interval"))


def has_town() -> bool:
    """Its database is made if it is missing."""
    cluster.create_database(settings.DEMO_DATABASE)
    with session.connect(settings.DEMO_DATABASE, may_set_up=True) as db:
        return bool(connection.value(db, "select exists (select from metraz.datasets)"))


def load_town(size: int, seed: int, keep: Path | None) -> tuple[list[Building], dict[str, int]]:
    """Into a fresh database. It returns the buildings, and the features loaded from each source."""
    print(f"Generating {TOWN}", file=sys.stderr)
    buildings = generate_buildings(size, seed)
    cluster.create_database(settings.DEMO_DATABASE, afresh=True)
    upgrade(settings.DEMO_DATABASE, settings.POLISH_SRID)
    with session.connect(settings.DEMO_DATABASE) as db, tempfile.TemporaryDirectory() as scratch:
        (folder := keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        sales = [
            *generate_sales(buildings, seed, date.today()),
            *generate_flats_and_plots(buildings, seed, date.today()),
        ]
        paths = write_county(folder, COUNTY, buildings, sales)
        paths |= write_land(folder, COUNTY, buildings, seed)
        loaded = {}
        reports = load_together(db, [Load(path, path.name, path.name) for path in paths.values()])
        for source, report in zip(paths, reports, strict=True):
            if isinstance(report, Exception):
                raise report
            loaded[source] = report.added
    return buildings, loaded


def show_demo(size: int, seed: int, keep: Path | None) -> None:
    buildings, loaded = load_town(size, seed, keep)
    with session.connect(settings.DEMO_DATABASE) as db:
        ((source_id, subject),) = db.execute(SUBJECT)
        found = appraise(db, Request(subject, date.today(), search={}, with_price=True))
        assert found.comparison and found.price
        true_m2 = next(
            building.true_area_m2 for building in buildings if source_id in (building.id, building.cadastral_id)
        )
        print(
            f"GENERATED DATA: {TOWN} is not a real town, and its figures say nothing of real accuracy.",
            (
                "Loaded {bdot10k:,} BDOT10k buildings, {lod2:,} LoD2 and {lod1:,} LoD1 models, "
                "{prg:,} addresses and streets, {egib:,} parcels and cadastral buildings, and {rcn:,} transactions."
            ).format(**loaded),
            f"== Estimates against the generated truth\n\n{_accuracy(db, buildings)}",
            f'== metraz --demo estimate "{subject}"\n\n{explain_area(found.subject)}\n(Its true area is {true_m2} m².)',
            f'== metraz --demo value "{subject}"',
            list_comparables(found.comparison),
            explain_price(found.price),
            "Add --out report.html for the report, or explore: "
            'metraz --demo sql "SELECT * FROM metraz.house_sales LIMIT 5"',
            "Flats and plots were sold too. See all of it in your browser: metraz --demo serve",
            sep="\n\n",
        )
