import itertools
from dataclasses import replace

import pytest
from fixtures import bdot10k, citygml, edit, house, rcn, sale


def building(metraz):
    return metraz.row("select * from metraz.buildings")


def test_the_order_of_arrival_does_not_matter(open_metraz, tmp_path):
    homes = [house(number) for number in range(1, 9)]
    renamed = replace(homes[2], id=house(30).id, centre=homes[2].centre + 0.4)
    files = [
        bdot10k(tmp_path, [*homes[:4], replace(homes[4], length_m=22), replace(homes[5], cadastral_id=None)]),
        citygml(tmp_path, [homes[0], renamed, homes[4], homes[6]], 2),
        citygml(tmp_path, [homes[0], homes[1], replace(homes[6], id=house(31).id)], 1),
        rcn(tmp_path, [sale(home, stated=150 if home.number == 2 else None) for home in homes]),
    ]
    states = []
    for order in list(itertools.permutations(files))[::5]:
        metraz = open_metraz()
        metraz.load(*order)
        states.append(metraz.state())
    assert all(state == states[0] for state in states)
    assert metraz.value("select array_agg(height_source order by st_xmin(geom)) from metraz.buildings") == [
        *("lod2", "lod1", "lod2", None, None, None, "lod2")
    ]
    assert metraz.value("select array_agg(estimate_basis order by cadastral_id) from metraz.house_sales") == [
        "footprint, lod2 height, storeys, lod2 floors",
        None,
        "footprint, lod2 height, storeys, lod2 floors",
        "footprint, storeys",
        "register footprint",
        "footprint, storeys",
        "footprint, lod2 height, lod2 floors",
        "register footprint",
    ]
    assert metraz.value("select array_agg(cadastral_id) from metraz.house_sales where 'rebuilt' = any (flags)") == [
        homes[4].cadastral_id
    ]


def test_loading_in_steps_equals_deriving_afresh(town, open_metraz):
    metraz = open_metraz()
    metraz.load(*reversed(town.files.values()))
    assert metraz.state() == town.state()
    metraz.db.execute(
        "delete from metraz.derived_sales; delete from metraz.derived_buildings; "
        "delete from metraz.derived_by; update metraz.installation set fingerprint = 'old'"
    )
    metraz.run("db", "upgrade")
    assert metraz.state() == town.state()


def test_the_town_s_estimates_are_near_its_truth(town):
    truth = {name: each.true_area_m2 for each in town.buildings for name in (each.id, each.cadastral_id)}
    found = [row for row in town.rows("table metraz.buildings") if row["usable_area_source"] == "estimate"]
    errors = sorted(abs(row["usable_area_m2"] / truth[row["source_id"]] - 1) for row in found)
    inside = [row["usable_area_low_m2"] <= truth[row["source_id"]] <= row["usable_area_high_m2"] for row in found]
    assert errors[len(errors) // 2] < 0.1 and 0.85 < sum(inside) / len(inside) < 0.97
    assert "1499" in town.run("evaluate").stdout


def test_ids_join_in_either_letter_case(metraz, tmp_path):
    metraz.load(bdot10k(tmp_path, [house(1)]), citygml(tmp_path, [house(1, id=house(1).id.lower())], 2))
    assert (building(metraz)["source_id"], building(metraz)["height_m"]) == (house(1).id, 8.4)


def test_a_model_only_building_keeps_its_key_when_its_footprint_arrives(metraz, tmp_path):
    metraz.load(citygml(tmp_path, [house(1)], 1))
    alone = building(metraz)
    assert (alone["kind"], alone["height_source"]) == (None, "lod1") and 7.4 < alone["height_m"] < 9.4
    metraz.load(bdot10k(tmp_path, [house(1)]))
    assert (building(metraz)["id"], building(metraz)["kind"]) == (alone["id"], "house")


def test_an_outdated_lod2_gives_way_to_lod1_but_still_tells_a_flat_roof(metraz, tmp_path):
    old = house(1, roof_type="flat", eaves_m=6.5, ridge_m=6.5)
    extended = replace(old, length_m=18)
    metraz.load(bdot10k(tmp_path, [extended]), citygml(tmp_path, [old], 2), citygml(tmp_path, [extended], 1))
    assert (building(metraz)["height_source"], building(metraz)["height_m"]) == ("lod1", 6.5)


def test_a_later_scan_that_finds_a_new_storey_wins(metraz, tmp_path):
    metraz.load(
        citygml(tmp_path, [house(1, eaves_m=3, ridge_m=5)], 2), citygml(tmp_path, [house(1, eaves_m=6, ridge_m=10)], 1)
    )
    assert building(metraz)["height_source"] == "lod1"


def test_a_sale_without_geometry_is_linked_by_its_cadastral_id(metraz, tmp_path):
    register = edit(rcn(tmp_path, [sale(house(1))]), "rcn:geometria", "rcn:nothing", 2)
    metraz.load(register)
    assert metraz.count("house_sales") == 0
    metraz.load(bdot10k(tmp_path, [house(1)]))
    assert metraz.value("select usable_area_m2 from metraz.house_sales") == building(metraz)["usable_area_m2"]


def test_a_stated_area_reaches_its_building_and_moves_its_neighbours(metraz, tmp_path):
    homes = [house(number) for number in range(1, 12)]
    metraz.load(bdot10k(tmp_path, homes))
    shipped_m2 = metraz.value("select max(usable_area_m2) from metraz.buildings")
    assert shipped_m2 == pytest.approx(
        metraz.value("select estimate_usable_area(geom, null, 2) from metraz.buildings"), abs=0.01
    )

    metraz.load(rcn(tmp_path, [sale(homes[0], stated=108), sale(homes[1], stated=0)]))
    assert metraz.count(f"buildings where usable_area_m2 = {shipped_m2}") == 11

    metraz.load(rcn(tmp_path, [sale(home, stated=160) for home in homes[2:10]]))
    assert metraz.count("buildings where usable_area_source = 'register' and usable_area_m2 = 160") == 8
    assert (
        shipped_m2 * 1.15
        < metraz.value("select usable_area_m2 from metraz.buildings where source_id = %s", homes[10].id)
        < 160
    )
    assert "local correction" in metraz.run("estimate", homes[10].id).stdout


def test_only_houses_get_an_estimate(metraz, tmp_path):
    functions = [
        "budynek jednorodzinny",
        "dom letniskowy",
        "budynek wielorodzinny",
        "garaż",
        "budynek gospodarczy",
        "magazyn",
    ]
    metraz.load(bdot10k(tmp_path, [house(number, function=name) for number, name in enumerate(functions)]))
    found = metraz.rows("select kind, usable_area_m2 is not null as estimated from metraz.buildings order by source_id")
    assert [row["kind"] for row in found] == [
        "house",
        "holiday_house",
        "apartment_block",
        "garage",
        "outbuilding",
        "other",
    ]
    assert [row["estimated"] for row in found] == [True, True, False, False, False, False]
