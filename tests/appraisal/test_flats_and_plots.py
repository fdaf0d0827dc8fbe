"""Comparables, prices and reports of flats and plots."""

import csv
from collections import Counter
from datetime import timedelta
from statistics import mean

import numpy as np
import psycopg
import pytest
from fixtures import TODAY, bare, bdot10k, block, deed, egib, flat, house, prg, rcn, sale
from lxml import html
from openpyxl import load_workbook
from programs import recalculated

from metraz.demo.town import TOWN

HOME, NEXT_DOOR, TOWER = block(1), block(2), block(0, recorded_storeys=11)


def sold(building, numbers, zloty_per_m2=8000, **facts):
    """Flat n has 40 + n % 20 m², and was sold 3n days ago."""
    return [
        deed(
            f"{building.number}-{n}",
            zloty_per_m2 * (40 + n % 20),
            flat(building, n, 40 + n % 20, floor=1 + n % 5, rooms=2),
            sold_on=TODAY - timedelta(3 * n),
            **facts,
        )
        for n in numbers
    ]


def flats(metraz, options="", place=HOME.centre, area_m2=50.5):
    query = f"select * from metraz.comparable_flats(st_point(%s, %s), %s, %s {options})"
    return metraz.rows(query, place.real, place.imag, area_m2, TODAY)


def plots(metraz, options="", number=0):
    place = sum(bare(number).plot[:4]) / 4
    query = f"select * from metraz.comparable_plots(st_point(%s, %s), 900, %s {options})"
    return metraz.rows(query, place.real, place.imag, TODAY)


def test_the_same_building_comes_first_and_then_one_like_it(metraz, tmp_path):
    sales = [*sold(HOME, range(8, 12)), *sold(NEXT_DOOR, range(8, 12)), *sold(TOWER, range(8, 12))]
    metraz.load(rcn(tmp_path, sales), bdot10k(tmp_path, [HOME, NEXT_DOOR, TOWER]))
    found = flats(metraz, place=HOME.centre + 18)
    assert [each["house_number"] for each in found] == ["1"] * 4 + ["2"] * 4 + ["0"] * 4
    assert found[0]["distance_m"] == 0 and found[0]["adjusted_price_per_m2"] == 8000


def test_a_like_floor_and_size_rank_higher(metraz, tmp_path):
    facts = {1: (50, 4), 2: (50, 1), 3: (85, 4)}
    metraz.load(rcn(tmp_path, [deed(n, 8000 * m2, flat(HOME, n, m2, floor=floor)) for n, (m2, floor) in facts.items()]))
    assert flats(metraz, ", floor => 4")[0]["flat_number"] == "1"
    assert flats(metraz, ", floor => 1")[0]["flat_number"] == "2"
    assert flats(metraz, ", floor => 4", area_m2=84)[0]["flat_number"] == "3"


def test_one_developer_s_batch_fills_half_and_every_other_sale_has_its_reason(metraz, tmp_path):
    sales = [*sold(HOME, range(1, 61), market=1), *sold(NEXT_DOOR, range(1, 9), market=1), *sold(TOWER, [1, 2])]
    metraz.load(rcn(tmp_path, sales))
    taken, everything = flats(metraz), flats(metraz, ", with_left_out => true")
    assert Counter(each["house_number"] for each in taken) == {"1": 6, "2": 6}
    assert [each["id"] for each in everything if not each["left_out"]] == [each["id"] for each in taken]
    reasons = Counter(each["left_out_code"] for each in everything)
    assert reasons == {None: 12, "same_batch": 26, "newer_in_building": 30, "secondary_market": 2}
    assert (taken[0]["adjusted_price_per_m2"], float(taken[0]["adjusted_net_price_per_m2"])) == (8000, 7407.41)
    assert {each["house_number"] for each in flats(metraz, ", restore => '{same_batch}'")} == {"1"}
    assert "60" in [each["flat_number"] for each in flats(metraz, ", restore => '{1-60}'")]


def test_an_old_block_is_not_compared_with_the_new_one_next_door(metraz, tmp_path):
    metraz.load(rcn(tmp_path, [*sold(NEXT_DOOR, range(1, 30), 12_000, market=1), *sold(block(9), range(1, 5))]))
    assert {each["market"] for each in flats(metraz)} == {"secondary"}
    assert {each["market"] for each in flats(metraz, place=NEXT_DOOR.centre)} == {"primary"}


def test_a_dear_batch_that_sold_later_is_no_trend(metraz, tmp_path):
    earlier, later = sold(HOME, range(120, 200, 3), market=1), sold(NEXT_DOOR, range(1, 80, 3), 11_000, market=1)
    metraz.load(rcn(tmp_path, earlier + later))
    assert flats(metraz)[0]["trend_pct_per_year"] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("naming", [", flat => '77'", f", flat => '{HOME.cadastral_id}.77_LOK'", ""])
def test_a_flat_s_own_sale_is_never_evidence(open_metraz, tmp_path, naming):
    others = sold(HOME, range(1, 15))
    answers = []
    for own in ([], [deed("own", 600_000, flat(HOME, 77, 50.5))]):
        metraz = open_metraz()
        metraz.load(rcn(tmp_path, others + own))
        query = f"select estimate from metraz.estimate_flat_price(st_point(%s, %s), 50.5, %s {naming})"
        price = metraz.value(query, HOME.centre.real, HOME.centre.imag, TODAY)
        answers.append((price, [each["flat_number"] for each in flats(metraz, naming)]))
    assert answers[0] == answers[1] and answers[0][0] == pytest.approx(404_000, rel=0.02)


@pytest.mark.parametrize(
    "call",
    [
        "comparable_flats(st_point(0, 0), 0)",
        "comparable_flats(st_point(640000, 560000), 50, floor => 900)",
        "comparable_flats(st_point(640000, 560000), 50, market => 'new')",
        "estimate_flat_price(st_point(640000, 560000), 50, market => 'new')",
        "comparable_plots(st_point(640000, 560000), -1)",
        "estimate_plot_price(st_point(640000, 560000), 900, zoning => 'nice')",
    ],
)
def test_a_wrong_argument_is_named(town, call):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="must be"):
        town.rows(f"select * from metraz.{call}")


@pytest.mark.parametrize("arguments", ["null, 50", "st_point(640000, 560000), null", "'point empty'::geometry, 50"])
def test_an_unknown_subject_gives_nothing(town, arguments):
    for kind in ("flat", "plot"):
        assert town.rows(f"select * from metraz.comparable_{kind}s({arguments})") == []
        assert "unknown" in town.row(f"select * from metraz.estimate_{kind}_price({arguments})")["note"]


def test_the_town_s_flats_are_priced_near_what_they_then_sold_for(town):
    found = town.rows(
        """select s.price::float8, p.* from (select * from metraz.flat_sales where sold_on > '2025-06-01') as s,
           metraz.estimate_flat_price(s.geom, s.usable_area_m2, '2025-06-01', s.rooms, s.floor, s.market) as p"""
    )
    assert np.median([abs(each["estimate"] / each["price"] - 1) for each in found]) < 0.08
    assert mean(each["low"] <= each["price"] <= each["high"] for each in found) > 0.8
    for each in found:
        factors = [factor for name, factor in each.items() if name.endswith("_factor")]
        assert each["estimate"] == pytest.approx(each["base_price"] * np.prod(factors), abs=2)
        assert each["vat"] == pytest.approx(
            each["estimate"] * 0.08 / 1.08 * (each["priced_market"] == "primary"), abs=1
        )


def test_plots_agree_in_zoning_and_roads_slivers_and_farmland_never_pass(metraz, tmp_path):
    others = {
        "different_zoning": {"zoning": "U"},
        "zoning_not_stated": {},
        "farmland": {"zoning": "R"},
        "road": {"zoning": "MN", "land_use": 4},
        "sliver": {"zoning": "MN", "length_m": 150, "width_m": 6},
    }
    sales = [deed(code, 180_000, bare(n, **facts)) for n, (code, facts) in enumerate(others.items(), 1)]
    metraz.load(rcn(tmp_path, [*sales, *(deed(n, 180_000, bare(n, zoning="MN")) for n in range(6, 10))]))
    found = plots(metraz, ", zoning => 'mn', with_left_out => true")
    assert {each["left_out_code"] for each in found if each["left_out_code"] == each["source_id"]} == set(others)
    assert {each["zoning"] for each in plots(metraz)} == {"MN"}
    assert [each["source_id"] for each in plots(metraz, ", zoning => 'teren rolniczy'")] == ["farmland"]
    assert len(plots(metraz, ", zoning => 'MN', restore => '{different_zoning, zoning_not_stated}'")) == 6
    assert [each["source_id"] for each in plots(metraz, number=6)] == ["7", "8", "9"]


@pytest.mark.parametrize(("zoning", "area_m2", "zloty_per_m2"), [("MN", 900, 220), ("R", 9000, 9), ("KD", 900, None)])
def test_the_town_s_land_is_priced_by_its_zoning(town, zoning, area_m2, zloty_per_m2):
    query = "select estimate from metraz.estimate_plot_price(st_point(640000, 560000), %s, %s, %s)"
    assert town.value(query, area_m2, TODAY, zoning) == (
        zloty_per_m2 and pytest.approx(zloty_per_m2 * area_m2, rel=0.1)
    )


@pytest.fixture
def street(metraz, tmp_path):
    """Flats, houses and plots, with a parcel that is vacant."""
    homes = [house(n) for n in range(1, 14)]
    sales = [
        *sold(HOME, range(1, 15)),
        *map(sale, homes),
        *(deed(n, 180_000, bare(n, zoning="MN")) for n in range(1, 15)),
    ]
    metraz.load(rcn(tmp_path, sales))
    metraz.add_maps = lambda: metraz.load(
        bdot10k(tmp_path, [HOME, NEXT_DOOR, *homes]),
        prg(tmp_path, [HOME, NEXT_DOOR, *homes]),
        egib(tmp_path, [*homes, house(20)]),
    )
    metraz.value_of = lambda *words: metraz.run("value", *words, "--date", TODAY).stdout
    return metraz


def test_a_flat_is_named_in_any_usual_way_and_never_valued_as_a_house(street):
    for with_maps in (False, True):
        if with_maps:
            street.add_maps()
        for name in (f"{TOWN}, Długa 1/12", "ul. dluga 1 m. 12", f"{HOME.cadastral_id}.12_lok"):
            told = street.value_of(name)
            assert told.startswith(f"Flat {HOME.cadastral_id}.12_LOK") and "Usable area: 52 m²" in told
            assert "Its own sale" in told and "mean 8 000" in told
        for name in ("Długa 1/99", "Długa 1", HOME.cadastral_id, f"{HOME.centre.real + 15}, {HOME.centre.imag}"):
            assert "Give --area" in street.refusal("value", name)
            assert street.value_of(name, "--area", 50.5).startswith("Flat")
    assert street.value_of("Długa 2/5", "--area", 50.5).startswith(f"Flat {TOWN}, Długa 2 m. 5")
    assert "--kind house" in street.refusal("value", "Polna 3/2")
    assert "never valued as a house" in street.refusal("value", f"{HOME.cadastral_id}.12_LOK", "--kind", "house")
    assert "a flat, which has no --footprint" in street.refusal("value", "Długa 1/12", "--footprint", 100)
    assert "a house, which has no --min-floor" in street.refusal("value", "Polna 3", "--min-floor", 2)


def test_a_report_names_a_limit_of_zero_among_its_criteria(street, tmp_path):
    street.value_of("Długa 1/12", "--min-floor", 0, "--lang", "en", "--out", path := tmp_path / "report.html")
    assert "storey: 0–…" in path.read_text()


def test_bare_land_is_valued_as_a_plot_unless_a_house_is_described(street):
    told = street.value_of(bare(3).parcel_id)
    assert "zoned for houses" in told and "Its own sale" in told and "mean 200" in told
    street.add_maps()
    vacant = house(20).cadastral_id.removesuffix("_BUD")
    assert "is assumed" in street.value_of(vacant) and "is assumed" not in street.value_of(vacant, "--zoning", "MN")
    assert "Usable area" in street.value_of(vacant, "--footprint", 108)


@pytest.mark.parametrize(
    ("name", "heading", "area_m2", "zloty_per_m2"),
    [("Długa 1/12", "Lokal i budynek", 52, 8000), (bare(3).parcel_id, "Działka", 900, 200)],
)
def test_each_kind_gets_every_report(street, tmp_path, name, heading, area_m2, zloty_per_m2):
    paths = {suffix: tmp_path / f"report.{suffix}" for suffix in ("html", "xlsx", "csv", "gpkg")}
    street.value_of(name, *(word for path in paths.values() for word in ("--out", path)))
    page = html.parse(paths["html"]).getroot()
    assert page.xpath("//h2")[0].text == heading and len(page.xpath("//svg")) == 4
    assert "Długa 1" not in paths["html"].read_text() and "dom" not in page.body.text_content().split()
    assert len(list(csv.DictReader(paths["csv"].read_text("utf-8-sig").splitlines()))) == 12
    named = recalculated(load_workbook(paths["xlsx"]), tmp_path)
    assert named("mean_price_value") == pytest.approx(area_m2 * zloty_per_m2, rel=1e-3) and not named.errors
    for path in (paths["xlsx"], paths["csv"], paths["gpkg"]):
        assert "Metraż's own results" in street.refusal("load", path)
