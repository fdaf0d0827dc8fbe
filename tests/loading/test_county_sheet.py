"""A county's own spreadsheet of transactions."""

import csv
from datetime import date

import pytest
from fixtures import bdot10k, house, rcn, sale

HOME = house(1)
HEADINGS = [
    ["", "WYKAZ TRANSAKCJI"],
    ["", "TRANSAKCJA", *[""] * 3, "NIERUCHOMOŚĆ", "", "", "OPIS DZIAŁKI", "", "OPIS BUDYNKU"],
    [
        *("Lp.", "Oznaczenie\ntransakcji", "Dokument", "Data\ntransakcji", "Cena ogółem\nbrutto [PLN]"),
        *("Rodzaj\nnieruchomości", "Udział", "Cena", "Identyfikator działki", "Powierzchnia\newidencyjna"),
        *("Identyfikator budynku", "Rodzaj budynku", "Adres"),
    ],
]


def sheet(folder, price="800 000.00"):
    first = [1, "3F9A609E2A3387CEE0630C0A1EAC24E5", "1 - umowa - Rep. A 7/2025", "2025-06-01", price]
    first += ["2 - nieruchomość gruntowa zabudowana", "1/1", " ", "149901_1.0001.1", "0.0600"]
    first += [HOME.cadastral_id, "110 - Mieszkalny", "UL. 3 MAJA 1A, PRZYKŁADOWO"]
    second = [*[" "] * 8, "149901_1.0001.90", "0.0150"]
    with (folder / "wykaz.csv").open("w", encoding="cp1250", newline="") as file:
        csv.writer(file, delimiter=";").writerows([*HEADINGS, first, second])
    return folder / "wykaz.csv"


def test_krakow_s_own_file(metraz, shared):
    path = shared / "rcn/krakow_wykaz_excerpt.xlsx"
    assert "595 added, 0 changed, 0 unchanged, 5 rejected" in metraz.load(path)
    kinds = dict(metraz.db.execute("select kind, count(*) from metraz.source_properties group by kind").fetchall())
    assert kinds == {"premises": 633, "bare_land": 16, "built_up_land": 3}
    first = metraz.row("select * from metraz.transactions where source_id = '3F9A609E2A3387CEE0630C0A1EAC24E5'")
    expected = {"sold_on": date(2025, 8, 29), "kind": "open_market", "market": "primary", "seller": "legal_person"}
    assert first.items() >= {**expected, "county": "1261"}.items() and float(first["price"]) == 1_009_744.6
    flat = metraz.row("select * from metraz.source_objects where cadastral_id = '126102_9.0029.558/18.1_BUD.40_LOK'")
    assert (
        flat.items() >= {"area": 73.1, "street": "Papierni Prądnickich", "house_number": "71", "town": "Kraków"}.items()
    )
    assert "0 added, 0 changed, 595 unchanged" in metraz.load(path)


def test_a_house_takes_the_parcels_of_its_continuation_rows(metraz, tmp_path):
    metraz.load(sheet(tmp_path), bdot10k(tmp_path, [HOME]))
    found = metraz.row("select price, plot_area_m2, street, house_number, covered_area_m2 from metraz.house_sales")
    assert list(found.values()) == [800_000, 750, "3 Maja", "1A", 108]


@pytest.mark.parametrize("order", [1, -1])
def test_the_same_sale_from_gml_counts_once(metraz, tmp_path, order):
    gml = rcn(tmp_path, [sale(HOME)])
    for file in [bdot10k(tmp_path, [HOME]), sheet(tmp_path), gml][::order]:
        metraz.load(file)
    assert metraz.value("select array_agg(source_id) from metraz.transactions") == ["sale-of-1"]
    assert metraz.count("house_sales") == 1
    metraz.run("forget", gml, "--unload")
    assert metraz.value("select array_agg(plot_area_m2) from metraz.house_sales") == [750]


def test_another_price_is_another_sale(metraz, tmp_path):
    metraz.load(sheet(tmp_path, "650 000.00"), rcn(tmp_path, [sale(HOME)]))
    assert metraz.count("transactions") == 2
