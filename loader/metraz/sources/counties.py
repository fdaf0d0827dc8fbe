"""Poland's 380 counties, and the addresses at which GUGiK publishes their data."""

import difflib
import json
import os
import re
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

from metraz.errors import MetrazError
from metraz.readers.values import folded

BASE_URL = "https://opendata.geoportal.gov.pl"
FIRST_YEAR = 2021
WHOLE_COUNTRY = ("polska", "poland")
# How a part is recorded as a source.
COUNTY_PART = re.compile(r"county (\d{4}) (\w+)")


class Part(NamedTuple):
    """One kind of a county's data."""

    # The addresses to try in turn. {year} runs from this year back.
    templates: str
    # The host cannot tell whether a file has changed, so it is fetched about as often as one does.
    check_every: timedelta
    every_county_has_it: bool


PARTS = {
    "bdot10k": Part("{base}/bdot10k/schemat2021/{ww}/{teryt}_GML.zip", timedelta(30), True),
    "lod2": Part("{base}/InneDane/Budynki3D/LOD2/{teryt}_gml.zip", timedelta(180), False),
    "lod1": Part(
        "{base}/InneDane/Budynki3D/LOD1/{year}/{ww}/{teryt}.zip "
        "{base}/InneDane/Budynki3D/LOD1/2019/{ww}/{teryt}_gml.zip",
        timedelta(90),
        True,
    ),
    "prg": Part("{base}/prg/adresy/PunktyAdresowe/{ww}/{teryt}.zip", timedelta(30), False),
    "egib": Part("{base}/InneDane/latest_exports/eziudp_wfs/GPKG/{teryt}.gpkg.zip", timedelta(30), False),
    "rcn": Part(
        "{base}/InneDane/latest_exports/rcn_transakcje_ceny/GPKG/{teryt}_transakcje_ceny.gpkg.zip", timedelta(0), False
    ),
}


class County(NamedTuple):
    code: str
    name: str
    voivodeship: str

    def __str__(self) -> str:
        return f"{self.code} {self.name} ({self.voivodeship})"


@cache
def counties() -> dict[str, County]:
    """Codes and names from the TERYT register of Statistics Poland."""
    by_voivodeship = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))
    return {
        code: County(code, name, region) for region, names in by_voivodeship.items() for code, name in names.items()
    }


def find_region(query: str) -> list[County]:
    """The counties of Poland, or of a voivodeship given by its name or code. Empty if `query` names neither."""
    name = folded(re.sub(r"(?i)^\s*(wojew[oó]dztwo|woj\.|woj\s)", "", query))
    if name in WHOLE_COUNTRY:
        return list(counties().values())
    return [county for county in counties().values() if name.zfill(2) in (county.code[:2], folded(county.voivodeship))]


def _bare_name(query: str) -> str:
    return folded(re.sub(r"(?i)^\s*(powiat|pow\.|miasto|m\.\s*st\.|m\.)\s*", "", query))


def counties_named(query: str) -> list[County]:
    name = _bare_name(query)
    return [county for county in counties().values() if name.zfill(4) == county.code or name == folded(county.name)]


def find_county(query: str) -> County:
    name, found = _bare_name(query), counties_named(query)
    if len(found) == 1:
        return found[0]
    if found:
        raise MetrazError(f"{query} names several counties. Give the code: {'; '.join(map(str, found))}")
    close = difflib.get_close_matches(name, [folded(county.name) for county in counties().values()], cutoff=0.8)
    near = [
        str(county)
        for county in counties().values()
        if folded(county.name) in close or (len(name) > 3 and folded(county.name).startswith(name))
    ]
    regions = {folded(county.voivodeship): county.voivodeship for county in counties().values()}
    near += [f"the voivodeship {regions[each]}" for each in difflib.get_close_matches(name, regions, 1, cutoff=0.8)]
    raise MetrazError(
        f"{query}: no such file, folder or county." + (f" Did you mean {'; '.join(near)}?" if near else "")
    )


def check_every(location: str) -> timedelta:
    """A file or an address of the user's own is checked at every reload."""
    return PARTS[found[2]].check_every if (found := COUNTY_PART.fullmatch(location)) else timedelta(0)


def setting_of(part: str) -> str:
    return f"METRAZ_{part.upper()}_URL"


def addresses(code: str, part: str) -> list[str]:
    """Newest first."""
    variable = setting_of(part)
    base = (os.environ.get("METRAZ_BASE_URL") or BASE_URL).rstrip("/")
    try:
        urls = [
            template.format(base=base, teryt=code, ww=code[:2], year=year)
            for template in (os.environ.get(variable) or PARTS[part].templates).split()
            for year in range(date.today().year, FIRST_YEAR - 1, -1)
        ]
    except KeyError, IndexError, ValueError:
        raise MetrazError(f"{variable} may use only {{base}}, {{teryt}}, {{ww}} and {{year}}") from None
    return list(dict.fromkeys(urls))
