"""Lets the areas stated in each county correct the estimates of its other houses."""

from typing import TYPE_CHECKING

from metraz.db.connection import Connection

if TYPE_CHECKING:
    from metraz_training.local_model import Houses

HAS_STATED_AREA = """
    select exists (select from metraz.derived_sales
                   where coalesce(county, '') = %(county)s and stated_area_m2 > 0 and model_area_m2 > 0)
        or exists (select from metraz._known_areas where county = %(county)s)
"""


def estimated_houses(db: Connection, county: str) -> tuple[list[tuple[bool, int]], "Houses"]:
    import numpy as np

    from metraz_training.local_model import Houses

    found = db.execute("select * from metraz._estimated_houses(%s)", [county], binary=True).fetchall()
    columns = np.array([row[2:] for row in found], dtype=float).reshape(-1, len(Houses._fields)).T
    return [row[:2] for row in found], Houses(*columns)


def learn_local_areas(db: Connection, counties: list[str]) -> None:
    for county in counties:
        if db.execute(HAS_STATED_AREA, {"county": county}).fetchall() != [(True,)]:
            continue
        from metraz_training.local_model import learn_from_known_areas

        ids, houses = estimated_houses(db, county)
        if (learned := learn_from_known_areas(houses)) is None:
            continue
        with db.cursor().copy("copy local_estimates from stdin (format binary)") as copy:
            copy.set_types(["bool", "int8", "float8", "float8", "float8"])
            for house, *estimate in zip(ids, *(column.tolist() for column in learned), strict=True):
                copy.write_row((*house, *estimate))
