"""A saved WFS answer, as a flat layer."""

from collections.abc import Iterator

import numpy as np

from metraz.readers import gml, xml_stream
from metraz.readers.elements import Elements
from metraz.readers.groups import NONE, Indices, first_of
from metraz.readers.layers import Layer, Rows
from metraz.readers.members import Member
from metraz.readers.verdicts import Verdicts

STREETS = "A08_Ulice"


def _geometry_fields(elements: Elements, features: Indices) -> tuple[Indices, Indices]:
    """The fields that hold coordinates, which each server names its own way, and the feature of each."""
    fields, owners = elements.children(features, *(name for name in elements.vocabulary if name != "boundedBy"))
    is_geometry = elements.descendant(fields, *gml.POSITION_NAMES) != NONE
    return fields[is_geometry], owners[is_geometry]


def _rows(elements: Elements, names: tuple[str, ...], start: int, northing_first: bool | None) -> Rows:
    features = elements.named(*names)
    geometries, owners = _geometry_fields(elements, features)
    fields = {}
    for name in elements.vocabulary:
        children = elements.child(features, name)
        if name != "boundedBy" and (children != NONE).any() and not elements.is_named(geometries, name).any():
            # A date is either the element's own text or that of a gml:timePosition inside it.
            inner = elements.descendant(children, "timePosition")
            fields[name] = elements.texts(np.where(inner == NONE, children, inner))
    # A building of several parts has a field for each.
    has_several = np.bincount(owners, minlength=len(features)) > 1
    holders = np.where(has_several, features, first_of(geometries, owners, len(features)))
    verdicts = Verdicts(len(features))
    drawn = gml.plan_geometries(elements, holders, verdicts, northing_first=northing_first, with_lines=STREETS in names)
    return Rows(start + np.arange(len(features)), fields, *drawn, verdicts)


def wfs_layer(member: Member, names: tuple[str, ...], *, northing_first: bool | None = None) -> Layer:
    """Of the features of these names. By default, the order of the axes follows each one's srsName."""

    def batches() -> Iterator[Rows]:
        start = 1
        for features in xml_stream.feature_batches(member, names):
            yield _rows(Elements(features), names, start, northing_first)
            start += len(features)

    first = next(batches(), None)
    return Layer(names[0], list(first.fields) if first else [], None, "WFS", "", batches())
