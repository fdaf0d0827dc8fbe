"""BDOT10k buildings (class OT_BUBD_A), in the 2011 and 2021 schemas, under the names of GML or of flat files."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from metraz.errors import BadFeatureError, EndedFeatureError
from metraz.readers import gml, values, xml_stream
from metraz.readers.columns import find_columns
from metraz.readers.members import Member
from metraz.readers.records import Footprint, ReadOptions, Record, read_each
from metraz.readers.values import folded
from metraz.readers.xml_stream import Element
from metraz.settings import POLISH_SRID

FEATURE = "OT_BUBD_A"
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


def is_building_layer(columns: list[str]) -> bool:
    meanings = find_columns(columns, NAMES).keys()
    return "id" in meanings and bool(meanings & {"general", "detailed", "main", "storeys"})


def _items(value: Any) -> list[str]:
    """Flat files join a list with `|`."""
    listed = value if isinstance(value, tuple) else (values.text(value) or "").split("|")
    return [item for item in map(values.text, listed) if item]


@lru_cache(maxsize=4096)
def _description(main: Any, detailed: Any, general: Any, status: Any, storeys: Any) -> tuple[Any, ...]:
    """Kind, function, status and storeys. A county has only a few hundred combinations of them."""
    functions = _items(main) or _items(detailed) or _items(general)
    names = set(map(folded, functions))
    kinds = (kind for kind, spellings in _KINDS.items() if names.intersection(spellings.split()))
    status = values.text(status)
    return (
        next(kinds, "other" if functions else None),
        "|".join(functions) or None,
        status and STATUSES.get(folded(status), status),
        values.storeys(storeys),
    )


@lru_cache(maxsize=256)
def _county(stated: str | None, file_county: str | None, cadastral_district: str) -> str | None:
    return values.county(stated, file_county, cadastral_district)


def footprint(facts: dict[str, Any], geom: bytes | None, srid: int, file_county: str | None) -> Footprint:
    """`facts` are keyed by the values of MEANINGS."""
    if not (source_id := values.text(facts.get("id"))):
        raise BadFeatureError("it has no lokalnyId")
    if geom is None:
        raise BadFeatureError("it has no geometry")
    if ended := values.version(facts.get("ended")):
        raise EndedFeatureError(f"this version of it ended on {ended:%Y-%m-%d}")
    cadastral_ids = sorted(set(_items(facts.get("cadastral_ids"))))
    county = _county(facts.get("county"), file_county, cadastral_ids[0][:9] if cadastral_ids else "")
    kind, function, status, storeys = _description(
        *map(facts.get, ("main", "detailed", "general", "status", "storeys"))
    )
    version = values.version(facts.get("version"))
    return Footprint(
        source_id,
        srid,
        geom,
        version,
        county,
        kind,
        function,
        status,
        storeys,
        cadastral_ids=cadastral_ids or None,
        is_official=True,
    )


@lru_cache(maxsize=1024)
def _meaning(tag: str) -> str | None:
    name = xml_stream.local_name(tag)
    return name if name in ("geometria", "EGiB", "idIIP", "x_cyklZycia") else MEANINGS.get(folded(name))


def read_gml(member: Member, options: ReadOptions) -> Iterator[Record]:
    file_county = values.county(member.file_name)

    def read(building: Element) -> tuple[Record]:
        facts: dict[str, Any] = {"detailed": (), "cadastral_ids": ()}
        geometry = None
        for child in building[:]:
            if not (meaning := _meaning(child.tag)):
                continue
            if meaning == "geometria":
                geometry = gml.plan_geometry(child, northing_first=False)
            elif meaning in ("detailed", "cadastral_ids"):
                facts[meaning] += (child.text,)
            # In the 2011 schema, lokalnyId stands under both idIIP and EGiB.
            elif meaning == "EGiB":
                facts["cadastral_ids"] += tuple(each.text for each in child.iter("{*}lokalnyId"))
            elif meaning in ("idIIP", "x_cyklZycia"):
                for each in child.iter("{*}lokalnyId", "{*}wersjaId", "{*}koniecWersjiObiektu"):
                    facts[MEANINGS[folded(xml_stream.local_name(each.tag))]] = each.text
            else:
                facts[meaning] = child.text
        geom, srs_name = geometry or (None, None)
        return (footprint(facts, geom, options.srid(srs_name) or POLISH_SRID, file_county),)

    def name(building: Element) -> str | None:
        return values.text(building.findtext(".//{*}lokalnyId")) or xml_stream.gml_id(building)

    return read_each(xml_stream.features(member, (FEATURE,)), read, name)
