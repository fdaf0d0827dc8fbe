"""One sale counts once, and what kind of sale a row is."""

from dataclasses import replace

import pytest
from fixtures import bdot10k, house, rcn, row, sale, sales_csv
from openpyxl import Workbook

HOME = house(1)
SOLD = row(HOME.centre, usable_area_m2=140)


def counted(metraz):
    return metraz.count("comparables(st_point(640500, 560500), 140, '2025-12-01', 99)")


@pytest.mark.parametrize(
    ("other", "in_one_table", "in_two"),
    [
        (SOLD, 1, 1),
        (row(HOME.centre + 1, usable_area_m2=140), 1, 1),
        (row(HOME.centre), 1, 1),
        (row(HOME.centre, usable_area_m2=140.4), 1, 1),
        (row(HOME.centre, price=1_200_000, usable_area_m2=140), 2, 2),
        (row(HOME.centre + 20, usable_area_m2=140), 2, 1),
        (row(HOME.centre, "2025-06-03", usable_area_m2=140), 2, 1),
        (row(HOME.centre, price=810_000, usable_area_m2=140), 2, 1),
        (row(HOME.centre, price=650_000, usable_area_m2=110), 2, 2),
        (row(HOME.centre, usable_area_m2=120), 2, 1),
        (row(HOME.centre, "2024-06-01", usable_area_m2=140), 2, 2),
        (row(HOME.centre + 90, usable_area_m2=140), 2, 2),
    ],
)
def test_which_rows_are_one_sale(open_metraz, tmp_path, other, in_one_table, in_two):
    one, two = open_metraz(), open_metraz()
    one.load(sales_csv(tmp_path / "both.csv", [SOLD, other]))
    two.load(sales_csv(tmp_path / "a.csv", [SOLD]), sales_csv(tmp_path / "b.csv", [other]))
    assert (counted(one), counted(two)) == (in_one_table, in_two)
    assert one.count("own_transactions where why_no_sale = 'repeat'") == 2 - in_one_table


@pytest.mark.parametrize("place", [{"street": "Polna"}, {"town": "Kupiski"}])
@pytest.mark.parametrize(("away_m", "number", "sales"), [(8, 3, 1), (0, 17, 2)])
def test_an_address_joins_or_parts_two_rows(open_metraz, tmp_path, place, away_m, number, sales):
    rows = [SOLD | place | {"house_number": 3}, row(HOME.centre + away_m, house_number=number, **place)]
    one, two = open_metraz(), open_metraz()
    one.load(sales_csv(tmp_path / "both.csv", rows))
    two.load(sales_csv(tmp_path / "a.csv", rows[:1]), sales_csv(tmp_path / "b.csv", rows[1:]))
    assert one.count("house_sales") == two.count("house_sales") == sales


def test_a_row_borrows_from_the_register_only_while_that_is_loaded(metraz, tmp_path):
    register = rcn(tmp_path, [sale(HOME, 864_000, market=1, vat=64_000)])
    metraz.load(register, sales_csv(tmp_path / "own.csv", [SOLD | {"price": 864_000, "market": "primary"}]))
    kept = "select usable_area_m2, vat, plot_area_m2 > 0 from metraz.house_sales where duplicate_of is null"
    assert metraz.db.execute(kept).fetchall() == [(140, 64_000, True)]
    metraz.run("forget", register, "--unload")
    assert metraz.db.execute(kept).fetchall() == [(140, None, None)]


@pytest.mark.parametrize("away_m", [0, 9])
def test_one_sale_has_one_area_and_a_correction_wins(metraz, tmp_path, away_m):
    copy = row(HOME.centre + away_m, usable_area_m2=100)
    metraz.load(rcn(tmp_path, [sale(HOME)]), sales_csv(tmp_path / "own.csv", [copy]))
    assert "Usable area: 100 m²" in metraz.run("estimate", HOME.cadastral_id).stdout
    metraz.run("correct", HOME.cadastral_id, "--area", 150)
    assert metraz.value("select array_agg(usable_area_m2) from metraz.house_sales") == [150, 150]


def test_a_silent_copy_does_not_turn_a_share_into_a_house(metraz, tmp_path):
    register = rcn(tmp_path, [sale(HOME, sold={"share": "1/2"})])
    metraz.load(register, sales_csv(tmp_path / "own.csv", [SOLD]))
    assert metraz.count("house_sales") == 0
    metraz.run("forget", register, "--unload")
    assert metraz.count("house_sales") == 1


@pytest.mark.parametrize("deed", [None, "1/2025"])
def test_the_register_s_own_copy_counts_once_without_a_building_s_id(metraz, tmp_path, deed):
    nameless = replace(HOME, cadastral_id="")
    metraz.load(*(rcn(tmp_path, [sale(nameless, id=name, deed=deed)], f"{name}.gml") for name in "ab"))
    assert counted(metraz) == 1
    metraz.run("forget", tmp_path / "a.gml", "--unload")
    assert counted(metraz) == 1


def test_a_row_of_like_houses_stays_a_row_when_another_sheet_repeats_one(metraz, tmp_path):
    terrace = [row(HOME.centre + 7 * n, usable_area_m2=140) for n in range(4)]
    book = Workbook()
    for sheet, rows in ((book.active, terrace), (book.create_sheet(), terrace[1:2])):
        for cells in (rows[0].keys(), *(each.values() for each in rows)):
            sheet.append(list(cells))
    book.save(tmp_path / "sales.xlsx")
    assert "4 in house_sales; 1 repeating" in metraz.load(tmp_path / "sales.xlsx")
    assert counted(metraz) == 4


@pytest.mark.parametrize(
    "copy",
    [
        row(HOME.centre + 8.5j, price=740_741),
        row(HOME.centre + 19j),
        row(HOME.centre + 70j, price=790_000, street="ul. POLNA", house_number=1),
        row(HOME.centre + 900, id=HOME.cadastral_id),
    ],
)
def test_a_copy_of_a_register_sale_counts_once_however_it_is_placed(metraz, tmp_path, copy):
    metraz.load(rcn(tmp_path, [sale(HOME)]), sales_csv(tmp_path / "own.csv", [copy | {"usable_area_m2": 150}]))
    assert counted(metraz) == 1 and metraz.count("house_sales where 'duplicate' = any (flags)") == 1


def test_a_silent_copy_does_not_turn_an_enforced_sale_into_evidence(metraz, tmp_path):
    metraz.load(rcn(tmp_path, [sale(HOME, kind=4)]), sales_csv(tmp_path / "own.csv", [SOLD]))
    assert counted(metraz) == 0


def test_the_register_s_own_copy_counts_once_without_a_deed_s_number(metraz, tmp_path):
    metraz.load(rcn(tmp_path, [sale(HOME), sale(HOME, id="again")]), bdot10k(tmp_path, [HOME]))
    assert counted(metraz) == 1


@pytest.mark.parametrize(
    ("cells", "why_no_sale", "terms"),
    [
        ({"Rodzaj nieruchomości": "Dom jednorodzinny", "Rodzaj transakcji": "1 - wolny rynek"}, None, "open_market"),
        ({"property_kind": "2 - nieruchomość gruntowa zabudowana", "transaction_kind": "tender"}, None, "tender"),
        ({"Typ transakcji": "sprzedaż w postępowaniu egzekucyjnym"}, None, "enforcement"),
        ({"Rodzaj": "sprzedaż z zastosowaniem bonifikaty"}, None, "discounted"),
        ({"Rodzaj nieruchomości": "lokal mieszkalny"}, "flat", None),
        ({"Typ": "MIESZKANIE"}, "flat", None),
        ({"Piętro": 3, "plot_area_m2": None}, "flat", None),
        ({"Piętro": "tak", "plot_area_m2": None}, None, "open_market"),
        ({"Piętro": 1, "plot_area_m2": 700}, None, "open_market"),
        ({"Rodzaj nieruchomości": "dworek", "Rodzaj transakcji": "kupno"}, None, "open_market"),
        ({"Prawo": "3 - własność lokalu wraz z prawem związanym do nieruchomości wspólnej"}, "flat", None),
        ({"property_kind": "nieruchomoscGruntowaNiezabudowana"}, "plot", None),
        ({"property_kind": "kamienica"}, "no_house", None),
        ({"Udział": "1/2"}, "share", None),
    ],
)
def test_a_table_s_kinds_are_read_and_only_a_house_is_a_house_sale(metraz, tmp_path, cells, why_no_sale, terms):
    metraz.load(sales_csv(tmp_path / "own.csv", [SOLD | cells]))
    told = metraz.value("select coalesce(why_no_sale, nullif(property_kind, 'house')) from metraz.own_transactions")
    assert told == why_no_sale
    assert metraz.value("select transaction_kind from metraz.house_sales") == terms


@pytest.mark.parametrize("cells", [{"Rodzaj transakcji": "sprzedaż rodzinna"}, {"property_kind": "zamek"}])
def test_a_kind_that_is_not_understood_is_not_guessed(metraz, tmp_path, cells):
    assert "not understood" in metraz.refusal("load", sales_csv(tmp_path / "own.csv", [SOLD | cells]))


@pytest.mark.parametrize(
    "cells",
    [
        {"VAT": "8%"},
        {"VAT": 8},
        {"VAT": "0,08"},
        {"Stawka VAT [%]": "8"},
        {"VAT": "64 000"},
        {"VAT [tys. zł]": 64},
        {"Cena netto": 800_000},
        {"price": "864 000 zł brutto", "VAT": 8},
        {"price": "", "Cena netto": 800_000, "VAT": "8%"},
        {"price": "", "Cena netto": 800_000, "VAT": 64_000},
    ],
)
def test_vat_is_an_amount_or_a_rate(metraz, tmp_path, cells):
    developer = {"price": 864_000, "Rodzaj rynku": "1 - pierwotny rynek nieruchomości"}
    metraz.load(sales_csv(tmp_path / "own.csv", [SOLD | developer | cells]))
    query = "select net_price from metraz.comparables(st_point(640500, 560500), 140, '2025-12-01', market => 'any')"
    assert (metraz.value(query), metraz.value("select price from metraz.house_sales")) == (800_000, 864_000)


@pytest.mark.parametrize(
    ("cells", "areas_m2"),
    [
        (("30512", "17"), None),
        (("305/12", "1200"), None),
        (("601", "1 200"), [601, 1200]),
        (("60 m2", "90 m2"), [60, 90]),
    ],
)
def test_a_bare_dzialka_is_an_area_only_if_its_cells_could_be(metraz, tmp_path, cells, areas_m2):
    rows = [row(house(n).centre, Działka=cell) for n, cell in enumerate(cells)]
    assert "Działka" in metraz.run("load", sales_csv(tmp_path / "own.csv", rows)).stderr
    query = "select array_agg(plot_area_m2 order by plot_area_m2) from metraz.house_sales where plot_area_m2 > 0"
    assert metraz.value(query) == areas_m2
