"""Where each kind of record is staged, and the scripts in `sql/load/` that take it on from there."""

from typing import NamedTuple

from metraz.readers import records


class Staged(NamedTuple):
    table: str
    # For a kind with geometry: the script that checks it, and empties the table. It runs while more is being read.
    place_script: str | None = None


STAGED = {
    records.Footprint: Staged("arrived_footprints", "place_footprints"),
    records.Model: Staged("arrived_models", "place_models"),
    records.Shape: Staged("arrived_shapes", "place_shapes"),
    records.Parcel: Staged("arrived_parcels", "place_parcels"),
    records.CadastralBuilding: Staged("arrived_cadastral_buildings", "place_cadastral_buildings"),
    # These wait for the names that they link to.
    records.AddressPoint: Staged("arrived_address_points"),
    records.Street: Staged("arrived_streets"),
    records.PlaceName: Staged("staged_place_names"),
    records.Transaction: Staged("staged_transactions"),
    records.Deed: Staged("staged_deeds"),
    records.Property: Staged("staged_properties"),
    records.SoldObject: Staged("staged_objects"),
    records.Address: Staged("staged_addresses"),
    records.Link: Staged("staged_links"),
    records.RegisterRow: Staged("staged_register_rows"),
    records.Rejected: Staged("staged_rejections"),
}

MERGE_SCRIPTS = ("merge_footprints", "merge_models", "merge_transactions")


class Land(NamedTuple):
    """An entity of the cadastre or the address register. These share the scripts named …_land.sql."""

    entity: str
    # The kind of its datasets.
    kind: str
    staged: str
    stored: str
    # Its own, besides those that every statement has.
    columns: str


LAND = (
    Land(
        "address", "addresses", "staged_address_points", "source_addresses", "commune town street house_number postcode"
    ),
    Land("street", "streets", "staged_streets", "source_streets", "name"),
    Land("parcel", "parcels", "staged_parcels", "source_parcels", "commune district stated_area"),
    Land("cadastral_building", "cadastre", "staged_cadastral_buildings", "source_cadastral_buildings", "kind storeys"),
)
