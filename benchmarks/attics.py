"""How well omitted attics are found in a generated county that omits a third of them, and states no area.

python benchmarks/attics.py
"""

from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
from harness import empty_database, metraz, show, workspace

from metraz.demo.official_files import bdot10k_gml, citygml
from metraz.demo.town import COUNTY, Building, generate_buildings
from metraz.server import session

AREAS = """select b.source_id, model_area_m2, usable_area_m2
           from metraz.derived_buildings as b join metraz.buildings using (id)"""
HIGHEST_BUNGALOW_EAVES_M, HIGHEST_ATTIC_EAVES_M = 3.75, 5.3


def has_attic(home: Building) -> bool:
    return home.roof_type == "gable" and HIGHEST_BUNGALOW_EAVES_M < home.eaves_m < HIGHEST_ATTIC_EAVES_M


def errors(homes: list[Building]) -> np.ndarray:
    """A column with the storeys taken as true, and one with them weighed."""
    with session.connect() as db:
        areas = {name: both for name, *both in db.execute(AREAS)}
    return np.array([np.array(areas[home.id]) / home.true_area_m2 - 1 for home in homes])


def trial(folder: Path, homes: list[Building], lod: int | None) -> tuple[str, ...]:
    files = {"buildings.xml": bdot10k_gml(homes)} | ({"models.gml": citygml(homes, lod, COUNTY)} if lod else {})
    for name, parts in files.items():
        (folder / name).write_text("".join(parts), encoding="utf-8")
    empty_database()
    metraz("load", *(folder / name for name in files))
    omitted = errors([home for home in homes if has_attic(home) and home.recorded_storeys == 1])
    bungalows = errors([home for home in homes if home.eaves_m <= HIGHEST_BUNGALOW_EAVES_M])
    figures = [*np.median(omitted, axis=0), *np.abs(bungalows).mean(axis=0)]
    return f"LoD{lod}" if lod else "no height", *(f"{figure:.1%}" for figure in figures)


if __name__ == "__main__":
    random = Random(1)
    houses = [
        replace(home, recorded_storeys=1 if random.random() < 1 / 3 else 2) if has_attic(home) else home
        for home in generate_buildings(2500, seed=21)
        if home.true_area_m2
    ]
    with workspace() as scratch:
        headings = ("", "omitted: median bias, as true", "weighed", "bungalows: mean APE, as true", "weighed")
        show("Omitted attics", headings, [trial(scratch, houses, lod) for lod in (2, 1, None)])
