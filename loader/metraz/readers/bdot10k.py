"""BDOT10k buildings (class OT_BUBD_A), in the 2011 and 2021 schemas, under the names of GML or of flat files."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from metraz.errors import BadFeatureError
from metraz.readers import gml, values, xml_stream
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
MEANINGS = {folded(name): meaning for meaning, names in _NAMES.items() for name in names.split()}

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


def is_building_layer(columns: list[str]) -> bool:
    meanings = {MEANINGS.get(folded(column)) for column in columns}
    return "id" in meanings and bool(meanings & {"general", "detailed", "main", "storeys"})


def _items(value: Any) -> list[str]:
    """Flat files join a list with `|`."""
    listed = value if isinstance(value, list) else (values.text(value) or "").split("|")
    return [item for item in map(values.text, listed) if item]


@lru_cache(maxsize=4096)
def _kind(functions: tuple[str, ...]) -> str | None:
    names = set(map(folded, functions))
    kinds = (kind for kind, spellings in _KINDS.items() if names.intersection(spellings.split()))
    return next(kinds, "other" if functions else None)


def footprint(facts: dict[str, Any], geom: bytes | None, srid: int, file_county: str | None) -> Footprint:
    """`facts` are keyed by the values of MEANINGS."""
    if not (source_id := values.text(facts.get("id"))):
        raise BadFeatureError("it has no lokalnyId")
    if geom is None:
        raise BadFeatureError("it has no geometry")
    if ended := values.version(facts.get("ended")):
        raise BadFeatureError(f"this version of it ended on {ended:%Y-%m-%d}")
    functions = _items(facts.get("main")) or _items(facts.get("detailed")) or _items(facts.get("general"))
    cadastral_ids = sorted(set(_items(facts.get("cadastral_ids"))))
    status = values.text(facts.get("status"))
    return Footprint(
        source_id,
        srid,
        geom,
        version=values.version(facts.get("version")),
        county=values.county(facts.get("county"), file_county, *cadastral_ids[:1]),
        kind=_kind(tuple(functions)),
        function="|".join(functions) or None,
        status=status and STATUSES.get(folded(status), status),
        storeys=values.storeys(facts.get("storeys")),
        cadastral_ids=cadastral_ids or None,
    )


def read_gml(member: Member, options: ReadOptions) -> Iterator[Record]:
    file_county = values.county(member.file_name)

    def read(building: Element) -> Iterator[Record]:
        facts: dict[str, Any] = {"detailed": [], "cadastral_ids": []}
        geometry = None
        for child in building:
            name = xml_stream.local_name(child.tag)
            if name == "geometria":
                geometry = gml.plan_geometry(child, northing_first=False)
            # In the 2011 schema, lokalnyId stands under both idIIP and EGiB.
            elif name == "EGiB":
                facts["cadastral_ids"] += [each.text for each in child.iter("{*}lokalnyId")]
            elif name in ("idIIP", "x_cyklZycia"):
                for each in child.iter("{*}lokalnyId", "{*}wersjaId", "{*}koniecWersjiObiektu"):
                    facts[MEANINGS[folded(xml_stream.local_name(each.tag))]] = each.text
            elif (meaning := MEANINGS.get(folded(name))) in ("detailed", "cadastral_ids"):
                facts[meaning].append(child.text)
            elif meaning:
                facts[meaning] = child.text
        geom, srs_name = geometry or (None, None)
        srid = options.srid(srs_name) or POLISH_SRID
        yield footprint(facts, geom, srid, file_county)

    def name(building: Element) -> str | None:
        return values.text(building.findtext(".//{*}lokalnyId")) or xml_stream.gml_id(building)

    return read_each(xml_stream.features(member, (FEATURE,)), read, name)
