"""Training and evaluation, on the public data."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from openpyxl import Workbook

from metraz_core.area import GARAGE, ROOF, describe_houses, without
from metraz_core.runtime import MODELS_DIR, open_model, shipped_model
from metraz_training.area_fit import fit_level, fit_shape
from metraz_training.area_model import AreaModel
from metraz_training.catalogues import read_catalogues
from metraz_training.houses import House, column, features
from metraz_training.workbooks import pool_designs, read_sheets


def test_training_rebuilds_the_shipped_models(metraz, shared, tmp_path):
    metraz.run("train", "--data", shared, "--out", tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(path.name for path in MODELS_DIR.iterdir())
    houses = describe_houses([60, 110, 200], [5, 8.5, 11], [1, 2, None])
    inputs = {
        "usable_area": houses,
        "lod1_gap": np.array([[6.0, 100, 42, 1]]),
        "attic_evidence": houses[:2],
        "paper_ridge-3": houses[:2, :3].copy(),
    }
    for name, matrix in inputs.items():
        rebuilt = open_model((tmp_path / f"{name}.onnx").read_bytes())
        assert rebuilt(matrix) == pytest.approx(shipped_model(name)(matrix), rel=1e-3)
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
    koszalin_ape, *_, coverage, half_width = figures("height and storeys")
    assert koszalin_ape < 9.5 and coverage >= 85 and half_width <= 25
    for studio in ("Archipelag", "Horyzont"):
        assert figures(rf"{studio} +\| height and")[0] <= 13 and figures(rf"{studio} +\| height,")[0] <= 11
    biases = re.findall(r"^\| (?:roof|garage|form) .* ([-+][\d.]+)%", report, re.MULTILINE)
    assert len(biases) == 10 and max(abs(float(bias)) for bias in biases) <= 6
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


def test_catalogues_are_brought_to_one_definition(tmp_path):
    (path := tmp_path / "designs.csv").write_text(
        "studio,family,form,roof_class,usable_m2,covered_m2,height_m,garage_m2,garage_places,boiler_m2,basement,rooms_sum_m2\n"
        "archipelag,boiler left out,attic,gable,120,110,8.5,20,1,6,False,146\n"
        "archipelag,boiler counted,attic,gable,120,110,8.5,20,1,6,False,140\n"
        "archipelag,cellar,attic,gable,120,110,8.5,0,0,0,True,170\n"
        "horyzont,double garage,single_storey,hipped_or_multi,110,190,6.5,,2,,False,\n"
        "horyzont,bare loft,attic,gable,90,125,7.5,,0,,False,\n"
        "horyzont,typing error,attic,gable,140,125,36,,0,,False,\n"
    )
    assert [(each.family, each.usable_m2, each.garage_m2) for each in read_catalogues(path)] == [
        ("boiler left out", 126, 20),
        ("boiler counted", 120, 20),
        ("double garage", 110, 34),
    ]


def houses_that_follow(model, count):
    random = np.random.default_rng(0)
    houses = []
    for number in range(count):
        storeys, roof_type = random.integers(1, 3), random.choice(["gable", "hipped", "flat"])
        height_m, garage_m2 = random.normal(4.5 + 2 * storeys, 0.7), random.choice([0, 20])
        houses.append(House("", str(number), 0, random.uniform(70, 200), height_m, storeys, garage_m2, roof_type))
    usable_m2 = model.predict(features(houses)) * random.lognormal(0, 0.01, count)
    return [replace(house, usable_m2=area_m2) for house, area_m2 in zip(houses, usable_m2, strict=True)]


def test_the_fit_recovers_a_shape_that_it_is_shown():
    fitted = fit_shape(houses_that_follow(AreaModel(efficiency=0.7, upper_floor=0.75, terrace_share=0.1), 300))
    assert (fitted.efficiency, fitted.upper_floor, fitted.terrace_share) == pytest.approx((0.7, 0.75, 0.1), abs=0.03)


def test_built_houses_move_the_level_as_far_as_their_number_warrants():
    built = houses_that_follow(AreaModel(efficiency=0.85), 100)
    few, many = (fit_level(AreaModel(), built[:count]) for count in (2, 100))
    assert AreaModel().efficiency < few.efficiency < many.efficiency
    errors = many.predict(without(features(built), GARAGE, ROOF)) / column(built, "usable_m2") - 1
    assert abs(errors.mean()) < 0.02
