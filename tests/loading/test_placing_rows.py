"""A user's table of sales with addresses, cadastral ids or X and Y, and with columns of its own."""

import openpyxl
import pytest
from fixtures import bdot10k, egib, house, prg, rcn, row, sale, sales_csv, write
from pyproj import Transformer

HOMES = [house(number) for number in range(1, 17)]
PLACE = "select round(st_x(geom)) as x, round(st_y(geom)) as y, covered_area_m2, plot_area_m2 from metraz.house_sales"
AT_NUMBER_3 = {"x": 640120, "y": 560000, "covered_area_m2": 108, "plot_area_m2": 600}


def county(folder):
    return bdot10k(folder, HOMES), egib(folder, HOMES), prg(folder, HOMES)


def table(folder, headings, *cells):
    rows = "".join(f"2025-06-0{day};800000;{line}\n" for day, line in enumerate(cells, 1))
    return write(folder / "sales.csv", f"Data;Cena;{headings}\n{rows}")


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("Adres", "ul. Polna 3, 00-001 Przykładowo"),
        ("Miejscowość;Ulica;Nr domu", "PRZYKLADOWO;polna;3"),
        ("Miejscowość;Adres", "Przykładowo;Polna 3"),
        ("Identyfikator budynku", "149901_1.0001.3_BUD"),
        ("Identyfikator działki", "149901_1.0001.3"),
        ("Obręb;Nr działki", "Stare Przykładowo;3"),
        ("Miejscowość;Obręb;Działka", "Przykładowo;0001;3"),
        ("Gmina;Ulica;Nr", "Przykładowo;Polna;3"),
        ("Adres;Identyfikator działki", "Nieznana 8;149901_1.0001.3"),
        ("Adres;Identyfikator działki", "Polna 3;149901_1.0001.999"),
    ],
)
def test_a_row_is_kept_until_its_place_arrives(metraz, tmp_path, headings, cells):
    told = metraz.run("load", path := table(tmp_path, headings, cells))
    assert "1 at a place that is not loaded" in told.stdout and "own_transactions" in told.stderr
    assert metraz.value("select why_no_sale from metraz.own_transactions") == "unplaced"
    assert "no known place: 1" in metraz.run("status").stdout
    files = county(tmp_path)
    metraz.load(*files)
    assert metraz.row(PLACE) == AT_NUMBER_3
    assert "0 added, 0 changed, 1 unchanged" in metraz.load(path)
    for file in files:
        metraz.run("forget", file, "--unload")
    assert metraz.value("select why_no_sale from metraz.own_transactions") == "unplaced"


def test_a_row_s_ways_to_name_its_place_must_agree(metraz, tmp_path):
    rows = ("Przykładowo;Polna 3;1;3, 90", "Przykładowo;Polna 3;1;5", "Ciechanów;;1;3")
    vacant = house(90, centre=HOMES[2].centre + 30j)
    metraz.load(bdot10k(tmp_path, HOMES), egib(tmp_path, [*HOMES, vacant]), prg(tmp_path, HOMES))
    metraz.load(table(tmp_path, "Miejscowość;Adres;Obręb;Nr działki", *rows))
    reasons = metraz.value("select array_agg(why_no_sale order by sold_on) from metraz.own_transactions")
    assert reasons == [None, "ambiguous_place", "unplaced"]
    assert metraz.row(PLACE) == AT_NUMBER_3 | {"plot_area_m2": 1200}
    assert "plot_from_cadastre" in metraz.value("select flags from metraz.house_sales")


def test_an_address_in_two_towns_places_nothing(metraz, tmp_path):
    metraz.load(*county(tmp_path), table(tmp_path, "Adres", "Polna 3"))
    metraz.load(prg(tmp_path, [house(500, number=3)], name="other.zip", county="1498", town="Inne"))
    assert metraz.value("select why_no_sale from metraz.own_transactions") == "ambiguous_place"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("srid", [2180, 2178, 4326])
def test_x_and_y_in_any_polish_grid_and_either_order(metraz, tmp_path, srid, order):
    point = Transformer.from_crs(2180, srid, always_xy=True).transform(640120, 560000)
    metraz.load(*county(tmp_path), table(tmp_path, "X;Y", ";".join(map(str, point[::order])).replace(".", ",")))
    assert metraz.row(PLACE) == AT_NUMBER_3


def test_x_and_y_that_nothing_can_settle_are_refused(metraz, tmp_path):
    assert "easting" in metraz.refusal("load", table(tmp_path, "X;Y", "560000;640120"))
    assert "--source-crs" in metraz.refusal("load", table(tmp_path, "X;Y", "2459000;7012000"))


def test_a_row_by_address_is_the_register_s_sale_and_lends_it_its_columns(metraz, tmp_path):
    metraz.load(*county(tmp_path), rcn(tmp_path, [sale(HOMES[2], stated=150)]))
    metraz.load(path := table(tmp_path, "Adres;Stan", "Polna 3;do remontu"))
    kept = "select usable_area_source, other_columns from metraz.house_sales where duplicate_of is null"
    assert metraz.row(kept) == {"usable_area_source": "register", "other_columns": {"Stan": "do remontu"}}
    metraz.run("forget", path, "--unload")
    assert metraz.row(kept)["other_columns"] is None


def test_other_columns_are_shown_as_text_and_names_only_if_asked_for(metraz, tmp_path):
    own = {
        "Stan": "<b>dobry",
        "Rok budowy": 1998,
        "=1+1": "=2+2",
        "Klient": "Kowalski",
        "Nr KW": "Nowak",
        "Notariusz": "Nowak",
    }
    metraz.load(*county(tmp_path), sales_csv(tmp_path / "a.csv", [row(home.centre, **own) for home in HOMES[1:]]))
    files = [tmp_path / name for name in ("r.html", "r.xlsx", "r.csv")]
    command = ["comparables", "Polna 1", "--date", "2025-12-01", *(f"--out={file}" for file in files)]
    assert "Rok budowy: 1998" in metraz.run(*command).stdout
    page = files[0].read_text()
    assert "Stan: &lt;b&gt;dobry" in page and "Kowalski" not in page + files[2].read_text()
    cells = [cell for line in openpyxl.load_workbook(files[1]).worksheets[1] for cell in line]
    assert {cell.data_type for cell in cells if cell.value in ("=1+1", "=2+2", "1998")} == {"s"}
    metraz.run(*command, "--house-numbers")
    assert "Kowalski" in files[0].read_text() and "Nowak" not in files[0].read_text()
