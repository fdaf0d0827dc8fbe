"""Where the rows of a user's table of sales lie: at coordinates, or at an address or a cadastral id."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from metraz import crs
from metraz.errors import CrsError
from metraz.settings import POLISH_SRID, WGS84

# Any of these sets of columns can place a row.
WAYS_TO_PLACE = (
    {"lon", "lat"},
    {"x", "y"},
    {"address"},
    {"street", "house_number"},
    {"town", "house_number"},
    {"town", "street"},
    {"building_id"},
    {"parcel_id"},
    {"parcel_number"},
    # These may hold cadastral ids or parcels' numbers.
    {"id"},
    {"district", "plot"},
)


class Grid(NamedTuple):
    """What columns named X and Y hold."""

    srid: int
    x_is_northing: bool
    # The other order would do as well, so the database must decide.
    is_unsure: bool = False


def _polish_grids(x: float, y: float) -> Iterable[Grid]:
    for easting, northing, x_is_northing in ((x, y, False), (y, x, True)):
        if crs.is_in_poland(easting, northing):
            yield Grid(WGS84, x_is_northing)
        elif crs.could_be_pl_1992(easting, northing):
            yield Grid(POLISH_SRID, x_is_northing)
        elif srid := crs.pl_2000_srid(easting, northing):
            yield Grid(srid, x_is_northing)


def grid_of(points: list[tuple[float, float]], given_srid: int | None) -> Grid:
    """Surveyors call the northing X, and map programs the easting. The order that puts more rows in Poland is taken."""
    votes = Counter(grid for point in points for grid in _polish_grids(*point) if given_srid in (None, grid.srid))
    if not votes:
        if not given_srid and any(max(map(abs, point)) > 180 for point in points):
            raise CrsError("has X and Y in no Polish grid. Give their EPSG code with --source-crs.")
        return Grid(given_srid or WGS84, x_is_northing=False)
    ((best, count),) = votes.most_common(1)
    # One stray row must not settle it.
    return best._replace(is_unsure=2 * votes[best._replace(x_is_northing=not best.x_is_northing)] > count)


def written_place(cell: Callable[[str], str | None]) -> str | None:
    """A row's place as a user would name it to `metraz value`. `cell` gives its text under each meaning."""
    town, parcel_id = cell("town"), cell("parcel_id")
    own_id = cell("id") or ""
    if building_id := cell("building_id") or (own_id if own_id.upper().endswith("_BUD") else None):
        return building_id
    if parcel_id and "_" in parcel_id:
        return parcel_id
    address = cell("address") or cell("street") or ""
    if house_number := cell("house_number"):
        address = address if address.endswith(f" {house_number}") else f"{address} {house_number}".strip()
    has_number = any(map(str.isdigit, address))
    if not has_number and (number := cell("parcel_number") or parcel_id):
        return number if "_" in number else f"obręb {cell('district') or town or ''}, dz. {number}"
    is_town_told = not town or (cell("address") and town.casefold() in address.casefold())
    return " ".join(filter(None, (None if is_town_told else f"{town},", address, cell("postcode")))).strip(", ") or None
