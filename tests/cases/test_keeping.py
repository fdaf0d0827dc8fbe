"""Small files that collide with each other. Nothing may be lost."""

import shutil

import pytest

FIRST = "00000000-0000-4000-8000-000000000001"


@pytest.fixture
def cases(shared):
    return shared.parent / "cases/keeping"


def first(metraz, column):
    return metraz.value(f"select {column} from metraz.buildings where source_id = %s", FIRST)


def test_a_correction_passes_from_a_polygon_to_the_official_footprint(metraz, cases):
    metraz.load(cases / "own_dom1.geojson")
    metraz.run("correct", "dom1", "--area", 171.5)
    metraz.load(cases / "bdot10k.gml")
    assert first(metraz, "usable_area_m2") == 171.5
    assert FIRST in metraz.run("estimate", "dom1").stdout


def test_a_correction_passes_from_a_model_to_the_official_footprint(metraz, cases):
    metraz.load(cases / "lod1_other_ids.gml")
    metraz.run("correct", metraz.value("select min(source_id) from metraz.buildings"), "--area", 171.5)
    metraz.load(cases / "bdot10k.gml")
    assert metraz.count("buildings where usable_area_m2 = 171.5") == 1


def test_unloading_a_subset_leaves_the_whole(metraz, cases):
    metraz.load(cases / "sales_noid_subset.csv", cases / "sales_noid_all.csv")
    assert metraz.count("house_sales") == 4
    metraz.run("forget", cases / "sales_noid_subset.csv", "--unload")
    assert metraz.count("house_sales") == 4


def test_unloading_a_polygon_leaves_the_building_whose_id_it_had(metraz, cases, shared):
    metraz.load(*shared.glob("bdot10k/2476*"), cases / "own_polygon_bdot_id_sw.geojson")
    metraz.run("forget", cases / "own_polygon_bdot_id_sw.geojson", "--unload")
    assert metraz.count("buildings") == 4441


@pytest.mark.parametrize("order", [1, -1])
def test_a_polygon_s_area_holds_in_either_order(metraz, cases, shared, order):
    metraz.load(*[*shared.glob("bdot10k/3216*"), cases / "own_polygon_bdot_id_brzezno.geojson"][::order])
    assert metraz.count("buildings where usable_area_m2 = 171.5 and usable_area_source <> 'estimate'") == 1


def test_a_mended_typo_leaves_no_ghost(metraz, cases, tmp_path):
    metraz.load(shutil.copy(cases / "sales_noid_all.csv", tmp_path / "sales.csv"))
    shutil.copy(cases / "sales_noid_typo_fixed.csv", tmp_path / "sales.csv")
    metraz.run("reload")
    assert metraz.count("house_sales") == 4


def test_an_exclusion_holds_in_a_copy_of_its_table(metraz, cases):
    metraz.load(cases / "sales_ok.csv")
    metraz.run("exclude", metraz.value("select id from metraz.house_sales where street = 'Polowa'"), "--reason", "kin")
    metraz.load(cases / "sales_ok_v2.csv")
    assert metraz.count("house_sales") == 4
    assert metraz.value("select array_agg(street) from metraz.house_sales where excluded_because = 'kin'") == ["Polowa"]


def test_a_sale_typed_twice_compares_once(metraz, cases):
    metraz.load(cases / "same_sale_twice.csv")
    assert metraz.count("comparables(st_point(16.945, 52.44, 4326), 140, '2025-12-01')") == 2


def test_unloading_a_wrong_model_brings_back_the_right_one(metraz, cases):
    metraz.load(cases / "bdot10k.gml", cases / "lod2_right.gml", cases / "lod2_wrong_taller.gml")
    metraz.run("forget", cases / "lod2_wrong_taller.gml", "--unload")
    assert first(metraz, "height_m") == pytest.approx(8.4)


def test_swapped_axes_are_refused(metraz, cases):
    metraz.load(cases / "bdot10k.gml")
    before = metraz.state()
    assert "axes" in metraz.refusal("load", cases / "bdot10k_swapped.gml")
    assert metraz.state() == before


@pytest.mark.parametrize(
    ("names", "count"), [(("lod1_right", "lod1_other_ids"), 3), (("same_long_id_1", "same_long_id_2"), 2)]
)
def test_place_and_not_id_tells_buildings_apart(metraz, cases, names, count):
    metraz.load(*(cases / f"{name}.gml" for name in names))
    assert metraz.count("buildings") == count


def test_sheets_that_disagree_are_named(metraz, cases):
    assert "3 added, 0 changed, 0 unchanged, 3 rejected" in metraz.load(cases / "two_sheets")
    assert metraz.count("rejected as r where r::text like '%%a.gml%%' and r::text like '%%b.gml%%'") == 3


@pytest.mark.parametrize("order", [1, -1])
def test_what_the_newer_edition_lacks_is_not_standing(open_metraz, cases, order):
    both, newer = open_metraz(), open_metraz()
    both.load(*[cases / "edition_new", cases / "edition_old_partial.gml"][::order])
    newer.load(cases / "edition_new")
    assert (both.count("buildings"), both.count("retired_buildings")) == (newer.count("buildings"), 1)
