"""The price model, tested on the newest sales."""

import numpy as np

from metraz_core.price_fit import Sales, fit_price_model, nearest_sales
from metraz_core.prices import predict
from metraz_core.runtime import Floats
from metraz_training.evaluation.table import percentage_errors

HEADINGS = ("median APE", "90% interval covers", "median ratio", "COD", "PRD", "PRB")
TEST_SHARE = 0.2
STANDARDS = "IAAO's standards for houses: median ratio 0.90 to 1.10, COD 5 to 15, PRD 0.98 to 1.03, PRB within ±0.05."


def split_by_time(sales: Sales) -> tuple[Sales, Sales]:
    order = np.argsort(sales.years, kind="stable")
    cut = int(len(order) * (1 - TEST_SHARE))
    return sales.take(order[:cut]), sales.take(order[cut:])


def predictions(train: Sales, test: Sales) -> dict[str, Floats]:
    model, residuals = fit_price_model(train)
    return predict(model, test.subjects, nearest_sales(train, residuals, test.subjects))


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
