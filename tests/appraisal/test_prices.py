from datetime import timedelta

import numpy as np
import pytest
from fixtures import TODAY, house, rcn, sale
from hypothesis import given
from hypothesis import strategies as st

from metraz.demo.market import true_value
from metraz_core.neighbours import nearest_sales
from metraz_core.price_fit import fit_price_model
from metraz_core.prices import predict
from metraz_core.sales import Sales
from metraz_core.splines import Axis
from metraz_training.evaluation.prices import scores

FACTORS = ("area_factor", "plot_factor", "location_factor", "date_factor", "neighbours_factor")


def price(metraz, x=640000, y=560000, area=140, plot=700, day=TODAY):
    return metraz.row("select * from metraz.estimate_price(st_point(%s, %s), %s, %s, %s)", x, y, area, plot, day)


def market(count, seed, area_effect=lambda size: 0.7 * size):
    random = np.random.default_rng(seed)
    x, y, years = random.uniform(0, 4000, count), random.uniform(0, 3000, count), random.uniform(22, 25, count)
    size, plot = random.normal(0, 0.3, count), random.normal(6.5, 0.4, count)
    log_price = 13.5 + area_effect(size) + 0.2 * np.sin(x / 700) + 0.05 * (years - 22) + random.normal(0, 0.1, count)
    return Sales.of(x=x, y=y, log_area=size + 4.9, log_plot=plot, years=years, log_price=log_price)


def predicted(sales, subjects):
    model, residuals = fit_price_model("house", sales)
    return predict(model, subjects, nearest_sales(sales, residuals, subjects))


@given(st.floats(-5, 15), st.integers(1, 9), st.sampled_from([1, 3]))
def test_b_splines_sum_to_one_and_reproduce_a_line(point, segments, degree):
    axis = Axis(0, 10, segments, degree)
    basis = axis.basis(np.array([point]))
    assert basis.value(np.ones(axis.size)) == pytest.approx([1])
    assert basis.value((np.arange(axis.size) - (degree - 1) / 2) * axis.step) == pytest.approx(
        [np.clip(point, 0, 10)], abs=1e-9
    )


@pytest.mark.parametrize("count", [12, 40, 400])
@pytest.mark.parametrize(
    "area_effect", [lambda size: 0.7 * size, lambda size: -size, lambda size: 0.3 * np.sin(8 * size)]
)
def test_price_never_falls_with_area_whatever_the_sales_say(count, area_effect):
    areas = np.linspace(3.5, 6.5, 400)
    subjects = Sales.of(x=areas * 0 + 2000, y=1500, log_area=areas, log_plot=6.5, years=25)
    assert (np.diff(np.log(predicted(market(count, count, area_effect), subjects)["estimate"])) > -1e-9).all()


def test_token_prices_move_nothing_and_intervals_hold():
    sales, later = market(1500, 1), market(800, 2)
    spoilt = sales._replace(log_price=np.where(np.arange(1500) % 25 == 0, np.log(2000), sales.log_price))
    clean, found = predicted(sales, later), predicted(spoilt, later)
    assert np.quantile(np.abs(found["estimate"] / clean["estimate"] - 1), 0.95) < 0.04
    true = np.exp(later.log_price)
    assert 0.85 < np.mean((clean["low"] <= true) & (true <= clean["high"])) < 0.95
    assert np.median(np.abs(clean["estimate"] / true - 1)) < 0.08


def test_identical_sales_in_one_place_give_their_price():
    sales = Sales.of(x=np.full(150, 100), y=100, log_area=4.9, years=25, log_price=np.log(8e5))
    assert predicted(sales, sales)["estimate"] == pytest.approx(8e5, rel=1e-3)


def test_ratio_statistics():
    assert scores(np.array([90.0, 200, 440]), np.array([100.0, 200, 400]))[:5] == ("10.0%", "", "1.00", "6.7", "0.96")


def test_the_town_s_prices_are_near_its_truth_and_add_up(town):
    errors = []
    for home in [each for each in town.buildings if each.true_area_m2][::40]:
        found = price(town, home.centre.real, home.centre.imag, home.true_area_m2, 780)
        assert found["estimate"] == pytest.approx(
            found["base_price"] * np.prod([found[name] for name in FACTORS]), abs=2
        )
        assert found["low"] < found["estimate"] < found["high"] and found["method"] == "splines"
        errors.append(abs(found["estimate"] / true_value(home, town.buildings[0].centre, 0) - 1))
    assert np.median(errors) < 0.06
    assert "from stated areas only" in town.run("evaluate").stdout


@pytest.mark.parametrize(
    ("facts", "why"),
    [
        ({"x": 660000}, "within 5 km"),
        ({"area": 2000}, "this size"),
        ({"day": "2040-01-01"}, "this date"),
        ({"area": None}, "unknown"),
    ],
)
def test_far_from_any_sale_it_says_so(town, facts, why):
    found = price(town, **facts)
    assert found["estimate"] is None and why in found["note"]


def test_an_unknown_plot_and_a_later_date_are_allowed(town):
    now, later = price(town, plot=None), price(town, plot=None, day=TODAY + timedelta(900))
    assert now["plot_factor"] == 1 and "over two years" in later["note"]
    assert later["high"] / later["low"] > now["high"] / now["low"]


def test_the_model_follows_the_sales(metraz, tmp_path):
    def sales(numbers, zloty):
        return rcn(
            tmp_path, [sale(house(n), zloty + 3000 * n, stated=140, sold_on=TODAY - timedelta(n)) for n in numbers]
        )

    metraz.load(sales(range(1, 12), 700_000))
    assert "too few" in price(metraz)["note"]
    metraz.load(sales([12], 700_000))
    assert (price(metraz)["method"], price(metraz)["estimate"]) == ("log-linear", pytest.approx(725_000, rel=0.05))
    metraz.run("exclude", "sale-of-12")
    assert price(metraz)["estimate"] is None
    metraz.load(sales(range(13, 41), 1_000_000))
    assert price(metraz)["sales"] == 39 and price(metraz)["estimate"] > 850_000


@pytest.mark.parametrize(("name", "srid", "target_pct"), [("ames", 32615, 9.5), ("lucas_county", 32617, 13.0)])
def test_real_markets(open_metraz, shared, name, srid, target_pct):
    metraz = open_metraz("template1", METRAZ_SRID=str(srid))
    metraz.load(shared / f"sales/{name}.csv.gz")
    line = next(line for line in metraz.run("evaluate").stdout.splitlines() if "| price model" in line)
    error_pct, coverage_pct = (float(cell.strip(" %")) for cell in line.split("|")[4:6])
    assert error_pct <= target_pct and 85 <= coverage_pct <= 95
