"""Lets the areas stated in each county correct the estimates of its other houses."""

from typing import TYPE_CHECKING

from metraz.db import arrays
from metraz.db.connection import Connection

if TYPE_CHECKING:
    from metraz_core.runtime import Floats
    from metraz_training.on_load.local_model import Houses

HAS_STATED_AREA = """
    select from metraz.derived_sales
    where county = %(county)s and stated_area_m2 > 0 and model_area_m2 > 0
    union all
    select from metraz._known_areas where county = %(county)s
    limit 1
"""


def estimated_houses(db: Connection, county: str) -> tuple["Floats", "Houses"]:
    """Whether each is a sale and its id, then the houses."""
    from metraz_training.on_load.local_model import Houses

    columns = arrays.read_columns(db, "select * from metraz._estimated_houses(%s)", [county], 2 + len(Houses._fields))
    return columns[:2], Houses(*columns[2:])


def learn_local_areas(db: Connection, counties: list[str]) -> None:
    for county in counties:
        if not db.execute(HAS_STATED_AREA, {"county": county}).rowcount:
            continue
        from metraz_training.on_load.local_model import learn_from_known_areas

        (is_sale, ids), houses = estimated_houses(db, county)
        if (learned := learn_from_known_areas(houses)) is not None:
            arrays.write_columns(db, "local_estimates", is_sale.astype(bool), ids.astype(int), *learned)
