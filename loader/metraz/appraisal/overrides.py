"""What the user says of a property, and a house as it is if that is true, for one command. Nothing is stored."""

import math
from dataclasses import asdict, replace
from typing import NamedTuple

from metraz.appraisal.results import House
from metraz.db.connection import Connection, rows, value

# The same functions that estimate stored houses. A county's correction is rounded as when it is stored.
ESTIMATE = """
    select e.plain_m2 as plain_estimate_m2, e.lod2_factor, e.height_factor,
           round(final.attic_probability * 100) / 100 as attic_probability,
           round(final.attic_factor * 1e5) / 1e5 as attic_factor,
           metraz._rounded_area(final.estimate, %(local_factor)s) as usable_area_m2,
           metraz._rounded_area(final.low, %(local_factor)s) as usable_area_low_m2,
           metraz._rounded_area(final.high, %(local_factor)s) as usable_area_high_m2,
           case when e.area_m2 is not null then 'estimate' end as usable_area_source,
           e.basis as estimate_basis, metraz._is_weak_estimate(e.basis) as is_weak_estimate,
           _metraz_norm(%(norm)s) as norm, _metraz_area_note(e.note, round(final.attic_probability * 100) / 100) as note
    from metraz._estimate_areas(array[row(
             0, %(covered_area_m2)s, %(perimeter_m)s, %(outline_kind)s, %(height_m)s, %(height_source)s,
             %(height_reach_m)s, %(storeys)s, %(roof_type)s, %(lod2_area_m2)s, %(knee_wall_m)s, %(garage_m2)s,
             %(storeys_source)s, %(hull_m2)s, %(width_m)s, %(eaves_m)s, %(model_height_m)s,
             %(party_wall_m)s, %(has_garage_apart)s
         )::metraz._area_inputs], %(norm)s) as e,
         _metraz_final_range(e.low_m2, e.area_m2, e.high_m2, e.with_attic_m2, e.attic_evidence, %(storeys)s,
                             (select attic_shares from metraz.county_lessons where county = coalesce(%(county)s, '')),
                             %(local_factor)s, %(local_widening)s) as final
"""
MEASURE_FLOORS = """
    select area_m2 from metraz._measure_models(array[%s::bigint], array[%s::float8], array[%s::float8], %s)
"""
STEPS = ("plain_estimate_m2", "lod2_factor", "height_factor", "attic_factor", "attic_probability")


class Overrides(NamedTuple):
    usable_area_m2: float | None = None
    covered_area_m2: float | None = None
    height_m: float | None = None
    storeys: float | None = None
    knee_wall_m: float | None = None
    roof_type: str | None = None
    garage_m2: float | None = None
    plot_area_m2: float | None = None
    norm: str | None = None
    rooms: int | None = None
    floor: int | None = None
    zoning: str | None = None

    def given(self) -> set[str]:
        return {name for name, fact in self._asdict().items() if fact is not None}


def _news(db: Connection, house: House, said: Overrides) -> Overrides:
    """What the user says that is not already so, to the precision with which it is shown."""

    def unless_known(stated: float | None, known: float | None, precision: float) -> float | None:
        return None if stated and known and abs(stated - known) <= precision else stated

    def differ(normalise: str, stated: str | None, known: str | None) -> bool:
        return bool(value(db, f"select {normalise}(%s) is distinct from {normalise}(%s)", stated, known))

    return said._replace(
        covered_area_m2=unless_known(said.covered_area_m2, house.covered_area_m2, 0.0501),
        height_m=unless_known(said.height_m, house.height_m, 0.00501),
        # To confirm a recorded count is to rule out an attic above it.
        storeys=said.storeys if house.may_have_attic else unless_known(said.storeys, house.storeys, 0),
        roof_type=said.roof_type
        if said.roof_type and differ("_metraz_roof", said.roof_type, house.roof_type)
        else None,
        norm=said.norm if said.norm and differ("_metraz_norm", said.norm, None) else None,
    )


def _with_facts(db: Connection, house: House, said: Overrides) -> House:
    house = replace(house, knee_wall_m=said.knee_wall_m, garage_m2=said.garage_m2)
    if said.storeys:
        house = replace(house, storeys=said.storeys, storeys_source="you")
    # A flat roof that like houses taught came with their height, and goes with it.
    has_learned_flat_roof = bool(house.lod1_pairs and house.roof_type)
    if said.height_m:
        house = replace(house, roof_type=None) if has_learned_flat_roof else house
        house = replace(house, height_m=said.height_m, height_source="given", height_reach_m=None)
        house = replace(house, model_height_m=None, scan_year=None, lod1_pairs=None)
    if said.roof_type:
        house = replace(house, roof_type=said.roof_type, eaves_m=None, pitch_deg=None)
        keeps_learned_gap = house.lod1_pairs and not has_learned_flat_roof and said.roof_type.lower() != "flat"
        if house.height_source == "lod1" and not keeps_learned_gap:
            query = "select round(lod_corrected_height(%s::geometry, %s, 1, %s)::numeric, 2)::float8"
            house = replace(house, height_m=value(db, query, house.outline, house.model_height_m, said.roof_type))
            house = replace(house, lod1_pairs=None)
    if said.covered_area_m2:
        house = replace(house, covered_area_m2=said.covered_area_m2, perimeter_m=4 * math.sqrt(said.covered_area_m2))
        house = replace(house, outline_source="you", outline_date=None, hull_m2=None, width_m=None)
    # Floors are measured in the solid only while it is still this house's.
    floors_m2 = None
    if house.height_source == "lod2" and not said.roof_type:
        floors_m2 = value(db, MEASURE_FLOORS, house.model_id, house.covered_area_m2, house.storeys, said.norm)
    return replace(house, lod2_area_m2=floors_m2)


def estimated_again(db: Connection, house: House, said: Overrides) -> House:
    """What the county's stated areas taught still applies, and the house's own stated area still beats an estimate."""
    house = _with_facts(db, house, said)
    outline_kind = "register footprint" if house.outline_source == "rcn" else "footprint"
    answer = rows(db, ESTIMATE, asdict(house) | {"outline_kind": outline_kind, "norm": said.norm})[0]
    if house.usable_area_source not in (None, "estimate"):
        answer = {name: answer[name] for name in STEPS}
    return replace(house, **answer)


def with_overrides(db: Connection, house: House, said: Overrides) -> House:
    if said.plot_area_m2:
        house = replace(house, plot_area_m2=said.plot_area_m2, plot_source="you", homes_on_plot=None)
    about_shape = said._replace(usable_area_m2=None, plot_area_m2=None)
    # Where there is no estimate, as for a building recorded as a barn, to give any fact is to say that it is a house.
    news = _news(db, house, about_shape) if house.plain_estimate_m2 else about_shape
    if any(fact is not None for fact in news):
        house = estimated_again(db, house, news)
    if area_m2 := said.usable_area_m2:
        house = replace(house, usable_area_m2=area_m2, usable_area_low_m2=area_m2, usable_area_high_m2=area_m2)
        house = replace(house, usable_area_source="user", estimate_basis=None, is_weak_estimate=False)
        house = replace(house, norm=None, note=None)
    return house
