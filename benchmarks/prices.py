"""The price model beside pyGAM on real markets, and what estimated areas add on generated towns.

python benchmarks/prices.py FOLDER_WITH_AMES_AND_LUCAS_COUNTY
"""

import os
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from harness import empty_database, generated_county, metraz, show, workspace
from pygam import LinearGAM, s, te

from metraz.demo.town import COUNTY
from metraz.derive.accuracy import market_sales
from metraz.server import session
from metraz_core.price_fit import fit_price_model
from metraz_core.sales import Sales
from metraz_training.evaluation import prices
from metraz_training.evaluation.table import percentage_errors

MARKETS = {"ames": 32615, "lucas_county": 32617}
TOWNS = 6


def loaded_sales(county: str, *files: Path) -> Sales:
    empty_database()
    metraz("load", *files)
    with session.connect() as db:
        return market_sales(db, county, "house")


def gam_inputs(sales: Sales, last_year: float) -> np.ndarray:
    """pyGAM would carry its last wiggle into the future, so dates stop where its sales do."""
    return np.column_stack(
        [
            sales.log_area,
            np.nan_to_num(sales.log_plot, nan=np.nanmedian(sales.log_plot)),
            sales.x,
            sales.y,
            np.minimum(sales.years, last_year),
        ]
    )


def fit_gam(sales: Sales) -> LinearGAM:
    return LinearGAM(s(0, constraints="monotonic_inc") + s(1) + te(2, 3) + s(4)).fit(
        gam_inputs(sales, np.inf), sales.log_price
    )


def best_seconds(fit, sales: Sales) -> float:
    def once() -> float:
        start = time.perf_counter()
        fit(sales)
        return time.perf_counter() - start

    return min(once() for _ in range(3))


def real_markets(folder: Path) -> None:
    rows = []
    for name, srid in MARKETS.items():
        os.environ["METRAZ_SRID"] = str(srid)
        train, test = prices.split_by_time(loaded_sales("", folder / f"{name}.csv.gz"))
        price, found = np.exp(test.log_price), prices.predictions("house", train, test)
        rows += [
            (name, "straight line", *prices.scores(found["line_estimate"], price), ""),
            (
                "",
                "pyGAM",
                *prices.scores(np.exp(fit_gam(train).predict(gam_inputs(test, train.years.max()))), price),
                f"{best_seconds(fit_gam, train):.2f}",
            ),
            (
                "",
                "Metraż",
                *prices.scores(found["estimate"], price, found["low"], found["high"]),
                f"{best_seconds(partial(fit_price_model, 'house'), train):.2f}",
            ),
        ]
    del os.environ["METRAZ_SRID"]
    show("Real markets", ("market", "method", *prices.HEADINGS, "fit, s"), rows)


def generated_towns(folder: Path) -> None:
    errors: dict[str, list[np.ndarray]] = {"all sales": [], "sales with a stated area": []}
    for seed in range(TOWNS):
        train, test = prices.split_by_time(loaded_sales(COUNTY, *generated_county(folder, 3000, seed).values()))
        for each, sample in zip(errors.values(), (train, train.take(train.log_area_spread == 0)), strict=True):
            each.append(
                percentage_errors(prices.predictions("house", sample, test)["estimate"], np.exp(test.log_price))
            )
    rows = [(name, f"{np.median(np.concatenate(each)):.1f}%") for name, each in errors.items()]
    show(f"{TOWNS} generated towns", ("fitted on", "median APE"), rows)


if __name__ == "__main__":
    with workspace() as scratch:
        real_markets(Path(sys.argv[1]))
        generated_towns(scratch)
