"""A user's own sales, as spreadsheets save them."""

from datetime import date, datetime

import pytest
from fixtures import bdot10k, house, rcn, sale
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from metraz.errors import BadFeatureError
from metraz.readers.typed_cells import typed_date, typed_number

SALES = (
    "select sold_on, price, usable_area_m2, plot_area_m2, st_astext(st_transform(geom, 4326), "
    "3) from metraz.house_sales order by 1"
)
EXPECTED = [
    (date(2025, 2, 1), 650_000, 120, 1200, "POINT(22.08 53.18)"),
    (date(2025, 12, 31), 1_250_000, 146.5, 601, "POINT(22.07 53.17)"),
]
CLEAN = (
    "sold_on,price,usable_area_m2,plot_area_m2,lon,lat\n2025-12-31,1250000,146.5,601,22.07,53.17\n"
    "2025-02-01,650000,120,1200,22.08,53.18\n"
)
POLISH = (
    "Transakcje w Łomży;;;;;\r\n;;;;;\r\n"
    "Data sprzedaży;Cena [zł];Pow. użytkowa (m2);Powierzchnia działki [ha];Długość geograficzna;Szerokość "
    "geograficzna\r\n"
    "31.12.2025;1\xa0250\xa0000,00 zł;146,5;0,0601;22,07;53,17\r\n;;;;;\r\n"
    "1.02.2025 r.;650.000;120;0,12;22,08;53,18\r\n"
)
AMERICAN = (
    'LAT,Lon,Sold On,Price,Usable Area,Plot Area\n53.17,22.07,12/31/2025,"1,250,000.00",146.5,601\n'
    '53.18,22.08,2/1/2025,"650,000",120,"1,200"\n'
)


def loaded(metraz, path):
    metraz.load(path)
    return [tuple(row.values()) for row in metraz.rows(SALES)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        POLISH.encode("cp1250"),
        POLISH.encode("utf-8-sig"),
        AMERICAN.encode(),
    ],
)
def test_csv(metraz, tmp_path, content):
    (tmp_path / "sales.csv").write_bytes(content)
    assert loaded(metraz, tmp_path / "sales.csv") == EXPECTED
    assert metraz.count("transactions") == 0
    assert metraz.value("select usable_area_source from metraz.house_sales") == "user"


def test_xlsx_with_a_cover_sheet_and_a_title(metraz, tmp_path):
    workbook = Workbook()
    workbook.active.append(["Operat"])
    sheet = workbook.create_sheet()
    for row in (
        ["Transakcje"],
        [],
        ["Data", "Cena", "Powierzchnia użytkowa", "Działka", "lon", "lat"],
        [datetime(2025, 12, 31), 1250000, 146.5, 601, 22.07, 53.17],
        ["1 lutego 2025", "650 000 zł", 120, 1200, "22,08", "53,18"],
    ):
        sheet.append(row)
    workbook.save(tmp_path / "sales.xlsx")
    assert loaded(metraz, tmp_path / "sales.xlsx") == EXPECTED


def test_a_corrected_price_replaces_the_old_one(metraz, tmp_path):
    (path := tmp_path / "sales.csv").write_text(CLEAN)
    metraz.load(path)
    path.write_text(CLEAN.replace("650000", "660000"))
    assert "0 added, 1 changed, 1 unchanged" in metraz.load(path)


def test_a_sale_with_no_area_takes_its_building_s(metraz, tmp_path):
    metraz.load(bdot10k(tmp_path, [house(1)]))
    lon, lat = metraz.row(
        "select st_x(p), st_y(p) from metraz.buildings, st_transform(st_centroid(geom), 4326) as p"
    ).values()
    (tmp_path / "sales.csv").write_text(f"sold_on,price,lon,lat\n2025-01-01,500000,{lon},{lat}")
    assert loaded(metraz, tmp_path / "sales.csv")[0][2] == metraz.value("select usable_area_m2 from metraz.buildings")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (AMERICAN.replace("12/31", "12/11"), "the day or the month first"),
        (CLEAN.replace("price", "amount"), "no column for price"),
        (CLEAN.replace("lon,lat", "lat,lon"), "far outside"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(metraz, tmp_path, content, cause):
    (tmp_path / "sales.csv").write_text(content)
    assert cause in metraz.refusal("load", tmp_path / "sales.csv")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2025-01-01,about a million,1,1,22,53", "not a number"),
        ("13.13.2025,1,1,1,22,53", "not a day"),
        ("05.13.2025,1,1,1,22,53", "not a day"),
        ("2025-13-05,1,1,1,22,53", "not a day"),
        ("2025-06,1,1,1,22,53", "not a day"),
        ("2025-01-01,500000,120,5,600,22,53", "more cells"),
        ("2025-01-01,500000,120,123.456,22,53", "thousands or decimals"),
        ("2025-01-01,500000,120,600,,", "lacks"),
    ],
)
def test_a_bad_row_is_rejected_with_its_number(metraz, tmp_path, row, cause):
    (tmp_path / "sales.csv").write_text(CLEAN + row)
    assert loaded(metraz, tmp_path / "sales.csv") == EXPECTED
    rejected = metraz.row("table metraz.rejected")
    assert rejected["source_id"] == "row 4" and cause in rejected["reason"]


@given(
    st.integers(100_000, 9_999_999_999),
    st.sampled_from([" ,", "\xa0,", ".,", ",.", " ."]),
    st.sampled_from(["", " zł", " PLN"]),
)
def test_a_price_reads_back_however_it_is_grouped(grosze, marks, unit):
    written = f"{grosze / 100:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]}) + unit
    assert typed_number(written, "price", (1000, 1e9)) == grosze / 100


@given(
    st.dates(date(1990, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%d-%m-%Y", "%Y/%m/%d", "%d/%m/%Y", "%d %b %Y", "%Y-%m-%d 00:00:00"]),
)
def test_a_date_reads_back_however_it_is_spelt(day, form):
    assert typed_date(day.strftime(form), slashed_day_first=True) == day


@given(st.text(max_size=12) | st.from_regex(r"[\d.,/ -]{1,14}", fullmatch=True))
def test_any_cell_is_read_or_rejected(cell):
    for read in (lambda: typed_date(cell, True), lambda: typed_number(cell, "price", (1000, 1e9))):
        try:
            assert isinstance(read(), date | float | None)
        except BadFeatureError as error:
            assert repr(cell.replace("\0", "").strip()) in str(error)


def table(path, heading, *rows):
    lines = [f"Data;lon;lat;{heading}", *(f"0{day}.06.2025;22,07{day};53,17;{row}" for day, row in enumerate(rows, 1))]
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize(
    ("heading", "row"),
    [
        ("Cena [zł/m2];Cena za m²;Cena [zł];Działka (m²)", "5000;5000;750000;850"),
        ("Cena [tys. zł];Pow. działki [a]", "750;8,5"),
        ("Cena w mln zł;plot_area_ha", "0,75;0,085"),
        ("Cena netto;Powierzchnia działki w m2", "750000;850"),
    ],
)
def test_units_in_headings_are_applied(metraz, tmp_path, heading, row):
    metraz.load(table(tmp_path / "sales.csv", heading, row))
    assert metraz.row("select price, plot_area_m2 from metraz.house_sales") == {"price": 750_000, "plot_area_m2": 850}


@pytest.mark.parametrize(
    ("heading", "row", "cause"),
    [
        ("Cena [EUR]", "120000", "not in złoty"),
        ("Cena", "120 000 €", "not in złoty"),
        ("Cena;Działka [morgi]", "500000;2", "whose unit 'morgi'"),
        ("Cena;Cena transakcyjna", "500000;540000", "several columns"),
        ("Cena;Rynek", "500000;giełda", "not understood"),
    ],
)
def test_what_would_be_misread_is_refused(metraz, tmp_path, heading, row, cause):
    assert cause in metraz.refusal("load", table(tmp_path / "sales.csv", heading, row))


def test_share_right_and_market_count_as_in_the_register(metraz, tmp_path):
    rows = ("500000;1/2;własność;RW;x", "600000;1/1;użytkowanie wieczyste;RP;x")
    result = metraz.run("load", table(tmp_path / "sales.csv", "Cena;Udział;Prawo;Rynek;Uwagi", *rows))
    assert "keeping the columns Uwagi" in result.stderr
    found = metraz.row("select property_right, market from metraz.house_sales")
    assert found == {"property_right": "perpetual_usufruct", "market": "primary"}


def test_an_id_follows_its_row_through_an_edit_and_a_file_can_be_unloaded(metraz, tmp_path):
    metraz.load(path := table(tmp_path / "a.csv", "Cena;id", "500000;1", "600000;2"))
    assert "0 added, 2 changed" in metraz.load(table(path, "Cena;id", "600000;2", "500000;1"))
    (tmp_path / "b.csv").write_text("id;Data;Cena;lon;lat\n1;01.01.2025;700000;22,2;53,2")
    assert "1 added" in metraz.load(tmp_path / "b.csv")
    assert "Removed 2" in metraz.run("forget", path, "--unload").stdout
    assert metraz.value("select array_agg(price) from metraz.house_sales") == [700_000]


@pytest.mark.parametrize("order", [1, -1])
def test_a_sale_in_the_register_and_in_a_table_is_one_comparable(metraz, tmp_path, order):
    place = "st_transform(st_point(640041, 560001, 2180), 4326)"
    lon, lat = metraz.row(f"select st_x({place}), st_y({place})").values()
    (tmp_path / "own.csv").write_text(f"sold_on,price,usable_area_m2,lon,lat\n2025-06-01,800000,150,{lon},{lat}")
    metraz.load(*[tmp_path / "own.csv", rcn(tmp_path, [sale(house(1))])][::order])
    query = "select usable_area_m2, county from metraz.comparables(st_point(%s, 560000), 140, '2025-12-01')"
    assert metraz.rows(query, 640100) == [{"usable_area_m2": 150, "county": "1499"}]
    assert metraz.rows(query, 640038) == []
    metraz.run("forget", tmp_path / "own.csv", "--unload")
    assert len(metraz.rows(query, 640100)) == 1


def test_a_unit_in_a_cell_overrules_its_heading_s(metraz, tmp_path):
    rows = ["650 000 zł;850 m2", "650;0,085", "650 tys.;0,085 ha", "0,65 mln zł;8,5 a"]
    lines = [f"14 {month} 2025;21;52;{row}" for month, row in zip(("I", "III", "V", "X"), rows, strict=True)]
    (path := tmp_path / "a.csv").write_text("\n".join(["Data;lon;lat;Cena [tys. zł];Pow. działki [ha]", *lines]))
    metraz.load(path)
    found = metraz.db.execute("select extract(month from sold_on), price, plot_area_m2 from metraz.house_sales")
    assert sorted(found) == [(month, 650_000, 850) for month in (1, 3, 5, 10)]


@pytest.mark.parametrize("days", [("25-03-14", "24-12-31"), ("14-03-25", "31-12-24"), ("14-03-25", "13-12-24")])
def test_a_year_of_two_digits_is_found_from_its_whole_column(metraz, tmp_path, days):
    (path := tmp_path / "a.csv").write_text("Data;lon;lat;Cena\n" + "".join(f"{day};21;52;650000\n" for day in days))
    if "13-12-24" in days:
        assert "first or last" in metraz.refusal("load", path)
    else:
        metraz.load(path)
        assert metraz.value("select max(sold_on)::text from metraz.house_sales") == "2025-03-14"
