"""The price model, tested on the newest sales."""

from typing import Any

import numpy as np

from metraz_core.neighbours import nearest_sales
from metraz_core.price_fit import fit_price_model
from metraz_core.prices import predict
from metraz_core.runtime import Floats
from metraz_core.sales import Sales
from metraz_training.evaluation.table import percentage_errors

HEADINGS = ("median APE", "90% interval covers", "median ratio", "COD", "PRD", "PRB")
TEST_SHARE = 0.2
MOST_YEARS_MONTHLY = 2
STANDARDS = "IAAO's standards for houses: median ratio 0.90 to 1.10, COD 5 to 15, PRD 0.98 to 1.03, PRB within ±0.05."


def split_by_time(sales: Sales) -> tuple[Sales, Sales]:
    order = np.argsort(sales.years, kind="stable")
    cut = int(len(order) * (1 - TEST_SHARE))
    return sales.take(order[:cut]), sales.take(order[cut:])


def predictions(segment: str, train: Sales, test: Sales) -> dict[str, Floats]:
    model, residuals = fit_price_model(segment, train)
    return predict(model, test, nearest_sales(train, residuals, test))


def monthly_predictions(segment: str, sales: Sales, test: Sales) -> dict[str, Floats]:
    """Each of `test`, which is in order of date, from those of `sales` before its month."""

    def months(years: Floats) -> Any:
        return (np.datetime64("2000-01-01") + np.rint(years * 365.25).astype(int)).astype("datetime64[M]")

    found = [
        predictions(segment, sales.take(months(sales.years) < month), test.take(months(test.years) == month))
        for month in np.unique(months(test.years))
    ]
    return {name: np.concatenate([each[name] for each in found]) for name in found[0]}


def can_be_tested_monthly(sales: Sales, test: Sales, fewest: int) -> bool:
    """There are enough sales before the first month, and few enough months to fit each."""
    return bool(np.sum(sales.years < test.years[0] - 31 / 365) >= fewest and np.ptp(test.years) <= MOST_YEARS_MONTHLY)


def scores(estimate: Floats, price: Floats, low: Floats | None = None, high: Floats | None = None) -> tuple[str, ...]:
    """The figures under HEADINGS. The ratios are those of IAAO's Standard on Ratio Studies."""
    ratios = estimate / price
    median = np.median(ratios)
    # A straight line can go below zero.
    value = np.maximum(estimate / median + price, price) / 2
    bias = np.polyfit(np.log2(value), ratios / median - 1, 1)[0] if np.ptp(value) else 0
    return (
        f"{np.median(percentage_errors(estimate, price)):.1f}%",
        "" if low is None or high is None else f"{np.mean((low <= price) & (price <= high)):.0%}",
        f"{median:.2f}",
        f"{100 * np.mean(np.abs(ratios - median)) / median:.1f}",
        f"{np.mean(ratios) / (estimate.sum() / price.sum()):.2f}",
        f"{bias:+.3f}",
    )
