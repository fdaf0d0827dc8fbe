"""The flat that a command is about: found by its id, its address or its building, with what its last sale said."""

from dataclasses import replace
from typing import Any

from metraz.appraisal.coordinates import point_named
from metraz.appraisal.houses import CHOICES_SHOWN, DEGREES, unknown
from metraz.appraisal.overrides import Overrides
from metraz.appraisal.results import Flat
from metraz.db.connection import Connection, rows, value
from metraz.errors import MetrazError, UnclearNameError

AT_POINT = """
    select null as flat, own.address as building_address, here as geom, id as building_id, null::bigint as sale_id
    from metraz._block_at(%s::geometry) as here, metraz._building_at(here) as id, metraz._addresses_of(id) as own
"""
# Any sale in the building tells its county and street, and the register's outline stands in for a map's.
FACTS = """
    select coalesce(nullif(b.county, ''), nullif(near.county, '')) as county,
           coalesce(own.town, near.town) as town, coalesce(own.street, near.street) as street,
           coalesce(b.geom, metraz._outline(metraz._registered_outline(metraz._building_of_flat(near.cadastral_id))))
               as outline,
           b.storeys, b.storeys_source, b.height_m, b.height_source, s.usable_area_m2, s.usable_area_source,
           s.rooms, s.floor, s.ancillary_area_m2, s.is_own as is_own_sale,
           metraz._flat_number(%(flat)s, null) as number
    from metraz._addresses_of(%(building_id)s) as own
    left join metraz.derived_buildings as b on b.id = %(building_id)s
    left join metraz.derived_sales as s on s.id = %(sale_id)s
    left join lateral (
        select * from metraz.derived_sales
        where block_id in (metraz._block_id(%(geom)s::geometry, false), metraz._block_id(%(geom)s::geometry, true))
        order by id is distinct from %(sale_id)s, is_own, id limit 1) as near on true
"""


def flats_named(db: Connection, name: str) -> list[dict[str, Any]]:
    return rows(db, "select * from metraz.find_flats(%s)", [name])


def _unclear(db: Connection, name: str, found: list[dict[str, Any]]) -> MetrazError:
    places = (each["geom"] and value(db, DEGREES, each["geom"]) for each in found[:CHOICES_SHOWN])
    names = {
        each["flat"] if each["sale_id"] else place: each["building_address"]
        for each, place in zip(found, places, strict=False)
    }
    choices = "".join(f"\n  {choice}  at {address}" for choice, address in names.items())
    message = f"{name} fits {len(found)} buildings. Give the flat's id, or its building's point:{choices}"
    return UnclearNameError(message, names)


def _the_one(db: Connection, name: str) -> dict[str, Any]:
    if point := point_named(db, name):
        return rows(db, AT_POINT, [point])[0]
    found = flats_named(db, name)
    # Several buildings may share an address, and only one of them have this flat.
    found = [each for each in found if each["sale_id"]] or found
    if not found:
        raise unknown(db, name)
    if len(found) > 1:
        raise _unclear(db, name, found)
    return found[0]


def find_flat(db: Connection, name: str, said: Overrides) -> Flat:
    found = _the_one(db, name)
    facts = rows(db, FACTS, found)[0]
    source = "sales" if facts.pop("is_own_sale") else "rcn"
    number = facts.pop("number") or found["flat"]
    address = found.pop("building_address")
    if address and number:
        address = f"{address} m. {number}"
    is_id = (found["flat"] or "").endswith("_LOK")
    flat = Flat(found["flat"] if is_id else address or name.strip(), address=address, **found, **facts)
    flat = replace(flat, rooms_source=source, floor_source=source)

    if said.usable_area_m2:
        flat = replace(flat, usable_area_m2=said.usable_area_m2, usable_area_source="user")
    if said.rooms:
        flat = replace(flat, rooms=said.rooms, rooms_source="you")
    if said.floor is not None:
        flat = replace(flat, floor=said.floor, floor_source="you")
    if said.storeys:
        flat = replace(flat, storeys=said.storeys, storeys_source="you")
    return flat
