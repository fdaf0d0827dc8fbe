"""The house that a command is about: found by id, address or place, with all that is known of it."""

import re

from metraz.appraisal.results import House
from metraz.db.connection import Connection, rows, value
from metraz.errors import MetrazError
from metraz.settings import WGS84

_DEGREES = r"([NSEW])?\s*(-?\d+(?:[.,]\d+)?)\s*°?\s*([NSEW])?"
COORDINATES = re.compile(rf"\s*\(?{_DEGREES}(?:\s*;\s*|,\s+|\s+|(?<=\D),|,(?=[^,]*\.)){_DEGREES}\)?\s*", re.IGNORECASE)
SUGGESTIONS = 5
# PL-2000's zones, by the first digit of an easting.
PL_2000_ZONES = {5: 2176, 6: 2177, 7: 2178, 8: 2179}
METRES_TO_DATA = """
    select least((select geom <-> %(point)s::geometry from metraz.derived_buildings order by 1 limit 1),
                 (select geom <-> %(point)s::geometry from metraz.derived_sales order by 1 limit 1), 1e9) as away_m
"""
FACTS = """
    select *, metraz._is_weak_estimate(estimate_basis) as is_weak_estimate
    from metraz._house_facts(%(building_id)s, %(sale_id)s)
"""


def _readings(first: float, second: float, database_srid: int) -> list[tuple[float, float, int]]:
    """Each x, y and CRS that two numbers may mean, the likeliest first."""
    if max(abs(first), abs(second)) <= 180:
        return [(second, first, WGS84), (first, second, WGS84)]
    # Surveyors write the northing first.
    in_zones = [
        (easting, northing, PL_2000_ZONES[zone])
        for easting, northing in ((second, first), (first, second))
        if (zone := int(easting // 1e6)) in PL_2000_ZONES and abs(easting % 1e6 - 500_000) < 150_000
    ]
    return [(first, second, database_srid), *in_zones]


def _point(db: Connection, found: re.Match[str]) -> str:
    """Of the readings that land in the database's CRS, the likeliest; in PL-2000, that nearest to what is loaded."""
    from metraz.crs import plausible_box

    first, second = (float(found[group].replace(",", ".")) for group in (2, 5))
    signs = [-1 if (found[group] or found[group + 2] or "").upper() in ("S", "W") else 1 for group in (1, 4)]
    database_srid = value(db, "select metraz.srid()")
    points = []
    for x, y, srid in _readings(first * signs[0], second * signs[1], database_srid):
        west, south, east, north = plausible_box(srid, database_srid) or (0, 0, 0, 0)
        if west <= x <= east and south <= y <= north:
            point = str(value(db, "select metraz._here(st_point(%s, %s, %s::int))", x, y, srid))
            if srid in (WGS84, database_srid):
                return point
            points.append(point)
    if not points:
        raise MetrazError(f"{found[0].strip()} is far outside the area of this database's EPSG:{database_srid}")
    return min(points, key=lambda point: rows(db, METRES_TO_DATA, {"point": point})[0]["away_m"])


def _unknown(db: Connection, subject: str) -> MetrazError:
    import difflib

    known = value(db, "select array(select * from metraz._names_like(%s))", subject)
    by_lower = {name.lower(): name for name in known}
    near = [by_lower[name] for name in difflib.get_close_matches(subject.lower(), by_lower, SUGGESTIONS, cutoff=0)]
    advice = f"Did you mean: {'; '.join(near)}?" if near else "`metraz status` shows what is loaded."
    return MetrazError(f"no loaded house has the id or address {subject!r}. {advice}")


def find_house(db: Connection, subject: str) -> House:
    if coordinates := COORDINATES.fullmatch(subject):
        point = _point(db, coordinates)
        found = rows(db, "select * from metraz.find_houses(%s::geometry)", [point])
        if not found:
            return House(subject.strip(), point, note="no loaded building stands at this point")
    elif not (found := rows(db, "select * from metraz.find_houses(%s::text)", [subject])):
        raise _unknown(db, subject)
    if len(found) > 1:
        choices = "; ".join(" at ".join(filter(None, (row["name"], row["address"]))) for row in found[:10])
        raise MetrazError(f"{subject} fits {len(found)} houses. Give one's id: {choices}")
    facts = rows(db, FACTS, found[0])[0]
    return House(**found[0], **facts)
