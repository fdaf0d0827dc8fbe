"""Buildings from any layer of polygons that is not an official one."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow
import pyarrow.compute

from metraz.errors import Reason, UnknownFormatError
from metraz.readers import egib, values
from metraz.readers.batches import Batch
from metraz.readers.columns import find_columns, unused_note
from metraz.readers.groups import Column, as_flags
from metraz.readers.layers import Layer, Rows
from metraz.readers.members import Member
from metraz.readers.reading import Reading, ReadOptions
from metraz.readers.records import Footprint
from metraz.readers.typed_cells import typed_number

BUILDING_LAYER_NAME = re.compile("build|budyn|batiment|gebaeude|pand|house|(?<![a-z])dom", re.IGNORECASE)
PARCEL_LAYER_NAME = re.compile("dzia[lł]k|dzia[lł]ek|parcel|(?<![a-z])plots?(?![a-z])", re.IGNORECASE)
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


def _polygon_columns(layer: Layer) -> dict[str, str]:
    return find_columns([column for column in layer.columns if column.lower() != UNCLEAR_AREA], POLYGON_NAMES)


def _tells_of_buildings(layer: Layer) -> bool:
    facts = _polygon_columns(layer).keys() - {"id", "cadastral_kind"}
    return bool(facts or BUILDING_LAYER_NAME.search(layer.name))


def is_parcel_layer(layer: Layer) -> bool:
    """A layer of buildings may name each one's parcel too."""
    tells_of_parcels = PARCEL_LAYER_NAME.search(layer.name) or find_columns(layer.columns, PARCEL_NAMES)
    return bool(tells_of_parcels) and not _tells_of_buildings(layer)


def _names(rows: Rows, columns: dict[str, str]) -> Column:
    ids = (rows.verdicts.read(rows.column(columns.get(meaning)), values.text) for meaning in ("id", "cadastral_id"))
    return pyarrow.compute.coalesce(*ids, pyarrow.array(rows.numbers).cast(pyarrow.string()))


def _as_cadastral_ids(name: str) -> list[str] | None:
    return [name] if name.upper().endswith("_BUD") else None


def _county_named(name: str) -> str | None:
    """None if it is no cadastral id, and empty if it is one of no county."""
    if not _as_cadastral_ids(name):
        return None
    return values.county(name) or ""


def _typed_size(cell: Any, meaning: str, usual: tuple[float, float]) -> float | None:
    """A column of texts may have units and separators, as a table's cells do."""
    return None if values.UNKNOWN_SIZE.fullmatch(values.text(cell) or "0") else typed_number(cell, meaning, usual)


def _usable_area_m2(cell: Any) -> float | None:
    return values.known_number(_typed_size(cell, "the usable area", (10, 100_000)), "the usable area")


def _height_m(cell: Any) -> float | None:
    figure = cell.strip().removesuffix("m") if isinstance(cell, str) else cell
    return values.height_m(_typed_size(figure, "the height", (1, 300)))


def _batches(layer_batches: Iterable[Rows], columns: dict[str, str], srid: int) -> Iterator[Batch]:
    last_county = ""
    for rows in layer_batches:
        verdicts, names = rows.verdicts, _names(rows, columns)
        facts = {meaning: rows.column(columns.get(meaning)) for meaning in POLYGON_NAMES}
        verdicts.reject(as_flags(rows.wkb.is_null()), Reason.NO_GEOMETRY, "it has no readable geometry")
        cadastral_names = pyarrow.compute.coalesce(verdicts.read(facts["cadastral_id"], values.text), names)
        # A cadastral layer's row that has no id lies in the county of the row before it.
        counties = pyarrow.compute.fill_null_forward(verdicts.read(cadastral_names, _county_named)).fill_null(
            last_county
        )
        last_county = counties[-1].as_py()
        yield verdicts.accepted(
            Footprint,
            source_id=names,
            srid=srid,
            geom=rows.wkb,
            county=counties,
            kind=verdicts.read(facts["cadastral_kind"], egib.building_kind),
            storeys=verdicts.read(facts["storeys"], values.storeys, float),
            height_m=verdicts.read(facts["height"], _height_m, float),
            usable_area_m2=verdicts.read(facts["usable_area"], _usable_area_m2, float),
            cadastral_ids=verdicts.read(cadastral_names, _as_cadastral_ids, list[str]),
        )
        yield from rows.rejections(names)


def layer_reading(name: str, member: Member, layer: Layer, options: ReadOptions) -> Reading:
    srid, columns = options.required_srid(layer.crs), _polygon_columns(layer)
    first = next(layer.batches, None)
    first_id = _names(first, columns)[0].as_py() if first else ""
    if is_parcel_layer(layer) or (egib.PARCEL_ID.fullmatch(first_id) and not _tells_of_buildings(layer)):
        raise UnknownFormatError(
            "is a layer of parcels, with no whole ids in a column named id_dzialki. "
            "If it holds buildings, put “buildings” in its name."
        )
    # Other layers mean other things by `rodzaj`.
    if "cadastral_id" not in columns and not _as_cadastral_ids(first_id):
        columns.pop("cadastral_kind", None)
    notes = unused_note(layer.columns, columns.values())
    if "usable_area" not in columns and UNCLEAR_AREA in map(str.lower, layer.columns):
        notes.append(f"{UNCLEAR_AREA} may be any area. If it is the usable one, rename it pow_uzyt.")
    batches = _batches(chain([first] if first else [], layer.batches), columns, srid)
    return Reading(name, f"{layer.format} polygons", "polygons", batches, notes)


def likeliest_layers(found: list[Layer]) -> list[Layer]:
    """Of a file's layers, those that may be of buildings. A GeoPackage may hold plots and streets beside them."""
    polygons = [layer for layer in found if layer.has_polygons]
    named = [layer for layer in polygons if BUILDING_LAYER_NAME.search(layer.name)]
    return named or [layer for layer in polygons if not is_parcel_layer(layer)] or polygons[:1]
