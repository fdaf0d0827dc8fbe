import numpy as np
import pandas
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from metraz_training.fabric.cells import tessellate
from metraz_training.fabric.characters import Tile, measure_characters
from metraz_training.fabric.classifier import Classifier, evaluate
from metraz_training.fabric.typology import Typology

NO_LINES = np.array([], object)
BOXES = st.builds(
    lambda x, y, width, depth: shapely.box(x, y, x + width, y + depth),
    *[st.integers(0, 60)] * 2,
    *[st.sampled_from([0.3, 4, 10, 30])] * 2,
)
LINES = st.lists(st.tuples(*[st.integers(-80, 160)] * 2), min_size=2, max_size=3, unique=True).map(shapely.LineString)


def measured(outlines, streets=()):
    tile = Tile(np.array(outlines), np.full(len(outlines), 2.0), np.array(streets, object), NO_LINES)
    return measure_characters(tile, np.ones(len(outlines), bool))


def test_a_street_parts_two_cells_where_plain_tessellation_would_halve_the_gap():
    houses = np.array([shapely.box(0, 0, 10, 10), shapely.box(40, 0, 50, 10)])
    street = np.array([shapely.LineString([(15, -500), (15, 500)])])
    assert tessellate(houses, NO_LINES)[0].bounds[2] == pytest.approx(25, abs=0.1)
    assert tessellate(houses, street)[0].bounds[2] == pytest.approx(15)


def test_a_terrace_on_a_street_has_the_characters_that_its_drawing_shows():
    terrace = [shapely.box(x, 5, x + 10, 17) for x in (0, 10, 20)]
    found = measured(terrace, [shapely.LineString([(-20, 0), (50, 0)])])
    assert len(found.columns) == 2 * 60
    assert np.expm1(found.building_area_m2).tolist() == pytest.approx([120] * 3, rel=1e-5)
    assert found.building_shared_wall_share.tolist() == pytest.approx([12 / 44, 24 / 44, 12 / 44], abs=0.03)
    assert np.expm1(found.street_distance_m).tolist() == pytest.approx([5] * 3, rel=1e-5)
    assert found.near_building_shared_wall_share.between(12 / 44, 24 / 44).all()


@settings(max_examples=25)
@given(st.lists(BOXES, min_size=1, max_size=6), st.lists(LINES, max_size=3))
def test_any_outlines_are_measured_however_they_overlap(outlines, streets):
    found = measured(outlines, streets)
    assert len(found) == len(outlines) and not np.isinf(found).any(axis=None)
    assert found.cell_covered_share.between(0, 1).all() and found.near_building_area_m2.notna().all()


def test_fewer_types_are_branches_of_more():
    random = np.random.default_rng(0)
    names = ["near_building_floor_area_m2", "near_building_storeys", "near_cell_covered_share"]
    characters = pandas.DataFrame(random.normal(size=(500, 3)), columns=names)
    coarse, fine = (np.array((found := Typology(characters, n)).names)[found.predict(characters)] for n in (3, 7))
    assert (len(set(coarse)), len(set(fine))) == (3, 7)
    assert np.char.startswith(fine, coarse).all()


@pytest.mark.parametrize("ordered", [False, True])
def test_a_rare_class_is_not_drowned(ordered):
    random = np.random.default_rng(0)
    classes = np.tile([0] * 60 + [1] * 39 + [2], 40)
    features = classes[:, None] + random.normal(0, 0.3, (len(classes), 2))
    predicted = Classifier(features[:2000], classes[:2000], ordered=ordered).predict(features[2000:])
    assert np.mean(predicted[classes[2000:] == 2] == 2) > 0.8


def test_the_spatial_split_shows_what_the_random_one_hides():
    random = np.random.default_rng(0)
    estate = np.repeat(np.arange(30), 12)
    places = np.column_stack([estate * 1000 + random.uniform(0, 50, len(estate)), np.zeros(len(estate))])
    # Each estate can be told from the others, but its class follows no rule.
    features, classes = random.normal(size=(30, 4))[estate], random.integers(0, 2, 30)[estate]
    (_, spatial, *_), (_, by_chance, *_) = evaluate(features, classes, places, 120, ordered=False).rows
    assert float(spatial) < 0.75 and float(by_chance) > 0.95
