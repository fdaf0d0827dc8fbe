"""What the price register's county GML turns into."""

import math
import re
from dataclasses import replace
from datetime import date

import pytest
from fixtures import bdot10k, edit, house, rcn, sale, write

from metraz.demo.market import Premises, SoldProperty

HOME = house(1)
MEADOW = SoldProperty(plot=house(9).plot, kind=1)


def with_others(*others, own_price, total=900_000):
    return replace(sale(HOME), total=total, properties=(SoldProperty(HOME, HOME.plot, own_price), *others))


def sold(metraz, path):
    metraz.load(path)
    return metraz.row("select *, st_x(geom) as x, st_y(geom) as y from metraz.house_sales")


def test_a_house_sale_in_full(metraz, tmp_path):
    found = sold(metraz, rcn(tmp_path, [sale(HOME, stated=160)]))
    expected = {
        "price": 800_000,
        "sold_on": date(2025, 6, 1),
        "plot_area_m2": 600,
        "usable_area_m2": 160,
        "price_per_m2": 5000,
    }
    assert found.items() >= {**expected, "usable_area_source": "register", "street": "Polna", "flags": []}.items()
    assert complex(found["x"], found["y"]) == pytest.approx(HOME.centre, abs=0.1)
    assert metraz.value("select count(*) from metraz.source_transactions t where t::text like '%%NOTARY%%'") == 0


@pytest.mark.parametrize(
    ("deed", "price"),
    [
        (with_others(own_price=None), 900_000),
        (with_others(own_price=0), 900_000),
        (with_others(MEADOW, own_price=850_000), 850_000),
        (with_others(MEADOW, own_price=None), None),
        (with_others(MEADOW, own_price=900_000), None),
        (with_others(replace(MEADOW, price=0), own_price=900_000), None),
        (with_others(own_price=900_000_000), None),
        (with_others(own_price=None, total=None), None),
    ],
)
def test_a_deed_s_total_is_a_house_s_price_only_if_nothing_else_was_sold(metraz, tmp_path, deed, price):
    assert sold(metraz, rcn(tmp_path, [deed]))["price"] == price


def test_one_deed_entered_as_two_transactions_prices_neither(metraz, tmp_path):
    assert sold(metraz, rcn(tmp_path, [sale(HOME, deed="A 1/2025")]))["price"] == 800_000
    metraz.load(rcn(tmp_path, [sale(house(2), deed="A 1/2025")]))
    assert metraz.value("select array_agg(price) from metraz.house_sales") == [None, None]


def test_one_sale_entered_twice_is_flagged_once(metraz, tmp_path):
    metraz.load(rcn(tmp_path, [sale(HOME, deed="A 1"), sale(HOME, deed="A 1", id="twice")]))
    assert metraz.value("select array_agg(flags::text order by source_id) from metraz.house_sales") == [
        "{}",
        "{duplicate}",
    ]


@pytest.mark.parametrize(
    "deed",
    [
        *(sale(HOME, sold={"share": share}) for share in ("1/2", "7182/225250", "11/1", "2", "1/1/2", "0/0")),
        sale(HOME, sold={"kind": 4, "premises": (Premises(50),)}),
        sale(HOME, sold={"kind": 1}),
        sale(HOME, sold={"premises": (Premises(50),)}),
        sale(house(1, length_m=60)),
        sale(house(1, length_m=2)),
        with_others(SoldProperty(HOME, kind=4, premises=(Premises(50),)), own_price=1000),
    ],
)
def test_shares_flats_and_blocks_are_not_house_sales(metraz, tmp_path, deed):
    metraz.load(rcn(tmp_path, [deed]))
    assert (metraz.count("transactions"), metraz.count("house_sales")) == (1, 0)


def test_a_small_block_stops_being_a_house_when_bdot10k_says_what_it_is(metraz, tmp_path):
    metraz.load(rcn(tmp_path, [sale(HOME)]), bdot10k(tmp_path, [replace(HOME, function="budynek wielorodzinny")]))
    assert metraz.count("house_sales") == 0


@pytest.mark.parametrize(
    ("deed", "flags"),
    [
        (sale(HOME, sold={"share": ""}), ["share_unstated"]),
        (sale(HOME, sold={"share": "100 / 100"}), []),
        (sale(HOME, stated=108.5), ["area_repeats_footprint"]),
        (sale(HOME, stated=0), ["zero_area"]),
        (sale(HOME, stated=1600), ["impossible_area"]),
        (sale(HOME, 2), ["token_price"]),
        *((sale(HOME, sold_on=day), ["impossible_date"]) for day in ("1900-01-01", "2913-05-01", "0209-05-01")),
        (sale(HOME, sold_on="2025-02-30"), ["no_date"]),
    ],
)
def test_doubtful_figures_are_flagged_and_kept(metraz, tmp_path, deed, flags):
    found = sold(metraz, rcn(tmp_path, [deed]))
    assert (found["flags"], found["usable_area_source"]) == (flags, "estimate")


@pytest.mark.parametrize(
    ("written", "has_polygon", "plot_m2", "doubtful"),
    [
        ('"ha">600.00', True, 600, False),
        ('"ha">0.0605', True, 605, False),
        ('"m2">605', True, 605, False),
        ('"ha">0.00', True, 600, False),
        ('"ha">42', True, 600, True),
        ('"ha">0.0605', False, 605, False),
        ('"m2">42', False, 42, False),
        ('"ha">605.00', False, 605, True),
        ('"ha">42', False, None, True),
    ],
)
def test_plot_units_are_checked_against_the_polygon(metraz, tmp_path, written, has_polygon, plot_m2, doubtful):
    path = edit(rcn(tmp_path, [sale(HOME)]), '"ha">600.00', written)
    if not has_polygon:
        write(path, re.sub(r"(</rcn:idDzialki>\n)<rcn:geometria>.*", r"\1", path.read_text()))
    found = sold(metraz, path)
    assert found["plot_area_m2"] == (plot_m2 and pytest.approx(plot_m2, abs=1))
    assert ("doubtful_plot_area" in found["flags"]) == doubtful


@pytest.mark.parametrize("turn", [1, -1])
def test_an_arc_is_followed_whichever_way_it_turns(metraz, tmp_path, turn):
    north, east = 5_890_000, 7_570_000
    ring = f"""<gml:Ring><gml:curveMember><gml:Curve><gml:segments>
        <gml:Arc><gml:posList> {north - 8} {east} {north} {east + 8 * turn} {north + 8} {east}</gml:posList></gml:Arc>
        <gml:LineStringSegment><gml:posList>{north + 8} {east} {north - 8} {east}</gml:posList></gml:LineStringSegment>
        </gml:segments></gml:Curve></gml:curveMember></gml:Ring>"""
    path = rcn(tmp_path, [sale(HOME)])
    write(path, re.sub("<gml:LinearRing>.*?</gml:LinearRing>", ring, path.read_text(), count=1))
    assert sold(metraz, path)["covered_area_m2"] == pytest.approx(math.pi * 32, rel=0.002)


def test_schema_1_5_with_inline_addresses_and_hashed_links_reads_alike(open_metraz, tmp_path):
    path = rcn(tmp_path, [sale(HOME)])
    old, new = open_metraz(), open_metraz()
    old.load(path)
    text = path.read_text()
    address = re.search(r"<gml:featureMember>(<rcn:RCN_Adres.*?</rcn:RCN_Adres>)</gml:featureMember>", text, re.S)
    inline = re.sub(r' gml:id="\w+"', "", address[1])
    text = re.sub(
        "<rcn:adresBudynku .*/>", f"<rcn:adresBudynku>{inline}</rcn:adresBudynku>", text.replace(address[0], "")
    )
    text = text.replace(
        "urn:gugik:specyfikacje:gmlas:rejestrcennieruchomosci:1.0", "https://geoportal.gov.pl/schemas/rcn/1.5"
    )
    new.load(write(path, text.replace("rcn:", "rcw:").replace("xmlns:rcn", "xmlns:rcw").replace('href="', 'href="#')))
    assert new.state() == old.state()


def test_the_newest_version_wins_and_the_sale_keeps_its_key(metraz, tmp_path):
    first = sold(metraz, rcn(tmp_path, [sale(HOME)], "old.gml"))
    newer = sale(HOME, 820_000, id="SALE-OF-1", version="2025-08-01T00:00:00")
    assert "1 changed" in metraz.load(rcn(tmp_path, [newer]))
    assert "1 older" in metraz.load(tmp_path / "old.gml")
    assert metraz.row("select id, price from metraz.house_sales") == {"id": first["id"], "price": 820_000}


def test_a_copy_with_broken_links_does_not_replace_a_whole_one(metraz, tmp_path):
    metraz.load(rcn(tmp_path, [sale(HOME)]))
    before = metraz.state()
    metraz.load(edit(tmp_path / "rcn.gml", 'href="n0_0_b0"', 'href="gone"'))
    assert metraz.state() == before


def test_a_broken_building_is_rejected_and_its_transaction_kept(metraz, tmp_path):
    path = edit(rcn(tmp_path, [sale(HOME), sale(house(2))]), "<gml:posList>", "<gml:posList>x ")
    assert "2 added, 0 changed, 0 unchanged, 1 rejected" in metraz.load(path)
    assert metraz.value("select source_id from metraz.rejected") == HOME.cadastral_id
    assert (metraz.count("transactions where 'missing_parts' = any (flags)"), metraz.count("house_sales")) == (1, 1)


def test_a_sale_with_an_impossible_date_is_not_the_latest(metraz, tmp_path):
    deeds = [sale(HOME, stated=150), sale(HOME, stated=60, sold_on="2913-01-01", id="odd")]
    metraz.load(rcn(tmp_path, deeds), bdot10k(tmp_path, [HOME]))
    assert metraz.value("select usable_area_m2 from metraz.buildings") == 150
