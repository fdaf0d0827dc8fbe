"""The register's national tables. The files are built from their documented columns."""

import json
import struct
from datetime import date, datetime

import pyarrow
import pyarrow.parquet
import pyogrio
import pytest
import shapely
from fixtures import house, rcn, sale, zipped

HOME = house(1)
CIRCULAR_STRING, CURVE_POLYGON = 8, 10
SALE = {
    "teryt": "1499",
    "tran_lokalny_id_iip": "SALE-OF-1",
    "tran_wersja_id": "2025-01-01T12:00:00",
    "tran_rodzaj_trans": "wolnyRynek",
    "tran_rodzaj_rynku": "wtorny",
    "tran_cena_brutto": 800000.0,
    "dok_data": "2025-06-01 00:00:00+02",
    "dok_tworca": "NOTARY",
    "nier_rodzaj": "nieruchomoscGruntowaZabudowana",
    "nier_prawo": "wlasnoscNieruchomosciGruntowej",
    "nier_udzial": "1/1",
    "nier_cena_brutto": 800000.0,
}


def wkb(ring):
    return shapely.Polygon([(point.real, point.imag) for point in ring]).wkb


def tables(**changes):
    building = {"bud_id_budynku": HOME.cadastral_id, "bud_rodzaj": "mieszkalny", "bud_pow_uzyt": 160.0}
    building["bud_adres"] = "MSC:Przykładowo;UL:Polna;NR_PORZ:1|MSC:Inne"
    parcel = {"dzi_id_dzialki": "149901_1.0001.1", "dzi_pow_ewid": 0.06}
    return {
        "budynki": [{**SALE, **changes, **building, "geometry": wkb(HOME.outline)}],
        "dzialki": [{**SALE, **changes, **parcel, "geometry": wkb(HOME.plot)}],
    }


def geopackage(folder, layers, rename=str):
    path = folder / "1499_transakcje_ceny.gpkg"
    for name, rows in layers.items():
        table = pyarrow.Table.from_pylist(rows)
        table = table.rename_columns(
            [column if column == "geometry" else rename(column) for column in table.column_names]
        )
        pyogrio.write_arrow(
            table, path, layer=f"transakcje_{name}", geometry_name="geometry", geometry_type="Unknown", crs="EPSG:2180"
        )
    return zipped(folder / f"{path.name}.zip", {path.name: path.read_bytes()})


def parquets(folder, layers):
    geo = {"primary_column": "geometry", "columns": {"geometry": {"encoding": "WKB", "crs": "EPSG:2180"}}}
    for name, rows in layers.items():
        table = pyarrow.Table.from_pylist([{**row, "dok_data": datetime(2025, 5, 31, 22)} for row in rows])
        odd_zone = table["dok_data"].cast(pyarrow.timestamp("us", "-24:30"))
        table = table.set_column(table.column_names.index("dok_data"), "dok_data", odd_zone)
        pyarrow.parquet.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), folder / f"{name}.parquet")
        yield folder / f"{name}.parquet"


@pytest.mark.parametrize(
    "files",
    [
        lambda folder: [geopackage(folder, tables())],
        lambda folder: [geopackage(folder, tables(), str.upper)],
        lambda folder: list(parquets(folder, tables())),
        lambda folder: list(parquets(folder, tables()))[::-1],
    ],
)
def test_every_layout_gives_the_same_sale(metraz, tmp_path, files):
    paths = files(tmp_path)
    metraz.load(*paths)
    found = metraz.row("select * from metraz.house_sales")
    expected = {"sold_on": date(2025, 6, 1), "price": 800_000, "plot_area_m2": 600, "usable_area_m2": 160}
    assert found.items() >= {**expected, "market": "secondary", "street": "Polna", "county": "1499"}.items()
    assert metraz.load(*paths).count("0 added, 0 changed") == len(paths)


@pytest.mark.parametrize("order", [1, -1])
def test_a_sale_in_gml_and_in_a_table_is_one_sale_and_the_gml_wins(metraz, tmp_path, order):
    metraz.load(*[rcn(tmp_path, [sale(HOME, stated=150)]), geopackage(tmp_path, tables())][::order])
    assert (metraz.count("transactions"), metraz.value("select array_agg(usable_area_m2) from metraz.house_sales")) == (
        1,
        [150],
    )


def test_the_total_is_not_trusted_until_the_parcels_show_the_whole_deed(metraz, tmp_path):
    layers = tables(nier_cena_brutto=0.0)
    buildings, parcels = parquets(tmp_path, layers)
    metraz.load(buildings)
    assert metraz.value("select price from metraz.house_sales") is None
    metraz.load(parcels)
    assert metraz.value("select price from metraz.house_sales") == 800_000

    meadow = {
        "nier_rodzaj": "nieruchomoscGruntowaNiezabudowana",
        "nier_cena_brutto": None,
        "dzi_id_dzialki": "149901_1.0001.9",
    }
    layers["dzialki"].append({**layers["dzialki"][0], **meadow})
    metraz.load(*parquets(tmp_path, layers))
    assert metraz.row("select price, plot_area_m2 from metraz.house_sales") == {"price": None, "plot_area_m2": 600}


def test_a_newer_table_of_parcels_alone_keeps_the_house(metraz, tmp_path):
    metraz.load(rcn(tmp_path, [sale(HOME, stated=150)]))
    newer = tables(tran_wersja_id="2025-09-01T00:00:00", nier_cena_brutto=790_000.0)["dzialki"]
    del newer[0]["tran_cena_brutto"]
    metraz.load(*parquets(tmp_path, {"dzialki": newer}))
    found = metraz.row("select price, usable_area_m2, plot_area_m2 from metraz.house_sales")
    assert (list(found.values()), metraz.value("select price from metraz.transactions")) == (
        [790_000, 150, 600],
        800_000,
    )


def test_a_renumbered_parcel_replaces_its_old_self(metraz, tmp_path):
    layers = tables()
    metraz.load(geopackage(tmp_path, layers))
    layers["dzialki"][0]["dzi_id_dzialki"] += "/1"
    assert "0 added, 1 changed, 0 unchanged" in metraz.load(geopackage(tmp_path, layers))
    assert metraz.value("select plot_area_m2 from metraz.house_sales") == 600


@pytest.mark.parametrize("other", [{"dzi_pow_ewid": -1.0}, {"geometry": wkb(house(200).plot)}])
def test_a_rejected_or_distant_parcel_may_be_another_property(metraz, tmp_path, other):
    layers = tables(nier_cena_brutto=0.0)
    layers["dzialki"].append({**layers["dzialki"][0], "dzi_id_dzialki": "149901_1.0001.9", **other})
    metraz.load(geopackage(tmp_path, layers))
    assert metraz.row("select price from metraz.house_sales") == {"price": None}


def test_polish_midnight_in_utc_keeps_its_day(metraz, tmp_path):
    metraz.load(geopackage(tmp_path, tables(dok_data="2025-05-31T22:00:00Z")))
    assert metraz.value("select sold_on from metraz.transactions") == date(2025, 6, 1)


def test_a_parcel_with_a_curved_edge_is_measured_along_it(metraz, tmp_path):
    def circle(centre, radius_m):
        corners = [centre - radius_m, centre + radius_m, centre - radius_m]
        points = b"".join(struct.pack("<dd", point.real, point.imag) for point in corners)
        return struct.pack("<BII", 1, CURVE_POLYGON, 1) + struct.pack("<BII", 1, CIRCULAR_STRING, 3) + points

    layers = tables()
    layers["dzialki"][0] |= {"geometry": circle(HOME.centre, 15), "dzi_pow_ewid": 0.0}
    metraz.load(geopackage(tmp_path, layers))
    assert metraz.value("select plot_area_m2 from metraz.house_sales") == pytest.approx(707, rel=0.01)


def test_plots_whose_figures_are_alike_share_the_deed_s_total(metraz, tmp_path):
    sold = SALE | {"nier_rodzaj": "nieruchomoscGruntowaNiezabudowana", "nier_cena_brutto": 400_000.0}
    rows = [sold | {"dzi_id_dzialki": f"149901_1.0001.{n}", "geometry": wkb(house(n).plot)} for n in (1, 40)]
    metraz.load(geopackage(tmp_path, {"dzialki": rows}))
    assert metraz.row("select price, plot_area_m2 from metraz.plot_sales") == {"price": 800_000, "plot_area_m2": 1200}


@pytest.mark.parametrize(
    ("floors", "expected"),
    [([2], [(2, 800_000, ["deed_total"])]), ([2, 3], [(2, None, ["no_price"]), (3, None, ["no_price"])])],
)
def test_flats_with_no_id_are_told_apart_by_their_floors(metraz, tmp_path, floors, expected):
    sold = {name: cell for name, cell in SALE.items() if name != "nier_cena_brutto"}
    sold |= {"nier_rodzaj": "nieruchomoscLokalowa", "lok_funkcja": "mieszkalna", "lok_pow_uzyt": 50.0}
    point = shapely.Point(HOME.centre.real, HOME.centre.imag).wkb
    metraz.load(geopackage(tmp_path, {"lokale": [sold | {"lok_nr_kond": n, "geometry": point} for n in floors]}))
    assert metraz.db.execute("select floor, price, flags from metraz.flat_sales order by 1").fetchall() == expected
