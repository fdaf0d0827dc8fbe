"""Refits the price model of each county whose sales have changed."""

import hashlib
from typing import TYPE_CHECKING, Any

from metraz.db.connection import Connection, value
from metraz.db.definitions import fingerprint

if TYPE_CHECKING:
    from metraz_training.price_model import Sales

FEWEST_SALES = 12


def market_rows(db: Connection, county: str) -> list[Any]:
    """Oldest first."""
    return db.execute("select * from metraz._market_sales(%s)", [county], binary=True).fetchall()


def as_sales(market: list[Any]) -> "Sales":
    import numpy as np

    from metraz_training.price_model import Sales

    return Sales(*np.array([row[1:] for row in market], dtype=float).T)


def _store(db: Connection, county: str, market: list[Any], digest: str) -> None:
    from metraz_training.price_model import fit_price_model

    sales = as_sales(market)
    model, residuals = fit_price_model(sales)
    db.execute(
        "insert into metraz.price_models values (%s, %s, %s, %s, %s, %s, exp(%s), exp(%s), %s, now())",
        [
            *(county, model.to_json(), model.method, model.sales, market[0][0], market[-1][0]),
            *(float(sales.log_area.min()), float(sales.log_area.max()), digest),
        ],
    )
    db.execute(
        """insert into metraz.price_residuals (county, sold_on, geom, log_area, log_plot, residual)
           select %s, sold_on, st_point(x, y, metraz.srid()), log_area, log_plot, residual
           from unnest(%b::date[], %b::float8[], %b::float8[], %b::float8[], %b::float8[], %b::float8[])
                as sale (sold_on, x, y, log_area, log_plot, residual)""",
        [county, *([row[column] for row in market] for column in range(5)), residuals.tolist()],
    )


def refit_prices(db: Connection, counties: list[str]) -> None:
    for county in counties:
        market = market_rows(db, county)
        digest = hashlib.sha256(repr((fingerprint(), market)).encode()).hexdigest()
        if digest != value(db, "select digest from metraz.price_models where county = %s", county):
            db.execute("delete from metraz.price_models where county = %s", [county])
            if len(market) >= FEWEST_SALES:
                _store(db, county, market, digest)
