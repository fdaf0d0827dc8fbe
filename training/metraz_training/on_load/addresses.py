"""Which building each address point belongs to, and how surely.

A point may lie in its house, elsewhere on its parcel, in the road or on a neighbour's land. So three things are weighed
together: where it lies, which houses other addresses have taken, and the order of the numbers along its street.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

NONE = -1
NEAREST_BUILDINGS = 8
FARTHEST_M = 60

# Of the points that are not in their building, the shares at its wall, elsewhere on its parcel, and off its parcel.
AT_WALL_SHARE, ON_PARCEL_SHARE, ASTRAY_SHARE = 0.2, 0.3, 0.5
# Communes differ, so how many points lie in their building is counted. It is held between these.
INSIDE_SHARES = (0.3, 0.95)
# How quickly each kind of point grows rarer with its distance from the wall.
AT_WALL_M, ON_PARCEL_M, ASTRAY_M = 1.5, 6, 10
# The odds, for each square metre, that a point belongs to nothing that is loaded.
NOTHING_PER_M2 = 2e-6

# Neighbours in number tell nothing from farther than this, or across a larger gap in the numbers.
IN_A_ROW_M, LARGEST_GAP = 110, 8
LEAST_STEP_M = 5
# How much less likely two neighbours in number are to stand two houses apart than side by side, and at any distance.
TWO_APART, FAR_APART = 0.02, 0.002
# And to run against the way of the numbers, which is taken from this many addresses on either side.
BACKWARD, HEADING_REACH = 0.05, 4
LEAP_STEPS = 3

CHOICES_KEPT, STEPS = 6, 25
CLEAR_FROM, LISTED_FROM = 0.85, 0.03


class Kind(IntEnum):
    HOUSE = 0
    BLOCK = 1
    UNKNOWN = 2
    NOT_A_HOME = 3
    VACANT_PARCEL = 4


# By Kind, the odds of having no address, and of having each further one, against having just one.
ODDS_OF_NONE = np.array([0.03, 0.03, 0.5, 2, 8])
ODDS_OF_ANOTHER = np.array([0.01, 0.7, 0.1, 0.3, 0.1])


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


def _near_buildings(
    points: Any, around: Surroundings, centres: Any, parcel_of: Any, parcels_at: Any
) -> tuple[Any, Any]:
    """Pairs of an address and a building. A large building's centre, or a large parcel's house, may be far away."""
    count = len(centres)
    places = shapely.get_coordinates(points)
    _, nearest = KDTree(shapely.get_coordinates(centres)).query(
        places, NEAREST_BUILDINGS, distance_upper_bound=FARTHEST_M
    )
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
    outside = (
        AT_WALL_SHARE * _fading(away_m, perimeter_m, AT_WALL_M)
        + ON_PARCEL_SHARE * on_parcel
        + ASTRAY_SHARE * _fading(away_m, perimeter_m, ASTRAY_M)
    )
    inside_share = np.clip(len(np.unique(address[away_m == 0])) / len(points), *INSIDE_SHARES)
    density = inside_share * (away_m == 0) / covered_m2 + (1 - inside_share) * outside

    on_vacant = np.flatnonzero((parcels_at != NONE) & ~np.isin(parcels_at, parcel_of))
    on_vacant = on_vacant[_could_be_plots(around.parcels[parcels_at[on_vacant]], around.streets)]
    return _Choices(
        np.r_[address, on_vacant],
        np.r_[building, len(centres) + parcels_at[on_vacant]],
        np.r_[density, 1 / parcel_m2[parcels_at[on_vacant]]],
    )


def _likeliest(choices: _Choices, address_count: int) -> tuple[Any, Any]:
    """Tables of sites and densities, with a row for each address. Its first column is for belonging to nothing."""
    order = np.lexsort((choices.site, -choices.density, choices.address))
    address, site, density = (column[order] for column in choices)
    column = 1 + np.arange(len(address)) - np.searchsorted(address, address)
    kept = column <= CHOICES_KEPT
    sites, densities = np.full((address_count, CHOICES_KEPT + 1), NONE), np.zeros((address_count, CHOICES_KEPT + 1))
    sites[address[kept], column[kept]], densities[address[kept], column[kept]] = site[kept], density[kept]
    densities[:, 0] = NOTHING_PER_M2
    return sites, densities


def _next_on_side(addresses: Addresses, places: Any, side: Any) -> Any:
    """For each address, the one after it on its side of its street, or NONE."""
    order = np.lexsort((addresses.number, side, addresses.street))
    first, second = order[:-1], order[1:]
    is_next = (
        (addresses.street[first] == addresses.street[second])
        & (side[first] == side[second])
        & (addresses.number[second] - addresses.number[first] <= LARGEST_GAP)
        & (abs(places[first] - places[second]) < IN_A_ROW_M)
    )
    following = np.full(len(places), NONE)
    following[first[is_next]] = second[is_next]
    return following


def _usual_steps_m(addresses: Addresses, places: Any, following: Any) -> Any:
    """For each address, the median distance from one to the next in its street."""
    steps_m = np.where(following == NONE, IN_A_ROW_M, abs(places[following] - places))
    return ndimage.median(steps_m, addresses.street, np.arange(addresses.street.max() + 1))[addresses.street]


def _headings(places: Any, following: Any, usual_m: Any) -> Any:
    """For each address, the way in which the numbers around it rise. A leap to another row of houses ends the sum."""
    steps = places[following] - places
    onward = np.where(abs(steps) < LEAP_STEPS * usual_m, following, NONE)
    back = np.full(len(places), NONE)
    back[onward[onward != NONE]] = np.flatnonzero(onward != NONE)
    ahead = behind = np.arange(len(places))
    for _ in range(HEADING_REACH):
        ahead, behind = (np.where(way[at] == NONE, at, way[at]) for way, at in ((onward, ahead), (back, behind)))
    return places[ahead] - places[behind]


class _Pairs(NamedTuple):
    """Addresses that follow each other in number."""

    first: Any
    second: Any
    # For each pair, a table of how well each site of the first goes with each of the second.
    fit: Any


def _pairs_in_number(addresses: Addresses, places: Any, site_places: Any) -> _Pairs:
    """Most streets have odd numbers on one side, but some count straight on. Each is taken the way that fits it."""
    by_sides = _next_on_side(addresses, places, addresses.number % 2)
    straight_on = _next_on_side(addresses, places, np.zeros(len(places)))
    by_sides_m, straight_on_m = (_usual_steps_m(addresses, places, each) for each in (by_sides, straight_on))
    following = np.where(by_sides_m <= straight_on_m, by_sides, straight_on)
    first = np.flatnonzero(following != NONE)
    usual_m = np.maximum(np.minimum(by_sides_m, straight_on_m), LEAST_STEP_M)
    heading = _headings(places, following, usual_m)[first, None, None]
    moves = site_places[following[first], None, :] - site_places[first, :, None]
    nearness = TWO_APART ** np.maximum(abs(moves) / usual_m[first, None, None] - 1, 0)
    is_backward = (moves * heading.conjugate()).real < 0
    return _Pairs(first, following[first], FAR_APART + nearness * np.where(is_backward, BACKWARD, 1))


def _freedom(sites: Any, claims: Any, kinds: Any) -> Any:
    """How open each site is to an address, given the odds with which the other addresses claim it."""
    odds_of_none, odds_of_another = ODDS_OF_NONE[kinds[sites]], ODDS_OF_ANOTHER[kinds[sites]]
    crowding = np.log1p(odds_of_another * claims)
    in_all = np.bincount(sites.ravel() + 1, crowding.ravel())[sites + 1]
    by_others = np.expm1(np.clip(in_all - crowding, 0, 50))
    return np.where(sites == NONE, 1, (1 + by_others) / (odds_of_none + by_others / odds_of_another))


def _shares(weights: Any) -> Any:
    return weights / weights.sum(axis=1, keepdims=True)


def _probabilities(sites: Any, densities: Any, kinds: Any, pairs: _Pairs) -> Any:
    """By belief propagation: each address hears from its sites, and from the addresses before and after it."""
    freedom, from_before, from_after = (np.ones(sites.shape) for _ in range(3))
    for _ in range(STEPS):
        wishes = densities * from_before * from_after
        support = wishes * freedom
        claims = wishes / np.maximum(support.sum(axis=1, keepdims=True) - support, support[:, :1])
        # Halfway to the new value, since whole steps swing to and fro.
        freedom = np.sqrt(freedom * _freedom(sites, claims, kinds))
        own = densities * freedom
        onward, back = (own * from_before)[pairs.first], (own * from_after)[pairs.second]
        from_before[pairs.second] = _shares(np.einsum("pa,pab->pb", onward, pairs.fit))
        from_after[pairs.first] = _shares(np.einsum("pb,pab->pa", back, pairs.fit))
    return _shares(densities * freedom * from_before * from_after)


def _as_places(points: Any) -> Any:
    """Complex numbers, whose difference has the distance as its size."""
    return shapely.get_coordinates(points) @ np.array([1, 1j])


def _links(sites: Any, probabilities: Any, building_count: int) -> Links:
    best_two = np.sort(probabilities, axis=1)[:, -2:]
    is_clear = best_two[:, 1] >= CLEAR_FROM
    least = np.where(is_clear, CLEAR_FROM, np.minimum(best_two[:, 0], LISTED_FROM))
    address, column = np.nonzero(probabilities >= least[:, None])
    site = sites[address, column]
    building = np.where(site < building_count, site, NONE)
    parcel = np.where(site >= building_count, site - building_count, NONE)
    return Links(address, building, parcel, probabilities[address, column], is_clear[address])


def link_addresses(addresses: Addresses, around: Surroundings) -> Links:
    centres, places = shapely.point_on_surface(around.outlines), _as_places(addresses.points)
    sites, densities = _likeliest(_choices(addresses.points, around, centres), len(places))
    # The index NONE takes the last item.
    kinds = np.r_[around.kinds, np.full(len(around.parcels) + 1, Kind.VACANT_PARCEL)]
    every_place = np.r_[_as_places(centres), _as_places(shapely.centroid(around.parcels)), 0]
    site_places = np.where(sites == NONE, places[:, None], every_place[sites])
    probabilities = _probabilities(sites, densities, kinds, _pairs_in_number(addresses, places, site_places))
    return _links(sites, probabilities, len(centres))
