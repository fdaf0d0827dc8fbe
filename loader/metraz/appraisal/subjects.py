"""Whether a name is of a house, a flat or a plot, and that property with what the user has said of it."""

from datetime import date

from metraz.appraisal.coordinates import point_named
from metraz.appraisal.flats import find_flat, flats_named
from metraz.appraisal.houses import find_house, houses_named
from metraz.appraisal.overrides import Overrides, with_overrides
from metraz.appraisal.plots import find_plot, plots_named
from metraz.appraisal.results import UNNAMED_HOUSE, House, Subject
from metraz.db.connection import Connection
from metraz.errors import MetrazError, NotForThisKindError

OF_FLATS, OF_PLOTS = {"rooms", "floor"}, {"zoning"}
FACTS_OF = {
    "house": set(Overrides._fields) - OF_FLATS - OF_PLOTS,
    "flat": {"usable_area_m2", "storeys", *OF_FLATS},
    "plot": {"usable_area_m2", "plot_area_m2", *OF_PLOTS},
}
# A block of flats by the map, or a place with no known house where flats have been sold.
HOLDS_FLATS = """
    select b.model_area_m2 is null and (
               (b.kind = 'apartment_block' or b.kind = 'residential' and b.storeys >= 4) is true
               or exists (select from metraz.derived_blocks
                          where st_dwithin(geom, (select metraz._block_at(%(geom)s::geometry)), 1)))
    from (select) as one left join metraz.derived_buildings as b on b.id = %(building_id)s
"""


def _is_flat_s_id(name: str) -> bool:
    return name.strip().upper().endswith("_LOK")


def _holds_flats(db: Connection, building_id: int | None, geom: str | None) -> bool:
    return bool(db.execute(HOLDS_FLATS, {"building_id": building_id, "geom": geom}).fetchall()[0][0])


def kind_of(db: Connection, name: str, said: Overrides, is_to_value: bool) -> str:
    """A name that tells nothing is a house's. So is one whose area alone is asked for, unless it was sold as a flat."""
    given = said.given()
    if given & OF_FLATS or _is_flat_s_id(name):
        return "flat"
    if given & OF_PLOTS:
        return "plot"

    point = point_named(db, name)
    flats, houses = [] if point else flats_named(db, name), houses_named(db, name)
    if not is_to_value and houses and not any(flat["sale_id"] for flat in flats):
        return "house"
    # "Piątnica 12/3" may be a flat or a parcel. As a house's, it is refused with both.
    if any(flat["sale_id"] or (flat["flat"] and len(houses) <= 1) for flat in flats):
        return "flat"
    if given - FACTS_OF["flat"] - FACTS_OF["plot"] or len(houses) > 1 or any(house["sale_id"] for house in houses):
        return "house"

    building_id, geom = (houses[0]["building_id"], houses[0]["geom"]) if houses else (None, point)
    if "plot_area_m2" not in given and ((flats and not houses) or _holds_flats(db, building_id, geom)):
        return "flat"
    if building_id or given - {"plot_area_m2"}:
        return "house"
    # Without the cadastre, land is known to be bare only by its own sale.
    is_bare = any(houses or plot["sale_id"] for plot in plots_named(db, name))
    return "plot" if is_bare else "house"


def find_subject(
    db: Connection, name: str | None, kind: str | None, said: Overrides, on_date: date, *, is_to_value: bool
) -> Subject:
    """With no name, what the user has said describes a whole house."""
    if name is None:
        return with_overrides(db, House(UNNAMED_HOUSE), said)
    if kind == "house" and _is_flat_s_id(name):
        raise MetrazError(f"{name.strip()} is a flat's id, and a flat is never valued as a house")
    kind = kind or kind_of(db, name, said, is_to_value)
    if others := said.given() - FACTS_OF[kind]:
        raise NotForThisKindError(kind, others)
    if kind == "flat":
        return find_flat(db, name, said)
    if kind == "plot":
        return find_plot(db, name, said, on_date)
    return with_overrides(db, find_house(db, name), said)
