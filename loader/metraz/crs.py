"""Coordinate systems: their names in files, and where on Earth they apply."""

import re
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError

from metraz.errors import CrsError, MetrazError
from metraz.settings import WGS84

# Real data crosses the edges of its zone.
MARGIN_DEG = 3
METRES_IN_A_DEGREE = 90_000
PL_2000_ZONES = {5: 2176, 6: 2177, 7: 2178, 8: 2179}

Box = tuple[float, float, float, float]

# Names that producers use and PROJ does not know.
ALIASES = {
    r"ETRS89_UTM(3[23])": r"258\1",
    r"DE_DHDN_3GK2": "31466",
    r"DE_DHDN_3GK3": "31467",
    r"DE_DHDN_3GK4": "31468",
    r"DE_DHDN_3GK5": "31469",
    r"^CH1903$": "21781",
    r"(?i)CRS:?84": "4326",
}
# The first code is the horizontal one in a compound name. A version may stand before it.
EPSG_CODE = re.compile(r"(?:^|EPSG(?:\.xml#|[:/][\d.]*[:/]|:))\s*(\d{4,5})(?![\d.])", re.IGNORECASE)


@cache
def horizontal_srid(name: str) -> int:
    """The EPSG code of the horizontal part of a CRS given as a code, URN, URL, WKT or PROJJSON."""
    definition = name = name.strip()
    if "[" not in name and "{" not in name:
        aliases = (found.expand(code) for alias, code in ALIASES.items() if (found := re.search(alias, name)))
        code = next(aliases, None) or ((found := EPSG_CODE.search(name)) and found[1])
        definition = f"EPSG:{code}"
    try:
        crs = CRS(definition)
        crs = crs.source_crs if crs.is_bound and crs.source_crs else crs
        srid = crs.to_2d().to_epsg(min_confidence=25)
    except CRSError:
        srid = None
    if srid is None:
        raise CrsError(f"unknown coordinate system {name[:80]!r}. Give its EPSG code with --source-crs.")
    return srid


class Axes(NamedTuple):
    """How a 3D file's coordinates are to be read."""

    srid: int
    is_geographic: bool
    # Metres in one unit. For degrees it is rough, and good only for telling a wall from a roof.
    unit_m: float
    height_unit_m: float
    northing_first: bool = False


@cache
def axes_of(srid: int, name: str) -> Axes:
    """Heights are in the unit of the vertical CRS that `name` gives, or else in that of a projected one's own axes."""
    crs = CRS(srid)
    unit_m = METRES_IN_A_DEGREE if crs.is_geographic else crs.axis_info[0].unit_conversion_factor
    height_unit_m = 1 if crs.is_geographic else unit_m
    for code in re.findall(r"(?<![\d.])\d{4,5}(?![\d.])", name):
        with suppress(CRSError):
            upward = [axis.unit_conversion_factor for axis in CRS(int(code)).axis_info if axis.direction == "up"]
            height_unit_m = upward[0] if upward else height_unit_m
    return Axes(srid, crs.is_geographic, unit_m, height_unit_m)


def pl_2000_srid(easting: float, northing: float) -> int | None:
    """The zone of PL-2000 that a point could be in. An easting starts with its zone's number."""
    if abs(easting % 1e6 - 500_000) < 150_000 and 5_400_000 < northing < 6_100_000:
        return PL_2000_ZONES.get(int(easting // 1e6))
    return None


def could_be_pl_1992(easting: float, northing: float) -> bool:
    return 170_000 < easting < 865_000 and 130_000 < northing < 780_000


def is_in_poland(longitude: float, latitude: float) -> bool:
    return 14 < longitude < 24.2 and 49 < latitude < 55


def says_longitude_first(name: str) -> bool:
    return bool(re.search(r"CRS:?84", name, re.IGNORECASE))


def says_northing_first(name: str | None) -> bool:
    """In GML, a URN or an OGC address means the axes as EPSG orders them. A bare `EPSG:2180` means easting first."""
    if not name or says_longitude_first(name) or not re.search("^urn:|/def/crs/", name.strip(), re.IGNORECASE):
        return False
    return CRS(horizontal_srid(name)).axis_info[0].direction == "north"


def metric_srid(name: str) -> int:
    """Checks a CRS for use as the database's own, in which areas and distances are measured."""
    try:
        crs = CRS(srid := horizontal_srid(name))
    except MetrazError:
        raise CrsError(f"METRAZ_SRID must be an EPSG code such as 2180, not {name!r}") from None
    method = crs.coordinate_operation.method_name if crs.coordinate_operation else ""
    if crs.axis_info[0].unit_name != "metre" or not crs.is_projected or re.match("Popular|Mercator", method):
        raise CrsError(f"METRAZ_SRID must measure true metres, and EPSG:{srid} ({crs.name}) does not")
    return srid


def _area_of_use(srid: int) -> Box:
    area = CRS(srid).area_of_use
    west, south, east, north = area.bounds if area and area.west < area.east else (-180, -90, 180, 90)
    return west - MARGIN_DEG, south - MARGIN_DEG, east + MARGIN_DEG, north + MARGIN_DEG


@cache
def plausible_box(srid: int, database_srid: int) -> Box | None:
    """Where coordinates in `srid` may lie to be of use in the database; None if nowhere."""
    wests, souths, easts, norths = zip(_area_of_use(srid), _area_of_use(database_srid), strict=True)
    west, south, east, north = max(*wests, -180), max(*souths, -90), min(*easts, 180), min(*norths, 90)
    if west >= east or south >= north:
        return None
    return Transformer.from_crs(WGS84, srid, always_xy=True).transform_bounds(west, south, east, north)
