"""Buildings from a flat layer: BDOT10k's own, or any other polygons."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from metraz.errors import BadFeatureError, UnknownFormatError
from metraz.readers import bdot10k, values
from metraz.readers.columns import find_columns, unused_note
from metraz.readers.layers import Layer, Row
from metraz.readers.records import Footprint, Reading, Record, read_each
from metraz.readers.values import folded

BUILDING_LAYER_NAME = re.compile("build|budyn|batiment|gebaeude|pand|house|(?<![a-z])dom", re.IGNORECASE)
PARCEL_LAYER_NAME = re.compile("dzia[lł]k|dzia[lł]ek|parcel|(?<![a-z])plots?(?![a-z])", re.IGNORECASE)
PARCEL_ID = re.compile(r"\d{6}_\d\.\d{4}\.(AR_\d+\.)?[\d/]+")
# A shapefile cuts both powierzchnia_uzytkowa and powierzchnia_zabudowy to this.
UNCLEAR_AREA = "powierzchn"

_NAMES = {
    "cadastral_id": "id_budynku",
    "id": "id source_id building_id pand_id",
    "height": "height height_m wysokosc wysokosc_m hauteur",
    "storeys": "storeys stories floors building:levels kondygnacje liczba_kondygnacji kondygnacje_nadziemne nb_etages",
    "usable_area": "usable_area usable_area_m2 powierzchnia_uzytkowa pow_uzytkowa pow_uzyt",
    "cadastral_kind": "rodzaj",
}
POLYGON_NAMES = {meaning: names.split() for meaning, names in _NAMES.items()}
PARCEL_NAMES = {"parcel": ["id_dzialki", "idDzialki", "numer_dzialki", "nr_dzialki", "parcel_id", "pole_ewidencyjne"]}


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
    own_id, cadastral_id = (values.text(row.fields.get(columns.get(name, ""))) for name in ("id", "cadastral_id"))
    return own_id or cadastral_id or str(row.number)


def bdot10k_reading(name: str, layer: Layer, srid: int, file_county: str | None) -> Reading:
    columns = find_columns(layer.columns, bdot10k.NAMES)

    def read(row: Row) -> Iterator[Record]:
        yield bdot10k.footprint(_facts(row, columns), _outline(row), srid, file_county)

    records = read_each(layer.rows, read, lambda row: _name(row, columns))
    return Reading(name, f"BDOT10k {layer.format}", "bdot10k", records, unused_note(layer.columns, columns.values()))


def _polygon_columns(layer: Layer) -> dict[str, str]:
    return find_columns([column for column in layer.columns if column.lower() != UNCLEAR_AREA], POLYGON_NAMES)


def _tells_of_buildings(layer: Layer) -> bool:
    facts = _polygon_columns(layer).keys() - {"id", "cadastral_kind"}
    return bool(facts or BUILDING_LAYER_NAME.search(layer.name))


def is_parcel_layer(layer: Layer) -> bool:
    """A layer of buildings may name each one's parcel too."""
    tells_of_parcels = PARCEL_LAYER_NAME.search(layer.name) or find_columns(layer.columns, PARCEL_NAMES)
    return bool(tells_of_parcels) and not _tells_of_buildings(layer)


def _cadastral_kind(written: Any) -> str | None:
    """EGiB's `rodzaj` is a letter, a number or a name."""
    name = folded(values.text(written) or "")
    if re.match(r"(budyn[a-z]{2})?m($|iesz)|110", name):
        return "residential"
    if re.search(r"^g$|gospodarcz|^108", name):
        return "outbuilding"
    return "other" if name else None


def polygon_reading(name: str, layer: Layer, srid: int) -> Reading:
    columns = _polygon_columns(layer)
    first = next(layer.rows, None)
    first_id = _name(first, columns) if first else ""
    if is_parcel_layer(layer) or (PARCEL_ID.fullmatch(first_id) and not _tells_of_buildings(layer)):
        raise UnknownFormatError(
            "is a layer of parcels, not of buildings. If it does hold buildings, put “buildings” in its name."
        )
    # Other layers mean other things by `rodzaj`.
    if "cadastral_id" not in columns and not first_id.upper().endswith("_BUD"):
        columns.pop("cadastral_kind", None)
    county = None

    def read(row: Row) -> Iterator[Record]:
        nonlocal county
        facts, source_id = _facts(row, columns), _name(row, columns)
        cadastral_id = values.text(facts.get("cadastral_id")) or source_id
        has_cadastral_id = cadastral_id.upper().endswith("_BUD")
        # A cadastral layer's row that has no id lies in the county of the row before it.
        county = values.county(cadastral_id) if has_cadastral_id else county
        yield Footprint(
            source_id,
            srid,
            _outline(row),
            county=county,
            kind=_cadastral_kind(facts.get("cadastral_kind")),
            storeys=values.storeys(facts.get("storeys")),
            height_m=values.height_m(facts.get("height")),
            usable_area_m2=values.known_number(facts.get("usable_area"), "the usable area"),
            cadastral_ids=[cadastral_id] if has_cadastral_id else None,
        )

    notes = unused_note(layer.columns, columns.values())
    if "usable_area" not in columns and UNCLEAR_AREA in map(str.lower, layer.columns):
        notes.append(f"{UNCLEAR_AREA} may be any area. If it is the usable one, rename it pow_uzyt.")
    records = read_each(chain([first] if first else [], layer.rows), read, lambda row: _name(row, columns))
    return Reading(name, f"{layer.format} polygons", "polygons", records, notes)
