"""Addresses, streets, parcels and cadastral buildings: their formats, and their life in the database."""

import re
from dataclasses import replace

import pytest
import shapely
from fixtures import bdot10k, citygml, edit, egib, house, layer, prg, rcn, sale, write, zipped

from metraz.demo import land
from metraz.demo.town import CENTRE, rectangle

HOMES = [house(number) for number in range(1, 13)]
ADDRESSES = (
    "select town, street, house_number, postcode, county, round(st_x(geom)), round(st_y(geom)) from metraz.addresses"
)


def addresses(metraz):
    return sorted(metraz.db.execute(ADDRESSES).fetchall(), key=str)


IN_2021_SCHEMA = [
    ("Lubniewice", "Plac Kasztanowy", "2A", "69-210", "0807", 245250, 522957),
    ("Rzepin", "Inwalidów Wojennych", "1A", "69-110", "0805", 216691, 505646),
    ("Żubrów", None, "21A", "69-200", "0807", 238652, 519741),
]


@pytest.mark.parametrize(
    ("file", "expected", "streets"),
    [
        ("prg_2021_schema_until_2026-08.xml", IN_2021_SCHEMA, ["Plac Kasztanowy"]),
        (
            "prg_2012_schema.xml",
            [
                ("Konotop", "Podgórna", "1", "67-416", "0804", 287751, 456028),
                ("Konotop", "Podgórna", "2", "67-416", "0804", 287772, 456005),
            ],
            ["Podgórna"],
        ),
        ("prg_wfs_address_point.xml", [("Kraków", "Rynek Główny", "8", "31-510", "1261", 567128, 244152)], []),
    ],
)
def test_real_address_files(metraz, shared, file, expected, streets):
    metraz.load(shared / "prg" / file)
    assert addresses(metraz) == expected
    assert metraz.value("select array(select name from metraz.streets)") == streets
    assert "0 added, 0 changed" in metraz.load(shared / "prg" / file)
    town, street, number, *_ = expected[-1]
    assert metraz.value("select count(*) from metraz.find_houses(%s::text)", f"{street or ''} {number}, {town}") == 1


def test_the_later_gml_has_its_northing_first(metraz, shared, tmp_path):
    text = (shared / "prg/prg_2021_schema_until_2026-08.xml").read_text(encoding="utf-8")
    text = re.sub(r"(2\d{5}(?:\.\d+)?)(\s+)(5\d{5}(?:\.\d+)?)", r"\3\2\1", text)
    metraz.load(write(tmp_path / "08.gml", text.replace('"EPSG:2180"', '"urn:ogc:def:crs:EPSG::2180"')))
    assert addresses(metraz) == IN_2021_SCHEMA


def test_a_point_whose_street_is_not_in_the_file_is_rejected(metraz, shared, tmp_path):
    path = write(tmp_path / "08.gml", (shared / "prg/prg_2021_schema_until_2026-08.xml").read_text(encoding="utf-8"))
    metraz.load(edit(path, 'gml:id="PL.ZIPIN.3122.EMUiA_24ee', 'gml:id="another'))
    assert addresses(metraz) == IN_2021_SCHEMA[1:]
    assert metraz.count("rejected where code = 'malformed'") == 1


def test_the_earlier_shapefile_and_a_layer_of_localities(metraz, tmp_path):
    columns = {"TERYT": "149901", "PNA": "00-001", "SIMC_nazwa": "Wola", "ULIC_nazwa": "ulica Żabia", "Numer": "7 a"}
    land.write_layer(tmp_path / "PRG_PunktyAdresowe_1499.shp", "a", [(shapely.Point(640000, 560000), columns)], "Point")
    layer(tmp_path / "PRG_Miejscowosc_1499.shp", [(house(1), {"NAZWA_MSC": "Wola"})])
    metraz.load(zipped(tmp_path / "1499.zip", {file.name: file.read_bytes() for file in tmp_path.glob("PRG*")}))
    assert addresses(metraz) == [("Wola", "Żabia", "7 a", "00-001", "1499", 640000, 560000)]
    assert metraz.count("buildings") == 0 and metraz.count("find_houses('wola zabia 7A'::text)") == 1


def test_a_point_written_against_its_file_s_order_is_turned_back(metraz, tmp_path):
    metraz.load(prg(tmp_path, HOMES, {3: complex(560_000, 640_120)}))
    assert (
        metraz.value("select st_astext(geom) from metraz.addresses where house_number = '3'") == "POINT(640120 560000)"
    )


@pytest.mark.parametrize(
    ("file", "count", "county", "storeys"),
    [
        ("county_wfs_epodgik_gml_multiple_buildings.xml", 3, "1421", 3),
        ("county_wfs_geoportal2_gml_multiple_buildings.xml", 2, "2403", None),
        ("county_wfs_geoportal_gml_building_2180_crs.xml", 1, "0201", None),
        ("county_wfs_katowice_gml_basic_building_3d.xml", 1, "2469", 2),
        ("county_wfs_warszawa_gml_multiple_polygons.xml", 10, "1465", 12),
        ("national_wfs_building_two_parts.xml", 1, "1465", 5),
    ],
)
def test_saved_wfs_buildings(metraz, shared, file, count, county, storeys):
    metraz.load(shared / "egib" / file)
    assert metraz.count(f"buildings where county = '{county}' and kind is not null") == count
    assert metraz.count("buildings where not st_transform(geom, 4326) @ st_makeenvelope(15, 49.7, 21.1, 52.3)") == 0
    assert storeys is None or metraz.count(f"buildings where storeys = {storeys}") > 0


def test_a_real_parcel_holds_its_building_of_two_parts(metraz, shared):
    metraz.load(shared / "egib/national_wfs_parcel.xml", shared / "egib/national_wfs_building_two_parts.xml")
    found = metraz.row("select parcel_id, district, area_source, area_m2 from metraz.parcels")
    assert list(found.values()) == ["146510_8.0309.25/2", "5-03-09", "outline", 6557]
    assert (
        metraz.count("buildings as b, metraz.parcels as p where st_numgeometries(b.geom) = 2 and b.geom @ p.geom") == 1
    )
    assert metraz.value("select parcel_ids from metraz.find_houses('dz. 25/2 obręb 5-03-09'::text)") == [
        found["parcel_id"]
    ]


def test_zgorzelec(metraz, shared):
    metraz.load(shared / "egib/0225_zgorzelec_buildings.geojson.gz")
    kinds = dict(metraz.db.execute("select kind, count(*) from metraz.buildings group by kind").fetchall())
    assert kinds == {"residential": 2597, "outbuilding": 3761, "other": 629}


@pytest.mark.parametrize("order", [1, -1])
def test_the_cadastre_fills_in_for_bdot10k_and_never_overrules_it(metraz, tmp_path, order):
    in_bdot10k = [house(1, recorded_storeys=1), house(2, recorded_storeys=None, cadastral_id=None)]
    files = [bdot10k(tmp_path, in_bdot10k), egib(tmp_path, [], HOMES[:3]), citygml(tmp_path, [house(3)], 2)]
    for file in files[::order]:
        metraz.load(file)
    found = metraz.db.execute("select source_id, storeys, height_source from metraz.buildings order by st_xmin(geom)")
    assert found.fetchall() == [(house(1).id, 1, None), (house(2).id, 2, None), (house(3).cadastral_id, 2, "lod2")]
    assert "cadastre (EGiB)" in metraz.run("estimate", house(2).cadastral_id).stdout


def test_repeated_and_missing_ids_lose_no_building(metraz, tmp_path):
    buildings = [house(1), house(1), house(2, cadastral_id=house(1).cadastral_id), house(3, cadastral_id=None)]
    assert "3 added, 0 changed, 1 unchanged, 0 rejected" in metraz.load(path := egib(tmp_path, [], buildings))
    assert metraz.count("buildings where county = '1499'") == 3
    assert "0 added, 0 changed, 4 unchanged" in metraz.load(path)


def test_an_export_s_sales_and_daily_columns_are_passed_over(metraz, tmp_path):
    def export(day):
        (path := tmp_path / "1499.gpkg").unlink(missing_ok=True)
        parcels = [(shape, {**columns, "czas_pozyskania": day}) for shape, columns in land.parcel_features(HOMES)]
        land.write_layer(path, "dzialki", parcels)
        land.write_layer(path, "transakcje", land.parcel_features([house(20)]))
        return path

    assert "12 added" in metraz.load(export("2026-10-01"))
    assert "0 added, 0 changed, 12 unchanged" in metraz.load(export("2026-10-02"))


@pytest.mark.parametrize("later_name", ["first.zip", "second.zip"])
@pytest.mark.parametrize(("write_edition", "view"), [(prg, "addresses"), (egib, "parcels")])
def test_an_edition_retires_what_it_lacks(metraz, tmp_path, write_edition, view, later_name):
    first = write_edition(tmp_path, HOMES, name="first.zip")
    metraz.load(first)
    ids = metraz.value(f"select array_agg(id order by id) from metraz.{view}")
    later = write_edition(tmp_path, HOMES[2:], name=later_name)
    assert "2 retired" in metraz.load(later)
    assert metraz.count(view) == 10
    assert "--force" in metraz.refusal("load", write_edition(tmp_path, HOMES[:2], name="part.zip"))
    metraz.load(tmp_path / "part.zip", "--partial")
    assert metraz.count(view) == 12
    for source in (tmp_path / "part.zip", later):
        metraz.run("forget", source, "--unload")
    remaining = metraz.value(f"select array_agg(id order by id) from metraz.{view}")
    assert remaining == (None if later == first else ids)


def test_a_demolished_cadastral_building_goes_and_status_counts_each_kind(metraz, tmp_path):
    metraz.load(egib(tmp_path, HOMES, HOMES), prg(tmp_path, HOMES))
    metraz.load(egib(tmp_path, HOMES, HOMES[1:]))
    assert metraz.count("buildings") == 11
    counts = dict(metraz.db.execute("select kind, features from metraz.datasets").fetchall())
    assert counts == {"parcels": 12, "cadastre": 11, "addresses": 12}
    assert "addresses" in metraz.run("status").stdout


def test_the_cadastre_places_and_measures_a_sale_that_has_no_outlines(metraz, tmp_path):
    path = rcn(tmp_path, [sale(HOMES[0])])
    bare = re.sub(r"<rcn:(geometria|polePowierzchniEwidencyjnej)\b.*?</rcn:\1>", "", path.read_text(encoding="utf-8"))
    metraz.load(write(path, bare))
    metraz.load(egib(tmp_path, HOMES, [replace(home, recorded_storeys=1) for home in HOMES]))
    found = metraz.row("select round(st_x(geom)) as x, plot_area_m2, storeys from metraz.house_sales")
    assert found == {"x": 640040, "plot_area_m2": 600, "storeys": 1}


def test_outlines_that_share_a_parcel_s_id_count_once(metraz, tmp_path):
    parts = [land.parcel_feature("149901_1.0001.1", rectangle(CENTRE + shift, 20, 30)) for shift in (0, 0.05, 100)]
    metraz.load(land.write_egib(tmp_path / "whole.zip", "1499", parts, []))
    assert metraz.value("select array_agg(area_m2) from metraz.parcels") == [pytest.approx(1200, abs=2)]
    metraz.load(land.write_egib(tmp_path / "excerpt.zip", "1499", parts[:1], []), "--partial")
    assert metraz.value("select array_agg(area_m2) from metraz.parcels") == [600]


@pytest.mark.parametrize("order", [1, -1])
def test_the_cadastre_s_house_outranks_an_old_shed_and_an_outline_drawn_over_two(metraz, tmp_path, order):
    halves = [house(10 + side, centre=CENTRE + 400 + 12 * side) for side in (0, 1)]
    in_bdot10k = [house(1, length_m=5, width_m=4, function="garaż"), house(9, centre=CENTRE + 406, length_m=24)]
    cadastre = egib(tmp_path, [], [house(1), *halves])
    for file in [bdot10k(tmp_path, in_bdot10k), cadastre][::order]:
        metraz.load(file)
    areas = "select array_agg(covered_area_m2 order by covered_area_m2) from metraz.buildings"
    assert metraz.value(areas) == [20, 108, 108, 108]
    metraz.run("forget", cadastre, "--unload")
    assert metraz.value(areas) == [20, 216]


def test_a_home_at_the_far_end_of_a_terrace_divides_it_for_the_first_too(metraz, tmp_path):
    first, last = (house(10 + place, centre=CENTRE + 400 + 12 * place) for place in (0, 2))
    areas = "select array_agg(covered_area_m2) from metraz.buildings"
    metraz.load(bdot10k(tmp_path, [house(9, centre=CENTRE + 412, length_m=36)]), egib(tmp_path, [], [first]))
    assert metraz.value(areas) == [324]
    metraz.load(egib(tmp_path, [], [first, last]))
    assert metraz.value(areas) == [108, 108]
    metraz.load(egib(tmp_path, [], [first, house(1)]))
    assert sorted(metraz.value(areas)) == [108, 324]
