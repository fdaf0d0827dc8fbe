"""Real houses in Łomża, with the results that an appraiser expects."""

import re

import pytest
from openpyxl import load_workbook
from programs import recalculated

ON_DATE = ("--date", "2025-11-30")
WIERZBOWA = "Łomża, Wierzbowa 21"


@pytest.fixture
def cases(shared):
    return shared.parent / "cases/valuing"


@pytest.fixture
def lomza(metraz, shared):
    metraz.load(*sorted(shared.glob("rcn/lomza*.gml")))
    return metraz


def evidence(metraz, subject):
    """What is printed from the comparables to the trend."""
    return re.search(r"\d+ comparable sales.*Trend: [^\n]*", valued(metraz, subject), re.DOTALL)[0]


def valued(metraz, subject):
    return metraz.run("value", subject, *ON_DATE).stdout


def model_price(metraz):
    return re.search("Price model: .*", valued(metraz, WIERZBOWA))[0]


def test_middle_grades_give_the_mean(lomza, tmp_path):
    lomza.run("value", WIERZBOWA, *ON_DATE, "--out", tmp_path / "report.xlsx")
    named = recalculated(load_workbook(tmp_path / "report.xlsx"), tmp_path)
    assert named("mean_price_unit_value") == pytest.approx(named("mean_price"))
    assert named("mean_price") != pytest.approx((named("lowest_price") + named("highest_price")) / 2, rel=0.05)


@pytest.mark.parametrize("subject", [WIERZBOWA, "53.176401, 22.033602", "5894298, 7569093"])
def test_a_house_s_own_sale_is_shown_apart_however_it_is_named(lomza, subject):
    assert "Its own sale: 2025-04-17" in valued(lomza, subject)
    assert "1 450 000" not in evidence(lomza, subject)


def test_a_copy_of_its_own_sale_changes_nothing(lomza, cases):
    before = evidence(lomza, WIERZBOWA), model_price(lomza)
    lomza.load(cases / "own_copy_4m_off.csv")
    assert (evidence(lomza, WIERZBOWA), model_price(lomza)) == before
    assert valued(lomza, WIERZBOWA).count("Its own sale") == 1


def test_excluding_its_own_sale_changes_nothing(lomza):
    before = model_price(lomza)
    lomza.run("exclude", "206201_1.0003.1892_BUD", "--reason", "its own")
    assert model_price(lomza) == before


def test_farmland_is_no_comparable_for_a_small_plot(lomza):
    assert "8 293" not in evidence(lomza, "Łomża, Działkowa 9C")
    assert re.search("Kraska.*large plot", valued(lomza, "Łomża, Działkowa 9C"))


def test_only_open_market_sales_of_houses_compare(lomza, cases):
    lomza.load(cases / "own_sales_of_several_kinds.xlsx")
    compared = lomza.rows("""
        select c.source_id in (select source_id from metraz.own_transactions) as is_own, c.transaction_kind
        from metraz.house_sales as s, metraz.comparables(s.geom, 174, '2025-11-30', 99) as c
        where s.cadastral_id = '206201_1.0003.1892_BUD'""")
    assert {row["transaction_kind"] for row in compared} == {"open_market"}
    assert lomza.count("own_transactions where property_kind = 'flat'") == 1


def test_sales_with_no_outline_are_placed_by_their_parcels(lomza, open_metraz, shared, tmp_path):
    outlines = """select jsonb_build_object('type', 'FeatureCollection', 'features', jsonb_agg(jsonb_build_object(
                      'type', 'Feature', 'properties', '{}'::jsonb, 'geometry', st_transform(geom, 4326)::jsonb)))::text
                  from (select distinct geom from metraz.source_objects where kind = 'building') as b
                  where st_dimension(geom) = 2"""
    (tmp_path / "footprints.geojson").write_text(lomza.value(outlines))
    building = re.compile(r"<rcn:RCN_Budynek .*?</rcn:RCN_Budynek>", re.DOTALL)
    outline = re.compile(r"<rcn:geometria>.*?</rcn:geometria>", re.DOTALL)
    for path in shared.glob("rcn/lomza*.gml"):
        stripped = building.sub(lambda found: outline.sub("", found[0]), path.read_text("utf-8"))
        (tmp_path / path.name).write_text(stripped, "utf-8")
    bare = open_metraz()
    bare.load(tmp_path)
    assert bare.count("source_objects where kind = 'building' and geom is not null") == 0
    assert bare.count("house_sales where geom is not null") == 40
