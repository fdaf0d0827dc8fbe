import re
from dataclasses import replace
from datetime import date, timedelta

import psycopg
import pytest
from fixtures import TODAY, bdot10k, house, rcn, sale

from metraz.appraisal.results import LeftOut
from metraz.demo.market import YEARLY_GROWTH
from metraz.demo.town import CENTRE, rectangle

HERE = "st_point(640000, 560050, 2180)"


def ordinary(count=13):
    return [sale(house(number), 800_000 + 5000 * number, stated=140) for number in range(1, count + 1)]


def numbers(metraz, arguments=""):
    """House numbers of the comparables, best first."""
    query = f"select house_number::int as n from metraz.comparables({HERE}, 140, '{TODAY}' {arguments})"
    return [row["n"] for row in metraz.rows(query)]


def odd(price=800_000, **facts):
    """A sale nearer than any ordinary one."""
    home = facts.pop("home", house(99, centre=CENTRE + 20j))
    return sale(home, price, **{"stated": 140, **facts})


NEAR = house(99, centre=CENTRE + 20j)


@pytest.mark.parametrize(
    ("deed", "reason", "lets_in"),
    [
        (odd(sold_on=TODAY + timedelta(1)), "after the valuation date", None),
        (odd(sold_on=date(2023, 11, 30)), "too old", "sold_from => '2023-01-01'"),
        (odd(sold_on="2913-01-01"), "no usable date", None),
        (odd(2), "no price of its own", None),
        (odd(45_000), "outlying price", "restore => '{outlying price}'"),
        (odd(4_000_000), "outlying price", "restore => '{sale-of-99}'"),
        (odd(kind=4), "special terms", "restore => '{special terms}'"),
        (odd(kind=6), "special terms", f"restore => '{{{NEAR.cadastral_id}}}'"),
        (odd(market=1, vat=60_000), "primary market", "market => 'any'"),
        (odd(sold={"right": 2}), "different right", "property_right => 'any'"),
        (odd(sold={"outbuildings": (house(98, length_m=20),)}), "other buildings", "restore => '{other buildings}'"),
        (odd(home=replace(NEAR, plot=rectangle(NEAR.centre, 13, 10))), "small plot", "restore => '{small plot}'"),
        (odd(1_800_000, stated=300), "area", "max_area_m2 => 400"),
    ],
)
def test_a_doubtful_sale_is_left_out_with_its_reason_and_can_be_let_in(metraz, tmp_path, deed, reason, lets_in):
    metraz.load(rcn(tmp_path, [*ordinary(11), deed]))
    assert numbers(metraz) == list(range(1, 12))
    left_out = (
        f"select left_out from metraz.comparables({HERE}, 140, '{TODAY}', "
        "with_left_out => true) where house_number = '99'"
    )
    assert metraz.value(left_out) == reason
    assert (99 in numbers(metraz, f", {lets_in}" if lets_in else ", restore => '{sale-of-99}'")) == bool(lets_in)


@pytest.mark.parametrize("name", ["special_terms", "special terms", " Special Terms "])
def test_a_reason_has_a_code_and_is_restored_by_its_code_or_its_label(metraz, tmp_path, name):
    metraz.load(rcn(tmp_path, [*ordinary(3), odd(kind=4)]))
    query = f"""select left_out, left_out_code
                from metraz.comparables({HERE}, 140, '{TODAY}', restore => array[%s], with_left_out => true)
                where house_number = '99'"""
    for other in ("small_plot", None):
        assert metraz.row(query, other) == {"left_out": "special terms", "left_out_code": "special_terms"}
    assert metraz.row(query, name) == {"left_out": None, "left_out_code": None}


def test_every_code_that_is_given_or_read_has_a_label(metraz):
    rules = metraz.value("""select string_agg(pg_get_functiondef(oid), '') from pg_proc
                            where pronamespace = 'metraz'::regnamespace and proname ~ '^(_why_|_search$)'""")
    given = set(re.findall(r"then '(\w+)'", rules, re.IGNORECASE))
    given |= {"road", "sliver", "farmland"}  # a plot's kind is its reason
    assert set(LeftOut) <= given == set(metraz.value("select metraz._left_out_labels()"))


def test_no_rule_costs_a_function_call_for_each_sale(town):
    """The planner must inline them all."""
    with town.db.transaction():
        town.db.execute("set local track_functions = 'all'")
        found = town.rows(f"select id from metraz.comparables({HERE}, 140, '{TODAY}', 50, with_left_out => true)")
        calls = town.rows("select funcname, calls from pg_stat_xact_user_functions where schemaname = 'metraz'")
    assert len(found) > 50 and calls
    assert [each for each in calls if each["calls"] >= 50] == []


def test_the_search_widens_until_it_has_twelve_and_says_how_far(metraz, tmp_path):
    far = [sale(house(n, centre=CENTRE + 2100 + 100 * n), stated=140) for n in range(4, 30)]
    metraz.load(rcn(tmp_path, ordinary(3) + far))
    found = metraz.rows(f"select * from metraz.comparables({HERE}, 140, '{TODAY}')")
    assert [int(row["house_number"]) for row in found] == list(range(1, 13))
    assert {row["search_radius_m"] for row in found} == {5000}
    assert found[0]["distance_m"] == pytest.approx(abs(40 - 50j), abs=0.2)
    assert numbers(metraz, ", max_distance_m => 1000") == [1, 2, 3]
    assert numbers(metraz, ", max_count => 2") == [1, 2]
    assert len(numbers(metraz, ", max_count => 100")) == 29


def test_size_outranks_nearness_and_a_surer_area_ranks_first(metraz, tmp_path):
    homes = [house(1), house(2), house(3), house(4)]
    deeds = [sale(homes[0], 1_300_000, stated=250), sale(homes[1]), sale(homes[2]), sale(homes[3], stated=140)]
    metraz.load(rcn(tmp_path, deeds), bdot10k(tmp_path, homes[2:3]))
    assert numbers(metraz) == [4, 3, 2, 1]
    assert numbers(metraz, ", allow_estimates => false") == [4, 1]
    assert numbers(metraz, ", min_storeys => 2") == [3]


def test_filters_by_polygon_and_plot(metraz, tmp_path):
    large = house(3, plot=rectangle(house(3).centre, 30, 50))
    metraz.load(rcn(tmp_path, [*ordinary(2), sale(large, stated=140)]))
    assert numbers(metraz, ", within => st_transform(st_makeenvelope(640060, 559900, 640200, 560100, 2180), 4326)") == [
        2,
        3,
    ]
    assert numbers(metraz, ", min_plot_m2 => 1000") == [3]
    assert numbers(metraz, ", max_plot_m2 => 1000") == [1, 2]
    assert numbers(metraz, ", plot_area_m2 => 1500")[0] == 3


def test_a_primary_sale_enters_net_of_vat_or_not_at_all(metraz, tmp_path):
    metraz.load(
        rcn(tmp_path, [sale(house(1), 756_000, stated=140, market=1, vat=56_000), sale(house(2), stated=140, market=1)])
    )
    found = metraz.rows(
        f"select * from metraz.comparables({HERE}, 140, '{TODAY}', market => 'primary', with_left_out => true)"
    )
    assert [(row["adjusted_price_per_m2"], row["left_out"]) for row in found] == [
        (5000, None),
        (None, "VAT not stated"),
    ]


def test_the_subject_s_own_sale_is_shown_apart(metraz, tmp_path):
    metraz.load(rcn(tmp_path, ordinary()))
    output = metraz.run("comparables", house(1).cadastral_id, "--date", "1.12.2025").stdout
    assert "Its own sale: 2025-06-01, 805 000 zł" in output and output.count("805 000") == 1


def test_any_crs_names_the_same_place(town):
    query = "select array_agg(id) from metraz.comparables({}, 140, '2025-12-01')"
    places = (HERE, f"st_transform({HERE}, 4326)", f"st_setsrid({HERE}, 0)")
    assert len({tuple(town.value(query.format(place))) for place in places}) == 1


@pytest.mark.parametrize(
    "arguments",
    ["-5", "0", "'NaN'", "140, market => 'black'", "140, property_right => 'lease'", "140, max_count => -1"],
)
def test_a_wrong_argument_is_refused(town, arguments):
    with pytest.raises(psycopg.errors.InvalidParameterValue):
        town.value(f"select metraz.comparables({HERE}, {arguments})")


@pytest.mark.parametrize("growth", [0, 0.12])
def test_a_trend_is_found_and_applied_only_where_there_is_one(metraz, tmp_path, growth):
    deeds = [
        sale(
            house(n),
            round(800_000 * (1 + growth) ** (-n * 20 / 365.25) * (1 + 0.02 * (1, -1, -1, 1)[n % 4])),
            stated=140,
            sold_on=TODAY - timedelta(n * 20),
        )
        for n in range(1, 31)
    ]
    metraz.load(rcn(tmp_path, deeds))
    found = metraz.rows(f"select * from metraz.comparables({HERE}, 140, '{TODAY}', 30)")
    assert found[0]["trend_low_pct"] < 100 * growth < found[0]["trend_high_pct"] < 100 * growth + 3
    for row in found:
        assert float(row["adjusted_price_per_m2"]) == pytest.approx(800_000 / 140, rel=0.025)
        assert growth or row["adjusted_price_per_m2"] == row["price_per_m2"]


def test_the_town_s_trend_is_within_its_interval(town):
    found = town.rows(f"select * from metraz.comparables({HERE}, 140, '{TODAY}')")[0]
    assert found["trend_low_pct"] < 100 * YEARLY_GROWTH < found["trend_high_pct"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("to old", "outlying price"), ("too_old", "outlying price"), ("77", "no sale"), ("sale-of-99", "cannot mend")],
)
def test_restoring_what_cannot_be_restored_is_an_error(metraz, tmp_path, name, cause):
    metraz.load(rcn(tmp_path, [*ordinary(3), odd(2)]))
    assert cause in metraz.refusal("comparables", house(1).cadastral_id, "--date", TODAY, "--restore", name)


def test_filters_do_not_change_the_trend(town):
    query = (
        f"select distinct trend_pct_per_year from metraz.comparables({HERE}, %s, '{TODAY}', "
        "allow_estimates => %s, max_distance_m => %s)"
    )
    assert town.rows(query, 140, True, 50000) == town.rows(query, 90, False, 900)


def test_a_sale_restored_by_name_is_taken_however_unlike(metraz, tmp_path):
    metraz.load(rcn(tmp_path, [*ordinary(), odd(1_800_000, stated=300)]))
    assert numbers(metraz, ", max_count => 3, restore => '{sale-of-99}'") == [1, 2, 99]


def test_a_point_beside_a_sold_house_s_plot_is_warned_of(metraz, tmp_path):
    metraz.load(rcn(tmp_path, ordinary()))
    assert "this very house" in metraz.run("comparables", "640040 560018", "--area", 140, "--date", TODAY).stdout


def test_a_plot_many_times_the_subject_s_is_left_out(metraz, tmp_path):
    farm = replace(NEAR, centre=CENTRE + 200j, plot=rectangle(CENTRE + 200j, 100, 80))
    metraz.load(rcn(tmp_path, [*ordinary(11), odd(home=farm)]))
    reason = f"""select left_out from metraz.comparables({HERE}, 140, '{TODAY}', 12, %s, with_left_out => true)
                 where plot_area_m2 > 5000"""
    assert [metraz.value(reason, plot_m2) for plot_m2 in (326, None, 2000)] == ["large plot", "large plot", None]
    for lets_in in ("restore => '{large plot}'", "restore => '{sale-of-99}'", "max_plot_m2 => 9000"):
        assert 99 in numbers(metraz, f", plot_area_m2 => 326, {lets_in}")
