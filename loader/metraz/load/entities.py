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
    records.Transaction: Staged("staged_transactions"),
    records.Deed: Staged("staged_deeds"),
    records.Property: Staged("staged_properties"),
    records.SoldObject: Staged("staged_objects"),
    records.Address: Staged("staged_addresses"),
    records.Link: Staged("staged_links"),
    records.RegisterRow: Staged("staged_register_rows"),
    records.Rejected: Staged("staged_rejections"),
}

# One for each entity that is stored.
MERGE_SCRIPTS = ("merge_footprints", "merge_models", "merge_transactions")
