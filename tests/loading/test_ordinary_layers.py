"""Layers as other programs save them."""

import json
import sqlite3
from dataclasses import replace
from datetime import datetime

import pytest
from fixtures import edit, house, layer, write

HOME = house(1)
SOLD = {
    "teryt": "1499",
    "tran_lokalny_id_iip": "sale-1",
    "tran_rodzaj_trans": "wolnyRynek",
    "tran_rodzaj_rynku": "wtorny",
    "tran_cena_brutto": 800_000.0,
    "dok_data": "2025-06-01",
    "nier_rodzaj": "nieruchomoscGruntowaZabudowana",
    "nier_udzial": "1/1",
    "nier_cena_brutto": 800_000.0,
    "bud_id_budynku": HOME.cadastral_id,
    "bud_rodzaj": "mieszkalny",
    "bud_pow_uzyt": 140.0,
    "bud_adres": "MSC:Łomża;UL:Polna;NR_PORZ:4|MSC:Łomża;UL:Kręta;NR_PORZ:9",
}
pytestmark = pytest.mark.filterwarnings("ignore:Normalized/laundered")


@pytest.mark.parametrize(
    "columns",
    [
        SOLD,
        {
            "lokalnyId": HOME.id,
            "kategoriaIstnienia": "zniszczony",
            "przewazajacaFunkcjaBudynku": "garaż",
            "liczbaKondygnacji": 1,
        },
        {"id_budynku": HOME.cadastral_id, "rodzaj": "m", "kondygnacje_nadziemne": 1, "kondygnacje_podziemne": 2},
        {"building_id": "dom", "liczba_kondygnacji": 1, "usable_area_m2": 91.5, "wysokosc": 7.5},
    ],
)
def test_a_shapefile_s_cut_names_read_as_the_whole_ones(open_metraz, tmp_path, columns):
    whole, cut = open_metraz(), open_metraz()
    cut.load(layer(tmp_path / "saved.shp", [(HOME, columns)]))
    whole.load(layer(tmp_path / "saved.gpkg", [(HOME, columns)]))
    # A shapefile's rings run the other way round.
    for view in ("buildings", "transactions", "house_sales"):
        query = f"select array(select to_jsonb(v) - 'geom' from metraz.{view} v)"
        assert cut.value(query) == whole.value(query)
    assert cut.count("house_sales where market = 'secondary'") + cut.count("buildings where storeys = 1") == 1


@pytest.mark.parametrize("columns", [SOLD, {"lokalnyId": HOME.id, "LKOND": 1}, {"id": "dom"}])
def test_every_layer_names_the_columns_that_it_does_not_use(metraz, tmp_path, columns):
    path = layer(tmp_path / "saved.gpkg", [(HOME, columns | {"rok_budowy": 1990, "uwagi": "-"})])
    assert "not using the columns rok_budowy, uwagi\n" in metraz.run("load", path).stderr


def test_a_cut_name_that_may_be_any_area_is_not_guessed(metraz, tmp_path):
    told = metraz.run("load", layer(tmp_path / "saved.shp", [(HOME, {"powierzchnia_zabudowy": 108.0})])).stderr
    assert (
        "rename it pow_uzyt" in told and metraz.value("select usable_area_source from metraz.buildings") == "estimate"
    )


def test_figures_that_mean_unknown_are_null(metraz, tmp_path):
    unknowns = ["9999", "-9999", "-1", "0", "-9999.0", "b.d.", "?"]
    features = [
        (house(n), dict.fromkeys(("height", "storeys", "usable_area"), cell)) for n, cell in enumerate(unknowns)
    ]
    metraz.load(layer(tmp_path / "saved.geojson", features))
    assert metraz.count("buildings where num_nulls(height_m, storeys) = 2 and usable_area_source = 'estimate'") == 7


def test_a_cadastral_row_with_no_id_keeps_its_kind_and_county(metraz, tmp_path):
    features = [
        (HOME, {"id_budynku": HOME.cadastral_id, "rodzaj": "m"}),
        (house(2), {"id_budynku": None, "rodzaj": "g"}),
    ]
    metraz.load(layer(tmp_path / "saved.geojson", features))
    found = metraz.row("select kind, county, usable_area_m2 from metraz.buildings where st_xmin(geom) > 640060")
    assert list(found.values()) == ["outbuilding", "1499", None]


@pytest.mark.parametrize(
    ("name", "columns"),
    [("saved.shp", {"id_dzialki": "1"}), ("saved.gpkg", {"id": "149901_1.0001.5/2"}), ("działki.geojson", {"id": 1})],
)
def test_parcels_are_not_buildings(metraz, tmp_path, name, columns):
    assert "parcels" in metraz.refusal("load", layer(tmp_path / name, [(replace(HOME, width_m=30), columns)]))
    assert "1 added" in metraz.load(layer(tmp_path / name, [(HOME, columns | {"storeys": 2})]))


def test_a_feature_that_does_not_say_it_is_one_is_accounted_for(metraz, tmp_path):
    collection = json.loads(
        (path := layer(tmp_path / "a.geojson", [(house(n), {"id": n}) for n in (5, 6, 7)])).read_text()
    )
    del collection["features"][1]["type"]
    assert "2 added, 0 changed, 0 unchanged, 1 rejected" in metraz.load(write(path, json.dumps(collection)))
    assert metraz.value("select source_id from metraz.rejected") == "6"


def test_a_corner_house_is_found_by_either_address(metraz, tmp_path):
    metraz.load(layer(tmp_path / "saved.geojson", [(HOME, SOLD)]))
    found = "select count(*) from metraz.find_houses(%s::text)"
    assert [metraz.value(found, address) for address in ("Polna 4", "Łomża, Kreta 9", "Polna 9")] == [1, 1, 0]


@pytest.mark.parametrize("suffix", ["gpkg", "geojson"])
@pytest.mark.parametrize("day", ["20244-06-01T00:00:00Z", "0000-00-00T00:00:00Z"])
def test_one_impossible_date_flags_its_sale_alone(metraz, tmp_path, suffix, day):
    deeds = [SOLD | {"tran_lokalny_id_iip": f"sale-{n}", "dok_data": datetime(2025, 6, n)} for n in (1, 2)]
    path = layer(tmp_path / f"register.{suffix}", [(house(n), deed) for n, deed in enumerate(deeds)])
    if suffix == "geojson":
        edit(path, "2025-06-02T00:00:00", day)
    else:
        with sqlite3.connect(path) as file:
            for (trigger,) in file.execute("select name from sqlite_master where type = 'trigger'").fetchall():
                file.execute(f"drop trigger {trigger}")
            file.execute("update register set dok_data = ? where fid = 2", [day])
    metraz.load(path)
    assert metraz.value("select array_agg(flags::text order by source_id) from metraz.transactions") == [
        "{}",
        "{no_date}",
    ]


def test_a_view_that_was_exported_does_not_come_back_as_evidence(metraz, tmp_path):
    columns = {"usable_area_m2": 124.0, "usable_area_source": "estimate", "estimate_basis": "footprint"}
    assert "own results" in metraz.refusal("load", layer(tmp_path / "buildings.shp", [(HOME, columns)]))


def test_a_shapefile_s_deleted_record_is_no_damage(metraz, tmp_path):
    path = layer(tmp_path / "houses.shp", [(house(n), {"id": f"dom{n}"}) for n in range(1, 6)])
    table = path.with_suffix(".dbf")
    table.write_bytes(table.read_bytes().replace(b" dom3", b"*dom3"))
    assert "4 added" in metraz.load(path)
    path.write_bytes(path.read_bytes()[:-150])
    assert "damaged" in metraz.refusal("load", path)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1250"])
def test_a_shapefile_need_not_name_its_encoding(metraz, tmp_path, encoding):
    path = layer(tmp_path / "houses.shp", [(house(1), {"id": "x" * 30})])
    table = path.with_suffix(".dbf")
    table.write_bytes(table.read_bytes().replace(b"x" * 30, "Łąkowa 5, Żółtki".encode(encoding).ljust(30)))
    path.with_suffix(".cpg").unlink()
    metraz.load(path)
    assert metraz.value("select source_id from metraz.buildings") == "Łąkowa 5, Żółtki"


def test_a_column_may_have_the_name_that_gdal_gives_the_geometry(metraz, tmp_path):
    assert "1 added" in metraz.load(layer(tmp_path / "houses.geojson", [(house(1), {"wkb_geometry": "a text"})]))


def test_figures_in_a_layer_may_be_typed_with_units(metraz, tmp_path):
    metraz.load(layer(tmp_path / "houses.geojson", [(house(1), {"wysokosc": "8,5 m", "pow_uzytkowa": "120 m2"})]))
    assert metraz.row("select height_m, usable_area_m2 from metraz.buildings") == {
        "height_m": 8.5,
        "usable_area_m2": 120,
    }
