"""Neither a house's own sale nor a later price is evidence for it."""

import re
from datetime import timedelta

import numpy as np
import pytest
from fixtures import TODAY, bdot10k, house, rcn, row, sale, sales_csv
from hypothesis import given
from hypothesis import strategies as st

from metraz_core.nearest import nearest

HOME = house(8)
MARKET = [
    sale(house(n), 700_000 + 7000 * (n * 7 % 11) - 3000 * n, stated=140, sold_on=TODAY - timedelta(20 * n))
    for n in range(1, 25)
    if n != HOME.number
]
OWN_PRICE = 1_050_000
TELLINGS = {
    "in the register": lambda folder: [rcn(folder, [sale(HOME, OWN_PRICE, stated=140)], "own.gml")],
    "as a point in it": lambda folder: [
        sales_csv(folder / "own.csv", [row(HOME.centre, price=OWN_PRICE, usable_area_m2=140)])
    ],
    "as a point beside it": lambda folder: [
        bdot10k(folder, [HOME]),
        sales_csv(folder / "own.csv", [row(HOME.centre - 8.5j, price=OWN_PRICE, usable_area_m2=140)]),
    ],
    "by its address, and on another day": lambda folder: [
        rcn(folder, [sale(HOME, OWN_PRICE, stated=140)], "own.gml"),
        sales_csv(
            folder / "own.csv",
            [row(HOME.centre + 60j, "2024-09-09", OWN_PRICE, usable_area_m2=140, street="ul. Polna", house_number=8)],
        ),
    ],
}


def evidence(metraz, place, day=TODAY):
    arguments = "st_point(%s, %s), 140, on_date => %s", place.real, place.imag, day
    columns = "sold_on, price, adjusted_price_per_m2, trend_pct_per_year, trend_sales"
    return (
        metraz.rows(f"select {columns} from metraz.comparables({arguments[0]})", *arguments[1:]),
        metraz.row(f"select * from metraz.estimate_price({arguments[0]})", *arguments[1:]),
    )


@pytest.mark.parametrize("telling", TELLINGS)
def test_a_house_s_own_sale_moves_nothing(metraz, tmp_path, telling):
    places = [HOME.centre, HOME.centre + 5 + 3j, HOME.centre + 8.5j]
    metraz.load(rcn(tmp_path, MARKET))
    before = [evidence(metraz, place) for place in places]
    assert before[0][1]["estimate"] and len(before[0][0]) == 12
    metraz.load(*TELLINGS[telling](tmp_path))
    assert [evidence(metraz, place) for place in places] == before
    assert evidence(metraz, house(9).centre)[1]["sales"] >= len(MARKET)


def test_a_sale_that_was_entered_twice_is_shown_apart_once_by_any_name(metraz, tmp_path):
    copy = row(HOME.centre + 8.5j, price=OWN_PRICE, usable_area_m2=140, street="Polna", house_number=8)
    metraz.load(rcn(tmp_path, [*MARKET, sale(HOME, OWN_PRICE, stated=140)]), sales_csv(tmp_path / "own.csv", [copy]))
    for name in ("Polna 8", HOME.cadastral_id, "640325 560011"):
        told = metraz.run("value", name, "--date", TODAY).stdout
        assert told.startswith(HOME.cadastral_id) and re.findall(r".*1 050 000.*", told) == [
            "Its own sale: 2025-06-01, 1 050 000 zł."
        ]


def test_the_house_next_door_in_a_terrace_is_evidence(metraz, tmp_path):
    terrace = [house(n, centre=HOME.centre + 5 * n, length_m=5, plot=[]) for n in range(3)]
    metraz.load(rcn(tmp_path, map(sale, terrace)))
    query = "select array_agg(house_number order by 1) from metraz.comparables(st_point(%s, 560000), 60, '2025-12-01')"
    assert sorted(metraz.value(query, terrace[1].centre.real + 1.5)) == ["0", "2"]


def test_a_price_paid_after_the_valuation_date_moves_nothing(metraz, tmp_path):
    day, place = TODAY - timedelta(130), HOME.centre + 50j
    metraz.load(rcn(tmp_path, [each for each in MARKET if each.sold_on <= day]))
    before = evidence(metraz, place, day)
    boom = [sale(house(30 + n), 2_000_000, stated=140, sold_on=day + timedelta(1 + n)) for n in range(9)]
    metraz.load(rcn(tmp_path, MARKET + boom))
    assert evidence(metraz, place, day) == before and before[1]["estimate"]
    assert evidence(metraz, place)[1]["sales"] == len(MARKET + boom)
    assert "too few" in evidence(metraz, place, TODAY - timedelta(400))[1]["note"]


@given(st.integers(0, 1000), st.integers(1, 300), st.sampled_from([1, 5, 10_000]))
def test_the_nearest_are_the_nearest(seed, size, distinct_places):
    random = np.random.default_rng(seed)
    x, y = random.integers(0, distinct_places, (2, size)).astype(float)
    places, count = random.integers(0, distinct_places, (70, 2)).astype(float), min(size, 9)
    all_m = np.hypot(x - places[:, :1], y - places[:, 1:])
    distances_m, rows = nearest(x, y, places, count)
    assert distances_m == pytest.approx(np.sort(all_m)[:, :count])
    assert distances_m == pytest.approx(np.take_along_axis(all_m, rows, axis=1))
