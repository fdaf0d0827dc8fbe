"""The default model keeps its physical shape, far outside the designs that it was fitted on."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metraz_core.area import describe_houses, usable_area_m2
from metraz_core.heights import ridge_height_m
from metraz_core.intervals import usable_area_range
from metraz_core.norms import NORMS, attic_area_m2

HOUSES = st.fixed_dictionaries(
    {
        "covered_m2": st.floats(15, 1000),
        "height_m": st.none() | st.floats(2, 20),
        "storeys": st.none() | st.integers(1, 5),
        "knee_wall_m": st.none() | st.floats(0, 2.5),
        "garage_m2": st.none() | st.floats(0, 50),
        "roof_type": st.sampled_from([None, "flat", "gable", "hipped"]),
    }
)
ANY_NORM = st.sampled_from(list(NORMS))


def area(norm="PN-ISO 9836:1997", **house):
    return usable_area_m2(describe_houses(**house), norm).item()


def along(house, name, values, norm):
    """Areas as one input runs through `values`."""
    varied = {**house, "covered_m2": np.full(len(values), house["covered_m2"]), name: values}
    return usable_area_m2(describe_houses(**varied), norm)


@given(HOUSES, ANY_NORM)
def test_area_rises_with_footprint(house, norm):
    assert (np.diff(along(house, "covered_m2", np.geomspace(15, 1000, 300), norm)) > 0).all()


@given(HOUSES, ANY_NORM, st.sampled_from([("height_m", 2, 20), ("storeys", 1, 5), ("knee_wall_m", 0, 3)]))
def test_area_never_falls_with_height_storeys_or_knee_wall(house, norm, varied):
    name, low, high = varied
    assert (np.diff(along(house, name, np.linspace(low, high, 300), norm)) > -1e-9).all()


@given(HOUSES, ANY_NORM)
def test_each_storey_adds_area_when_there_is_room_for_it(house, norm):
    assert (np.diff(along({**house, "height_m": 20}, "storeys", np.arange(1.0, 6), norm)) > 0).all()


@given(HOUSES, ANY_NORM)
def test_area_fits_in_the_storeys_and_under_the_ridge(house, norm):
    floors = min(house["storeys"] or 5, max(1, (house["height_m"] or 20) / 2.4))
    assert 0.2 * house["covered_m2"] < area(norm, **house) < 0.9 * house["covered_m2"] * floors


@given(HOUSES)
def test_a_flat_roof_holds_no_less_than_a_gable_and_a_hipped_one_no_more(house):
    known = {**house, "storeys": house["storeys"] or 2}
    known["height_m"] = 2.9 * known["storeys"] + (house["height_m"] or 0) / 5
    hipped, gable, flat = (area(**{**known, "roof_type": roof}) for roof in ("hipped", "gable", "flat"))
    assert hipped <= gable + 1e-9
    # A larger flat roof also covers terraces.
    assert flat >= gable * (1 if house["covered_m2"] <= 100 else 0.8) - 1e-9


def outline(length_m, width_m, hull_m2=None):
    return {"perimeter_m": 2 * (length_m + width_m), "hull_m2": hull_m2, "width_m": width_m}


@given(HOUSES)
def test_an_unknown_outline_is_a_rectangle_of_three_to_four(house):
    side_m = (house["covered_m2"] / 12) ** 0.5
    assert area(**house, **outline(4 * side_m, 3 * side_m, house["covered_m2"])) == pytest.approx(
        area(**house), rel=1e-4
    )


@given(HOUSES, st.floats(4, 8), st.floats(1, 3), st.floats(0, 0.75))
def test_no_outline_takes_a_house_beyond_its_storeys(house, raggedness, hull_ratio, shared):
    perimeter_m = raggedness * house["covered_m2"] ** 0.5
    shape = {"perimeter_m": perimeter_m, "hull_m2": hull_ratio * house["covered_m2"]}
    alone, terraced = area(**house, **shape), area(**house, **shape, party_wall_m=shared * perimeter_m)
    assert 0.15 * house["covered_m2"] < alone <= terraced < 0.9 * house["covered_m2"] * (house["storeys"] or 5)


def test_a_wing_has_no_upper_floor():
    def upper_floor_m2(**shape):
        return area(covered_m2=150, height_m=8.5, storeys=2, garage_m2=0, **shape) - area(
            covered_m2=150, storeys=1, garage_m2=0, **shape
        )

    assert upper_floor_m2(**outline(16, 13, 179)) < 0.9 * upper_floor_m2(**outline(15, 10))


def test_under_one_ridge_a_narrow_house_has_higher_walls_and_so_a_fuller_attic():
    def floors(**shape):
        return area(covered_m2=120, height_m=9, storeys=2, garage_m2=0, **shape) / area(
            covered_m2=120, storeys=1, garage_m2=0, **shape
        )

    assert floors(**outline(20, 6)) > 1.05 * floors(**outline(12, 10))


def test_a_garage_apart_makes_a_built_in_one_less_likely_but_changes_no_known_one():
    house = {"covered_m2": 160, "height_m": 8.5, "storeys": 2}
    assert area(**house) < area(**house, has_garage_apart=True) < area(**house, garage_m2=0)
    assert area(**house, garage_m2=20, has_garage_apart=True) == area(**house, garage_m2=20)


def test_height_and_storeys_that_disagree_give_the_lesser_reading_and_a_range_for_both():
    bungalow = area(covered_m2=100, height_m=5.5, storeys=1)
    tall = usable_area_range(describe_houses(100, 10, 1))
    low = usable_area_range(describe_houses(100, 4, 2))
    assert tall.estimate_m2 == low.estimate_m2 == pytest.approx([bungalow])
    assert tall.high_m2[0] > 1.4 * bungalow and "not recorded" in tall.note[0]
    assert low.high_m2[0] > 1.4 * bungalow and "too low" in low.note[0]


@given(HOUSES, st.floats(0.5, 0.95))
def test_ranges_hold_the_estimate_and_grow_with_confidence(house, confidence):
    narrow, wide = (usable_area_range(describe_houses(**house), confidence=c) for c in (confidence, confidence + 0.04))
    assert 0 < wide.low_m2[0] < narrow.low_m2[0] < narrow.estimate_m2[0] < narrow.high_m2[0] < wide.high_m2[0]


@pytest.mark.parametrize(("height_m", "storeys"), [(5.8, 1), (8.5, 2), (10.4, 2), (12.5, 3)])
def test_ranges_widen_as_inputs_go_missing_or_become_inferred(height_m, storeys):
    def width(height_m, storeys, error_m=0):
        found = usable_area_range(describe_houses(110, height_m, storeys), error_m)
        return (found.high_m2[0] - found.low_m2[0]) / found.estimate_m2[0]

    assert width(height_m, storeys) < width(height_m, storeys, 1) < width(height_m, storeys, 2) < width(None, storeys)
    assert width(height_m, storeys) < width(height_m, None) < width(None, None)
    assert width(None, storeys) < width(None, None)


@given(st.floats(1, 3000), st.floats(4, 8), st.sampled_from([None, "gable", "hipped"]))
def test_a_higher_lod1_top_never_gives_a_lower_ridge(covered_m2, raggedness, roof):
    tops_m = np.linspace(0, 30, 301)
    ridges_m = ridge_height_m(tops_m, [covered_m2] * 301, [raggedness * covered_m2**0.5] * 301, [roof] * 301)
    assert (np.diff(ridges_m) > 0).all()
    assert ((ridges_m >= tops_m) & (ridges_m < tops_m + 4)).all()


def test_polish_roofs_get_a_smaller_gap_than_dutch_ones():
    polish, dutch = ridge_height_m([6.5, 6.5], 110, 43, [None, None], [True, False]) - 6.5
    assert 1.6 < polish < 1.9 < dutch


def test_attic_arithmetic():
    # 8 m wide, with a knee wall of 0.9 m and a pitch of 40°.
    assert attic_area_m2(8, 1, 0.9, 40, "PN-ISO 9836:2015") == pytest.approx(5.85, abs=0.01)
    assert attic_area_m2(8, 1, 0.9, 40, "PN-ISO 9836:1997") == pytest.approx(5.62, abs=0.01)
    assert attic_area_m2(8, 10, 2.2, 40, "PN-B-02365:1970", 4) == pytest.approx(8.03 * 10.03 - 4)
    assert attic_area_m2(8, 10, 1.5, 0, "PN-ISO 9836:2015") == pytest.approx(40)
    assert attic_area_m2(3, 10, 0, 20, "PN-ISO 9836:1997") == 0


def test_a_guessed_height_counts_for_less_than_a_measured_one():
    def estimate(height_m, error_m):
        return usable_area_range(describe_houses(110, height_m, 2), error_m).estimate_m2[0]

    assert estimate(None, 0) < estimate(11, 3) < estimate(11, 1.5) < estimate(11, 1) == estimate(11, 0)
