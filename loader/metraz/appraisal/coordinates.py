"""Coordinates as people type them: degrees, or metres in the database's CRS or in PL-2000, in either order."""

import re

from metraz.db import facts
from metraz.db.connection import Connection, value
from metraz.errors import MetrazError
from metraz.settings import WGS84

_NUMBER = r"\d+(?:[.,]\d+)?"
# Decimal, or with minutes and seconds. A compass point or an axis may stand before it, and a compass point after it.
_COORDINATE = (
    rf"(?:([NSEW])|(?:[XY]|lat|lon)\s*[=:]?)?\s*(-?{_NUMBER})\s*"
    rf"(?:°\s*(?:({_NUMBER})\s*['′’]\s*(?:({_NUMBER})\s*(?:[\"″”]|''))?)?)?\s*([NSEW])?"
)
_BETWEEN = r"(?:\s*;\s*|,\s+|\s+|(?<=\D),|,(?=[^,]*\.))"
COORDINATES = re.compile(rf"\s*\(?{_COORDINATE}{_BETWEEN}{_COORDINATE}\)?\s*", re.IGNORECASE)
# Nearer than this to a loaded building or sale, the likeliest reading is believed without trying the others.
AMONG_DATA_M = 1000
METRES_TO_DATA = """
    select least((select geom <-> %s::geometry from metraz.derived_buildings order by 1 limit 1),
                 (select geom <-> %s::geometry from metraz.derived_sales order by 1 limit 1), 1e9)
"""


def _number(before: str, whole: str, minutes: str, seconds: str, after: str) -> float:
    parts = [abs(float(part.replace(",", ".") or 0)) for part in (whole, minutes, seconds)]
    sign = -1 if whole.startswith("-") or (before or after).upper() in ("S", "W") else 1
    return sign * (parts[0] + parts[1] / 60 + parts[2] / 3600)


def _readings(first: float, second: float, database_srid: int) -> list[tuple[float, float, int]]:
    """Each x, y and CRS that two numbers may mean, the likeliest first."""
    from metraz.crs import pl_2000_srid

    if max(abs(first), abs(second)) <= 180:
        return [(second, first, WGS84), (first, second, WGS84)]
    # Surveyors write the northing first.
    in_zones = [(x, y, srid) for x, y in ((second, first), (first, second)) if (srid := pl_2000_srid(x, y))]
    return [(first, second, database_srid), (second, first, database_srid), *in_zones]


def name_of_point(x: float, y: float) -> str:
    """Of a point in the database's CRS, as `point_named` reads it."""
    return f"{x:.2f}E {y:.2f}N"


def point_named(db: Connection, subject: str) -> str | None:
    """In the database's CRS, or None if `subject` is no pair of coordinates."""
    from metraz.crs import plausible_box

    if not (found := COORDINATES.fullmatch(subject)):
        return None
    groups, database_srid = found.groups(""), facts.database_srid(db)
    first, second = _number(*groups[:5]), _number(*groups[5:])
    readings = _readings(first, second, database_srid)
    if compass_point := (groups[0] or groups[4]).upper():
        readings = [each for each in readings if each[0] == (first if compass_point in "EW" else second)]
    points = []
    for x, y, srid in readings:
        west, south, east, north = plausible_box(srid, database_srid) or (0, 0, 0, 0)
        if west <= x <= east and south <= y <= north:
            points.append(str(value(db, "select metraz._here(st_point(%s, %s, %s::int))", x, y, srid)))
    if not points:
        raise MetrazError(f"{subject.strip()} is far outside the area of this database's EPSG:{database_srid}")
    away_m = {point: value(db, METRES_TO_DATA, point, point) for point in points}
    among_data = [point for point, metres in away_m.items() if metres < AMONG_DATA_M]
    if len(among_data) > 1 and re.search("[XY]", subject, re.IGNORECASE):
        raise MetrazError(
            f"{subject.strip()} fits loaded places whether X is the easting or the northing. Write E and N for them."
        )
    return among_data[0] if among_data else min(points, key=away_m.__getitem__)
