"""Both methods as pure functions."""

from datetime import date
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metraz.appraisal import methods
from metraz.appraisal.methods import Graded, Prices
from metraz.reports.calculation import in_words
from metraz.reports.language import Language

PRICES = st.lists(st.floats(500, 30_000), min_size=3, max_size=15).map(methods.spread_of)
SCALES = st.lists(st.tuples(st.integers(1, 40), st.integers(2, 5)), min_size=1, max_size=6)


def graded(scales, grade_of):
    total = sum(weight for weight, _ in scales)
    return [Graded(weight / total, best, grade_of(best)) for weight, best in scales]


@given(PRICES, SCALES)
def test_the_worst_property_gets_the_lowest_price_the_best_the_highest_and_an_ungraded_one_the_mean(prices, scales):
    values = [
        methods.mean_price_unit_value(graded(scales, each), prices) for each in (lambda _: 1, lambda _: None, int)
    ]
    assert values == pytest.approx(list(prices))


@given(PRICES, st.integers(2, 5))
def test_a_better_grade_never_lowers_a_value(prices, best):
    features = [Graded(0.3, best, grade) for grade in range(1, best + 1)]
    for figures in (
        [methods.coefficient(each, prices).own for each in features],
        [methods.correction(each, 1, prices) for each in features],
    ):
        assert all(low <= high + 1e-9 for low, high in pairwise(figures))


def test_a_worked_example():
    prices = Prices(4000, 5000, 8000)
    assert methods.coefficient(Graded(0.4, 5, 2), prices) == pytest.approx((0.32, 0.64, 0.36))
    assert methods.coefficient(Graded(0.4, 3, 2), prices).own == 0.4
    assert methods.correction(Graded(0.25, 3, 1), 2, prices) == -500
    assert methods.correction(Graded(0.25, 3, 1), None, prices) == 0
    assert methods.pairwise_unit_value([4000, 5000, 6000], [[500, 100], [0], [-300]]) == 5100
    assert methods.adjusted_unit_price(500_000, 100, date(2021, 1, 1), date(2025, 1, 1), 10) == pytest.approx(7320.5)


@pytest.mark.parametrize(("rounding_zl", "value_zl"), [(1, 472_500), (1000, 473_000)])
def test_k_comes_before_the_rounding_which_takes_a_half_up(rounding_zl, value_zl):
    assert methods.result(4500, 100, 1.05, rounding_zl).value_zl == value_zl


@pytest.mark.parametrize(
    ("value_zl", "words"),
    [
        (1_000_000, "jeden milion złotych"),
        (412_000, "czterysta dwanaście tysięcy złotych"),
        (2_023_502, "dwa miliony dwadzieścia trzy tysiące pięćset dwa złote"),
        (301_001, "trzysta jeden tysięcy jeden złotych"),
    ],
)
def test_a_value_in_polish_words(value_zl, words):
    assert in_words(Language("pl"), value_zl) == words
