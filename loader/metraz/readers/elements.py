"""A batch of XML features as one table, with a row for each element, so that readers can work on whole columns."""

from collections.abc import Callable, Mapping
from operator import attrgetter, methodcaller

import numpy as np
import pyarrow
import pyarrow.compute
from lxml import etree

from metraz.readers.groups import NONE, Column, Flags, Indices, first_of, joined, owners_of, spans
from metraz.readers.xml_stream import GML_IDS, Element, local_name


def _parents(child_counts: Indices, tops: Indices) -> Indices:
    """From elements in document order, and the rows of those that have no parent here.

    Think of a stack: each element takes the top place, and leaves a place for each of its children. At any one
    height, places are left and taken by turns, so sorting both by height pairs each child with its parent.
    """
    is_top = np.zeros(len(child_counts), bool)
    is_top[tops] = True
    heights = np.cumsum(child_counts - 1 + is_top) - child_counts
    children = np.flatnonzero(~is_top)
    # NumPy sorts small integers much faster.
    small = np.min_scalar_type(int((heights + child_counts).max(initial=0)))
    left_by = owners_of(child_counts)[np.argsort(spans(heights, child_counts).astype(small), kind="stable")]
    parents = np.full(len(child_counts) + 1, NONE)
    parents[children[np.argsort(heights[children].astype(small), kind="stable")]] = left_by
    return parents


class _Vocabulary(dict[str, int]):
    """Numbers the local names, from 1, by their full tags."""

    def __init__(self) -> None:
        self.numbers = {"": 0}

    def __missing__(self, tag: str) -> int:
        self[tag] = self.numbers.setdefault(local_name(tag), len(self.numbers))
        return self[tag]


class Elements:
    """Rows are in document order. Names are local ones. The row NONE has no name, text, attribute or parent."""

    def __init__(self, features: list[Element]) -> None:
        self.at: list[Element] = []
        tops = []
        for feature in features:
            tops.append(len(self.at))
            self.at += feature.iter()
        self.parent = _parents(np.fromiter(map(len, self.at), np.intp), np.array(tops, np.intp))
        vocabulary = _Vocabulary()
        tags = map(attrgetter("tag"), self.at)
        self._name = np.append(np.fromiter(map(vocabulary.__getitem__, tags), np.intp), 0)
        self.vocabulary = list(vocabulary.numbers)
        self.at.append(etree.Element("none"))

    def is_named(self, rows: Indices | slice, *names: str) -> Flags:
        return np.array([name in names for name in self.vocabulary])[self._name[rows]]

    def named(self, *names: str) -> Indices:
        return np.flatnonzero(self.is_named(slice(None), *names))

    def by_name(self, rows: Indices, meanings: Mapping[str, object], default: object) -> np.ndarray:
        """What `meanings` says of each row's name."""
        return np.array([meanings.get(name, default) for name in self.vocabulary])[self._name[rows]]

    def is_empty(self, rows: Indices) -> Flags:
        return self.parent[rows + 1] != rows

    def subtree(self, row: int) -> Indices:
        return np.arange(row, row + sum(1 for _ in self.at[row].iter()))

    def places_among(self, owners: Indices) -> Indices:
        """For every row, its place in `owners`, or NONE."""
        places = np.full(len(self.at), NONE)
        places[owners] = np.arange(len(owners))
        places[NONE] = NONE
        return places

    def within(self, owners: Indices, rows: Indices) -> tuple[Indices, Indices]:
        """Those of `rows` that lie inside one of `owners`, and the place in `owners` of the nearest around each."""
        places, found = self.places_among(owners), np.full(len(rows), NONE)
        seeking, around = np.arange(len(rows)), self.parent[rows]
        while len(seeking):
            found[seeking] = places[around]
            goes_on = (places[around] == NONE) & (around != NONE)
            seeking, around = seeking[goes_on], self.parent[around[goes_on]]
        return rows[found != NONE], found[found != NONE]

    def children(self, owners: Indices, *names: str) -> tuple[Indices, Indices]:
        """The children of these names, and the place in `owners` of each one's parent."""
        rows = self.named(*names)
        places = self.places_among(owners)[self.parent[rows]]
        return rows[places != NONE], places[places != NONE]

    def child(self, owners: Indices, *names: str) -> Indices:
        """Each owner's first child of these names, or NONE."""
        return first_of(*self.children(owners, *names), len(owners))

    def descendant(self, owners: Indices, *names: str) -> Indices:
        return first_of(*self.within(owners, self.named(*names)), len(owners))

    def _each(self, rows: Indices, ask: Callable[[Element], str | None]) -> Column:
        is_there = rows != NONE
        elements = map(self.at.__getitem__, rows[is_there].tolist())
        found = pyarrow.array(list(map(ask, elements)), pyarrow.string())
        return found if is_there.all() else found.take(pyarrow.array(np.cumsum(is_there) - 1, mask=~is_there))

    def texts(self, rows: Indices) -> Column:
        return self._each(rows, attrgetter("text"))

    def attributes(self, rows: Indices, name: str) -> Column:
        return self._each(rows, methodcaller("get", name))

    def gml_ids(self, rows: Indices) -> Column:
        ids = self.attributes(rows, GML_IDS[0])
        return pyarrow.compute.coalesce(ids, self.attributes(rows, GML_IDS[1])) if ids.null_count else ids

    def joined_texts(self, rows: Indices, owners: Indices, count: int, separator: str) -> Column:
        """Each owner's texts as one."""
        in_order = rows[np.argsort(owners, kind="stable")]
        return joined(self.texts(in_order).fill_null(""), np.bincount(owners, minlength=count), separator)
