"""The column-wise tools that readers stand on agree with plain loops over the same things."""

import numpy as np
import pyarrow
import shapely
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from metraz.readers import values
from metraz.readers.elements import Elements
from metraz.readers.groups import NONE
from metraz.readers.polygons import Polygons
from metraz.readers.verdicts import Verdicts

NAMES = st.sampled_from("abc")
TREES = st.recursive(st.tuples(NAMES, st.just([])), lambda inner: st.tuples(NAMES, st.lists(inner, max_size=4)))
COORDINATES = st.floats(-1e6, 1e6)
RINGS = st.lists(st.tuples(COORDINATES, COORDINATES, COORDINATES), min_size=3, max_size=6)
POLYGONS = st.lists(RINGS.map(lambda points: np.array([*points, points[0]])), min_size=1, max_size=3)


def element_of(tree):
    name, children = tree
    element = etree.Element(f"{{urn:any}}{name}")
    element.extend(map(element_of, children))
    return element


@given(st.lists(TREES, min_size=1, max_size=5))
def test_the_table_of_elements_knows_each_one_s_kin(trees):
    elements = Elements([element_of(tree) for tree in trees])
    rows = {element: row for row, element in enumerate(elements.at[:-1])}
    assert list(elements.parent[:-1]) == [rows.get(element.getparent(), NONE) for element in rows]

    owners = elements.named("a")
    first_children = [rows.get(elements.at[owner].find("{*}b"), NONE) for owner in owners]
    assert list(elements.child(owners, "b")) == first_children

    nearest = {row: next(elements.at[row].iterancestors("{*}a"), None) for row in elements.named("c")}
    inside, places = elements.within(owners, elements.named("c"))
    assert dict(zip(inside, owners[places], strict=True)) == {
        row: rows[owner] for row, owner in nearest.items() if owner is not None
    }


@given(st.lists(st.lists(POLYGONS, max_size=3), min_size=1, max_size=4))
def test_polygons_become_the_multipolygons_that_geos_would_write(features):
    owners = np.array([owner for owner, polygons in enumerate(features) for _ in polygons], np.intp)
    written = Polygons.of([polygon for polygons in features for polygon in polygons]).as_wkb(owners, len(features), 3)
    expected = [shapely.MultiPolygon([(rings[0], rings[1:]) for rings in polygons]) for polygons in features]
    assert written.to_pylist() == [None if each.is_empty else shapely.to_wkb(each, flavor="iso") for each in expected]


@given(st.lists(st.none() | st.sampled_from(sorted(values.MISSING)) | st.text("a1ł \t\n\0\xa0-") | st.just("1" * 501)))
def test_a_column_of_texts_is_cleaned_as_each_text_would_be(cells):
    cleaned = Verdicts(len(cells)).texts(pyarrow.array(cells, pyarrow.string()))
    assert cleaned.to_pylist() == list(map(values.text, cells))
