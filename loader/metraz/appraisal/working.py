"""Works a valuation out from what it holds. It asks no database, so a saved one always gives the same."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from metraz.appraisal import methods
from metraz.appraisal.methods import MEAN_PRICE_NEEDS, PAIRWISE_NEEDS, Coefficient, Graded, Prices, Result
from metraz.appraisal.results import NO_REASON_GIVEN, Appraisal, LeftOut, Sale
from metraz.appraisal.valuation import REFUSED, Grade, HeldSale, Valuation

# What every row of one search repeats, and its values where nothing was found.
OF_NO_SEARCH = {
    "search_radius_m": 0,
    "trend_pct_per_year": None,
    "trend_low_pct": None,
    "trend_high_pct": None,
    "trend_sales": 0,
}


class Pair(NamedTuple):
    # The sale's, among those counted.
    number: int
    sale: HeldSale
    unit_price: float
    # One for each feature.
    corrections: list[float]


@dataclass(frozen=True)
class Working:
    sales: list[HeldSale]
    # The same, corrected and brought to the valuation date, in the form of a search's rows.
    rows: list[Sale]
    trend_pct: float
    # None with no sale.
    prices: Prices | None
    coefficients: list[Coefficient]
    pairs: list[Pair]
    weights_total_pct: float
    # A method that lacks sales, or whole weights, is missing.
    results: dict[str, Result]
    method: str

    @property
    def result(self) -> Result | None:
        return self.results.get(self.method)


def trend_is_found(row: Sale) -> bool:
    return row["trend_pct_per_year"] is not None and not row["trend_low_pct"] <= 0 <= row["trend_high_pct"]


def applied_trend_pct(row: Sale) -> float:
    """The appraiser's own, or else the fitted one if its interval excludes zero."""
    if row.get("own_trend_pct") is not None:
        return float(row["own_trend_pct"])
    return float(row["trend_pct_per_year"]) if trend_is_found(row) else 0.0


def search_facts(valuation: Valuation) -> Sale:
    """The radius and the trend."""
    first = next(iter(valuation.searched_rows), OF_NO_SEARCH)
    return {name: first[name] for name in OF_NO_SEARCH} | {"own_trend_pct": valuation.trend_pct}


def unit_price(sale: HeldSale, valuation: Valuation, trend_pct: float) -> float | None:
    price_zl, area_m2, sold_on = sale.net_price_zl, sale.sold_area_m2, sale.sold_on
    if not (price_zl and area_m2 and sold_on):
        return None
    return methods.adjusted_unit_price(price_zl, area_m2, sold_on, valuation.on_date, trend_pct)


def _as_corrected(sale: HeldSale, valuation: Valuation, search: Sale) -> Sale:
    row: Sale = sale.row | search | {"left_out": None, "left_out_code": None, "net_price": sale.net_price_zl}
    if sale.price_zl:
        row |= {"price": sale.price_zl + float(row["vat"] or 0)}
    if sale.area_m2:
        is_plot = valuation.subject.kind == "plot"
        areas = ("plot_area_m2",) if is_plot else ("usable_area_m2", "usable_area_low_m2", "usable_area_high_m2")
        row |= dict.fromkeys(("area_m2", *areas), sale.area_m2)
        row |= {"usable_area_source": "user", "is_weak_estimate": False, "estimate_basis": None, "norm": None}
    net_per_m2 = unit_price(sale, valuation, applied_trend_pct(search))
    # Only flats are also shown at the price paid.
    paid_share = float(row["price"]) / row["net_price"] if valuation.subject.kind == "flat" else 1
    return row | {
        "price_per_m2": round(float(row["price"]) / row["area_m2"], 2),
        "net_price_per_m2": row["net_price"] / row["area_m2"],
        "adjusted_net_price_per_m2": net_per_m2,
        "adjusted_price_per_m2": round((net_per_m2 or 0) * paid_share, 2),
    }


def paired_sales(sales: list[HeldSale]) -> list[HeldSale]:
    """Those that the appraiser marked, made up to three with the most similar of those not marked either way."""
    missing = max(PAIRWISE_NEEDS - sum(sale.is_paired is True for sale in sales), 0)
    stand_ins = {sale.id for sale in [sale for sale in sales if sale.is_paired is None][:missing]}
    return [sale for sale in sales if sale.is_paired or sale.id in stand_ins]


def number_of(grade: Grade | None) -> int | None:
    return grade.grade if grade else None


def _pairs(valuation: Valuation, features: list[Graded], unit_prices: list[float], prices: Prices) -> list[Pair]:
    sales, pairs = valuation.counted_sales, []
    paired_ids = {sale.id for sale in paired_sales(sales)}
    for number, (sale, price) in enumerate(zip(sales, unit_prices, strict=True), 1):
        if sale.id in paired_ids:
            grades = [number_of(sale.grades.get(feature.code)) for feature in valuation.features]
            corrections = [methods.correction(*each, prices) for each in zip(features, grades, strict=True)]
            pairs.append(Pair(number, sale, price, corrections))
    return pairs


def work_out(valuation: Valuation) -> Working:
    sales, search = valuation.counted_sales, search_facts(valuation)
    rows = [_as_corrected(sale, valuation, search) for sale in sales]
    total_pct = round(sum(feature.weight_pct for feature in valuation.features), 2)
    method = valuation.method or ("mean_price" if len(sales) >= MEAN_PRICE_NEEDS else "pairwise")
    if not sales:
        return Working([], [], applied_trend_pct(search), None, [], [], total_pct, {}, method)

    unit_prices = [row["adjusted_net_price_per_m2"] for row in rows]
    prices = methods.spread_of(unit_prices)
    features = [Graded(each.weight_pct / 100, each.best_grade, number_of(each.grade)) for each in valuation.features]
    pairs = _pairs(valuation, features, unit_prices, prices)

    unit_values = {}
    if len(sales) >= MEAN_PRICE_NEEDS:
        unit_values["mean_price"] = methods.mean_price_unit_value(features, prices)
    if len(pairs) >= PAIRWISE_NEEDS:
        corrections = [pair.corrections for pair in pairs]
        unit_values["pairwise"] = methods.pairwise_unit_value([pair.unit_price for pair in pairs], corrections)
    results = {}
    if (area_m2 := valuation.subject.area_m2) and total_pct == 100:
        for name, unit_value in unit_values.items():
            results[name] = methods.result(unit_value, round(area_m2, 2), valuation.k, valuation.rounding_zl)
    coefficients = [methods.coefficient(feature, prices) for feature in features]
    return Working(sales, rows, applied_trend_pct(search), prices, coefficients, pairs, total_pct, results, method)


def as_appraisal(valuation: Valuation) -> Appraisal:
    """Its evidence with the appraiser's sales in place of the search's, for reports to present."""
    if not (found := valuation.evidence.comparison):
        return valuation.evidence
    refusal = {"left_out": "excluded by you", "left_out_code": LeftOut.EXCLUDED}
    refused = [
        sale.row | refusal | {"excluded_because": sale.reason or NO_REASON_GIVEN}
        for sale in valuation.sales
        if sale.use == REFUSED
    ]
    decided = {sale.id for sale in valuation.sales if sale.is_counted or sale.use == REFUSED}

    def undecided(rows: list[Sale]) -> list[Sale]:
        return [row for row in rows if row["id"] not in decided]

    comparison = replace(
        found,
        comparables=work_out(valuation).rows,
        own_sales=undecided(found.own_sales),
        left_out=refused + undecided(found.left_out),
        less_similar=undecided(found.less_similar),
    )
    return replace(valuation.evidence, comparison=comparison)
