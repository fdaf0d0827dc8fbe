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
    {"town", "number"},
    {"street", "number"},
    {"building_id"},
    {"flat_id"},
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


def _address(cell: Callable[[str], str | None]) -> str | None:
    town, address, house_number = cell("town"), cell("address") or cell("street") or "", cell("house_number")
    if house_number and not address.endswith(f" {house_number}"):
        address = f"{address} {house_number}".strip()
    if not address:
        return None
    is_town_told = cell("address") and town and town.casefold() in address.casefold()
    return ", ".join(filter(None, (None if is_town_told else town, address, cell("postcode"))))


def _parcels(cell: Callable[[str], str | None]) -> str | None:
    numbers, district = cell("parcel_id") or cell("parcel_number"), cell("district") or ""
    if not numbers or "_" in numbers:
        return numbers
    # Every commune has a district 0001.
    town = None if any(map(str.isalpha, district)) else cell("town")
    return f"obręb {' '.join(filter(None, (district, town)))}, dz. {numbers}"


def written_place(cell: Callable[[str], str | None]) -> str | None:
    """Each way in which a row names its place, as a user would to `metraz value`. `cell` gives its text by meaning."""
    own_id, commune = cell("id") or "", cell("commune")
    is_cadastral = own_id.upper().endswith(("_BUD", "_LOK"))
    building_id = cell("flat_id") or cell("building_id") or (own_id if is_cadastral else None)
    names = [f"{name}, gm. {commune}" if commune else name for name in (_address(cell), _parcels(cell)) if name]
    return " | ".join(filter(None, (building_id, *names))) or None
