"""The kinds of record that readers produce. Each field is a column of that name in the kind's staging table."""

import hashlib
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple


class Footprint(NamedTuple):
    source_id: str
    srid: int
    geom: bytes
    version: datetime | None = None
    county: str | None = None
    kind: str | None = None
    function: str | None = None
    status: str | None = None
    storeys: float | None = None
    height_m: float | None = None
    usable_area_m2: float | None = None
    cadastral_ids: list[str] | None = None
    is_official: bool = False


class Model(NamedTuple):
    source_id: str
    srid: int
    geom: bytes  # faces whose union, seen from above, is the outline
    lod: int
    surfaces: bytes | None  # None where the outline and the height say it all
    surface_kinds: str | None
    height_m: float | None
    is_official: bool
    version: datetime | None = None
    county: str | None = None
    scan_year: int | None = None
    edition: int | None = None
    roof_code: str | None = None
    storeys: float | None = None


class AddressPoint(NamedTuple):
    """In GML, the town, the county and the street may be those of the PlaceNames that it refers to."""

    source_id: str | None
    srid: int
    geom: bytes
    house_number: str
    version: datetime | None = None
    county: str | None = None
    commune: str | None = None
    town: str | None = None
    street: str | None = None
    postcode: str | None = None
    town_ref: str | None = None
    street_ref: str | None = None


class Street(NamedTuple):
    source_id: str | None
    srid: int
    geom: bytes
    name: str
    version: datetime | None = None
    county: str | None = None
    town_ref: str | None = None


class PlaceName(NamedTuple):
    ref: str
    name: str | None
    county: str | None = None


class Parcel(NamedTuple):
    source_id: str
    srid: int
    geom: bytes
    district: str | None
    commune: str | None
    stated_area: float | None  # in hectares or square metres


class CadastralBuilding(NamedTuple):
    source_id: str | None
    srid: int
    geom: bytes
    county: str | None
    kind: str | None
    storeys: float | None


class Transaction(NamedTuple):
    ref: str
    source_id: str
    origin: str
    version: datetime | None = None
    kind: str | None = None
    market: str | None = None
    seller: str | None = None
    buyer: str | None = None
    price: Decimal | None = None
    vat: Decimal | None = None
    # Of a user's row: its address or its cadastral ids, as they wrote them, and its other cells as a JSON object.
    place: str | None = None
    other_columns: str | None = None


class Deed(NamedTuple):
    ref: str
    number: str | None
    sold_on: date | None
    unreadable_date: str | None


class Property(NamedTuple):
    ref: str
    kind: str | None
    property_right: str | None = None
    share: str | None = None
    price: Decimal | None = None
    vat: Decimal | None = None
    land_area: float | None = None


class SoldObject(NamedTuple):
    """A parcel, a building or premises."""

    ref: str
    kind: str
    cadastral_id: str | None = None
    use: str | None = None
    zoning: str | None = None
    area: float | None = None
    area_unit: str | None = None
    price: Decimal | None = None
    shape_ref: bytes | None = None
    rooms: int | None = None
    floor: int | None = None  # as the register counts: 1 is the ground floor
    ancillary_area_m2: float | None = None
    flat_number: str | None = None  # where it is given apart from the id and the address


class Shape(NamedTuple):
    """A sold object's geometry. The register repeats a block's outline for each flat, and it is checked only once."""

    ref: bytes
    srid: int
    geom: bytes

    @classmethod
    def of(cls, srid: int, geom: bytes) -> Shape:
        return cls(hashlib.sha256(b"%d %b" % (srid, geom)).digest()[:16], srid, geom)


class Address(NamedTuple):
    ref: str
    town: str | None
    street: str | None
    house_number: str | None
    position: int = 0  # among its object's addresses


class Link(NamedTuple):
    owner: str
    role: str  # deed, property, parcel, building, premises or address
    target: str


class RegisterRow(NamedTuple):
    """A row of the register's national tables: one object, with its property and its transaction repeated."""

    source_id: str
    version: datetime | None
    county: str | None
    kind: str | None
    market: str | None
    seller: str | None
    buyer: str | None
    price: Decimal | None
    vat: Decimal | None
    deed_number: str | None
    sold_on: date | None
    unreadable_date: str | None
    property_kind: str | None
    property_right: str | None
    share: str | None
    property_price: Decimal | None
    property_vat: Decimal | None
    land_area: float | None
    object_kind: str | None = None
    cadastral_id: str | None = None
    use: str | None = None
    zoning: str | None = None
    area: float | None = None
    object_price: Decimal | None = None
    shape_ref: bytes | None = None
    addresses_ref: str | None = None  # the owner of links to its addresses
    rooms: int | None = None
    floor: int | None = None  # as the register counts: 1 is the ground floor
    ancillary_area_m2: float | None = None


class Rejected(NamedTuple):
    source_id: str | None
    code: str
    reason: str


# Those that readers make a row at a time.
Record = Transaction | Deed | Property | SoldObject | Shape | Address | Link | Rejected
