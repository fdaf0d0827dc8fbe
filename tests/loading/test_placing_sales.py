"""Sales with no outline, sales with a little more land, and the reason why a transaction is no house sale."""

import re
from dataclasses import replace

import pytest
from fixtures import bdot10k, edit, house, layer, rcn, sale, write

from metraz.demo.market import Premises, SoldProperty
from metraz.demo.town import rectangle
from metraz.readers.sales_table import HIGHEST_VAT_RATE

HOME = house(1)
UNNAMED = replace(HOME, cadastral_id=None)
SHED = house(50, centre=HOME.centre + 11j, length_m=14, width_m=8, function="budynek gospodarczy", cadastral_id=None)


def without_geometry(path, *kinds):
    text = path.read_text()
    for kind in kinds:
        text = re.sub(rf"(</rcn:{kind}>\n)<rcn:geometria>.*\n", r"\1", text)
    return write(path, text)


@pytest.mark.parametrize("order", [1, -1])
def test_a_house_with_no_outline_is_the_one_on_its_parcel(metraz, tmp_path, order):
    register = without_geometry(rcn(tmp_path, [sale(HOME)]), "idBudynku")
    for source in [register, buildings := bdot10k(tmp_path, [UNNAMED, SHED, house(2)])][::order]:
        metraz.load(source)
    found = metraz.row("select covered_area_m2, estimate_basis, flags from metraz.house_sales")
    assert list(found.values()) == [108, "footprint, storeys", ["placed_by_parcel"]]
    metraz.run("forget", buildings, "--unload")
    assert metraz.value("select why_no_sale from metraz.transactions") == "size_unknown"


def test_of_two_houses_on_the_parcel_neither_is_guessed(metraz, tmp_path):
    features = [(HOME, {"id": 1}), (SHED, {"id": 2})]
    metraz.load(without_geometry(rcn(tmp_path, [sale(HOME)]), "idBudynku"), layer(tmp_path / "mine.geojson", features))
    found = metraz.row("select usable_area_m2, flags, geom is not null as is_placed from metraz.house_sales")
    assert list(found.values()) == [None, ["building_unclear"], True]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("lacking", [(), ("idBudynku",)])
def test_a_sale_with_only_ids_borrows_another_transaction_s_outlines(metraz, tmp_path, order, lacking):
    bare = without_geometry(
        rcn(tmp_path, [sale(HOME, 700_000, id="old", sold_on="2020-01-01")], "old.gml"), "idBudynku", "idDzialki"
    )
    lender = without_geometry(rcn(tmp_path, [sale(HOME)]), *lacking)
    metraz.load(bdot10k(tmp_path, [UNNAMED]))
    for source in [bare, lender][::order]:
        metraz.load(source)
    assert metraz.count("house_sales where building_id is not null") == 2
    metraz.run("forget", lender, "--unload")
    assert metraz.count("house_sales") == 0


def test_a_building_numbered_on_the_sale_s_parcel_is_its_house(metraz, tmp_path):
    metraz.load(without_geometry(rcn(tmp_path, [sale(HOME)]), "idBudynku", "idDzialki"))
    metraz.load(bdot10k(tmp_path, [replace(HOME, cadastral_id="149901_1.0001.1.2_BUD")]))
    assert metraz.value("select covered_area_m2 from metraz.house_sales") == 108


def land(length_m, width_m, north_m=20, **facts):
    return SoldProperty(plot=rectangle(HOME.centre + north_m * 1j, length_m, width_m), kind=1, **facts)


@pytest.mark.parametrize(
    ("others", "price", "plot_m2"),
    [
        ([land(20, 3)], 900_000, 660),
        ([land(150, 4)], 900_000, 1200),
        ([land(200, 10, share="1/12")], 900_000, 600),
        ([land(20, 3), land(200, 10, 30, share="1/12")], 900_000, 660),
        ([land(20, 30, 30)], None, 600),
        ([land(20, 3, 2000)], None, 600),
        ([land(20, 10, price=300_000)], None, 600),
        ([land(20, 14, 22), land(20, 14, 36)], None, 600),
    ],
)
def test_a_strip_or_a_share_of_a_road_leaves_the_house_its_price(metraz, tmp_path, others, price, plot_m2):
    metraz.load(rcn(tmp_path, [sale(HOME, total=900_000, properties=(SoldProperty(HOME, HOME.plot), *others))]))
    found = metraz.row("select price, plot_area_m2, 'with_minor_land' = any (flags) from metraz.house_sales")
    assert list(found.values()) == [price, plot_m2, bool(price)]


def test_the_strip_may_be_another_transaction_of_the_same_deed(metraz, tmp_path):
    strip = sale(HOME, deed="A 1", id="strip", properties=(land(20, 3),))
    metraz.load(rcn(tmp_path, [sale(HOME, deed="A 1"), strip]))
    assert metraz.row("select price, flags from metraz.house_sales") == {"price": 800_000, "flags": ["with_minor_land"]}


def test_every_transaction_is_a_house_sale_or_says_why_not_and_a_load_counts_them(metraz, tmp_path):
    deeds = {
        None: sale(house(1)),
        "premises": sale(house(2), sold={"kind": 4, "premises": (Premises(14, function=5),)}),
        "share": sale(house(4), sold={"share": "1/2"}),
        "no_house": sale(house(5), sold={"building": None}),
        "not_a_house_size": sale(house(6, length_m=60)),
        "unknown_kind": sale(house(7), sold={"kind": 11}),
        "missing_parts": sale(house(8), properties=()),
    }
    told = metraz.load(rcn(tmp_path, deeds.values()))
    assert "1 in house_sales" in told and "1 of premises" in told and "1 of a share" in told
    assert metraz.value("select array_agg(why_no_sale order by source_id) from metraz.transactions") == list(deeds)


@pytest.mark.parametrize("written", ["8.00", "0.08", "64000.00"])
def test_a_rate_in_the_register_s_vat_is_not_an_amount(metraz, tmp_path, written):
    metraz.load(edit(rcn(tmp_path, [sale(HOME, 864_000, market=1, vat=1)]), "VAT>1.00", f"VAT>{written}"))
    assert metraz.value(
        "select array(select vat from metraz.house_sales union select vat from metraz.transactions)"
    ) == [64_000]


def test_the_table_reader_and_the_database_part_rates_from_amounts_alike(metraz):
    is_rate = "select metraz._is_vat_rate(%s::numeric)"
    assert metraz.value(is_rate, HIGHEST_VAT_RATE) and not metraz.value(is_rate, HIGHEST_VAT_RATE + 0.01)
