"""A user's own sales, as spreadsheets save them."""

from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from fixtures import bdot10k, house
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
    'LAT,Lon,Sold On,Price,Usable Area,Plot Area\n53.17,22.07,12/31/2025,"$1,250,000.00",146.5,601\n'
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
