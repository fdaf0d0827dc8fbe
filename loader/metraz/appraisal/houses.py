"""The house that a command is about: found by id, address, parcel or place, with all that is known of it."""

from dataclasses import replace
from typing import Any

from metraz.appraisal.coordinates import point_named
from metraz.appraisal.results import NO_BUILDING, House
from metraz.db.connection import Connection, rows, value
from metraz.errors import MetrazError, UnclearNameError

CHOICES_SHOWN = 10
FACTS = """
    select *, metraz._is_weak_estimate(estimate_basis) as is_weak_estimate
    from metraz._house_facts(%(building_id)s, %(sale_id)s)
"""
PLOT = "select * from metraz._plot_facts(%(building_id)s, %(sale_id)s, %(parcel_ids)s)"
DEGREES = """select round(st_y(point)::numeric, 6) || ', ' || round(st_x(point)::numeric, 6)
             from st_transform(%s::geometry, 4326) as point"""


def unknown(db: Connection, subject: str) -> MetrazError:
    near = value(db, "select array(select name from metraz.similar_names(%s))", subject)
    advice = f"Did you mean: {'; '.join(near)}?" if near else "`metraz status` shows what is loaded."
    message = f"nothing loaded has the id, address or parcel number {subject!r}. {advice}"
    return UnclearNameError(message, dict.fromkeys(near, ""), is_unknown=True)


def _choice(db: Connection, found: dict[str, Any]) -> str:
    """It starts with a name that fits this one alone."""
    parcels = found["parcel_ids"] and f"on {', '.join(found['parcel_ids'])}"
    if not (found["building_id"] or found["sale_id"]):
        return f"{found['name'] if parcels else value(db, DEGREES, found['geom'])}  with no known house"
    footprint_m2 = rows(db, FACTS, found)[0]["covered_area_m2"]
    facts = (
        found["address"] and f"at {found['address']}",
        parcels,
        footprint_m2 and f"footprint {footprint_m2:.0f} m²",
    )
    return f"{found['name']}  {', '.join(filter(None, facts))}"


def _unclear(db: Connection, subject: str, found: list[dict[str, Any]]) -> MetrazError:
    shown = found[:CHOICES_SHOWN]
    lines = [_choice(db, each) for each in shown]
    names = {line.split("  ")[0]: each["address"] or "" for line, each in zip(lines, shown, strict=True)}
    choices = "".join(f"\n  {line}" for line in lines)
    more = "\n  … Add the town, the postcode or “gm. COMMUNE” to narrow it." if len(found) > CHOICES_SHOWN else ""
    return UnclearNameError(f"{subject} fits {len(found)} houses. Give one's id:{choices}{more}", names)


def houses_named(db: Connection, subject: str) -> list[dict[str, Any]]:
    if point := point_named(db, subject):
        return rows(db, "select * from metraz.find_houses(%s::geometry)", [point])
    return rows(db, "select * from metraz.find_houses(%s::text)", [subject])


def find_house(db: Connection, subject: str) -> House:
    """A parcel, an address or a point with no known house is a house of which the user must give the facts."""
    if not (found := houses_named(db, subject)):
        if point := point_named(db, subject):
            return House(subject.strip(), point, note=NO_BUILDING)
        raise unknown(db, subject)
    if len(found) > 1:
        raise _unclear(db, subject, found)

    plot, facts = rows(db, PLOT, found[0])[0], rows(db, FACTS, found[0])
    plot_county = plot.pop("plot_county")
    house = House(**found[0] | plot)
    return replace(house, **facts[0]) if facts else replace(house, county=plot_county, note=NO_BUILDING)
