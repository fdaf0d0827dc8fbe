"""The same buildings in each format that they are published in."""

import gzip
import json
import re

import pyarrow
import pyarrow.parquet
import pyogrio
import pyproj
import pytest
import shapely
from fixtures import bdot10k, citygml, edit, house, rcn, sale, write, zipped

from metraz_training.solids import house_faces

HOMES = [house(1), house(2, recorded_storeys=None, function="garaż")]
SUMMARY = (
    "select source_id, kind, storeys, round(covered_area_m2), "
    "round(st_xmin(geom)) as x from metraz.buildings order by 1"
)
EXPECTED = [(HOMES[0].id, "house", 2, 108, 640034), (HOMES[1].id, "garage", None, 108, 640074)]
COLUMNS = {
    "2021": ("LOKALNYID", "LICZBAKONDYGNACJI", "PRZEWAZAJACAFUNKCJABUDYNKU", ["budynek jednorodzinny", "garaż"]),
    "2021 shapefile": ("LOKALNYID", "LICZ_KONDY", "FSBUD", ["budynek jednorodzinny|siedziba firmy lub firm", "garaż"]),
    "2011 shapefile": ("lokalnyid", "LKOND", "FUNSZCZ", ["budynekJednorodzinny", "garaz"]),
}


def summary(metraz):
    return [tuple(row.values()) for row in metraz.rows(SUMMARY)]


def outlines(homes):
    return [shapely.Polygon([(point.real, point.imag) for point in home.outline]).wkb for home in homes]


def table(schema):
    id_name, storeys_name, function_name, functions = COLUMNS[schema]
    return pyarrow.table(
        {id_name: [h.id for h in HOMES], storeys_name: [2.0, None], function_name: functions, "GEOM": outlines(HOMES)}
    )


def layer(path, rows, **options):
    pyogrio.write_arrow(rows, path, geometry_name="GEOM", geometry_type="Polygon", crs="EPSG:2180", **options)
    return path


@pytest.mark.parametrize(
    ("schema", "suffix"),
    [("2021", "gpkg"), ("2021", "geojson"), ("2021", "fgb"), ("2021 shapefile", "shp"), ("2011 shapefile", "shp")],
)
def test_bdot10k_layers_inside_nested_zips(metraz, tmp_path, schema, suffix):
    layer(tmp_path / f"PL.PZGiK.999.1499__OT_BUBD_A.{suffix}", table(schema))
    layer(tmp_path / f"PL.PZGiK.999.1499__OT_PTLZ_A.{suffix}", pyarrow.table({"GEOM": outlines([house(5)])}))
    members = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    inner = zipped(tmp_path / "inner.zip", {**members, "__MACOSX/._x.xml": "\0", "opis.pdf": "%PDF-1.4"})
    metraz.load(zipped(tmp_path / "14_SHP.zip", {"1499.zip": inner.read_bytes()}))
    assert summary(metraz) == EXPECTED
    assert metraz.value("select county from metraz.buildings") == "1499"


@pytest.mark.parametrize("crs", [pyproj.CRS(2180).to_json(), pyproj.CRS(2180).to_json_dict(), None])
def test_geoparquet_with_its_crs_as_text_object_or_nothing(metraz, tmp_path, crs):
    geo = {"primary_column": "GEOM", "columns": {"GEOM": {"encoding": "WKB", "crs": crs}}}
    pyarrow.parquet.write_table(
        table("2021").replace_schema_metadata({"geo": json.dumps(geo)}), tmp_path / "OT_BUBD_A.parquet"
    )
    metraz.load(tmp_path / "OT_BUBD_A.parquet")
    assert summary(metraz) == EXPECTED


def test_bdot10k_gml_of_2011(metraz, tmp_path):
    def identifier(name):
        return rf"<bt:BT_Identyfikator><bt:lokalnyId>{name}</bt:lokalnyId></bt:BT_Identyfikator>"

    text = (
        bdot10k(tmp_path, HOMES)
        .read_text()
        .replace('10k:2.0"', '10k:1.0" xmlns:bt="urn:gugik:specyfikacje:gmlas:modelPodstawowy:1.0"')
    )
    text = re.sub("<ot:lokalnyId>(.*)</ot:lokalnyId>", "<ot:idIIP>{}</ot:idIIP>".format(identifier(r"\1")), text)
    text = re.sub(
        "<ot:identyfikatorEGiB>(.*)</.*", "<ot:EGiB><bt:idIIP>{}</bt:idIIP></ot:EGiB>".format(identifier(r"\1")), text
    )
    text = re.sub("<ot:(przewazajaca|funkcjaOgolna).*", "", text).replace("funkcjaSzczegolowa", "funSzczegolowa")
    metraz.load(
        write(tmp_path / "old.xml", text.replace("budynek jednorodzinny", "1110.Dj").replace("garaż", "1242.Gr"))
    )
    assert summary(metraz) == EXPECTED
    assert metraz.value("select name from metraz.find_houses(%s::text)", HOMES[0].cadastral_id) == HOMES[0].id


@pytest.mark.parametrize(
    "saved", [lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"), lambda text: gzip.compress(text.encode())]
)
def test_format_is_told_from_content_not_name(metraz, tmp_path, saved):
    (tmp_path / "data").write_bytes(saved(bdot10k(tmp_path, HOMES).read_text(encoding="utf-8-sig")))
    metraz.load(tmp_path / "data")
    assert summary(metraz) == EXPECTED


def test_any_polygon_layer_loads_and_short_ids_are_told_apart_by_place(metraz, tmp_path):
    def polygons(name, homes, height):
        rows = {
            "ID": [1, 2],
            "Height": [height, "0"],
            "storeys": [2, None],
            "usable_area": [None, 99.5],
            "GEOM": outlines(homes),
        }
        return layer(tmp_path / name, pyarrow.table(rows))

    metraz.load(polygons("north.geojson", HOMES, "8,5"))
    found = metraz.rows("select height_m, height_source, usable_area_source from metraz.buildings order by source_id")
    assert [tuple(row.values()) for row in found] == [(8.5, "given", "estimate"), (None, None, "user")]
    assert "2 added" in metraz.load(polygons("south.geojson", [house(3), house(4)], "8.5"))
    metraz.load(polygons("north, corrected.geojson", HOMES, "9"))
    assert metraz.value("select array_agg(height_m order by st_xmin(geom)) from metraz.buildings") == [
        9,
        None,
        8.5,
        None,
    ]


def test_several_polygon_layers_need_a_choice(metraz, tmp_path):
    for name, homes in (("plots", HOMES), ("hers", HOMES), ("mine", [house(3)])):
        layer(tmp_path / "two.gpkg", pyarrow.table({"GEOM": outlines(homes)}), layer=name)
    assert "--layer: hers, mine" in metraz.refusal("load", tmp_path / "two.gpkg")
    assert "1 added" in metraz.load(tmp_path / "two.gpkg", "--layer", "mine")


def test_a_building_with_parts_is_one_model(metraz, tmp_path):
    annex = house(2, centre=HOMES[0].centre + 9, length_m=6, width_m=5, eaves_m=3, ridge_m=3, roof_type="flat")
    part = re.search("<bldg:lod2Solid>.*</bldg:boundedBy>", citygml(tmp_path, [annex], 2).read_text(), re.S)[0]
    part = f"<bldg:consistsOfBuildingPart><bldg:BuildingPart>{part}</bldg:BuildingPart></bldg:consistsOfBuildingPart>"
    metraz.load(edit(citygml(tmp_path, HOMES[:1], 2), "</bldg:Building>", f"{part}</bldg:Building>"))
    assert metraz.row("select covered_area_m2, height_m, roof_type from metraz.buildings") == {
        "covered_area_m2": 138,
        "height_m": 8.4,
        "roof_type": "gable",
    }


@pytest.mark.parametrize(("spelling", "is_block"), [("112.40", True), ("112.4", True), ("112.41", False)])
def test_a_lod1_block_is_kept_as_its_outline_and_height(metraz, tmp_path, spelling, is_block):
    path = citygml(tmp_path, [house(1, eaves_m=6, ridge_m=6, roof_type="flat")], 1)
    metraz.load(edit(path, " 112.40 ", f" {spelling} ", 2))
    assert metraz.row("select st_area(geom), height_m, surfaces is null as is_block from metraz.source_models") == {
        "st_area": pytest.approx(108),
        "height_m": 6,
        "is_block": is_block,
    }


def test_a_lod1_model_with_a_sloping_top_keeps_its_faces_and_a_change_to_them_is_stored(metraz, tmp_path):
    def load(low_corner):
        path = citygml(tmp_path, [house(1, eaves_m=6, ridge_m=6, roof_type="flat")], 1)
        return metraz.load(edit(path, "640046.00 560004.50 118.40", f"640046.00 560004.50 {low_corner}", -1))

    assert "1 added" in load("112.40") and metraz.count("source_models where surfaces is not null") == 1
    assert "1 changed" in load("115.00")


def test_a_face_that_is_only_a_line_is_dropped_however_its_ends_are_spelt(metraz, tmp_path):
    points = "640034 559995.5 112.4 640046 559995.5 112.4 640034.0 559995.50 112.40"
    face = f"<gml:Polygon><gml:exterior><gml:LinearRing><gml:posList>{points}</gml:posList></gml:LinearRing>"
    member = f"<gml:surfaceMember>{face}</gml:exterior></gml:Polygon></gml:surfaceMember>"
    path = edit(citygml(tmp_path, [house(1)], 2), "</gml:MultiSurface>", member + "</gml:MultiSurface>")
    assert "1 added, 0 changed, 0 unchanged, 0 rejected" in metraz.load(path)


def test_a_model_with_no_ground_surface_stands_on_its_roof_s_shadow(metraz, tmp_path):
    path = citygml(tmp_path, HOMES[:1], 2)
    metraz.load(
        write(
            path, re.sub("<bldg:boundedBy><bldg:GroundSurface>.*?</bldg:boundedBy>", "", path.read_text(), flags=re.S)
        )
    )
    assert metraz.row("select covered_area_m2, height_m from metraz.buildings") == {
        "covered_area_m2": 108,
        "height_m": 8.4,
    }


@pytest.mark.parametrize("form", ["compact", "indented", "sequence"])
def test_cityjson(metraz, tmp_path, form):
    rings = [ring[:-1] for _, ring in house_faces(12, 9, 4.4, 8.4, "gable")]
    vertices = [[round(value * 1000) for value in vertex] for ring in rings for vertex in ring]
    indices = iter(range(len(vertices)))
    solid = {"type": "Solid", "lod": "2.2", "boundaries": [[[[next(indices) for _ in ring]] for ring in rings]]}
    objects = {
        "whole-building": {"type": "Building", "children": ["part"], "attributes": {"storeysAboveGround": 2}},
        "part": {"type": "BuildingPart", "parents": ["whole-building"], "geometry": [solid]},
        "broken-building": {"type": "Building", "geometry": [{**solid, "boundaries": [[[[0, 1, 999]]]]}]},
        "tree": {"type": "SolitaryVegetationObject"},
    }
    header = {
        "type": "CityJSON",
        "version": "2.0",
        "transform": {"scale": [0.001] * 3, "translate": [640000, 560000, 90]},
    }
    header["metadata"] = {"referenceSystem": "https://www.opengis.net/def/crs/EPSG/0/2180"}
    content = {"CityObjects": objects, "vertices": vertices}
    documents = [{**header, **content}]
    if form == "sequence":
        documents = [{**header, "CityObjects": {}, "vertices": []}, {"type": "CityJSONFeature", **content}]
    text = "\n".join(json.dumps(document, indent=2 if form == "indented" else None) for document in documents)
    assert "1 added, 0 changed, 0 unchanged, 1 rejected" in metraz.load(write(tmp_path / "city.json", text))
    assert metraz.row("select covered_area_m2, height_m, storeys from metraz.buildings") == {
        "covered_area_m2": 108,
        "height_m": 8.4,
        "storeys": 2,
    }


def test_a_wrong_crs_is_refused_and_can_be_overridden(metraz, tmp_path):
    path = edit(bdot10k(tmp_path, HOMES), "EPSG:2180", "EPSG:4326", 2)
    message = metraz.refusal("load", path)
    assert "METRAZ_SRID" in message and "--source-crs" in message
    metraz.load(path, "--source-crs", "EPSG:2180")
    assert summary(metraz) == EXPECTED


@pytest.mark.parametrize("order", [1, -1])
def test_a_user_s_polygon_over_a_bdot10k_building_is_that_building(metraz, tmp_path, order):
    rows = {
        "id_budynku": ["149901_1.0001.77_BUD", "149901_1.0001.78_BUD"],
        "pow_uzytkowa": [90.0, None],
        "kondygnacje_nadziemne": ["1", "brak uprawnień"],
        "rodzaj": ["m", "g"],
        "GEOM": outlines([HOMES[0], house(5)]),
    }
    metraz.load(rcn(tmp_path, [sale(HOMES[0])]))
    metraz.load(*[bdot10k(tmp_path, HOMES[:1]), layer(tmp_path / "egib.gpkg", pyarrow.table(rows))][::order])
    assert [row[:3] for row in summary(metraz)] == [
        (HOMES[0].id, "house", 1),
        (rows["id_budynku"][1], "outbuilding", None),
    ]
    assert metraz.value("select usable_area_m2 from metraz.house_sales") == 90
    assert "90 m²" in metraz.run("estimate", rows["id_budynku"][0]).stdout


def test_a_ruin_gets_no_estimate(metraz, tmp_path):
    metraz.load(edit(bdot10k(tmp_path, HOMES[:1]), "eksploatowany", "zniszczony"))
    assert metraz.row("select status, usable_area_m2 from metraz.buildings") == {
        "status": "ruined",
        "usable_area_m2": None,
    }
