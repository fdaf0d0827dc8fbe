"""Party walls, garages on the parcel, and LoD1 gaps that other buildings teach."""

from dataclasses import replace

import pytest
from fixtures import bdot10k, citygml, egib, house, rcn, sale

from metraz.demo import official_files
from metraz.demo.town import CENTRE

CUBE = {"length_m": 9.5, "width_m": 9, "eaves_m": 7.0, "ridge_m": 7.0, "roof_type": "flat"}


def building(metraz, home):
    return metraz.row("select * from metraz.buildings where source_id = %s", home.id)


def garage(number, centre):
    return house(number, centre=centre, length_m=6, width_m=4, function="garaż", recorded_storeys=1)


def test_a_party_wall_takes_less_than_an_outer_one_whenever_the_neighbour_arrives(metraz, open_metraz, tmp_path):
    terrace, alone = [house(number, centre=CENTRE + 12 * number) for number in range(3)], house(9)
    lean_to = garage(10, alone.centre + 9)
    metraz.load(bdot10k(tmp_path, [*terrace[:2], alone, lean_to]), rcn(tmp_path, [sale(terrace[1])]))
    metraz.load(bdot10k(tmp_path, terrace[2:], "more.xml"))
    found = [building(metraz, home) for home in (alone, terrace[0], terrace[1])]
    assert [row["party_wall_m"] for row in found] == [None, 9, 18]
    detached_m2, end_m2, middle_m2 = (row["usable_area_m2"] for row in found)
    assert detached_m2 < end_m2 < middle_m2 < 1.05 * detached_m2
    assert metraz.value("select usable_area_m2 from metraz.house_sales") == middle_m2
    assert "party wall" in metraz.run("estimate", terrace[1].id).stdout

    metraz.run("forget", tmp_path / "more.xml", "--unload")
    assert building(metraz, terrace[1])["usable_area_m2"] == end_m2


def test_a_garage_counts_for_the_house_on_its_own_parcel(metraz, tmp_path):
    homes = [house(number, length_m=15, width_m=10) for number in (1, 2)]
    metraz.load(bdot10k(tmp_path, [*homes, garage(3, homes[0].centre + 11j)]))
    assert building(metraz, homes[0])["has_garage_apart"] is None
    metraz.load(egib(tmp_path, homes))
    garaged, neighbour = (building(metraz, home) for home in homes)
    assert (garaged["has_garage_apart"], neighbour["has_garage_apart"]) == (True, None)
    assert garaged["usable_area_m2"] > neighbour["usable_area_m2"] + 3
    assert "a built-in one is less likely" in metraz.run("estimate", homes[0].id).stdout


def cubes_and_gables():
    cubes = [house(number, **CUBE) for number in range(12)]
    return cubes, [house(number, eaves_m=3.5, ridge_m=8.5) for number in range(20, 32)]


def test_buildings_with_both_models_teach_the_gap_of_those_with_one(metraz, tmp_path):
    cubes, gables = cubes_and_gables()
    metraz.load(bdot10k(tmp_path, cubes + gables), citygml(tmp_path, cubes + gables, 1))
    shipped = [building(metraz, home) for home in (cubes[0], gables[0])]
    assert shipped[0]["height_m"] > 8.4 and shipped[1]["height_m"] < 8

    metraz.load(citygml(tmp_path, cubes[1:] + gables[1:], 2))
    cube, gable = building(metraz, cubes[0]), building(metraz, gables[0])
    assert (cube["height_source"], cube["height_m"], cube["roof_type"]) == ("lod1", 7, "flat")
    assert cube["usable_area_m2"] == pytest.approx(building(metraz, cubes[1])["usable_area_m2"], rel=0.05)
    assert gable["height_m"] == pytest.approx(8.5, abs=0.05)
    assert "both models that taught this: 22" in metraz.run("estimate", gables[0].id).stdout

    metraz.run("forget", tmp_path / "lod2.gml", "--unload")
    assert [building(metraz, home) for home in (cubes[0], gables[0])] == shipped


def test_a_county_with_no_pairs_takes_its_neighbour_s_gaps(metraz, tmp_path):
    cubes, _ = cubes_and_gables()
    far = replace(house(90, **CUBE), centre=CENTRE + 30_000, cadastral_id="149801_1.0001.90_BUD")
    (other := tmp_path / "1498_lod1.gml").write_text("".join(official_files.citygml([far], 1, "1498")))
    metraz.load(bdot10k(tmp_path, [far], "PL.PZGiK.999.1498__OT_BUBD_A.xml"), other)
    metraz.load(bdot10k(tmp_path, cubes), citygml(tmp_path, cubes, 1), citygml(tmp_path, cubes, 2))
    assert (building(metraz, far)["county"], building(metraz, far)["height_m"]) == ("1498", 7)


def test_flat_roofs_teach_nothing_to_houses_of_another_height(metraz, tmp_path):
    cubes, gables = cubes_and_gables()
    metraz.load(bdot10k(tmp_path, cubes + gables), citygml(tmp_path, cubes + gables, 1))
    shipped = building(metraz, gables[0])
    metraz.load(citygml(tmp_path, cubes, 2))
    assert building(metraz, gables[0])["usable_area_m2"] == shipped["usable_area_m2"]


@pytest.mark.parametrize("fact", [("--storeys", 1), ("--height", 8.8)])
def test_a_fact_about_a_house_with_a_learned_gap_gives_one_area_stored_or_not(metraz, tmp_path, fact):
    cubes, _ = cubes_and_gables()
    metraz.load(bdot10k(tmp_path, cubes), citygml(tmp_path, cubes, 1), citygml(tmp_path, cubes[1:], 2))
    overridden = metraz.run("estimate", cubes[0].id, *fact).stdout
    assert metraz.run("correct", cubes[0].id, *fact).stdout == overridden
