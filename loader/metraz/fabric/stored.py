"""Reads back the stored types of urban fabric, and their buildings."""

from collections.abc import Iterator
from typing import Any

from metraz.db import arrays
from metraz.db.connection import Connection, rows

MAP_BUILDINGS = 300_000
EVERY_NTH_FOOTPRINT = """
    select st_asbinary(st_forcepolygonccw(geom)) as outline from metraz.buildings
    where fabric_type = %s and id %% %s = 0
"""


def stored_types(db: Connection) -> list[dict[str, Any]]:
    return rows(db, "select * from metraz.fabric_types order by position")


def coloured_footprints(db: Connection, types: list[dict[str, Any]]) -> Iterator[tuple[str, list[bytes]]]:
    """In batches, and only a sample if there are more than a map can show."""
    every = sum(each["buildings"] for each in types) // MAP_BUILDINGS + 1
    for each in types:
        for batch in arrays.batches(db, EVERY_NTH_FOOTPRINT, [each["fabric_type"], every]):
            yield each["colour"], list(batch["outline"])
