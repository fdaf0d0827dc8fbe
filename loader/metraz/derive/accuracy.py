"""How well this database's own estimates do, on what they were not given."""

from collections.abc import Iterator

import numpy as np

from metraz.db import arrays
from metraz.db.connection import Connection, value
from metraz.derive import heights
from metraz.derive.area_accuracy import area_tables
from metraz_core.price_fit import MOST_FITTED
from metraz_core.runtime import Floats
from metraz_core.sales import Sales
from metraz_training.evaluation import heights_inferred, prices
from metraz_training.evaluation.table import Table, percentage_errors

FEWEST_SALES = 12
MOST_TESTED = MOST_FITTED * 5 // 4
MOST_SUBJECTS = 2000

# Of the sale s, as they would have been found on the day before it.
_MARKET = "market => case when s.market = 'primary' then 'primary' else 'secondary' end"
_PLOTS = "comparable_plots(s.geom, s.area_m2, s.sold_on - 1, zoning => s.plot_kind)"
COMPARABLES_OF = {
    "house": f"""comparables(s.geom, s.area_m2, s.sold_on - 1, plot_area_m2 => s.plot_m2,
                             storeys => s.storeys, {_MARKET})""",
    "flat": f"""comparable_flats(s.geom, s.area_m2, s.sold_on - 1, rooms => s.rooms, floor => s.floor,
                                flat => s.cadastral_id, {_MARKET})""",
    "plot": _PLOTS,
    "farmland": _PLOTS,
}
COMPARABLES_TRIAL = """
    select s.compared_price / s.area_m2 as own_per_m2,
           (select avg(adjusted_price_per_m2) from metraz.{comparables}) as mean_per_m2
    from (select id from (select id, facts, cume_dist() over (order by sold_on, facts) as share from metraz._market
                          where (county, segment) = (%(county)s, %(segment)s) and geom is not null) as ranked
          where share > %(start)s and share <= %(end)s order by md5(facts::text) limit %(most)s) as sample
    join metraz._sales as s using (id)
"""


def market_sales(db: Connection, county: str, segment: str) -> Sales:
    """What the county's price model would learn from, if it had no limit."""
    query = """select facts from metraz._market where (county, segment) = (%s, %s) and geom is not null
               order by sold_on, facts"""
    return Sales.from_rows([facts for (facts,) in db.execute(query, [county, segment], binary=True)])


def _price_rows(segment: str, sales: Sales) -> Iterator[tuple[str, ...]]:
    train, test = prices.split_by_time(sales)
    train, price = train.take(slice(-MOST_FITTED, None)), np.exp(test.log_price)

    def scored(found: dict[str, Floats]) -> tuple[str, ...]:
        return prices.scores(found["estimate"], price, found["low"], found["high"])

    found = prices.predictions(segment, train, test)
    yield "straight line on area", f"{len(train.x):,}", *prices.scores(found["line_estimate"], price)
    yield "price model", f"{len(train.x):,}", *scored(found)
    if prices.can_be_tested_monthly(sales, test, FEWEST_SALES):
        yield "the same, refitted each month", "all earlier", *scored(prices.monthly_predictions(segment, sales, test))
    stated = train.take(train.log_area_spread == 0)
    if FEWEST_SALES <= len(stated.x) < len(train.x):
        yield (
            "the same, from stated areas only",
            f"{len(stated.x):,}",
            *scored(prices.predictions(segment, stated, test)),
        )


def _testable_markets(db: Connection) -> list[tuple[str, str]]:
    query = "select county, segment from metraz.price_models where sales >= %s order by 1, 2"
    return db.execute(query, [2 * FEWEST_SALES]).fetchall()


def _price_table(db: Connection) -> Table:
    rows = []
    for county, segment in _testable_markets(db):
        sales = market_sales(db, county, segment).take(slice(-MOST_TESTED, None))
        rows += [(f"{county or 'none'}, {segment}", *row) for row in _price_rows(segment, sales)]
    return Table(
        "This database: prices",
        ("county", "method", "fitted on", *prices.HEADINGS),
        rows,
        f"Fitted on each county's older sales and tested on its newest {prices.TEST_SHARE:.0%}. {prices.STANDARDS}"
        if rows
        else f"No county has the {2 * FEWEST_SALES} usable sales that a test takes.",
    )


def comparables_errors(
    db: Connection, county: str, segment: str, shares: tuple[float, float], most: int = MOST_SUBJECTS
) -> Floats:
    """The APE of each sale's comparables' mean, among the sales between two shares of the way from oldest to newest.

    It is NaN for a sale with no comparables.
    """
    query = COMPARABLES_TRIAL.format(comparables=COMPARABLES_OF[segment])
    asked = {"county": county, "segment": segment, "start": shares[0], "end": shares[1], "most": most}
    found = arrays.read_columns(db, query, asked)
    return percentage_errors(found["mean_per_m2"], found["own_per_m2"])


def _comparables_table(db: Connection) -> Table:
    rows: list[tuple[str, ...]] = []
    for county, segment in _testable_markets(db):
        errors = comparables_errors(db, county, segment, (1 - prices.TEST_SHARE, 1))
        found = errors[~np.isnan(errors)]
        median = f"{np.median(found):.1f}%" if len(found) else ""
        rows.append((f"{county or 'none'}, {segment}", f"{len(errors):,}", f"{len(found):,}", median))
    return Table(
        "This database: comparables",
        ("county", "sales tested", "with comparables", "median APE"),
        rows,
        f"Each of up to {MOST_SUBJECTS:,} of the newest {prices.TEST_SHARE:.0%} of sales is compared with "
        "the mean adjusted price of its 12 comparables, sought among earlier days' sales of its own market."
        if rows
        else "There are too few sales to test.",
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
    yield from area_tables(db)
    yield _height_table(db)
    yield _price_table(db)
    yield _comparables_table(db)
