"""How well this database's own estimates do, on what they were not given."""

from collections.abc import Iterator

import numpy as np

from metraz.db.connection import Connection, value
from metraz.pipeline.local_areas import estimated_houses
from metraz_training.evaluation import local
from metraz_training.evaluation.table import Table

FEWEST_TO_SCORE = 10


def _area_table(db: Connection) -> Table:
    counties = value(
        db,
        """select array(select coalesce(county, '') from metraz.derived_buildings
                        union select coalesce(county, '') from metraz.derived_sales order by 1)""",
    )
    rows = []
    for county in counties:
        _, houses = estimated_houses(db, county)
        known = int(np.sum(~np.isnan(houses.known_m2)))
        scores = local.cross_validated(houses) if known >= FEWEST_TO_SCORE else ("too few known areas",)
        rows.append(
            (county or "none", f"{len(houses.x):,}", f"{known:,}", *scores, *[""] * (len(local.HEADINGS) - len(scores)))
        )
    return Table(
        "This database: usable area",
        ("county", "houses", "known areas", *local.HEADINGS),
        rows,
        f"Each stated area is compared with an estimate made without it, in {local.FOLDS} folds. "
        f"With under {FEWEST_TO_SCORE}, quote the shipped model's figures instead."
        if rows
        else "Nothing is loaded yet.",
    )


def database_tables(db: Connection) -> Iterator[Table]:
    yield _area_table(db)
