"""Corrections and exclusions follow the building and the sale."""

from dataclasses import replace

import pytest
from fixtures import bdot10k, citygml, house, layer, prg, rcn, row, sale, sales_csv

HOME = house(1)
ROWS = [row(house(n).centre, f"2025-06-0{n}", 600_000 + 1000 * n, id=n, usable_area_m2=140) for n in range(1, 5)]


def excluded_prices(metraz):
    return metraz.value("select array(select price from metraz.house_sales where excluded_because is not null)")


def exclude(metraz, condition):
    metraz.run("exclude", metraz.value(f"select id from metraz.house_sales where {condition}"), "--reason", "a swap")


@pytest.mark.parametrize(
    ("name", "first_source"),
    [
        ("dom1", lambda folder: layer(folder / "mine.geojson", [(HOME, {"id": "dom1"})])),
        (house(99).id, lambda folder: citygml(folder, [replace(HOME, id=house(99).id)], 1)),
    ],
)
def test_a_correction_and_its_name_follow_the_building_to_a_new_id(metraz, tmp_path, name, first_source):
    metraz.load(first_source(tmp_path))
    metraz.run("correct", name, "--area", 171.5)
    first_id = metraz.value("select id from metraz.buildings")
    metraz.load(bdot10k(tmp_path, [replace(HOME, centre=HOME.centre + 0.5)]))
    found = metraz.row("select id, source_id, usable_area_m2 from metraz.buildings")
    assert found == {"id": first_id, "source_id": HOME.id, "usable_area_m2": 171.5}
    assert "171.5 m²" in metraz.run("estimate", name).stdout


def test_a_correction_does_not_pass_to_another_building_that_takes_its_id_or_its_place(metraz, tmp_path):
    metraz.load(path := layer(tmp_path / "mine.geojson", [(HOME, {"id": 1}), (house(2), {"id": 2})]))
    metraz.run("correct", "1", "--area", 171.5, "--note", "surveyed")
    metraz.load(layer(path, [(replace(HOME, length_m=30), {"id": 2}), (house(2), {"id": 1})]))
    assert metraz.count("buildings where usable_area_source = 'user'") == 0
    status = metraz.run("status").stdout
    assert "your correction of 1" in status and "171.5 m², surveyed" in status

    metraz.load(layer(path, [(HOME, {"id": 7})]))
    assert metraz.value("select usable_area_m2 from metraz.buildings") == 171.5
    assert "fits nothing" not in metraz.run("status").stdout
    metraz.run("forget", path, "--unload")
    metraz.run("correct", "1", "--clear")
    assert metraz.count("decisions") == 0


@pytest.mark.parametrize(
    "edit", [{}, {"id": 9}, {"price": 602_500}, {"sold_on": "2025-02-06"}, {"lat": ROWS[1]["lat"] + 2e-5}]
)
@pytest.mark.parametrize("name", ["sales.csv", "sales, version 2.csv"])
def test_an_exclusion_follows_its_sale_through_an_edit_and_into_another_file(metraz, tmp_path, edit, name):
    metraz.load(first := sales_csv(tmp_path / "sales.csv", ROWS))
    exclude(metraz, "price = 602000")
    metraz.load(second := sales_csv(tmp_path / name, [ROWS[0], ROWS[1] | edit, *ROWS[2:]]))
    if first != second and "sold_on" in edit:
        metraz.run("forget", first, "--unload")
    assert metraz.count("house_sales") == 4 and excluded_prices(metraz) == [edit.get("price", 602_000)]


def test_an_exclusion_covers_the_register_s_telling_too_and_outlives_a_new_id(metraz, tmp_path):
    metraz.load(own := sales_csv(tmp_path / "own.csv", [row(HOME.centre + 9, usable_area_m2=150)]))
    exclude(metraz, "true")
    metraz.load(rcn(tmp_path, [sale(HOME), sale(house(2))]))
    assert excluded_prices(metraz) == [800_000] * 2
    metraz.run("forget", own, "--unload")
    assert (
        metraz.value("select cadastral_id from metraz.house_sales where excluded_because = 'a swap'")
        == HOME.cadastral_id
    )


def test_an_exclusion_does_not_pass_to_a_like_sale_next_door_or_at_the_same_point(metraz, tmp_path):
    rows = [row(HOME.centre, usable_area_m2=140), row(HOME.centre + 7, usable_area_m2=140), row(HOME.centre, price=9e5)]
    metraz.load(path := sales_csv(tmp_path / "sales.csv", rows))
    exclude(metraz, "price = 800000 order by st_x(geom)")
    assert len(excluded_prices(metraz)) == 1
    metraz.load(sales_csv(path, rows[1:]))
    assert excluded_prices(metraz) == []
    assert "sold on 2025-06-01, for 800000 zł, a swap" in metraz.run("status").stdout
    metraz.run("exclude", metraz.value("select name from metraz.decisions"), "--clear")
    assert metraz.count("decisions") == 0


def test_an_exclusion_keeps_up_with_edits_and_with_buildings_that_arrive(metraz, tmp_path):
    rows = [row(HOME.centre + 5, price=500_000, usable_area_m2=70), row(HOME.centre - 3, usable_area_m2=92)]
    metraz.load(path := sales_csv(tmp_path / "sales.csv", rows))
    exclude(metraz, "price = 500000")
    metraz.load(bdot10k(tmp_path, [HOME]))
    assert excluded_prices(metraz) == [500_000]
    for edit in ({"usable_area_m2": 71}, {"lat": rows[0]["lat"] + 4e-4}, {"price": 505_000}, {"sold_on": "2025-01-06"}):
        rows[0] |= edit
        metraz.load(sales_csv(path, rows))
        assert excluded_prices(metraz) == [rows[0]["price"]]
    assert "1 of your corrections and exclusions" in metraz.run("load", sales_csv(path, rows[1:])).stderr


def test_an_exclusion_outlives_the_copy_that_counted(metraz, tmp_path):
    copy = sales_csv(tmp_path / "own.csv", [row(HOME.centre + 9, price=790_000, usable_area_m2=150)])
    metraz.load(rcn(tmp_path, [sale(HOME)]), copy)
    metraz.run("exclude", HOME.cadastral_id, "--reason", "to a relative")
    metraz.run("forget", copy, "--unload")
    assert excluded_prices(metraz) == [800_000]


# A figure that each slow stage would overwrite if it ran.
MARKS = {
    "addresses": ("derived_address_links", "probability"),
    "heights": ("lod1_gaps", "pairs"),
    "areas": ("county_lessons", "stated_areas"),
}


@pytest.mark.parametrize(
    ("decision", "redone"),
    [
        (("exclude", HOME.cadastral_id), set()),
        (("correct", HOME.id, "--area", 150), {"areas"}),
        (("correct", HOME.id, "--storeys", 3), {"heights", "areas"}),
    ],
)
def test_a_decision_redoes_only_the_stages_that_it_bears_on(metraz, tmp_path, decision, redone):
    metraz.load(bdot10k(tmp_path, [HOME, house(2)]), prg(tmp_path, [HOME]), rcn(tmp_path, [sale(HOME)]))
    for table, column in MARKS.values():
        assert metraz.db.execute(f"update metraz.{table} set {column} = 77").rowcount
    metraz.run(*decision)
    assert {
        stage for stage, (table, column) in MARKS.items() if metraz.count(f"{table} where {column} <> 77")
    } == redone
    assert metraz.count("decisions where in_force") == 1
