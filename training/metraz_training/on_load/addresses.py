"""Which building each address point belongs to, and how surely.

A point may lie in its house, elsewhere on its parcel, in the road or on a neighbour's land. So three things are weighed
together: where it lies, which houses other addresses have taken, and the order of the numbers along its street.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

NONE = -1
NEAREST_BUILDINGS = 8
FARTHEST_M = 60

# Of all points, the shares that lie in their building, at its wall, elsewhere on its parcel, and off its parcel.
INSIDE_SHARE, AT_WALL_SHARE, ON_PARCEL_SHARE, ASTRAY_SHARE = 0.5, 0.1, 0.15, 0.25
# How quickly each kind of point grows rarer with its distance from the wall.
AT_WALL_M, ON_PARCEL_M, ASTRAY_M = 1.5, 6, 12
# The odds, for each square metre, that a point belongs to nothing that is loaded.
NOTHING_PER_M2 = 4e-6

# Neighbours in number tell nothing from farther than this.
IN_A_ROW_M = 110
DETOUR_M = 8
# How much less likely a house is if it breaks the order of the numbers, as some do.
OUT_OF_ORDER = 0.05

ROUNDS, STEPS_IN_A_ROUND = 3, 12
CLEAR_FROM, LISTED_FROM = 0.85, 0.03


class Kind(IntEnum):
    HOUSE = 0
    BLOCK = 1
    UNKNOWN = 2
    NOT_A_HOME = 3
    VACANT_PARCEL = 4


# By Kind, the odds of having no address, and of having each further one, against having just one.
ODDS_OF_NONE = np.array([0.05, 0.05, 0.5, 2, 8])
ODDS_OF_ANOTHER = np.array([0.02, 0.7, 0.1, 0.3, 0.1])


class Addresses(NamedTuple):
    points: Any
    # The same for all addresses of one street, or of one village that has none.
    street: Any
    # NaN if it starts with no digit.
    number: Any


class Surroundings(NamedTuple):
    """Sheds and garages have no address, and are left out."""

    outlines: Any
    kinds: Any
    parcels: Any
    streets: Any


class Links(NamedTuple):
    """A clear address has one row, and any other at least two. With no building and no parcel, a row means nothing."""

    address: Any
    building: Any
    parcel: Any
    probability: Any
    is_clear: Any


class _Choices(NamedTuple):
    """Pairs of an address and a site that it may belong to: a building, or after those a vacant parcel."""

    address: Any
    site: Any
    # Of a point of that site lying just there, for each square metre.
    density: Any


def _parcel_under(points: Any, parcels: shapely.STRtree) -> Any:
    found = np.full(len(points), NONE)
    rows, holders = parcels.query(points, "intersects")
    found[rows] = holders
    return found


def _near_buildings(points: Any, around: Surroundings, centres: Any, parcel_of: Any, parcels_at: Any) -> tuple[Any, Any]:
    """Pairs of an address and a building. A large building's centre, or a large parcel's house, may be far away."""
    count = len(centres)
    places = shapely.get_coordinates(points)
    _, nearest = KDTree(shapely.get_coordinates(centres)).query(places, NEAREST_BUILDINGS, distance_upper_bound=FARTHEST_M)
    rows, ranks = np.nonzero(nearest < count)
    touching = shapely.STRtree(around.outlines).query(shapely.box(*(places - 10).T, *(places + 10).T))

    largest_on = np.full(len(around.parcels) + 1, NONE)
    by_size = np.argsort(shapely.area(around.outlines), kind="stable")
    homes = by_size[(around.kinds[by_size] != Kind.NOT_A_HOME) & (parcel_of[by_size] != NONE)]
    largest_on[parcel_of[homes]] = homes
    on_parcel = np.flatnonzero(largest_on[parcels_at] != NONE)

    addresses = np.r_[rows, touching[0], on_parcel]
    buildings = np.r_[nearest[rows, ranks], touching[1], largest_on[parcels_at[on_parcel]]]
    return np.divmod(np.unique(addresses * count + buildings), max(count, 1))


def _fading(away_m: Any, perimeter_m: Any, reach_m: float) -> Any:
    """A density that falls off with the distance from an outline, and sums to one over the land around it."""
    return np.exp(-away_m / reach_m) / (perimeter_m * reach_m + 2 * np.pi * reach_m**2)


def _could_be_plots(parcels: Any, streets: Any) -> Any:
    """Roads are long and thin, or have a street's centre line along them."""
    is_plot = 4 * np.pi * shapely.area(parcels) > 0.15 * shapely.length(parcels) ** 2
    rows, crossing = shapely.STRtree(streets).query(parcels, "intersects")
    is_plot[rows[shapely.length(shapely.intersection(parcels[rows], streets[crossing])) > 10]] = False
    return is_plot


def _choices(points: Any, around: Surroundings, centres: Any) -> _Choices:
    tree = shapely.STRtree(around.parcels)
    parcels_at, parcel_of = _parcel_under(points, tree), _parcel_under(centres, tree)
    parcel_m2 = np.r_[shapely.area(around.parcels), np.inf]
    address, building = _near_buildings(points, around, centres, parcel_of, parcels_at)
    away_m = shapely.distance(points[address], around.outlines[building])
    covered_m2, perimeter_m = shapely.area(around.outlines)[building], shapely.length(around.outlines)[building]
    on_parcel = np.where(
        parcel_of[building] == NONE,
        _fading(away_m, perimeter_m, ON_PARCEL_M),
        (parcel_of[building] == parcels_at[address]) / parcel_m2[parcel_of[building]],
    )
    density = (
        INSIDE_SHARE * (away_m == 0) / covered_m2
        + AT_WALL_SHARE * _fading(away_m, perimeter_m, AT_WALL_M)
        + ON_PARCEL_SHARE * on_parcel
        + ASTRAY_SHARE * _fading(away_m, perimeter_m, ASTRAY_M)
    )

    on_vacant = np.flatnonzero((parcels_at != NONE) & ~np.isin(parcels_at, parcel_of))
    on_vacant = on_vacant[_could_be_plots(around.parcels[parcels_at[on_vacant]], around.streets)]
    return _Choices(
        np.r_[address, on_vacant],
        np.r_[building, len(centres) + parcels_at[on_vacant]],
        np.r_[density, 1 / parcel_m2[parcels_at[on_vacant]]],
    )


def _probabilities(choices: _Choices, weights: Any, nothing: Any, kinds: Any) -> Any:
    """Of each choice, by belief propagation: addresses claim sites, and a site that others claim is less free."""
    odds_of_none, odds_of_another = ODDS_OF_NONE[kinds[choices.site]], ODDS_OF_ANOTHER[kinds[choices.site]]
    freedom = np.ones(len(weights))
    for _ in range(STEPS_IN_A_ROUND):
        support = weights * freedom
        total = nothing + np.bincount(choices.address, support, len(nothing))
        claims = weights / np.maximum(total[choices.address] - support, nothing[choices.address])
        own_crowding = np.log1p(odds_of_another * claims)
        by_others = np.expm1(np.clip(np.bincount(choices.site, own_crowding)[choices.site] - own_crowding, 0, 50))
        # Halfway to the new value, since whole steps swing to and fro.
        freedom = np.sqrt(freedom * (1 + by_others) / (odds_of_none + by_others / odds_of_another))
    support = weights * freedom
    return support / (nothing + np.bincount(choices.address, support, len(nothing)))[choices.address]


def _neighbours(addresses: Addresses, places: Any, side: Any) -> tuple[Any, Any]:
    """For each address, the one before it and the one after it on its side of its street, or NONE."""
    order = np.lexsort((addresses.number, side, addresses.street))
    first, second = order[:-1], order[1:]
    is_next = (
        (addresses.street[first] == addresses.street[second])
        & (side[first] == side[second])
        & (addresses.number[second] - addresses.number[first] <= 8)
        & (abs(places[first] - places[second]) < IN_A_ROW_M)
    )
    before, after = np.full(len(places), NONE), np.full(len(places), NONE)
    before[second[is_next]], after[first[is_next]] = first[is_next], second[is_next]
    return before, after


def _neighbours_in_number(addresses: Addresses, places: Any) -> tuple[Any, Any]:
    """Most streets have odd numbers on one side, but some count straight on. Each is taken the way that fits it."""
    by_sides = _neighbours(addresses, places, addresses.number % 2)
    straight_on = _neighbours(addresses, places, np.zeros(len(places)))

    def street_length_m(after: Any) -> Any:
        steps_m = np.where(after == NONE, IN_A_ROW_M, abs(places[after] - places))
        return np.bincount(addresses.street, steps_m)[addresses.street]

    has_sides = street_length_m(by_sides[1]) <= street_length_m(straight_on[1])
    before, after = np.where(has_sides, by_sides, straight_on)
    return before, after


def _fit_to_order(address: Any, places: Any, believed: Any, before: Any, after: Any) -> Any:
    """How well each place lies between the houses that its address's neighbours in number are believed to have."""
    start, end = believed[before[address]], believed[after[address]]
    detour_m = abs(places - start) + abs(places - end) - abs(start - end)
    is_between_two = (before[address] != NONE) & (after[address] != NONE)
    return np.where(is_between_two, OUT_OF_ORDER + np.exp(-detour_m / DETOUR_M), 1)


def _as_places(points: Any) -> Any:
    """Complex numbers, whose difference has the distance as its size."""
    return shapely.get_coordinates(points) @ np.array([1, 1j])


def _links(address: Any, site: Any, probability: Any, building_count: int) -> Links:
    order = np.lexsort((site, -probability, address))
    address, site, probability = address[order], site[order], probability[order]
    best = np.searchsorted(address, address)
    rank, is_clear = np.arange(len(address)) - best, probability[best] >= CLEAR_FROM
    kept = (rank == 0) | (~is_clear & ((rank == 1) | (probability >= LISTED_FROM)))
    building = np.where(site < building_count, site, NONE)
    parcel = np.where(site >= building_count, site - building_count, NONE)
    return Links(address[kept], building[kept], parcel[kept], probability[kept], is_clear[kept])


def link_addresses(addresses: Addresses, around: Surroundings) -> Links:
    centres, places = shapely.point_on_surface(around.outlines), _as_places(addresses.points)
    each, choices = np.arange(len(places)), _choices(addresses.points, around, centres)
    kinds = np.r_[around.kinds, np.full(len(around.parcels), Kind.VACANT_PARCEL)]
    site_places = np.r_[_as_places(centres), _as_places(shapely.centroid(around.parcels))][choices.site]
    before, after = _neighbours_in_number(addresses, places)

    weights, nothing = choices.density, np.full(len(places), NOTHING_PER_M2)
    for _ in range(ROUNDS):
        probability = _probabilities(choices, weights, nothing, kinds)
        believed = places.copy()
        np.add.at(believed, choices.address, probability * (site_places - places[choices.address]))
        weights = choices.density * _fit_to_order(choices.address, site_places, believed, before, after)
        nothing = NOTHING_PER_M2 * _fit_to_order(each, places, believed, before, after)

    of_nothing = 1 - np.bincount(choices.address, probability, len(places))
    sites = np.r_[choices.site, np.full(len(places), NONE)]
    return _links(np.r_[choices.address, each], sites, np.r_[probability, of_nothing], len(centres))
