"""BDOT10k buildings (class OT_BUBD_A), in the 2011 and 2021 schemas, under the names of GML or of flat files."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow.compute

from metraz.errors import BadFeatureError, Reason, UnknownFormatError
from metraz.readers import gml, values, xml_stream
from metraz.readers.batches import Batch
from metraz.readers.columns import find_columns, unused_note
from metraz.readers.elements import Elements
from metraz.readers.groups import NONE, Column, Indices, as_flags
from metraz.readers.layers import Layer, Rows
from metraz.readers.members import Member
from metraz.readers.reading import Reading, ReadOptions
from metraz.readers.records import Footprint
from metraz.readers.values import folded
from metraz.readers.verdicts import Verdicts
from metraz.readers.xml_stream import Opening
from metraz.settings import POLISH_SRID

FEATURE = "OT_BUBD_A"
OTHER_CLASS = f"is a BDOT10k class other than buildings, which are in {FEATURE}"
CLASS_IN_NAME = re.compile(r"(?<![a-z])OT_[A-Z]{4}_[ALP](?![a-z])", re.IGNORECASE)

_NAMES = {
    "id": "lokalnyId",
    "version": "wersja wersjaId",
    "ended": "koniecWersjiObiektu KONIECWERS KON_WERSJ",
    "status": "kategoriaIstnienia x_katIstnienia KAT_ISTNIE X_KATIST",
    "general": "funkcjaOgolnaBudynku funOgolnaBudynku FOBUD FUNOGBUD",
    "detailed": "funkcjaSzczegolowaBudynku funSzczegolowaBudynku FSBUD FUNSZCZ",
    "main": "przewazajacaFunkcjaBudynku PFBUD",
    "storeys": "liczbaKondygnacji LICZ_KONDY LKOND",
    "cadastral_ids": "identyfikatorEGiB IDEGIB EGiB",
    "county": "TERYT",
}
NAMES = {meaning: names.split() for meaning, names in _NAMES.items()}
MEANINGS = {folded(name): meaning for meaning, names in NAMES.items() for name in names}

# Folded 2011 codes, 2011 labels and 2021 values, detailed and general. The first kind that fits wins.
_KINDS = {
    "apartment_block": "1122 1122dw budynekwielorodzinny budynkiotrzechiwiecejmieszkaniach",
    "house": "1110 1110dj 1110ls 1121 1121db budynekjednorodzinny lesniczowka budynekodwochmieszkaniach "
    "budynkimieszkalnejednorodzinne budynkiodwochmieszkaniach",
    "holiday_house": "1110dl domletniskowy",
    "residential": "budynkimieszkalne",
    "garage": "1242 1242gr garaz budynkigarazy",
    "outbuilding": "1271bg budynekgospodarczy",
}
_STATUSES = {
    "in_use": "eks eksploatowany",
    "being_built": "bud wbudowie",
    "ruined": "zns zniszczony",
    "disused": "ncn nieczynny",
    "temporary": "tmc tymczasowy",
}
STATUSES = {name: status for status, names in _STATUSES.items() for name in names.split()}


def class_named(name: str) -> str | None:
    """The BDOT10k class in a file's or layer's name."""
    return found[0].upper() if (found := CLASS_IN_NAME.search(name)) else None


def is_other_class(name: str) -> bool:
    """BDOT10k's forests and lakes are polygons too."""
    return class_named(name) not in (None, FEATURE)


def _items(cell: Any) -> list[str]:
    """Flat files join a list with `|`."""
    listed = cell.split("|") if isinstance(cell, str) else [cell]
    return [item for item in map(values.text, listed) if item]


def _functions(cell: Any) -> str | None:
    return "|".join(_items(cell)) or None


def _kind(functions: str | None) -> str | None:
    if not functions:
        return None
    names = set(map(folded, functions.split("|")))
    return next((kind for kind, spellings in _KINDS.items() if names.intersection(spellings.split())), "other")


def _status(cell: Any) -> str | None:
    status = values.text(cell)
    return status and STATUSES.get(folded(status), status)


def _cadastral_ids(cell: Any) -> list[str] | None:
    return sorted(set(_items(cell))) or None


def _refuse_ended(cell: Any) -> None:
    if ended := values.version(cell):
        raise BadFeatureError(Reason.ENDED, f"this version of it ended on {ended:%Y-%m-%d}")


def _counties(stated: Column, file_county: str | None, cadastral_ids: Column, verdicts: Verdicts) -> Column:
    first_ids = pyarrow.compute.list_element(cadastral_ids, 0)
    districts = pyarrow.compute.utf8_slice_codeunits(first_ids, 0, values.COUNTY_PREFIX_LENGTH)
    by_district = verdicts.read(districts, lambda district: values.county(file_county, district))
    return pyarrow.compute.coalesce(verdicts.read(stated, values.county), by_district)


def _footprints(facts: dict[str, Column], wkb: Column, srid: Any, file_county: str | None, verdicts: Verdicts) -> Batch:
    """`facts` has a column for each key of NAMES."""
    source_ids = verdicts.texts(facts["id"])
    verdicts.reject(as_flags(source_ids.is_null()), Reason.NO_ID, "it has no lokalnyId")
    verdicts.require_geometry(wkb)
    verdicts.read(facts["ended"], _refuse_ended)
    cadastral_ids = verdicts.read(facts["cadastral_ids"], _cadastral_ids, list[str])
    functions = pyarrow.compute.coalesce(
        *(verdicts.read(facts[meaning], _functions) for meaning in ("main", "detailed", "general"))
    )
    return verdicts.accepted(
        Footprint,
        source_id=source_ids,
        srid=srid,
        geom=wkb,
        version=verdicts.read(facts["version"], values.version, datetime),
        county=_counties(facts["county"], file_county, cadastral_ids, verdicts),
        kind=verdicts.read(functions, _kind),
        function=functions,
        status=verdicts.read(facts["status"], _status),
        storeys=verdicts.read(facts["storeys"], values.storeys, float),
        cadastral_ids=cadastral_ids,
        is_official=True,
    )


def _gml_facts(elements: Elements, buildings: Indices) -> dict[str, Column]:
    """In the 2011 schema, some facts stand inside other elements, and lokalnyId under both idIIP and EGiB."""
    identities, cycles = elements.child(buildings, "idIIP"), elements.child(buildings, "x_cyklZycia")
    wrappers = {"id": identities, "version": identities, "ended": cycles}
    facts = {}
    for meaning in NAMES:
        names = [name for name in elements.vocabulary if MEANINGS.get(folded(name)) == meaning]
        if meaning in ("detailed", "cadastral_ids"):
            rows, owners = elements.children(buildings, *names)
            inner, holders = elements.within(rows, elements.named("lokalnyId"))
            facts[meaning] = elements.joined_texts(
                np.r_[rows, inner], np.r_[owners, owners[holders]], len(buildings), "|"
            )
            continue
        rows = elements.child(buildings, *names)
        if meaning in wrappers and (wrappers[meaning] != NONE).any():
            rows = np.where(rows == NONE, elements.descendant(wrappers[meaning], *names), rows)
        facts[meaning] = elements.texts(rows)
    return facts


def _read_buildings(elements: Elements, file_county: str | None, options: ReadOptions) -> Iterator[Batch]:
    buildings = elements.named(FEATURE)
    verdicts, facts = Verdicts(len(buildings)), _gml_facts(elements, buildings)
    wkb, srs_names = gml.plan_geometries(
        elements, elements.child(buildings, "geometria"), verdicts, northing_first=False
    )
    srids = options.polish_srids(srs_names, None, verdicts)
    yield _footprints(facts, wkb, srids, file_county, verdicts)
    yield from verdicts.rejections(
        lambda row: values.text(facts["id"][row].as_py()) or elements.gml_ids(buildings[[row]])[0].as_py()
    )


def read_gml(member: Member, options: ReadOptions) -> Iterator[Batch]:
    for features in xml_stream.feature_batches(member, (FEATURE,)):
        yield from _read_buildings(Elements(features), values.county(member.file_name), options)


def xml_reading(member: Member, opening: Opening, options: ReadOptions) -> Reading | None:
    is_bdot10k = "Topograficznych10k" in opening.namespaces
    if FEATURE in opening.names or (is_bdot10k and FEATURE in member.file_name):
        return Reading(member.name, "BDOT10k GML", "bdot10k", read_gml(member, options), read_piece=read_gml)
    if is_bdot10k:
        raise UnknownFormatError(OTHER_CLASS)
    return None


def is_its_layer(layer: Layer) -> bool:
    meanings = find_columns(layer.columns, NAMES).keys()
    return "id" in meanings and bool(meanings & {"general", "detailed", "main", "storeys"})


def layer_reading(name: str, member: Member, layer: Layer, options: ReadOptions) -> Reading:
    columns = find_columns(layer.columns, NAMES)
    srid, file_county = options.srid(layer.crs) or POLISH_SRID, values.county(member.file_name, layer.name)

    def read(rows: Rows) -> Iterator[Batch]:
        facts = {meaning: rows.column(columns.get(meaning)) for meaning in NAMES}
        yield _footprints(facts, rows.wkb, srid, file_county, rows.verdicts)
        yield from rows.verdicts.rejections(lambda row: values.text(facts["id"][row].as_py()) or str(rows.numbers[row]))

    batches = (batch for rows in layer.batches for batch in read(rows))
    return Reading(name, f"BDOT10k {layer.format}", "bdot10k", batches, unused_note(layer.columns, columns.values()))
