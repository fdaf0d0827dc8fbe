"""There is one way from a house's facts to its area."""

import math
import re

import pytest
from fixtures import bdot10k, citygml, house

from metraz.appraisal.houses import find_house
from metraz.appraisal.overrides import Overrides, estimated_again

FIGURES = (
    "plain_estimate_m2",
    "lod2_factor",
    "height_factor",
    "attic_factor",
    "attic_probability",
    "note",
    "usable_area_m2",
    "usable_area_low_m2",
    "usable_area_high_m2",
)


def houses_of_each_kind(town):
    query = """select unnest((array_agg(source_id order by source_id))[:4]) as name from metraz.buildings
               where usable_area_source = 'estimate' group by estimate_basis"""
    return [find_house(town.db, row["name"]) for row in town.rows(query)]


def test_working_a_stored_house_out_again_gives_what_is_stored(town):
    houses = houses_of_each_kind(town)
    assert {home.height_source for home in houses} == {"lod2", "lod1", "inferred"}
    for home in houses:
        again = estimated_again(town.db, home, Overrides())
        assert [getattr(again, name) for name in FIGURES] == [getattr(home, name) for name in FIGURES]
        assert again.estimate_basis == home.estimate_basis


def test_an_override_that_changes_nothing_changes_nothing(town):
    for home in houses_of_each_kind(town)[::3]:
        same = ["--norm", 1997, "--height", home.height_m, "--footprint", f"{home.covered_area_m2:.1f}"]
        same += ["--storeys", home.storeys] if home.storeys and not home.may_have_attic else []
        same += ["--roof", home.roof_type] if home.roof_type else []
        assert town.run("estimate", home.name, *same).stdout == town.run("estimate", home.name).stdout


@pytest.mark.parametrize("options", [(), ("--norm", 1970), ("--storeys", 1), ("--garage", 20, "--knee-wall", 1)])
def test_the_printed_steps_multiply_to_the_result(town, options):
    for home in houses_of_each_kind(town)[::2]:
        told = town.run("estimate", home.name, *options).stdout
        steps = re.findall(r"(?:area model +|× )([\d.]+)", told)
        assert math.prod(map(float, steps)) == pytest.approx(float(re.search(r"area: (\d+)", told)[1]), abs=0.65)


@pytest.mark.parametrize("fact", [("--storeys", 1), ("--height", 6.2)])
def test_a_fact_gives_one_area_whether_it_is_stored_or_not(metraz, tmp_path, fact):
    metraz.load(bdot10k(tmp_path, [house(1)]), citygml(tmp_path, [house(1)], 2))
    overridden = metraz.run("estimate", house(1).id, *fact).stdout
    assert metraz.run("correct", house(1).id, *fact).stdout == overridden
