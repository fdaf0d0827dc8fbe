"""What readers produce. Each kind of record is copied to the staging table that `TABLES` names."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple, TypeVar

from metraz.crs import horizontal_srid
from metraz.errors import BadFeatureError, EndedFeatureError, MetrazError
from metraz.readers.members import Member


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
    version: datetime | None = None
    county: str | None = None
    scan_year: int | None = None
    edition: int | None = None
    roof_code: str | None = None
    storeys: float | None = None


class Transaction(NamedTuple):
    ref: str
    source_id: str
    origin: str
    version: datetime | None = None
    county: str | None = None
    kind: str | None = None
    market: str | None = None
    seller: str | None = None
    buyer: str | None = None
    price: Decimal | None = None
    vat: Decimal | None = None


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
    srid: int | None = None
    geom: bytes | None = None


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


class Rejected(NamedTuple):
    source_id: str | None
    reason: str
    has_ended: bool = False


Record = Footprint | Model | Transaction | Deed | Property | SoldObject | Address | Link | Rejected

TABLES = {
    Footprint: "arrived_footprints",
    Model: "arrived_models",
    Transaction: "staged_transactions",
    Deed: "staged_deeds",
    Property: "staged_properties",
    SoldObject: "arrived_objects",
    Address: "staged_addresses",
    Link: "staged_links",
    Rejected: "staged_rejections",
}


class Reading(NamedTuple):
    """One file, or one layer of it, ready to be read."""

    name: str
    format: str
    source: str  # bdot10k, polygons, model, rcn or sales
    records: Iterator[Record]
    # What the user should know of how it is read, such as the columns that are not used.
    notes: Sequence[str] = ()
    # The register's flat tables spread one transaction over several files.
    links_across_files: bool = False
    # The reader behind `records`, if it can as well be given the file a piece at a time.
    read_piece: "XmlReader | None" = None


class ReadOptions(NamedTuple):
    source_srid: int | None = None
    layer: str | None = None
    longitude_first: bool = False
    # The files and layers that this source has loaded before, by name.
    loaded_before: frozenset[str] = frozenset()

    def srid(self, crs_in_file: str | None) -> int | None:
        """The user's CRS wins over the file's, which may then be one that we do not know."""
        return self.source_srid or (horizontal_srid(crs_in_file) if crs_in_file else None)

    def required_srid(self, crs_in_file: str | None) -> int:
        if not (srid := self.srid(crs_in_file)):
            raise MetrazError("names no coordinate system. Give its EPSG code with --source-crs.")
        return srid


XmlReader = Callable[[Member, ReadOptions], Iterator[Record]]
Feature = TypeVar("Feature")


def read_each(
    features: Iterable[Feature],
    read: Callable[[Feature], Iterable[Record]],
    name: Callable[[Feature], str | None],
) -> Iterator[Record]:
    """All of a feature's records, or its rejection."""
    for feature in features:
        try:
            yield from tuple(read(feature))
        except BadFeatureError as error:
            yield Rejected(name(feature), str(error), isinstance(error, EndedFeatureError))
