"""Each source keeps its own rows, and a user's file is its current content."""

from dataclasses import replace

import pytest
from fixtures import EDITION, bdot10k, citygml, house, layer, rcn, row, sale, sales_csv, write

from metraz.demo.town import generate_buildings

HOMES = [house(number) for number in range(1, 4)]
ROWS = [row(house(n).centre, f"2025-06-{n:02}", 600_000 + 1000 * n, usable_area_m2=140) for n in range(1, 21)]
LATER = "2025-03-01T12:00:00"


def swapped(home):
    return replace(home, centre=complex(home.centre.imag, home.centre.real), length_m=9, width_m=12)


def heights(metraz):
    return metraz.value("select array_agg(height_m order by st_xmin(geom)) from metraz.buildings")


def test_a_wrong_official_file_is_believed_only_until_it_is_unloaded_or_the_right_one_loaded_again(metraz, tmp_path):
    metraz.load(bdot10k(tmp_path, HOMES), right := citygml(tmp_path, HOMES, 2))
    before = metraz.state()
    wrong = citygml(tmp_path, [replace(home, ridge_m=11.4) for home in HOMES], 2, "wrong.gml")
    assert f"{right} gives 3 of these" in metraz.run("load", wrong).stderr
    assert heights(metraz) == [11.4] * 3
    metraz.load(right)
    assert metraz.state() == before
    metraz.load(wrong)
    assert "Removed 3" in metraz.run("forget", wrong, "--unload").stdout
    assert metraz.state() == before


def test_unloading_a_newer_edition_or_register_brings_back_the_older(metraz, tmp_path):
    (later := tmp_path / "later").mkdir()
    metraz.load(bdot10k(tmp_path, HOMES, EDITION), rcn(tmp_path, map(sale, HOMES)))
    before = metraz.state()
    bdot10k(later, [replace(HOMES[0], version=LATER, recorded_storeys=1), HOMES[1]], EDITION)
    rcn(later, [sale(HOMES[0], 900_000, version=LATER), sale(house(7))])
    assert "1 retired" in metraz.load(later)
    metraz.run("forget", later, "--unload")
    assert metraz.state() == before and metraz.count("retired_buildings") == 0


def test_a_model_of_heights_goes_with_what_taught_it(metraz, tmp_path):
    town = generate_buildings(400, seed=3)
    metraz.load(bdot10k(tmp_path, town))
    before = metraz.state()
    metraz.load(models := citygml(tmp_path, town[:300], 2))
    assert metraz.count("buildings where height_source = 'inferred'") == 100
    metraz.run("forget", models, "--unload")
    assert metraz.state() == before


@pytest.mark.parametrize("order", [1, -1])
def test_a_polygon_with_an_official_id_adds_its_figures_and_takes_nothing_away(metraz, tmp_path, order):
    mine = layer(tmp_path / "mine.geojson", [(HOMES[0], {"id": HOMES[0].id, "usable_area": 171.5})])
    for source in [mine, bdot10k(tmp_path, HOMES)][::order]:
        metraz.load(source)
    assert metraz.value("select usable_area_m2 from metraz.buildings where source_id = %s", HOMES[0].id) == 171.5
    metraz.run("forget", mine, "--unload")
    assert metraz.count("buildings where usable_area_source = 'estimate'") == 3


@pytest.mark.parametrize("order", [1, -1])
def test_an_old_file_cannot_bring_back_what_a_newer_edition_lacks(metraz, tmp_path, order):
    edition = bdot10k(tmp_path, [replace(home, version=LATER) for home in HOMES[:2]], EDITION)
    for source in [edition, bdot10k(tmp_path, HOMES[2:]), citygml(tmp_path, [house(9)], 1)][::order]:
        metraz.load(source)
    assert metraz.count("buildings") == 2


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("unnamed", "standing"), [(HOMES, 2), ([*HOMES, house(60)], 4)])
def test_a_file_that_names_no_county_is_of_the_one_that_it_lies_in(metraz, tmp_path, order, unnamed, standing):
    edition = bdot10k(tmp_path, [replace(home, version=LATER) for home in HOMES[:2]], EDITION)
    excerpt = layer(tmp_path / "excerpt.gpkg", [(home, {"lokalnyId": home.id, "LKOND": 2}) for home in unnamed])
    for source in [edition, excerpt][::order]:
        metraz.load(source)
    assert metraz.count("buildings") == standing
    metraz.run("forget", edition, "--unload")
    assert metraz.count("buildings") == len(unnamed)


def test_one_outline_under_two_ids_is_one_building_and_one_id_in_two_places_is_two(metraz, tmp_path):
    renamed = [replace(home, id=house(100 + home.number).id) for home in HOMES]
    metraz.load(citygml(tmp_path, HOMES, 1), citygml(tmp_path, renamed, 1, "other.gml"))
    assert metraz.count("buildings") == 3
    for number in (50, 150):
        metraz.load(citygml(tmp_path, [house(number, id="fme-gen-building-1")], 1, f"{number}.gml"))
    assert metraz.count("buildings") == 5


def test_two_sheets_that_disagree_are_counted_and_named(metraz, tmp_path):
    citygml(tmp_path, HOMES, 1, "a.gml")
    citygml(tmp_path, [replace(HOMES[0], ridge_m=12), *HOMES[1:]], 1, "b.gml")
    assert "3 added, 0 changed, 2 unchanged, 1 rejected" in metraz.load(tmp_path)
    rejected = metraz.row("table metraz.rejected")
    assert rejected["file"].endswith("a.gml") and "b.gml" in rejected["reason"]


def test_a_row_that_two_tables_have_stays_with_either(metraz, tmp_path):
    metraz.load(few := sales_csv(tmp_path / "few.csv", ROWS[:2]), sales_csv(tmp_path / "all.csv", ROWS[:4]))
    assert metraz.count("house_sales") == 4
    metraz.run("forget", few, "--unload")
    assert metraz.count("house_sales") == 4


def test_edited_deleted_and_renumbered_rows_leave_no_ghost(metraz, tmp_path):
    metraz.load(path := sales_csv(tmp_path / "sales.csv", [each | {"id": n} for n, each in enumerate(ROWS)]))
    ids = metraz.value("select array_agg(id order by price) from metraz.house_sales")
    edited = [ROWS[1] | {"sold_on": "2025-01-06"}, ROWS[2] | {"lon": ROWS[2]["lon"] + 1e-5}, *ROWS[3:]]
    sales_csv(path, [each | {"id": n + 50} for n, each in enumerate(edited)])
    assert "0 added, 19 changed, 0 unchanged, 0 rejected, 1 removed" in metraz.run("reload").stdout
    assert metraz.value("select array_agg(id order by price) from metraz.house_sales") == ids[1:]
    assert metraz.value("select facts from metraz.removed").items() >= {"price": 601_000, "usable_area_m2": 140}.items()


def test_a_layer_with_no_ids_loses_the_polygon_that_was_deleted(metraz, tmp_path):
    features = [(home, {"height": 5 + home.number}) for home in HOMES]
    metraz.load(path := layer(tmp_path / "mine.gpkg", features))
    assert "1 removed" in metraz.load(layer(path, features[1:]))
    assert heights(metraz) == [7, 8] and metraz.value("select facts from metraz.removed") == {"height_m": 6}


def test_losing_most_of_a_table_is_refused_unless_forced(metraz, tmp_path):
    metraz.load(path := sales_csv(tmp_path / "sales.csv", ROWS))
    sales_csv(path, ROWS[:8])
    assert "lost 12 of the 20" in metraz.refusal("reload") and metraz.count("house_sales") == 20
    assert "12 removed" in metraz.run("reload", "--force").stdout


def test_a_folder_s_file_keeps_its_rows_when_renamed_and_when_it_cannot_be_read(metraz, tmp_path):
    sales_csv(tmp_path / "a.csv", ROWS[:2])
    path = sales_csv(tmp_path / "b.csv", ROWS[2:4])
    metraz.load(tmp_path)
    path = path.rename(tmp_path / "c.csv")
    assert "0 added, 2 changed, 2 unchanged, 0 rejected\n" in metraz.run("reload").stdout
    write(path, path.read_text().replace("price", "amount"))
    assert "It loaded before" in metraz.refusal("reload") and metraz.count("house_sales") == 4


@pytest.mark.parametrize(
    "mirrored",
    [
        lambda folder: bdot10k(folder, map(swapped, HOMES)),
        lambda folder: bdot10k(folder, [replace(swapped(home), cadastral_id=None) for home in HOMES], "other.xml"),
        lambda folder: citygml(folder, [swapped(house(7))], 1),
        lambda folder: layer(folder / "mine.geojson", [(swapped(home), {"id": home.number}) for home in HOMES]),
    ],
)
def test_swapped_axes_are_refused_before_they_replace_anything(metraz, tmp_path, mirrored):
    metraz.load(bdot10k(tmp_path, HOMES))
    before = metraz.state()
    path = mirrored(tmp_path)
    assert "axes seem to be swapped" in metraz.refusal("load", path)
    assert metraz.state() == before
    metraz.load(path, "--force")


def test_choosing_a_second_layer_keeps_and_follows_the_first(metraz, tmp_path):
    path = tmp_path / "mine.gpkg"
    for name, home in zip(("north", "south", "west"), HOMES, strict=True):
        layer(path, [(home, {"storeys": 1})], name)
    metraz.load(path, "--layer", "north")
    metraz.load(path, "--layer", "south")
    layer(path, [(HOMES[0], {"storeys": 2})], "north")
    metraz.run("reload")
    assert metraz.value("select array_agg(storeys order by storeys) from metraz.buildings") == [1, 2]
