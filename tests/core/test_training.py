"""Training and evaluation, on the public data."""

import json
import re

import numpy as np
import pytest
from openpyxl import Workbook

from metraz_core.area import describe_houses
from metraz_core.runtime import MODELS_DIR, open_model, shipped_model
from metraz_training.area_model import AreaModel
from metraz_training.workbooks import pool_designs, read_sheets


def test_training_rebuilds_the_shipped_models(metraz, shared, tmp_path):
    metraz.run("train", "--data", shared, "--out", tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(path.name for path in MODELS_DIR.iterdir())
    houses = describe_houses([60, 110, 200], [5, 8.5, 11], [1, 2, None])
    inputs = {"usable_area": houses, "lod1_gap": np.array([[6.0, 100, 42]]), "paper_ridge-3": houses[:2, :3].copy()}
    for name, features in inputs.items():
        rebuilt = open_model((tmp_path / f"{name}.onnx").read_bytes())
        assert rebuilt(features) == pytest.approx(shipped_model(name)(features), rel=1e-3)
    for path in tmp_path.glob("*.json"):
        assert json.loads(path.read_text()) == pytest.approx(json.loads((MODELS_DIR / path.name).read_text()), abs=1e-3)


def test_evaluation_reproduces_the_paper_and_meets_its_floors(metraz, shared, tmp_path):
    report = metraz.run("evaluate", "--data", shared, "--plots", tmp_path).stdout

    def figures(start):
        line = next(line for line in report.splitlines() if re.match(rf"\| {start}", line))
        return [float(number) for number in re.findall(r"(?<=\| )[-+]?\d+\.?\d*(?=%? +\|)", line)]

    for name in ("ridge-2", "ridge-3", "ridge-4"):
        published, ours = re.search(rf"\| {name} .*published(.*)\n.*ours(.*)", report).groups()
        assert published.replace(" ", "").split("|")[2:6] == ours.replace(" ", "").split("|")[2:6]
    _, _, koszalin_ape, _, coverage, half_width = figures("height and storeys")
    assert koszalin_ape < 10 and coverage >= 85 and half_width <= 25
    error_m, bias_m, _ = figures("corrected +\\|")
    assert error_m <= 0.45 and abs(bias_m) <= 0.15
    assert figures("floors inside")[1] <= 5
    _, _, berkel_ape, coverage, _ = figures("berkel")
    assert berkel_ape <= 5 and 85 <= coverage <= 95
    assert {path.name for path in tmp_path.iterdir()} == {"predicted_against_true.png", "lidar_error.png"}


@pytest.mark.parametrize("with_folder", [False, True])
def test_training_without_the_workbooks_names_their_source(metraz, tmp_path, with_folder):
    assert "kcybinski" in metraz.refusal("train", *(["--data", tmp_path] if with_folder else []))


def test_sheets_are_harmonised_before_they_are_pooled(tmp_path):
    headings = [
        "No.",
        "Source",
        "Usable area [m2]",
        "Covered area [m2]",
        "Number of stories",
        "Garage area [m2]",
        "Boiler room [m2]",
    ]
    sheets = [
        [("a", 85, 107, 1, 0, 5)],
        [("a", 80, 107, 1, 0, 5), ("b", 100, 130, 1, 0, 6), ("overfull", 120, 88, 1, 0, 0)],
        [("a", 80, 135, 1, 18, 5)],
    ]
    workbook = Workbook()
    workbook.remove(workbook.active)
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in [headings, *((1, *row) for row in rows)]:
            sheet.append(row)
    workbook.save(tmp_path / "designs.xlsx")
    pooled = pool_designs(read_sheets(tmp_path / "designs.xlsx"))
    assert [(house.source, house.usable_m2) for house in pooled] == [("a", 85), ("a", 85), ("b", 106)]


def test_the_area_model_recovers_an_efficiency_that_it_is_shown():
    random = np.random.default_rng(0)
    storeys, covered_m2 = random.integers(1, 3, 200), random.uniform(60, 200, 200)
    garage_m2 = 20.0 * (random.random(200) < 0.3)
    houses = describe_houses(covered_m2, np.where(storeys == 1, 5.5, 13), storeys, 1, garage_m2)
    usable_m2 = 0.7 * (covered_m2 - garage_m2) * np.where(storeys == 1, 1, 1.9) * random.lognormal(0, 0.01, 200)
    assert AreaModel().fit(houses, usable_m2).predict(houses) == pytest.approx(usable_m2, rel=0.05)
