"""Reads and harmonises the workbooks published with the paper."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from openpyxl import load_workbook

from metraz_training.houses import House

DESIGNS_FILE = "Dwuspady_projektowe.xlsx"
KOSZALIN_FILE = "Koszalin_znana_norma-kopia.xlsx"
CREDIT = "Trained on house designs collected by L. Dawid, K. Cybiński and Ż. Stręk (2023), MIT licence."


def _family(source: str) -> str:
    """Variants such as `lucca` and `lucca-ii` share a plan, so a split must keep them together."""
    name = source.rstrip("/#").rsplit("/", 1)[-1]
    return re.sub(r"^projekt-dom-(we?|pod|przy|na)-", "", name).split("-")[0]


def _house(row: dict[str, Any]) -> House:
    def number(heading: str) -> float:
        value = next((value for name, value in row.items() if name and name.startswith(heading)), None)
        return float(value) if isinstance(value, int | float) else math.nan

    def metres(heading: str) -> float:
        # The heading says centimetres, but a few rows are in metres.
        return number(heading) / 100 if number(heading) > 100 else number(heading)

    source = str(row["Source"] or "").strip()
    return House(
        source=source,
        family=_family(source),
        usable_m2=number("Usable area"),
        covered_m2=number("Covered area"),
        height_m=number("Height [m]"),
        storeys=number("Number of stories"),
        garage_m2=number("Garage area"),
        knee_wall_m=number("Height of a knee wall"),
        length_m=metres("Building length"),
        width_m=metres("Building width"),
        service_rooms_m2=float(np.nansum([number("Boiler room"), number("Auxiliary room")])),
        roof_type="gable",
        artificial=row.get("Artificial example?") == "yes",
    )


def read_sheets(path: Path) -> list[list[House]]:
    sheets = []
    for sheet in load_workbook(path, data_only=True):
        headings, *rows = sheet.iter_rows(values_only=True)
        sheets.append([_house(dict(zip(headings, row, strict=True))) for row in rows if row[0] is not None])
    return sheets


def pool_designs(sheets: list[list[House]]) -> list[House]:
    """The three sheets as one, labelled as the first is: boiler and auxiliary rooms included."""
    plain, without_service_rooms, with_garage = sheets
    by_source = {house.source: house for house in plain}
    pooled = list(plain)
    for house in with_garage:
        twin = by_source.get(house.source)
        # Outside the first sheet, a knee wall of 0 also stands for "not recorded".
        house = replace(house, knee_wall_m=twin.knee_wall_m if twin else house.knee_wall_m or math.nan)
        if twin and abs(twin.usable_m2 - house.usable_m2 - house.service_rooms_m2) < 1:
            house = replace(house, usable_m2=twin.usable_m2)
        pooled.append(house)
    seen = {house.source for house in pooled}
    pooled += [
        replace(house, usable_m2=house.usable_m2 + house.service_rooms_m2, knee_wall_m=math.nan)
        for house in without_service_rooms
        if house.source not in seen and not house.artificial
    ]
    return [house for house in pooled if house.is_possible]


def ordinary(koszalin: list[House]) -> list[House]:
    """Less the two that the paper leaves out: one of 30 rooms and one of five storeys."""
    return [house for house in koszalin if house.usable_m2 < 400 and house.storeys < 5]
