"""Finds the public data sets under the folder that the user names."""

from pathlib import Path
from typing import NamedTuple

from metraz_training.catalogues import CATALOGUES_FILE, read_catalogues
from metraz_training.houses import House
from metraz_training.lod1_model import ROOFS_FILE, RoofSample, read_dutch_houses
from metraz_training.workbooks import DESIGNS_FILE, KOSZALIN_FILE, ordinary, pool_designs, read_sheets

WHERE_TO_GET = (
    f"{DESIGNS_FILE} and {KOSZALIN_FILE} are in the folder Gable-roof of "
    "https://github.com/kcybinski/ML_for_usable_area_estimation_gable_roofs"
)


class PublicData(NamedTuple):
    first_sheet: list[House]
    designs: list[House]
    koszalin: list[House]
    dutch_roofs: RoofSample | None
    folder: Path


def find(folder: Path, name: str) -> Path | None:
    return min(folder.rglob(name), default=None)


def read_public_data(folder: Path) -> PublicData:
    designs, koszalin, roofs = (find(folder, name) for name in (DESIGNS_FILE, KOSZALIN_FILE, ROOFS_FILE))
    if not (designs and koszalin):
        raise FileNotFoundError(f"the paper's workbooks are not under {folder}. {WHERE_TO_GET}")
    if not (catalogues := find(folder, CATALOGUES_FILE)):
        raise FileNotFoundError(f"{CATALOGUES_FILE} is not under {folder}. docs/accuracy.md says what it holds.")
    sheets = read_sheets(designs)
    pooled = pool_designs(sheets) + read_catalogues(catalogues)
    dutch_roofs = read_dutch_houses(roofs) if roofs else None
    return PublicData(sheets[0], pooled, ordinary(read_sheets(koszalin)[0]), dutch_roofs, folder)
