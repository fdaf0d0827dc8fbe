"""Lets the areas stated in each county correct the estimates of its other houses."""

from typing import TYPE_CHECKING, Any, NamedTuple

from metraz.db import arrays
from metraz.db.connection import Connection, value

if TYPE_CHECKING:
    from metraz_training.on_load.local_model import Houses

HAS_STATED_AREA = """
    select from metraz._sold_houses
    where county = %(county)s and stated_area_m2 > 0 and model_area_m2 > 0
    union all
    select from metraz._known_areas where county = %(county)s
    limit 1
"""


class EstimatedHouses(NamedTuple):
    """Each is a sale or a building, under its id in that table."""

    is_sale: Any
    ids: Any
    houses: Houses


def estimated_houses(db: Connection, county: str) -> EstimatedHouses:
    from metraz_training.on_load.local_model import Houses

    columns = arrays.read_columns(db, "select * from metraz._estimated_houses(%s)", [county])
    is_sale, ids = columns.pop("is_sale").astype(bool), columns.pop("id").astype("int64")
    return EstimatedHouses(is_sale, ids, Houses(**columns))


def learn_local_areas(db: Connection) -> None:
    for county in value(db, "select array(select distinct county from stale_counties)"):
        if not db.execute(HAS_STATED_AREA, {"county": county}).rowcount:
            continue
        from metraz_training.on_load.local_model import learn_from_known_areas

        is_sale, ids, houses = estimated_houses(db, county)
        if (learned := learn_from_known_areas(houses)) is not None:
            arrays.write_columns(db, "local_estimates", is_sale=is_sale, id=ids, **learned._asdict())
