"""Which premises are flats, what was paid for each, and which building each is in."""

from dataclasses import replace
from decimal import Decimal

import pytest
from fixtures import bare, bdot10k, block, citygml, deed, edit, flat, prg, rcn, row, sales_csv, write
from hypothesis import given
from hypothesis import strategies as st

from metraz.demo.market import Premises
from metraz.readers.typed_cells import typed_floor

BLOCK = block(1)
ROAD_SHARE = bare(1, share="1/100")


def garage(price=None, number=90, function=5):
    return flat(BLOCK, number, 14, price, function=function)


def together(price, *premises):
    return replace(flat(BLOCK, 1, price=price), premises=premises)


# Each deed's total and properties, and the price and flags of each flat in it.
DEEDS = {
    "alone": (400_000, [flat(BLOCK, 1)], [(400_000, [])]),
    "with a priced garage": (440_000, [flat(BLOCK, 1, price=400_000), garage(40_000)], [(400_000, [])]),
    "only the garage priced": (440_000, [flat(BLOCK, 1), garage(40_000)], [(400_000, [])]),
    "with an unpriced garage": (440_000, [flat(BLOCK, 1), garage()], [(440_000, ["with_extras"])]),
    "each with the total": (440_000, [flat(BLOCK, 1, price=440_000), garage(440_000)], [(440_000, ["with_extras"])]),
    "with a shop": (900_000, [flat(BLOCK, 1), garage(function=2)], [(900_000, ["with_extras"])]),
    "with a share of land": (400_000, [flat(BLOCK, 1), ROAD_SHARE], [(400_000, ["with_minor_land"])]),
    "with a priced share": (400_100, [flat(BLOCK, 1, price=400_000), replace(ROAD_SHARE, price=100)], [(400_000, [])]),
    "a garage in its property": (
        440_000,
        [together(440_000, Premises(50, 1, price=400_000), Premises(14, 90, 5, price=40_000))],
        [(400_000, [])],
    ),
    "an unpriced garage in its property": (
        441_000,
        [together(440_000, Premises(50, 1), Premises(14, 90, 5)), replace(ROAD_SHARE, price=1000)],
        [(440_000, ["with_extras"])],
    ),
    "two priced": (
        900_000,
        [flat(BLOCK, 1, price=400_000), flat(BLOCK, 2, price=500_000)],
        [(400_000, []), (500_000, [])],
    ),
    "two unpriced": (900_000, [flat(BLOCK, 1), flat(BLOCK, 2)], [(None, ["no_price"])] * 2),
    "two with the total": (
        900_000,
        [together(900_000, Premises(50, 1, price=900_000), Premises(60, 2, price=900_000))],
        [(None, ["no_price"])] * 2,
    ),
    "one with a token price": (500_000, [flat(BLOCK, 1), flat(BLOCK, 2, price=1.23)], [(None, ["no_price"])] * 2),
    "with a garage for a token": (440_000, [flat(BLOCK, 1), garage(1)], [(440_000, ["with_extras"])]),
    "with two garages at one price": (
        460_000,
        [flat(BLOCK, 1), together(60_000, Premises(14, 90, 5), Premises(14, 91, 5))],
        [(400_000, [])],
    ),
    "twins that the national tables have merged": (
        800_000,
        [together(400_000, Premises(50, 1, price=400_000), Premises(50, 2, price=400_000))],
        [(400_000, [])] * 2,
    ),
    "a garage alone": (40_000, [garage(40_000)], []),
    "of no stated use, with no rooms": (40_000, [garage(40_000, function=None)], []),
    "half a flat": (200_000, [replace(flat(BLOCK, 1), share="1/2")], []),
}


@pytest.mark.parametrize("name", DEEDS)
def test_a_flat_has_its_own_price_and_extras_are_flagged(metraz, tmp_path, name):
    total, properties, expected = DEEDS[name]
    metraz.load(rcn(tmp_path, [deed("a", total, *properties)]))
    assert metraz.db.execute("select price, flags from metraz.flat_sales order by flat_number").fetchall() == expected
    assert metraz.count("house_sales") == metraz.count("plot_sales") == 0
    assert (metraz.value("select why_no_sale from metraz.transactions") is None) == bool(expected)


def test_a_deed_entered_as_two_transactions_does_not_double_its_price(metraz, tmp_path):
    sales = [deed(number, 900_000, flat(BLOCK, number), deed="A 1/2025") for number in (1, 2)]
    metraz.load(rcn(tmp_path, sales))
    assert metraz.value("select array_agg(price) from metraz.flat_sales") == [None, None]


def test_a_flat_has_its_facts_and_follows_its_building(metraz, tmp_path):
    sold = flat(BLOCK, 12, 48.5, rooms=3, floor=4, ancillary_area_m2=3.25)
    metraz.load(rcn(tmp_path, [deed("a", 388_000, sold)]))
    query = """select usable_area_m2, price_per_m2, rooms, floor, ancillary_area_m2, market, street, house_number,
                      flat_number, storeys, height_m from metraz.flat_sales"""
    own = (48.5, 8000, 3, 4, 3.25, "secondary", "Długa", "1", "12")
    assert metraz.db.execute(query).fetchone() == (*own, None, None)
    before = metraz.value("select id from metraz.flat_sales")
    metraz.load(bdot10k(tmp_path, [BLOCK]), citygml(tmp_path, [BLOCK], 2))
    assert metraz.db.execute(query).fetchone() == (*own, 5, 15)
    assert metraz.value("select id from metraz.flat_sales") == before
    assert metraz.count("derived_blocks") == 1
    assert metraz.value("select usable_area_m2 from metraz.buildings") is None
    told = metraz.row(
        "select property_kind, street, geom = (select geom from metraz.flat_sales) from metraz.transactions"
    )
    assert list(told.values()) == ["flat", "Długa", True]


@pytest.mark.parametrize("source", ["map", "addresses"])
def test_a_flat_with_no_geometry_is_placed_once_its_building_or_address_is_known(metraz, tmp_path, source):
    path = rcn(tmp_path, [deed("a", 400_000, flat(BLOCK, 1))])
    text = path.read_text()
    write(path, [text[: text.index("<rcn:geometria>")], text[text.index("</rcn:geometria>") + 16 :]])
    metraz.load(path)
    assert metraz.value("select geom from metraz.flat_sales") is None
    metraz.load(bdot10k(tmp_path, [BLOCK]) if source == "map" else prg(tmp_path, [BLOCK]))
    assert metraz.value("select st_x(geom) from metraz.flat_sales") == pytest.approx(BLOCK.centre.real, abs=1)


@pytest.mark.parametrize(
    ("area_m2", "stated", "vat"), [(50, None, "32000.00"), (300, None, "57974.03"), (50, 30_000, "30000.00")]
)
def test_a_developer_s_vat_is_the_stated_or_else_the_statutory(metraz, tmp_path, area_m2, stated, vat):
    metraz.load(rcn(tmp_path, [deed("a", 432_000, flat(BLOCK, 1, area_m2), market=1, vat=stated)]))
    found = metraz.row("select vat, flags from metraz.flat_sales")
    assert found == {"vat": Decimal(vat), "flags": [] if stated else ["vat_assumed"]}


def test_an_unreadable_floor_loses_no_sale(metraz, tmp_path):
    path = rcn(tmp_path, [deed("a", 400_000, flat(BLOCK, 1, rooms=0, floor=7))])
    metraz.load(edit(path, "Kondygnacji>7<", "Kondygnacji>7 i 8<"))
    assert metraz.row("select rooms, floor from metraz.flat_sales") == {"rooms": None, "floor": None}


def test_a_flat_counts_once_and_its_twin_counts_too(metraz, tmp_path):
    twins = [deed(number, 400_000, flat(BLOCK, number, floor=2 * number)) for number in (1, 2)]
    register = rcn(tmp_path, [*twins, replace(twins[0], id="again")])
    mine = [row(BLOCK.centre + 9, price=400_000, usable_area_m2=area, floor=2) for area in (50, 61)]
    metraz.load(register, sales_csv(tmp_path / "mine.csv", mine))
    counted = "select usable_area_m2, floor from metraz.flat_sales where duplicate_of is null order by 1, 2"
    assert metraz.db.execute(counted).fetchall() == [(50, 2), (50, 4), (61, 2)]
    metraz.run("forget", register, "--unload")
    assert metraz.db.execute(counted).fetchall() == [(50, 2), (61, 2)]


def test_an_exclusion_holds_one_flat_through_a_reload(metraz, tmp_path):
    sales = [deed(number, 400_000, flat(BLOCK, number)) for number in (1, 2, 3)]
    metraz.load(rcn(tmp_path, sales))
    metraz.run("exclude", f"{BLOCK.cadastral_id}.2_LOK", "--reason", "a ruin")
    metraz.load(rcn(tmp_path, [replace(each, version="2025-09-01T12:00:00", total=410_000) for each in sales]))
    assert metraz.value("select array_agg(flat_number) from metraz.flat_sales where excluded_because = 'a ruin'") == [
        "2"
    ]


def test_an_outlying_price_is_flagged_in_the_view(metraz, tmp_path):
    prices = [400_000 + 5000 * number for number in range(1, 11)] + [90_000, 4_000_000]
    metraz.load(rcn(tmp_path, [deed(n, price, flat(BLOCK, n)) for n, price in enumerate(prices, 1)]))
    flagged = "select array_agg(price order by price) from metraz.flat_sales where 'outlying_price' = any (flags)"
    assert metraz.value(flagged) == [90_000, 4_000_000]


@pytest.mark.parametrize(
    "cells",
    [
        {"property_kind": "flat", "usable_area_m2": 48.5, "rooms": 2, "floor": 3},
        {"Rodzaj": "mieszkanie", "Powierzchnia": "48,5", "Liczba pokoi": "2", "Kondygnacja": "3"},
        {"Pow. lokalu [m2]": "48,50 m2", "Pokoje": "2 pok.", "Piętro": "II"},
        {"Powierzchnia użytkowa lokalu": 48.5, "Liczba izb": "2,0", "PIĘTRO": "2/4"},
    ],
)
def test_a_table_of_flats_reads_the_same_under_any_usual_headings(metraz, tmp_path, cells):
    metraz.load(sales_csv(tmp_path / "mine.csv", [row(BLOCK.centre, **cells)]))
    found = metraz.db.execute("select usable_area_m2, rooms, floor, other_columns from metraz.flat_sales").fetchall()
    assert found == [(48.5, 2, 3, None)]


def test_a_table_s_flat_numbers_tell_twins_apart(metraz, tmp_path):
    rows = [row(BLOCK.centre, usable_area_m2=50, **{"Nr lokalu": number}) for number in (4, "5A")]
    metraz.load(sales_csv(tmp_path / "mine.csv", rows))
    assert metraz.value(
        "select array_agg(flat_number order by flat_number) from metraz.flat_sales where flags = '{}'"
    ) == ["4", "5a"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"Adres": "Długa 1 m. 32"}, [(400_000, [])]),
        ({"Kondygnacja": 2}, [(400_000, [])]),
        ({"Rodzaj": "mieszkanie z garażem"}, [(400_000, ["with_extras"])]),
        ({"Piętro": -1, "usable_area_m2": 18}, []),
        ({"Rodzaj": "mieszkanie", "Rynek": "pierwotny", "price": "", "Cena netto": 400_000}, [(432_000, [])]),
        ({}, []),
    ],
)
def test_a_table_s_row_in_a_block_is_never_a_house(metraz, tmp_path, cells, expected):
    mine = row(BLOCK.centre, **{"price": 400_000, "usable_area_m2": 50} | cells)
    metraz.load(bdot10k(tmp_path, [BLOCK]), sales_csv(tmp_path / "mine.csv", [mine]))
    assert metraz.db.execute("select price, flags from metraz.flat_sales").fetchall() == expected
    assert metraz.count("house_sales") == 0


def test_the_register_s_addresses_place_a_table_s_flats_and_a_rounded_copy_counts_once(metraz, tmp_path):
    mine = [
        {"sold_on": "2025-06-01", "price": 494_000, "Adres": f"Długa 1/{number}", "Metraż": area_m2, "Piętro": 1}
        for number, area_m2 in ((7, "70,7"), (41, "50,7"))
    ]
    register = rcn(tmp_path, [deed("a", 493_900, flat(BLOCK, 7, 70.68))])
    metraz.load(sales_csv(tmp_path / "mine.csv", mine))
    metraz.load(register)
    found = metraz.db.execute("select flat_number, flags from metraz.flat_sales order by 1, 2").fetchall()
    assert found == [("41", []), ("7", []), ("7", ["duplicate"])]
    assert "Usable area: 50.7 m²" in metraz.run("estimate", "Długa 1 m. 041").stdout


def test_resales_among_dear_new_flats_are_no_outliers(metraz, tmp_path):
    new = [deed(n, 750_000 + n, flat(BLOCK, n), market=1) for n in range(1, 81)]
    metraz.load(rcn(tmp_path, new + [deed(n, 350_000 + n, flat(block(2), n)) for n in range(100, 130)]))
    assert metraz.count("flat_sales where 'outlying_price' = any (flags)") == 0


@given(st.integers(0, 19))
def test_a_piętro_is_one_below_its_kondygnacja(piętro):
    assert typed_floor(piętro, 0) == typed_floor(f"{piętro} p.", 1) == typed_floor(piętro + 1, 1) == piętro + 1
    assert typed_floor("Parter", piętro % 2) == 1
