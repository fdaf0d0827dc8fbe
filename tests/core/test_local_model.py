import numpy as np
import pytest

from metraz_training.on_load.local_model import Houses, learn_from_known_areas


def street(count, true_factor, known_every, seed=0):
    """Houses whose true area is `true_factor(x)` times the estimate, give or take 8%."""
    random = np.random.default_rng(seed)
    x, covered_m2 = random.uniform(0, 5000, count), random.uniform(70, 160, count)
    estimate_m2 = 1.2 * covered_m2
    true_m2 = estimate_m2 * true_factor(x) * random.lognormal(0, 0.08, count)
    known_m2 = np.where(np.arange(count) % known_every == 0, true_m2, np.nan)
    sizes = (covered_m2, 4.1 * covered_m2**0.5, np.full(count, 2.0))
    return Houses(x, x * 0, *sizes, estimate_m2, estimate_m2 / 1.3, estimate_m2 * 1.3, known_m2), true_m2


def test_no_known_area_teaches_nothing():
    houses, _ = street(20, np.ones_like, 5)
    assert learn_from_known_areas(houses._replace(known_m2=houses.x * np.nan)) is None


def test_one_known_area_moves_estimates_a_little_and_keeps_the_shipped_width():
    houses, _ = street(200, lambda x: 1.3, 200)
    learned = learn_from_known_areas(houses)
    assert 1 < np.median(learned.factor) < 1.13
    assert learned.high_m2 / learned.low_m2 == pytest.approx(1.3**2, rel=0.01)


def test_many_known_areas_find_each_quarter_s_own_factor_with_honest_intervals():
    houses, true_m2 = street(3000, lambda x: np.where(x < 2500, 0.8, 1.25), 5)
    learned = learn_from_known_areas(houses)
    hidden = np.isnan(houses.known_m2)
    assert np.median(np.abs(houses.estimate_m2 * learned.factor / true_m2 - 1)[hidden]) < 0.065
    assert 0.85 < np.mean(((learned.low_m2 <= true_m2) & (true_m2 <= learned.high_m2))[hidden]) < 0.95


def test_a_mistyped_area_barely_moves_its_neighbours():
    houses, _ = street(500, np.ones_like, 5)
    mistyped = houses.known_m2.copy()
    mistyped[0] *= 3.5
    moved = learn_from_known_areas(houses._replace(known_m2=mistyped)).factor / learn_from_known_areas(houses).factor
    assert np.abs(moved[1:] - 1).max() < 0.05
