import json
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pandas
import pyarrow
import pyarrow.parquet
import pytest
import shapely
from conftest import Metraz
from fixtures import TODAY, bdot10k, house, rcn, sale, write

from metraz.demo.market import generate_sales
from metraz.demo.official_files import lines_gml, write_county
from metraz.demo.town import CENTRE, COUNTY, generate_buildings, rectangle
from metraz.fabric import barriers, tiles
from metraz.readers.map_layers import read_barriers
from metraz.readers.reading import ReadOptions

TYPES = "select source_id, fabric_type from metraz.buildings"


def layer(path, shapes):
    features = [
        {"type": "Feature", "properties": facts, "geometry": shape.__geo_interface__} for shape, facts in shapes
    ]
    crs = {"type": "name", "properties": {"name": "EPSG:2180"}}
    return write(path, json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))


def square(centre, side_m=30):
    return shapely.Polygon([(point.real, point.imag) for point in rectangle(centre, side_m, side_m)])


@pytest.fixture(scope="module")
def typed(new_database, tmp_path_factory):
    town, folder = Metraz(new_database()), tmp_path_factory.mktemp("fabric")
    town.buildings = generate_buildings(1700, seed=3)
    files = write_county(folder, COUNTY, town.buildings, generate_sales(town.buildings, 3, TODAY, sold_share=0.4))
    town.load(files["bdot10k"], files["rcn"])
    town.result = town.run("fabric", "--out", folder / "map.png", "--out", folder / "style.qml")
    town.folder = folder
    yield town
    town.db.close()


@pytest.fixture
def rows_of_houses(metraz, tmp_path):
    """Thirty like houses in a row, 1.2 km long."""
    metraz.load(bdot10k(tmp_path, [house(n) for n in range(30)]))
    return metraz


def test_districts_come_out_as_types_with_readable_names(typed):
    types = dict(typed.db.execute(TYPES).fetchall())
    for district, family in {
        "tenements": "tenements",
        "estate": "blocks",
        "industry": "industry",
        "houses": "houses",
    }.items():
        found = Counter(types[b.id].split()[0] for b in typed.buildings if b.district == district and b.id in types)
        assert found[family] > 0.75 * found.total(), (district, found)
    assert "km of streets" in typed.result.stderr and "walls shared" in typed.result.stdout


def test_the_map_and_the_style_show_every_type(typed):
    assert (typed.folder / "map.png").read_bytes().startswith(b"\x89PNG")
    styled = {each.get("value") for each in ElementTree.parse(typed.folder / "style.qml").iter("category")}
    assert styled == {"", *typed.value("select array_agg(fabric_type) from metraz.fabric_types")}


def test_tiles_meet_without_a_seam(typed, monkeypatch):
    def measure():
        plans, _ = tiles.plan_tiles(db, [])
        return len(plans), pandas.concat(tiles.measure_tiles(db, plans)).sort_index()

    with typed.db.transaction(force_rollback=True):
        barriers.gather_barriers(db := typed.db, (), ReadOptions(), [])
        _, whole = measure()
        monkeypatch.setattr(tiles, "TILE_BUILDINGS", 1200)
        monkeypatch.setattr(tiles, "TILES_AT_ONCE", 1)
        count, tiled = measure()
    assert count > 1 and tiled.index.equals(whole.index)
    assert np.isclose(tiled, whole, rtol=1e-3, atol=1e-2, equal_nan=True).mean() > 0.999


def test_comparables_prefer_the_same_type_and_can_require_it(typed):
    query = "select * from metraz.comparables(%s, 130, '2025-12-01', max_count => 400, same_fabric => %s)"
    subject = typed.row("select * from metraz.house_sales where building_id is null order by source_id limit 1")
    own = subject["fabric_type"]
    assert {each["fabric_type"] for each in typed.rows(query, subject["geom"], True)} == {own}
    preferring = {each["id"]: each for each in typed.rows(query, subject["geom"], False)}
    with typed.db.transaction(force_rollback=True):
        typed.db.execute("delete from metraz.fabric_types")
        plain = [each for each in typed.rows(query, subject["geom"], False) if each["id"] in preferring]
    penalties = {
        (
            each["fabric_type"] == own,
            round(preferring[each["id"]]["dissimilarity"] ** 2 - each["dissimilarity"] ** 2, 6),
        )
        for each in plain
    }
    assert penalties == {(True, 0), (False, 1)}


def test_types_are_the_same_whatever_order_the_buildings_came_in(open_metraz, tmp_path):
    buildings, found = generate_buildings(250, seed=5), []
    for order in (buildings, buildings[::-1]):
        (metraz := open_metraz()).load(bdot10k(tmp_path, order[:100]), bdot10k(tmp_path, order[100:], "more.xml"))
        assert "No streets were found" in metraz.run("fabric").stderr
        found.append(dict(metraz.db.execute(TYPES).fetchall()))
    assert found[0] == found[1]


def test_labels_teach_the_districts_of_a_town_that_has_none(metraz, tmp_path):
    towns = [generate_buildings(260, seed, centre=CENTRE + 3000 * seed) for seed in range(3)]
    metraz.load(bdot10k(tmp_path, [building for town in towns for building in town]))
    labels = [(square(b.centre, 2), {"Klasa": b.district.title()}) for town in towns[:2] for b in town]
    output = metraz.run("fabric", "--labels", layer(tmp_path / "labels.geojson", labels)).stdout
    (spatial,) = [line.split("|") for line in output.splitlines() if line.startswith("| spatial")]
    assert float(spatial[2]) > 0.9 and "| random" in output
    types = dict(metraz.db.execute(TYPES).fetchall())
    assert np.mean([types[b.id] == b.district.title() for b in towns[2]]) > 0.9


def test_a_user_s_embeddings_teach_ordered_classes_that_footprints_cannot(metraz, tmp_path):
    houses = [house(n, centre=CENTRE + 300 * n) for n in range(150)]
    metraz.load(bdot10k(tmp_path, houses))
    steps = np.random.default_rng(0).integers(0, 3, len(houses))
    names = ["low", "middle", "high"]
    labels = layer(
        tmp_path / "l.geojson", [(square(h.centre), {"label": names[s]}) for h, s in zip(houses, steps, strict=True)]
    )
    table = {
        "embedding": [[step, -step, 2.0 * step] for step in steps],
        "geometry": [square(h.centre).wkb for h in houses],
    }
    pyarrow.parquet.write_table(pyarrow.table(table), tmp_path / "tiles.parquet")
    arguments = ("--labels", labels, "--order", "Low, middle,high", "--features", tmp_path / "tiles.parquet")
    output = metraz.run("fabric", *arguments, "--source-crs", 2180).stdout
    assert [cell.strip() for cell in output.split("| spatial")[1].split("|")[1:6]] == ["1.000"] * 4 + ["0.00"]
    assert metraz.value("select array_agg(fabric_type order by position) from metraz.fabric_types") == [
        "Low",
        *names[1:],
    ]


def test_a_later_sale_takes_the_type_of_its_place_and_clearing_removes_all(rows_of_houses, tmp_path):
    metraz = rows_of_houses
    assert "Run `metraz fabric`" in metraz.refusal("comparables", house(1).id, "--same-fabric")
    metraz.run("fabric", "--types", 2)
    metraz.load(rcn(tmp_path, [sale(house(30)), sale(house(99))]))
    untyped = metraz.value("select array_agg(fabric_type is null order by cadastral_id) from metraz.house_sales")
    assert untyped == [False, True]
    filters = ("--same-fabric", "--max-distance", 900, "--date", "2025-12-01", "--lang", "en")
    metraz.run("comparables", house(29).id, *filters, "--out", page := tmp_path / "report.html")
    assert "the same type of neighbourhood; within 900 m" in page.read_text()
    metraz.run("fabric", "--clear")
    assert metraz.count("buildings where fabric_type is not null") == 0
    assert metraz.count("house_sales where fabric_type is not null") == 0


@pytest.mark.parametrize(
    ("labels", "options", "cause"),
    [
        ([(0, {"label": "a"}), (40, {"label": "A"})], (), "2 to 50 classes, not 1"),
        ([(0, {"label": "a"}), (40, {"label": "b"})], (), "labels 2 loaded buildings"),
        ([(0, {"label": "a"}), (40, {"label": "b"})], ("--order", "a,c"), "--order lacks the classes b"),
        ([(0, {"x": "a", "y": "b"})], (), "--column: x, y"),
    ],
)
def test_labels_that_cannot_teach_say_why(rows_of_houses, tmp_path, labels, options, cause):
    path = layer(tmp_path / "labels.geojson", [(square(CENTRE + east_m), facts) for east_m, facts in labels])
    assert cause in rows_of_houses.refusal("fabric", "--labels", path, *options)


def test_any_line_layer_can_be_the_streets(rows_of_houses, tmp_path):
    street = shapely.LineString([(CENTRE.real, CENTRE.imag + 10), (CENTRE.real + 2000, CENTRE.imag + 10)])
    assert (
        "with 2 km" in rows_of_houses.run("fabric", "--streets", layer(tmp_path / "s.geojson", [(street, {})])).stderr
    )
    assert "holds no lines" in rows_of_houses.refusal(
        "fabric", "--streets", layer(tmp_path / "p.geojson", [(square(0), {})])
    )


@pytest.mark.parametrize(
    ("facts", "count"),
    [({"polozenie": "na powierzchni gruntu"}, 1), ({"polozenie": -1}, 0), ({"rodzajPojazduSzynowego": "tramwaj"}, 0)],
)
def test_tunnels_and_trams_part_no_land(tmp_path, facts, count):
    path = write(tmp_path / "OT_SKTR_L.xml", lines_gml("OT_SKTR_L", [[CENTRE, CENTRE + 100]], **facts))
    assert len(list(read_barriers(path, ReadOptions(), any_lines=False))) == count


def test_real_rivers_and_railways_are_read(shared):
    found = read_barriers(shared / "bdot10k" / "PL.PZGiK.336.2209", ReadOptions(), any_lines=False)
    assert {barrier.bdot10k_class for barrier in found} >= {"OT_SKTR_L", "OT_SWRS_L"}


def test_a_real_town_has_all_four_families(metraz, shared):
    metraz.load(shared / "bdot10k" / "2476_swietochlowice_BUBD_A.geojson")
    metraz.run("fabric")
    families = metraz.value("select array_agg(split_part(fabric_type, ' ', 1)) from metraz.fabric_types")
    assert set(families) >= {"houses", "tenements", "blocks", "industry"}


def test_typing_one_county_leaves_the_others_alone(metraz, tmp_path):
    for number in (1, 2):
        town = generate_buildings(150, number, f"140{number}", CENTRE + 20_000 * number)
        metraz.load(bdot10k(tmp_path, town, f"{number}.xml"))
    first = """select id, fabric_type, t.* from metraz.buildings join metraz.fabric_types as t using (fabric_type)
               where county = '1401' order by id"""
    metraz.run("fabric", "--county", 1401, "--types", 3)
    before = metraz.rows(first)
    for _ in range(2):
        metraz.run("fabric", "--county", 1402, "--types", 3)
    assert metraz.rows(first) == before and len(before) == 150
    assert metraz.row("select count(*), sum(buildings) from metraz.fabric_types") == {"count": 6, "sum": 300}
