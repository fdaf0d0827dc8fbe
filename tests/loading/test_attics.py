"""Recorded storeys are evidence, and a user's are fact."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
from fixtures import bdot10k, citygml, house, layer, rcn, sale

from metraz.demo.town import generate_buildings

BUNGALOW = {"eaves_m": 3.4, "ridge_m": 6.0, "recorded_storeys": 1}
TALL = {"eaves_m": 4.6, "ridge_m": 8.8, "recorded_storeys": 1}


def has_attic(home):
    return home.roof_type == "gable" and 3.75 < home.eaves_m < 5.3


def county(omitted_share):
    random = Random(4)
    homes = [home for home in generate_buildings(1200, seed=11) if home.true_area_m2]
    return [
        replace(home, recorded_storeys=1 if random.random() < omitted_share else 2) if has_attic(home) else home
        for home in homes
    ]


def errors(metraz, homes, column="usable_area_m2"):
    query = f"select source_id, v.{column} from metraz.derived_buildings join metraz.buildings as v using (source_id)"
    found = dict(metraz.db.execute(query.replace("v.model", "model")).fetchall())
    return np.array([found[home.id] / home.true_area_m2 - 1 for home in homes])


@pytest.mark.parametrize("lod", [1, 2])
def test_a_county_s_heights_show_its_omitted_attics_and_spare_its_bungalows(metraz, tmp_path, lod):
    homes = county(1 / 3)
    metraz.load(bdot10k(tmp_path, homes), citygml(tmp_path, homes, lod))
    omitted = [home for home in homes if has_attic(home) and home.recorded_storeys == 1]
    bungalows = [home for home in homes if home.eaves_m <= 3.75]
    assert np.median(errors(metraz, omitted, "model_area_m2")) < -0.3
    assert abs(np.median(errors(metraz, omitted))) < 0.1
    assert np.abs(errors(metraz, bungalows)).mean() < np.abs(errors(metraz, bungalows, "model_area_m2")).mean() + 0.02
    share = metraz.value("select attic_shares[1] from metraz.county_lessons")
    assert share == pytest.approx(len(omitted) / (len(omitted) + len(bungalows)), abs=0.08)


def test_one_house_is_read_by_its_county_s_habit(open_metraz, tmp_path):
    doubtful = house(900, eaves_m=3.9, ridge_m=7.7, recorded_storeys=1, centre=645_000 + 560_000j)
    chances = []
    for omitted_share in (0, 0.8):
        metraz, homes = open_metraz(), [*county(omitted_share), doubtful]
        metraz.load(bdot10k(tmp_path, homes), citygml(tmp_path, homes, 2))
        chances.append(metraz.value("select attic_probability from metraz.buildings where source_id = %s", doubtful.id))
    assert chances[0] < 0.1 and chances[1] > 0.4


def test_the_explanation_names_the_attic_and_the_interval_spans_both_readings(metraz, tmp_path):
    homes = [house(1, **TALL), house(2, **BUNGALOW), house(3, **TALL | {"recorded_storeys": 2})]
    metraz.load(bdot10k(tmp_path, homes), citygml(tmp_path, homes, 2), rcn(tmp_path, [sale(homes[0])]))
    tall, bungalow, recorded = metraz.rows("select * from metraz.buildings order by source_id")
    assert tall["storeys"] == 1 and "probably an attic that the records omit" in tall["note"]
    assert tall["usable_area_m2"] == pytest.approx(recorded["usable_area_m2"], rel=0.07)
    assert (
        tall["usable_area_low_m2"]
        < bungalow["usable_area_m2"]
        < recorded["usable_area_m2"]
        < tall["usable_area_high_m2"]
    )
    assert bungalow["attic_probability"] < 0.05 and bungalow["note"] is None
    sold = metraz.row("select * from metraz.house_sales")
    assert (sold["usable_area_m2"], sold["attic_probability"]) == (tall["usable_area_m2"], tall["attic_probability"])
    told = metraz.run("estimate", homes[0].id).stdout
    assert "unrecorded attic" in told and "probably an attic that the records omit" in told


def test_a_user_s_storeys_are_fact_however_they_are_given(metraz, tmp_path):
    homes = [house(1, **TALL), house(2, **TALL)]
    metraz.load(bdot10k(tmp_path, homes), citygml(tmp_path, homes, 2))
    overridden = metraz.run("estimate", homes[0].id, "--storeys", 1).stdout
    assert "unrecorded attic" not in overridden
    assert metraz.run("correct", homes[0].id, "--storeys", 1).stdout == overridden
    metraz.load(layer(tmp_path / "survey.gpkg", [(homes[1], {"storeys": 1})]))
    for row in metraz.rows("select * from metraz.buildings"):
        assert row["attic_probability"] is None and row["usable_area_m2"] < 90


def test_stated_areas_show_that_a_county_s_high_roofs_are_bare_lofts(metraz, tmp_path):
    homes = [house(number, **TALL) for number in range(60)]
    sales = [sale(home, stated=78 + home.number % 7) for home in homes[:40]]
    metraz.load(bdot10k(tmp_path, homes), citygml(tmp_path, homes, 2), rcn(tmp_path, sales))
    unsold = metraz.row("select * from metraz.buildings where source_id = %s", homes[-1].id)
    assert unsold["attic_probability"] < 0.3 and unsold["usable_area_m2"] == pytest.approx(81, rel=0.05)


def test_stated_areas_show_attics_where_no_height_is_known(metraz, tmp_path):
    homes = [house(number, recorded_storeys=1) for number in range(60)]
    sales = [sale(home, stated=127 + home.number % 7) for home in homes[:40]]
    metraz.load(bdot10k(tmp_path, homes), rcn(tmp_path, sales))
    unsold = metraz.row("select * from metraz.buildings where source_id = %s", homes[-1].id)
    assert "probably an attic" in unsold["note"] and unsold["usable_area_m2"] == pytest.approx(130, rel=0.05)
    assert unsold["usable_area_low_m2"] < 95
    sold = metraz.row("select * from metraz.buildings where source_id = %s", homes[0].id)
    assert sold["attic_probability"] is sold["note"] is None


def test_only_the_function_for_records_doubts_its_storeys(extension):
    def from_records(arguments):
        return extension.row(
            f"select * from estimate_usable_area_from_records(st_makeenvelope(0, 0, 12, 9), {arguments})"
        )

    one, two = (
        extension.value("select estimate_usable_area(st_makeenvelope(0, 0, 12, 9), 8.8, %s)", sn) for sn in (1, 2)
    )
    doubted = from_records("8.8, 1")
    assert doubted["low"] < one < 0.7 * two and doubted["estimate"] == pytest.approx(two, rel=0.03)
    assert from_records("8.8, 1, attic_share => 0")["estimate"] == pytest.approx(one)
    assert from_records("5.8, 1")["estimate"] == pytest.approx(one)
    assert from_records("8.8, 1, 'flat'")["attic_probability"] is None
    assert "too tall" in from_records("30, 1")["note"]


@pytest.mark.parametrize("cut", ["5, 0, 7, 2", "10, 7, 12, 9", "5, 4, 6, 5", "5, 0, 6, 4", "6, 5, 12, 9"])
def test_cutting_a_piece_out_of_a_house_never_adds_area(extension, cut):
    whole = "st_makeenvelope(0, 0, 12, 9)"
    for height_m in (7.5, 8.5, 10):
        areas = f"select array[estimate_usable_area({whole}, {height_m}, 2), "
        areas += f"estimate_usable_area(st_difference({whole}, st_makeenvelope({cut})), {height_m}, 2)]"
        whole_m2, cut_m2 = extension.value(areas)
        assert cut_m2 < whole_m2
