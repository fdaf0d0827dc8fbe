"""Reads two studios' catalogues of designs, and brings them to the definitions of the paper's first sheet."""

import csv
import math
from pathlib import Path

from metraz_training.houses import House

CATALOGUES_FILE = "catalogue_designs.csv"
ROOF_TYPES = {"gable": "gable", "hipped_or_multi": "hipped", "flat": "flat"}
# Horyzont gives only places. These are the medians of Archipelag's garages.
GARAGE_M2_BY_PLACES = {0: 0.0, 1: 20.0, 2: 34.0}
# Anything higher is a typing error, or has more storeys than its form says.
HIGHEST_M = 13
# A ground floor alone never gives this share of the footprint less the garage.
FULLEST_GROUND_FLOOR = 0.85

Row = dict[str, str]


def _number(row: Row, name: str) -> float:
    return float(row[name] or math.nan)


def _usable_m2(row: Row) -> float:
    """Archipelag mostly leaves out the boiler room, which its sum of rooms then shows."""
    usable_m2, boiler_m2 = _number(row, "usable_m2"), _number(row, "boiler_m2")
    unaccounted_m2 = _number(row, "rooms_sum_m2") - usable_m2 - _number(row, "garage_m2")
    return usable_m2 + boiler_m2 if unaccounted_m2 > boiler_m2 / 2 else usable_m2


def _design(row: Row) -> House:
    return House(
        source=row["studio"],
        family=row["family"],
        usable_m2=_usable_m2(row),
        covered_m2=_number(row, "covered_m2"),
        height_m=_number(row, "height_m"),
        storeys=1 if row["form"] == "single_storey" else 2,
        garage_m2=float(row["garage_m2"] or GARAGE_M2_BY_PLACES[round(_number(row, "garage_places"))]),
        roof_type=ROOF_TYPES.get(row["roof_class"]),
        studio=row["studio"].title(),
        has_full_upper_storey=row["form"] == "two_storey",
    )


def _has_uncounted_loft(design: House) -> bool:
    """Horyzont files a loft for later conversion as an attic, and leaves it out of the area."""
    ground_floor_m2 = FULLEST_GROUND_FLOOR * (design.covered_m2 - design.garage_m2)
    return design.studio == "Horyzont" and design.storeys == 2 and design.usable_m2 < ground_floor_m2


def read_catalogues(path: Path) -> list[House]:
    """Less those with a basement, whose rooms and garage may lie below ground."""
    with path.open(encoding="utf-8", newline="") as file:
        designs = [_design(row) for row in csv.DictReader(file) if row["basement"] != "True"]
    return [
        each for each in designs if each.is_possible and each.height_m < HIGHEST_M and not _has_uncounted_loft(each)
    ]
