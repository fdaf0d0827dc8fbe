"""An appraisal and a market as plain data, to be shown or stored with no database. Geometries are PostGIS's hex."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple

from metraz.appraisal.choices import USUAL_PERIOD

# A row of comparables() or estimate_price(), or of their like for flats and plots, by column.
Sale = dict[str, Any]
Row = dict[str, Any]

# Stand-ins for what the user did not give. Reports translate them.
UNNAMED_HOUSE = "The house you described"
NO_BUILDING = "no loaded building stands here"
NO_REASON_GIVEN = "no reason given"


class LeftOut(StrEnum):
    """The values of `left_out_code` that are presented in a way of their own. sql/schema/eligibility.sql has all."""

    OWN_SALE = "own_sale"
    LESS_SIMILAR = "less_similar"
    SAME_BATCH = "same_batch"
    NEWER_IN_BUILDING = "newer_in_building"
    TOO_OLD = "too_old"
    AFTER_VALUATION_DATE = "after_valuation_date"
    EXCLUDED = "excluded"


# A sale with one of these codes passed every rule.
ELIGIBLE = (None, LeftOut.LESS_SIMILAR)


@dataclass(frozen=True)
class Subject:
    """What is known of a property of any kind."""

    kind: ClassVar[str]

    name: str
    geom: str | None = None  # a point, as PostGIS's hex
    address: str | None = None
    building_id: int | None = None
    sale_id: int | None = None
    county: str | None = None
    town: str | None = None
    street: str | None = None

    parcel_ids: list[str] | None = None
    district: str | None = None
    plot: str | None = None
    plot_area_m2: float | None = None
    plot_source: str | None = None

    # Of its building.
    outline: str | None = None
    storeys: float | None = None
    storeys_source: str | None = None
    height_m: float | None = None
    height_source: str | None = None

    usable_area_m2: float | None = None
    usable_area_source: str | None = None

    @property
    def area_m2(self) -> float | None:
        """What its unit price is for."""
        return self.usable_area_m2

    @property
    def own_outline(self) -> str | None:
        """What a drawing or a map layer shows of it."""
        return self.outline

    @property
    def is_named_by_place(self) -> bool:
        """Whether its name only repeats its address or its parcels."""
        return self.name in (self.address, ", ".join(self.parcel_ids or ()))


@dataclass(frozen=True)
class Flat(Subject):
    kind = "flat"

    # Its cadastral id, or its number in the building.
    flat: str | None = None
    rooms: int | None = None
    rooms_source: str | None = None
    floor: int | None = None
    floor_source: str | None = None
    ancillary_area_m2: float | None = None


@dataclass(frozen=True)
class Plot(Subject):
    kind = "plot"

    # As the user or its own sale gave it. With neither, plot_kind is assumed.
    zoning: str | None = None
    zoning_source: str | None = None
    plot_kind: str | None = None
    width_m: float | None = None
    shape: str | None = None

    @property
    def area_m2(self) -> float | None:
        return self.plot_area_m2

    @property
    def own_outline(self) -> str | None:
        return self.plot


@dataclass(frozen=True)
class House(Subject):
    kind = "house"

    # With this one. None where the plot is known to be the house's own.
    homes_on_plot: int | None = None

    covered_area_m2: float | None = None
    perimeter_m: float | None = None
    hull_m2: float | None = None
    width_m: float | None = None
    party_wall_m: float | None = None
    has_garage_apart: bool | None = None
    outline_source: str | None = None
    outline_date: date | None = None
    height_reach_m: float | None = None
    model_id: int | None = None
    model_height_m: float | None = None
    scan_year: int | None = None
    # The buildings with both models that taught the LoD1 correction. None for the shipped one.
    lod1_pairs: int | None = None
    roof_type: str | None = None
    eaves_m: float | None = None
    pitch_deg: float | None = None
    knee_wall_m: float | None = None
    garage_m2: float | None = None
    lod2_area_m2: float | None = None

    # The steps from inputs to area: an estimate is the plain one times the four factors.
    plain_estimate_m2: float | None = None
    lod2_factor: float | None = None
    height_factor: float | None = None
    attic_factor: float | None = None
    attic_probability: float | None = None
    local_factor: float | None = None
    local_widening: float | None = None
    # What the local factor rests on, in this county and in like ones.
    stated_areas: int | None = None
    borrowed_areas: int | None = None
    usable_area_low_m2: float | None = None
    usable_area_high_m2: float | None = None
    estimate_basis: str | None = None
    is_weak_estimate: bool = False
    norm: str | None = None
    note: str | None = None

    @property
    def may_have_attic(self) -> bool:
        """Whether the estimate allows for one that the records omit."""
        return self.attic_factor not in (None, 1)


@dataclass(frozen=True)
class Comparison:
    subject: Subject
    on_date: date
    filters: dict[str, Any]
    # What the user let back in: the labels of reasons, and the ids of sales.
    restored_reasons: list[str]
    restored_ids: list[str]
    comparables: list[Sale]
    own_sales: list[Sale]
    left_out: list[Sale]
    less_similar: list[Sale]
    # Counts of the sales that nobody expects to be listed.
    out_of_period: int
    same_batch: int
    newer_in_building: int
    # The county's, of this kind, and whether that is long before the valuation date.
    latest_sale: date | None
    is_stale: bool


@dataclass(frozen=True)
class Scenery:
    """What a report draws besides the figures."""

    # The faces of the building's 3D model.
    solid: str | None
    # West, south, east and north, around the subject and its comparables.
    map_frame: tuple[float, float, float, float] | None
    footprints: list[str]
    # Each name with its lines.
    streets: dict[str, str]
    price_model_json: str | None


@dataclass(frozen=True)
class Appraisal:
    on_date: date
    subject: Subject
    comparison: Comparison | None
    price: Sale | None
    # The kind, county and freshness of each dataset behind the figures.
    datasets: list[dict[str, Any]]
    scenery: Scenery | None
    srid: int
    is_generated: bool
    # The subject's.
    point_xy: list[float] | None


class Change(NamedTuple):
    """One difference between a saved valuation's figures and today's."""

    # sale_in, sale_out or sale_gone, or else the name of a figure.
    code: str
    sale: Sale | None
    before: Any = None
    now: Any = None


class MarketRequest(NamedTuple):
    """Each part of the place narrows it."""

    on_date: date
    # With None, the kind of which most were sold.
    kind: str | None = None
    # A county's code or name, or else a town.
    place: str | None = None
    county: str | None = None
    town: str | None = None
    district: str | None = None
    # An address, a parcel or coordinates.
    near: str | None = None
    radius_m: float | None = None
    within: str | None = None
    sold_from: date | None = None
    market: str | None = None
    zoning: str | None = None
    period: str = USUAL_PERIOD


@dataclass(frozen=True)
class Market:
    # With its kind, its first day and its county's code settled.
    request: MarketRequest
    # Rows of market_summary().
    total: Row
    periods: list[Row]
    districts: list[Row]
    districts_by_period: list[Row]
    # Rows of price_index(), by the start of their period.
    index: dict[date, Row]
    # Where there is no sale in the period: the place's newest of any time.
    newest_ever: date | None
    county_name: str | None
    # These three are gathered only for a file.
    points: list[Row]
    streets: list[str]
    datasets: list[Row]
    is_generated: bool
