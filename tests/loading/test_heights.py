"""Heights that no source measured."""

from dataclasses import replace

import numpy as np
import pytest
from fixtures import bdot10k, citygml, write

from metraz.demo import official_files
from metraz.demo.town import CENTRE, generate_buildings
from metraz_core.runtime import open_model
from metraz_training.on_load.height_model import boost, to_onnx

TOWN = generate_buildings(700, seed=3)
MEASURED = [building for number, building in enumerate(TOWN) if number % 5]
HEIGHTS = (
    "select source_id, height_m, height_low_m, height_high_m, "
    "estimate_basis from metraz.buildings where height_source = %s"
)


def errors_m(metraz):
    truth = {building.id: building.ridge_m for building in TOWN}
    return np.array([abs(row["height_m"] - truth[row["source_id"]]) for row in metraz.rows(HEIGHTS, "inferred")])


def test_the_onnx_trees_predict_as_xgboost_does():
    random = np.random.default_rng(0)
    features = random.normal(size=(600, 4))
    target = features[:, 0] + np.abs(features[:, 1])
    features[::7, 1] = np.nan
    trees = boost(features := features.astype(np.float32).astype(float), target, 20, objective="reg:absoluteerror")
    assert open_model(to_onnx(trees, trees, 2))(features) == pytest.approx(
        trees.inplace_predict(features)[:, None] * [1, 2], abs=1e-4
    )


def test_gaps_are_filled_with_an_interval_that_reaches_the_area(metraz, tmp_path):
    metraz.load(bdot10k(tmp_path, TOWN), citygml(tmp_path, MEASURED, 2))
    inferred = metraz.rows(HEIGHTS, "inferred")
    assert len(inferred) == 140 and len(metraz.rows(HEIGHTS, "lod2")) == 560
    assert errors_m(metraz).mean() < 1.2
    assert np.mean(errors_m(metraz) <= [row["height_high_m"] - row["height_m"] for row in inferred]) > 0.8
    home = next(row for row in inferred if row["estimate_basis"])
    assert "inferred height" in home["estimate_basis"] and " ± " in metraz.run("estimate", home["source_id"]).stdout
    widths = """select avg(usable_area_low_m2 / usable_area_m2) from metraz.buildings where height_source = %s"""
    assert metraz.value(widths, "inferred") < metraz.value(widths, "lod2")


def test_a_measured_height_replaces_an_inferred_one_and_a_small_change_keeps_the_model(metraz, tmp_path):
    metraz.load(bdot10k(tmp_path, TOWN), citygml(tmp_path, MEASURED, 2))
    fitted = metraz.row("select fitted_at, measured from metraz.height_models")
    metraz.load(citygml(tmp_path, TOWN[:1], 2))
    found = metraz.row("select * from metraz.buildings where source_id = %s", TOWN[0].id)
    assert (found["height_source"], found["height_low_m"]) == ("lod2", None)
    assert metraz.row("select fitted_at, measured from metraz.height_models") == fitted and fitted["measured"] == 560


def test_neighbours_over_a_county_border_count(metraz, tmp_path):
    abroad = [replace(building, cadastral_id="149801_1.0001.1_BUD") for building in TOWN[::5]]
    metraz.load(bdot10k(tmp_path, abroad), bdot10k(tmp_path, MEASURED, "own.xml"), citygml(tmp_path, MEASURED[1:], 2))
    assert metraz.count("buildings where county = '1498' and height_source = 'inferred'") == 140
    assert errors_m(metraz).mean() < 1.2


def test_with_too_few_measured_it_says_so_until_a_model_is_imported(open_metraz, tmp_path):
    rich, poor = open_metraz(), open_metraz()
    poor.load(bdot10k(tmp_path, TOWN), citygml(tmp_path, TOWN[:3], 2))
    assert "697 buildings have no height" in poor.run("status").stdout
    assert "takes 200" in poor.refusal("heights", "export", tmp_path / "model.onnx")

    other = generate_buildings(900, seed=4)
    rich.load(bdot10k(tmp_path, other), citygml(tmp_path, other, 2))
    rich.run("heights", "export", tmp_path / "model.onnx")
    assert "not a height model" in poor.refusal("heights", "import", write(tmp_path / "other.onnx", "text"))
    poor.run("heights", "import", tmp_path / "model.onnx")
    assert len(errors_m(poor)) == 697 and errors_m(poor).mean() < 2


@pytest.mark.parametrize(
    ("file", "srid", "ceiling_m"),
    [("fr_rodez_olemps", 2154, (1.45, 2.0)), ("nl_amersfoort_centre", 28992, (0.87, 1.25))],
)
def test_real_towns_stay_near_their_measured_errors(open_metraz, shared, file, srid, ceiling_m):
    metraz = open_metraz("template1", METRAZ_SRID=str(srid))
    metraz.load(shared / f"heights/{file}.gpkg")
    lines = [
        line for line in metraz.run("evaluate").stdout.splitlines() if "every fifth" in line or "whole 500" in line
    ]
    assert [float(line.split("|")[4]) < floor for line, floor in zip(lines, ceiling_m, strict=True)] == [
        True,
        True,
    ]


def test_the_first_model_reaches_every_county_and_a_better_one_leaves_them_alone(metraz, tmp_path):
    def load_county(number, size, measured):
        town = generate_buildings(size, number, f"140{number}", CENTRE + 20_000 * number)
        models = write(tmp_path / "lod2.gml", official_files.citygml(town[:measured], 2, f"140{number}"))
        metraz.load(bdot10k(tmp_path, town), models)
        return metraz.rows(
            "select xmin::text, height_m from metraz.derived_buildings where county = '1401' order by id"
        )

    assert not any(row["height_m"] for row in load_county(1, 30, 0))
    borrowed = load_county(2, 260, 250)
    assert all(row["height_m"] for row in borrowed) and load_county(3, 400, 390) == borrowed
