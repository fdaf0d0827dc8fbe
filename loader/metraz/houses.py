"""The house that a command is about: found by id, address or place, with all that is known of it."""

import math
import re
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, NamedTuple

from metraz.db.connection import Connection, rows, value
from metraz.errors import MetrazError

_DEGREES = r"([NSEW])?\s*(-?\d+(?:[.,]\d+)?)\s*°?\s*([NSEW])?"
COORDINATES = re.compile(rf"\s*\(?{_DEGREES}(?:\s*;\s*|,\s+|\s+|(?<=\D),|,(?=[^,]*\.)){_DEGREES}\)?\s*", re.IGNORECASE)
SUGGESTIONS = 5
FINAL_AREA = (
    "usable_area_m2",
    "usable_area_low_m2",
    "usable_area_high_m2",
    "usable_area_source",
    "estimate_basis",
    "norm",
    "note",
)


class Overrides(NamedTuple):
    """What the user says of the house for this command alone."""

    usable_area_m2: float | None = None
    covered_area_m2: float | None = None
    height_m: float | None = None
    storeys: float | None = None
    knee_wall_m: float | None = None
    roof_type: str | None = None
    garage_m2: float | None = None
    plot_area_m2: float | None = None
    norm: str | None = None


@dataclass(frozen=True)
class House:
    name: str
    geom: str | None = None  # a point, as PostGIS's hex
    address: str | None = None
    building_id: int | None = None
    sale_id: int | None = None
    county: str | None = None
    town: str | None = None
    street: str | None = None
    plot_area_m2: float | None = None

    outline: str | None = None
    covered_area_m2: float | None = None
    outline_source: str | None = None
    outline_date: date | None = None
    storeys: float | None = None
    storeys_source: str | None = None
    height_m: float | None = None
    height_source: str | None = None
    height_reach_m: float | None = None
    model_height_m: float | None = None
    scan_year: int | None = None
    roof_type: str | None = None
    eaves_m: float | None = None
    pitch_deg: float | None = None
    knee_wall_m: float | None = None
    garage_m2: float | None = None

    # The steps from inputs to area.
    plain_estimate_m2: float | None = None
    lod2_area_m2: float | None = None
    model_area_m2: float | None = None
    local_factor: float | None = None
    usable_area_m2: float | None = None
    usable_area_low_m2: float | None = None
    usable_area_high_m2: float | None = None
    usable_area_source: str | None = None
    estimate_basis: str | None = None
    norm: str | None = None
    note: str | None = None


def _point(db: Connection, found: re.Match[str]) -> str:
    """Degrees are read in whichever order lands in the database's CRS, latitude first if both do."""
    first, second = (float(found[group].replace(",", ".")) for group in (2, 5))
    signs = [-1 if (found[group] or found[group + 2] or "").upper() in ("S", "W") else 1 for group in (1, 4)]
    first, second = first * signs[0], second * signs[1]
    if max(abs(first), abs(second)) > 180:
        return str(value(db, "select st_point(%s, %s, metraz.srid())", first, second))

    from metraz.crs import WGS84, plausible_box

    srid = value(db, "select metraz.srid()")
    west, south, east, north = plausible_box(WGS84, srid) or (0, 0, 0, 0)
    for lat, lon in ((first, second), (second, first)):
        if west <= lon <= east and south <= lat <= north:
            return str(value(db, "select metraz._here(st_point(%s, %s, 4326))", lon, lat))
    raise MetrazError(f"{found[0].strip()} is far outside the area of this database's EPSG:{srid}")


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
    facts = rows(db, "select * from metraz._house_facts(%(building_id)s, %(sale_id)s)", found[0])[0]
    return House(**found[0], **facts)


def _range(db: Connection, house: House, said: Overrides) -> dict[str, Any]:
    side_m = math.sqrt(said.covered_area_m2 or 0)
    return rows(
        db,
        """select * from estimate_usable_area_range(
               case when %s > 0 then st_makeenvelope(0, 0, %s, %s) else %s::geometry end, %s, %s, %s, %s, %s, %s,
               h_error => metraz._height_error_m(%s, %s))""",
        [
            *(side_m, side_m, side_m, house.outline, house.height_m, house.storeys),
            *(said.knee_wall_m, house.roof_type, said.garage_m2, said.norm, house.height_source, house.height_reach_m),
        ],
    )[0]


def _estimated_again(db: Connection, house: House, said: Overrides) -> House:
    """What local sales taught still applies. What the LoD2 floors did, only while the house is as modelled."""
    if said.covered_area_m2:
        house = replace(house, covered_area_m2=said.covered_area_m2, outline_source="you", outline_date=None)
    if said.storeys:
        house = replace(house, storeys=said.storeys, storeys_source="you")
    if said.height_m:
        house = replace(
            house,
            height_m=said.height_m,
            height_source="given",
            height_reach_m=None,
            model_height_m=None,
            scan_year=None,
        )
    if said.roof_type:
        house = replace(house, roof_type=said.roof_type, eaves_m=None, pitch_deg=None)
        if house.height_source == "lod1":
            query = "select round(lod_corrected_height(%s::geometry, %s, 1, %s)::numeric, 2)::float8"
            house = replace(house, height_m=value(db, query, house.outline, house.model_height_m, said.roof_type))
    reshaped = said.covered_area_m2 or said.storeys or said.height_m or said.roof_type
    blend = 1.0
    if house.model_area_m2 and house.plain_estimate_m2 and not reshaped:
        blend = house.model_area_m2 / house.plain_estimate_m2

    answer = _range(db, house, said)
    plain, factor = answer["estimate"], blend * (house.local_factor or 1)
    inputs = {
        "register footprint" if house.outline_source == "rcn" else "footprint": house.covered_area_m2,
        f"{house.height_source} height": house.height_m,
        "storeys": house.storeys,
        "lod2 floors": None if reshaped else house.lod2_area_m2,
        "knee wall": said.knee_wall_m,
        "garage": said.garage_m2,
    }
    return replace(
        house,
        knee_wall_m=said.knee_wall_m,
        garage_m2=said.garage_m2,
        plain_estimate_m2=plain,
        lod2_area_m2=inputs["lod2 floors"],
        model_area_m2=plain and plain * blend,
        usable_area_m2=plain and plain * factor,
        usable_area_low_m2=plain and answer["low"] * factor,
        usable_area_high_m2=plain and answer["high"] * factor,
        usable_area_source=plain and "estimate",
        estimate_basis=", ".join(name for name, known in inputs.items() if known is not None),
        norm=answer["norm"],
        note=answer["note"],
    )


def with_overrides(db: Connection, house: House, said: Overrides) -> House:
    house = replace(house, plot_area_m2=said.plot_area_m2 or house.plot_area_m2)
    if any(fact is not None for fact in said._replace(usable_area_m2=None, plot_area_m2=None)):
        again = _estimated_again(db, house, said)
        # A stated area still beats an estimate from better facts.
        kept = (
            {}
            if house.usable_area_source in (None, "estimate")
            else {name: getattr(house, name) for name in FINAL_AREA}
        )
        house = replace(again, **kept)
    if area_m2 := said.usable_area_m2:
        stated: dict[str, Any] = dict(
            zip(FINAL_AREA, (area_m2, area_m2, area_m2, "user", None, None, None), strict=True)
        )
        house = replace(house, **stated)
    return house
