"""How well this database's own estimates do, on what they were not given."""

from collections.abc import Iterator

import numpy as np

from metraz.db import arrays
from metraz.db.connection import Connection, value
from metraz.derive import heights
from metraz.derive.local_areas import estimated_houses
from metraz_core.price_fit import Sales
from metraz_training.evaluation import heights_inferred, local, prices
from metraz_training.evaluation.table import Table

FEWEST_TO_SCORE = 10
FEWEST_SALES = 12


def market_sales(db: Connection, county: str) -> Sales:
    """What the county's price model learns from."""
    query = f"select {', '.join(Sales._fields)} from metraz._market_sales(%s, 'infinity', '{{}}')"
    return Sales(**arrays.read_columns(db, query, [county]))


def _area_table(db: Connection) -> Table:
    counties = value(
        db,
        "select array(select unnest(metraz._counties()) union select county from metraz.derived_sales order by 1)",
    )
    rows = []
    for county in counties:
        houses = estimated_houses(db, county).houses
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


def _price_rows(sales: Sales) -> Iterator[tuple[str, ...]]:
    train, test = prices.split_by_time(sales)
    price = np.exp(test.log_price)
    found = prices.predictions(train, test)
    yield "straight line on area", f"{len(train.x):,}", *prices.scores(found["line_estimate"], price)
    yield "price model", f"{len(train.x):,}", *prices.scores(found["estimate"], price, found["low"], found["high"])
    stated = train.take(train.log_area_spread == 0)
    if FEWEST_SALES <= len(stated.x) < len(train.x):
        found = prices.predictions(stated, test)
        scores = prices.scores(found["estimate"], price, found["low"], found["high"])
        yield "the same, from stated areas only", f"{len(stated.x):,}", *scores


def _price_table(db: Connection) -> Table:
    rows = []
    query = "select array(select county from metraz.price_models where sales >= %s order by 1)"
    for county in value(db, query, 2 * FEWEST_SALES):
        rows += [(county or "none", *row) for row in _price_rows(market_sales(db, county))]
    return Table(
        "This database: prices",
        ("county", "method", "fitted on", *prices.HEADINGS),
        rows,
        f"Fitted on each county's older sales and tested on its newest {prices.TEST_SHARE:.0%}. {prices.STANDARDS}"
        if rows
        else f"No county has the {2 * FEWEST_SALES} usable sales that a test takes.",
    )


def _height_table(db: Connection) -> Table:
    table = []
    for county in value(db, "select metraz._counties()"):
        if (measured := heights.tally_heights(db, county).measured) >= heights.FEWEST_MEASURED:
            _, is_own, town = heights.county_town(db, county)
            table += [
                (county or "none", f"{measured:,}", *row) for row in heights_inferred.hidden_height_rows(town, is_own)
            ]
    return Table(
        "This database: inferred heights",
        ("county", "measured", *heights_inferred.HEADINGS),
        table,
        "Measured heights are hidden, and inferred by a model fitted on the rest. Each block is hidden once."
        if table
        else f"No county has the {heights.FEWEST_MEASURED} measured heights that a model takes.",
    )


def database_tables(db: Connection) -> Iterator[Table]:
    yield _area_table(db)
    yield _height_table(db)
    yield _price_table(db)
