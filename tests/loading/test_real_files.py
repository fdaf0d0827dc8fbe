"""Real files from many producers."""

import json

import pyogrio.raw
import pytest
import shapely

SWIETOCHLOWICE = ("bdot10k/2476_swietochlowice_BUBD_A.geojson", "citygml_pl/2476_CityGML.zip")


def test_lomza(metraz, shared):
    assert "260 added" in metraz.load(shared / "rcn/lomza_2_rcn.gml")
    counts = metraz.row(
        "select count(*), count(price) as priced, count(usable_area_m2) as areas from metraz.house_sales"
    )
    assert counts == {"count": 40, "priced": 40, "areas": 40}
    assert metraz.count("house_sales where 'with_minor_land' = any (flags)") == 6
    known = metraz.row("select * from metraz.house_sales where cadastral_id = '206201_1.0003.1892_BUD'")
    assert (known["usable_area_m2"], known["usable_area_source"], known["plot_area_m2"]) == (174, "register", 601)
    copied = metraz.row("select * from metraz.house_sales where 'area_repeats_footprint' = any (flags)")
    assert (copied["usable_area_source"], copied["estimate_basis"]) == ("estimate", "register footprint")
    assert (
        metraz.value("select st_astext(st_transform(st_centroid(st_collect(geom)), 4326), 1) from metraz.house_sales")
        == "POINT(22.1 53.2)"
    )

    table = metraz.run("comparables", "206201_1.0003.1892_BUD", "--date", "2025-11-30").stdout
    assert "12 comparable sales" in table and "Its own sale: 2025-04-17" in table and "**" in table

    assert "201 added, 0 changed, 48 unchanged" in metraz.load(shared / "rcn/lomza_rcn.gml")
    before = metraz.state()
    assert len(before["transactions"]) == 461
    assert metraz.load(shared / "rcn/lomza_2_rcn.gml", shared / "rcn/lomza_rcn.gml").count("0 added, 0 changed") == 2
    assert metraz.state() == before


def test_lodz_has_no_house_sale(metraz, shared):
    assert "3,067 added, 0 changed, 0 unchanged, 0 rejected" in metraz.load(shared / "rcn/lodz_rcn.zip")
    assert metraz.count("house_sales") == 0
    assert metraz.value("select count(*) from metraz.source_transactions t where t::text ilike '%%notariusz%%'") == 0


def test_zone_5_is_read_northing_first(metraz, shared):
    metraz.load(shared / "rcn/rcn-price-register-arcs.gml")
    corner = "st_transform(st_point(5588403.47, 5779901.61, 2176), 2180)"
    assert metraz.value(f"select st_distance(geom, {corner}) from metraz.source_objects where kind = 'building'") < 0.01
    assert metraz.value("select flags from metraz.transactions") == ["no_date", "missing_parts"]


def test_saved_wfs_responses_in_both_layouts(metraz, shared):
    metraz.load(*sorted(shared.glob("rcn/wfs_*.xml")))
    dates = metraz.value("select array_agg(sold_on::text) from metraz.transactions")
    assert len(dates) == 6 and {"2024-10-02", "2026-08-31"} <= set(dates)
    assert metraz.value("select array_agg(distinct market) from metraz.transactions where market is not null") == [
        "primary",
        "secondary",
    ]
    gdansk = "st_transform(st_point(18.66, 54.35, 4326), 2180)"
    assert (
        metraz.value(f"select max(st_distance(geom, {gdansk})) from metraz.source_objects where kind = 'parcel'") < 2000
    )


@pytest.mark.parametrize(
    ("file", "count", "houses"),
    [("1465_srodmiescie_gml.zip", 4930, 104), ("3216_brzezno_BUBD_A_shp_columns.geojson", 1530, 539)],
)
def test_bdot10k(metraz, shared, file, count, houses):
    metraz.load(shared / "bdot10k" / file)
    assert metraz.count("buildings") == count
    assert metraz.count("buildings where kind = 'house' and usable_area_m2 > 0") == houses


def test_footprints_and_models_join_in_either_order(open_metraz, shared):
    first, second = open_metraz(), open_metraz()
    first.load(*(shared / file for file in SWIETOCHLOWICE))
    second.load(*(shared / file for file in reversed(SWIETOCHLOWICE)))
    assert first.state() == second.state()
    assert (first.count("buildings"), first.count("buildings where height_source = 'lod2'")) == (4441, 6)
    assert (
        first.value("select height_m from metraz.buildings where source_id = '2A522112-F816-62E0-E053-CA2BA8C0E403'")
        == 11.19
    )


def test_every_polish_model_loads_and_lod1_houses_gain_height(metraz, shared):
    assert "20 added, 0 changed, 3 unchanged, 0 rejected" in metraz.load(shared / "citygml_pl")
    gains_m = metraz.value("""
        select array_agg(b.height_m - m.height_m) from metraz.buildings b join metraz.source_models m using (source_id)
        where height_source = 'lod1' and usable_area_m2 is not null and m.height_m > 4""")
    assert len(gains_m) == 6 and min(gains_m) > 1 and max(gains_m) < 3


@pytest.mark.parametrize(
    ("file", "srid", "count", "mean_footprint_m2", "tallest_m"),
    [
        ("citygml/ch_zurich_lod2.gml", 21781, 4, 69.0, 17.92),
        ("citygml/citygml4j_lod2_v3.gml", 3068, 100, 48.0, 12),
        ("citygml/de_berlin_lod2.gml", 25833, 61, 539.0, 34.88),
        ("citygml/de_nrw_280_5657_lod2.gml", 25832, 83, 57.9, 13.13),
        ("citygml/fr_lyon_2012_lod2.gml", 3946, 1, 833.5, 33.08),
        ("citygml/jp_tokyo_haneda_lod2.gml", 6677, 10, 1045.6, 48.64),
        ("citygml/nl_amersfoort_ahn2_blocks.gml.zip", 28992, 3309, 110.3, 44.02),
        ("citygml/nl_delft.gml", 28992, 3, 292.3, 10.89),
        ("citygml/ogc_house_garage_lod2_v2.gml", 25832, 1, 60, 5),
        ("citygml/ogc_house_garage_lod2_v3.gml", 25832, 1, 60, 5),
        ("citygml/ogc_lod0_v3.gml", 25832, 1, 50, 5),
        ("citygml/ogc_lod2_attributes_v3.gml", 31468, 1, 143.8, 8.55),
        ("cityjson/at_vienna.city.jsonl", 31256, 149, 444.2, 42.61),
        ("cityjson/ch_zurich_lod2.city.json", 2056, 49, 186.1, 31.36),
        ("cityjson/nl_3dbag_2021_rijssen_area_2092.city.json", 28992, 285, 160.3, 12.23),
        ("cityjson/nl_3dbag_2024_small.city.jsonl", 28992, 3, 38.9, 10.43),
        ("cityjson/nl_3dbag_amersfoort_8-504-592.city.json", 28992, 224, 1409.5, 108.29),
        ("cityjson/nl_3dbag_amersfoort_9-516-588.city.json", 28992, 800, 51.2, 31.59),
        ("cityjson/nl_den_haag.city.json", 28992, 844, 96.5, 27.39),
    ],
)
def test_other_producers_models(open_metraz, shared, file, srid, count, mean_footprint_m2, tallest_m):
    metraz = open_metraz("template1", METRAZ_SRID=str(srid))
    assert ", 0 rejected" in metraz.load(shared / file, *(["--source-crs", srid] if "vienna" in file else []))
    found = metraz.row("select count(*), avg(covered_area_m2), max(height_m) from metraz.buildings")
    assert list(found.values()) == [
        count,
        pytest.approx(mean_footprint_m2, rel=0.01),
        pytest.approx(tallest_m, abs=0.01),
    ]
    assert metraz.count("derived_buildings where lod2_area_m2 > covered_area_m2 * greatest(1, height_m / 2.4)") == 0


def test_footprints_and_heights_agree_with_3dbag_s_own_figures(open_metraz, shared):
    path = shared / "cityjson/nl_3dbag_amersfoort_9-516-588.city.json"
    metraz = open_metraz("template1", METRAZ_SRID="28992")
    metraz.load(path)
    stated = json.loads(path.read_text())["CityObjects"]
    agreeing = [
        row["covered_area_m2"] == pytest.approx(facts["b3_opp_grond"], abs=0.5)
        and row["height_m"] == pytest.approx(facts["b3_h_dak_max"] - facts["b3_h_maaiveld"], abs=0.5)
        for row in metraz.rows("select * from metraz.buildings")
        if (facts := stated[row["source_id"]]["attributes"])
    ]
    assert sum(agreeing) > 0.85 * 800


@pytest.mark.parametrize("file", ["ogc_lod1_local_crs_v2.gml", "citygml4j_latin1_no_srs_v1.gml", "nl_delft.gml"])
def test_models_with_no_place_in_this_crs_are_refused(metraz, shared, file):
    assert "--source-crs" in metraz.refusal("load", shared / "citygml" / file)


def test_the_fzk_house_s_floors_match_its_rooms(open_metraz, shared):
    metraz = open_metraz("template1", METRAZ_SRID="25832")
    metraz.load(shared / "floor_area/fzk_haus_all_lods.gml.zip")
    found = metraz.row("select a.* from metraz.source_models, lod2_usable_area(surfaces, 2) as a")
    assert (found["roof_type"], found["pitch_deg"]) == ("gable", pytest.approx(30, abs=0.5))
    assert found["floor_areas_m2"][0] == pytest.approx(98.8, rel=0.05)


def test_berkel_learns_from_every_fifth_area(open_metraz, shared, tmp_path):
    meta, _, wkb, values = pyogrio.raw.read(shared / "floor_area/nl_bag_usable_area_no_heights.gpkg", layer="berkel")
    fields = dict(zip(meta["fields"], values, strict=True))
    houses = [
        row for row in zip(fields["pand_id"], fields["usable_area"], wkb, fields["single_house"], strict=True) if row[3]
    ]
    features = [
        {
            "type": "Feature",
            "properties": {"id": name, "usable_area": None if place % 5 else area_m2},
            "geometry": shapely.from_wkb(outline).__geo_interface__,
        }
        for place, (name, area_m2, outline, _) in enumerate(houses)
    ]
    (tmp_path / "berkel.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    metraz = open_metraz("template1", METRAZ_SRID="28992")
    metraz.load(tmp_path / "berkel.geojson", "--source-crs", "28992")
    scores = metraz.row(
        """select percentile_cont(0.5) within group (order by abs(usable_area_m2 / truth - 1)) as error,
                  avg((truth between usable_area_low_m2 and usable_area_high_m2)::int) as coverage
           from unnest(%s::text[], %s::float8[]) as t (source_id, truth) join metraz.buildings using (source_id)
           where usable_area_source = 'estimate'""",
        [house[0] for house in houses],
        [float(house[1]) for house in houses],
    )
    assert scores["error"] <= 0.05 and 0.85 <= scores["coverage"] <= 0.95


def test_lodz_gives_its_flats_and_one_gets_a_report(metraz, shared, tmp_path):
    metraz.load(shared / "rcn/lodz_rcn.zip")
    found = metraz.row("select count(*) as sales, count(price) as priced, count(geom) as placed from metraz.flat_sales")
    assert found == {"sales": 3100, "priced": 3097, "placed": 3100}
    assert metraz.count("plot_sales") == metraz.count("house_sales") == 0
    told = metraz.run(
        "value", "Łódź, Piotrkowska 256A/46", "--date", "2025-09-01", "--out", tmp_path / "flat.html"
    ).stdout
    assert "12 comparable sales" in told and "Price model: " in told and "Its own sale: 2025-05-16" in told


def test_each_of_lomza_s_transactions_is_a_sale_or_says_why_not(metraz, shared, tmp_path):
    metraz.load(shared / "rcn/lomza_rcn.gml", shared / "rcn/lomza_2_rcn.gml")
    sold = " union ".join(f"select source_id from metraz.{kind}_sales" for kind in ("house", "flat", "plot"))
    assert metraz.count(f"transactions where (source_id in ({sold})) = (why_no_sale is null)") == 461
    assert metraz.count("transactions where geom is not null and property_kind is not null") == 461
    told = metraz.run("value", "200702_2.0036.54/1", "--date", "2025-09-01", "--out", tmp_path / "plot.html").stdout
    assert "12 comparable sales" in told and "Price model: " in told
