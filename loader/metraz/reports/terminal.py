"""Houses, comparables and prices as plain text."""

from collections.abc import Iterator
from statistics import mean

from tabulate import tabulate

from metraz.appraisal.results import Comparison, House, Sale
from metraz.reports import explanation
from metraz.reports.language import PLAIN_ENGLISH

LEFT_OUT_SHOWN = 15
say = PLAIN_ENGLISH
number = say.format_field


def _title(house: House) -> str:
    # A site with no house is named by its parcels or its address.
    name = house.name if house.building_id or house.sale_id or not house.address else None
    return "\n".join(filter(None, (", ".join(filter(None, (name, house.address))), explanation.parcels(say, house))))


def _indented(lines: Iterator[tuple[str, ...]]) -> str:
    return tabulate([("", *line) for line in lines], tablefmt="plain", disable_numparse=True)


def explain_area(house: House) -> str:
    parts = [_title(house)]
    for heading, lines in (("Inputs", explanation.inputs(say, house)), ("Steps", explanation.steps(say, house))):
        if table := _indented(lines):
            parts.append(f"{heading}\n{table}")
    verdict = list(explanation.area_verdict(say, house))
    if house.plain_estimate_m2 and house.usable_area_source != "estimate":
        verdict.append("A stated area is used in place of the model's.")
    return "\n\n".join([*parts, "\n".join(verdict)])


def _sale_area(sale: Sale) -> str:
    if mark := explanation.area_mark(sale):
        return (
            f"{sale['usable_area_m2']:.0f}{mark} ({sale['usable_area_low_m2']:.0f}-{sale['usable_area_high_m2']:.0f})"
        )
    return number(sale["usable_area_m2"], ",g")


def _sales_table(sales: list[Sale], last_heading: str, last_cells: list[str]) -> str:
    table = [
        (
            *(sale["id"], sale["sold_on"], sale["street"] or sale["town"], number(sale["distance_m"])),
            *(
                number(sale["plot_area_m2"]),
                _sale_area(sale),
                number(sale["price"]),
                number(sale["price_per_m2"]),
                last,
            ),
        )
        for sale, last in zip(sales, last_cells, strict=True)
    ]
    headings = ("id", "sold on", "street", "away, m", "plot, m²", "usable, m²", "gross, zł", "zł/m²", last_heading)
    align = ("right", "left", "left", *["right"] * 5, "left" if last_heading == "why" else "right")
    return tabulate(table, headings, disable_numparse=True, colalign=align)


def _other_columns(sales: list[Sale]) -> Iterator[str]:
    told = [sale for sale in sales if sale["other_columns"]]
    if told:
        lines = ((str(sale["id"]), explanation.other_columns(sale["other_columns"])) for sale in told)
        yield f"From your own tables:\n{_indented(lines)}"


def _found(comparison: Comparison) -> Iterator[str]:
    sales = comparison.comparables
    if not sales:
        latest = f" The county's latest sale is of {comparison.latest_sale}." if comparison.latest_sale else ""
        yield f"No comparable sale for {comparison.on_date}.{latest} Try another --date, or looser filters."
        return
    prices = [sale["adjusted_price_per_m2"] for sale in sales]
    radius = number(sales[0]["search_radius_m"])
    counted = say.counted("{count} comparable sale", "{count} comparable sales", len(sales))
    yield f"{counted} for {comparison.on_date}, best first, from a search of {radius} m:"
    yield _sales_table(sales, "adjusted", list(map(number, prices)))
    yield from _other_columns(sales)
    spread = f"lowest {number(min(prices))}, mean {number(mean(prices))}, highest {number(max(prices))}"
    yield "\n".join(
        [
            f"Adjusted zł/m² (net of VAT, at the valuation date): {spread}.",
            explanation.trend_verdict(say, sales[0]),
            *explanation.cautions(say, comparison),
        ]
    )


def list_comparables(comparison: Comparison) -> str:
    house = comparison.house
    plot = f" Plot: {house.plot_area_m2:.0f} m²." if house.plot_area_m2 else ""
    parts = ["\n".join([f"{_title(house)}.{plot}", *explanation.area_verdict(say, house)])]
    parts += [*explanation.own_sales(say, comparison), *_found(comparison)]
    if shown := comparison.left_out[:LEFT_OUT_SHOWN]:
        parts.append(
            f"Left out, nearest first ({len(shown)} of {len(comparison.left_out)}; see --restore):\n\n"
            + _sales_table(shown, "why", [sale["left_out"] for sale in shown])
        )
    if comparison.less_similar or comparison.out_of_period:
        parts.append(
            f"Also that near: {len(comparison.less_similar)} less similar, "
            f"{comparison.out_of_period} outside the period."
        )
    if any(map(explanation.area_mark, comparison.comparables + shown)):
        parts.append(explanation.area_legend(say))
    return "\n\n".join(parts)


def explain_price(price: Sale) -> str:
    verdict = "\n".join(explanation.price_verdict(say, price))
    if price["estimate"] is None:
        return verdict
    return (
        f"{verdict}\nFrom {price['sales']:,} sales ({price['method']}):\n"
        f"{_indented(explanation.price_terms(say, price))}"
    )
