"""Buildings from a flat layer: BDOT10k's own, or any other polygons."""

import re
from collections.abc import Iterator
from typing import Any

from metraz.errors import BadFeatureError
from metraz.readers import bdot10k, values
from metraz.readers.layers import Layer, Row
from metraz.readers.records import Footprint, Record, read_each
from metraz.readers.values import folded

_POLYGON_NAMES = {
    "id": "id source_id building_id id_budynku pand_id",
    "height": "height height_m wysokosc hauteur",
    "storeys": "storeys stories floors building:levels kondygnacje liczba_kondygnacji kondygnacje_nadziemne nb_etages",
    "usable_area": "usable_area usable_area_m2 powierzchnia_uzytkowa pow_uzytkowa pow_uzyt",
}


def _columns(layer: Layer, meanings: dict[str, str]) -> dict[str, str]:
    """The column that holds each meaning. Where several could, the first in `meanings`."""
    by_name = {folded(column): column for column in layer.columns}
    return {meaning: by_name[name] for name, meaning in reversed(meanings.items()) if name in by_name}


def _facts(row: Row, columns: dict[str, str]) -> dict[str, Any]:
    facts = {meaning: row.fields.get(column) for meaning, column in columns.items()}
    return {
        meaning: tuple(map(values.text, fact)) if isinstance(fact, list | dict) else fact
        for meaning, fact in facts.items()
    }


def _outline(row: Row) -> bytes:
    if (geometry := row.geometry()) is None:
        raise BadFeatureError("it has no readable geometry")
    return geometry[0]


def _name(row: Row, columns: dict[str, str]) -> str:
    return values.text(row.fields.get(columns.get("id", ""))) or str(row.number)


def read_bdot10k_layer(layer: Layer, srid: int, file_county: str | None) -> Iterator[Record]:
    columns = _columns(layer, bdot10k.MEANINGS)

    def read(row: Row) -> Iterator[Record]:
        yield bdot10k.footprint(_facts(row, columns), _outline(row), srid, file_county)

    return read_each(layer.rows, read, lambda row: _name(row, columns))


def _cadastral_kind(row: Row) -> str | None:
    """EGiB's `rodzaj` is a letter or a name, and only the residential ones start with m."""
    written = next((values.text(value) for name, value in row.fields.items() if name.lower() == "rodzaj"), None)
    return written and ("residential" if re.match(r"(budyn\w+ )?m($|iesz)|110", written.lower()) else "other")


def read_polygon_layer(layer: Layer, srid: int) -> Iterator[Record]:
    meanings = {folded(name): meaning for meaning, names in _POLYGON_NAMES.items() for name in names.split()}
    columns = _columns(layer, meanings)

    def read(row: Row) -> Iterator[Record]:
        facts, source_id = _facts(row, columns), _name(row, columns)
        is_cadastral = source_id.upper().endswith("_BUD")
        yield Footprint(
            source_id,
            srid,
            _outline(row),
            county=values.county(source_id) if is_cadastral else None,
            kind=_cadastral_kind(row) if is_cadastral else None,
            storeys=values.storeys(facts.get("storeys")),
            height_m=values.height_m(facts.get("height")),
            usable_area_m2=values.number(facts.get("usable_area"), "the usable area") or None,
            cadastral_ids=[source_id] if is_cadastral else None,
        )

    return read_each(layer.rows, read, lambda row: _name(row, columns))
