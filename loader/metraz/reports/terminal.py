"""Properties, comparables, prices and markets as plain text."""

from collections.abc import Iterable, Iterator
from statistics import mean

from tabulate import tabulate

from metraz.appraisal.results import Change, Comparison, House, Market, Sale, Subject
from metraz.appraisal.valuation import METHODS, Valuation
from metraz.appraisal.working import work_out
from metraz.reports import explanation, market_tables, subject_facts
from metraz.reports.calculation import Calculation, Grid, change_text, method_name
from metraz.reports.kinds import words_for
from metraz.reports.language import PLAIN_ENGLISH

LEFT_OUT_SHOWN = 15
DISTRICTS_SHOWN = 25
say = PLAIN_ENGLISH
number = say.format_field


def _title(subject: Subject) -> str:
    # A site with no building is named by its parcels or its address.
    parcels = subject_facts.parcels(say, subject)
    names = ", ".join(filter(None, (None if subject.is_named_by_place else subject.name, subject.address)))
    return "\n".join(filter(None, (f"Flat {names}" if subject.kind == "flat" else names, parcels)))


def indented(lines: Iterable[tuple[str, ...]]) -> str:
    return tabulate([("", *line) for line in lines], tablefmt="plain", disable_numparse=True)


def explain_area(subject: Subject) -> str:
    parts = [_title(subject)]
    for heading, lines in (
        ("Inputs", subject_facts.inputs(say, subject)),
        ("Steps", subject_facts.steps(say, subject)),
    ):
        if table := indented(lines):
            parts.append(f"{heading}\n{table}")
    verdict = list(subject_facts.area_verdict(say, subject))
    if isinstance(subject, House) and subject.plain_estimate_m2 and subject.usable_area_source != "estimate":
        verdict.append("A stated area is used in place of the model's.")
    return "\n\n".join([*parts, "\n".join(verdict)])


def _sale_area(sale: Sale) -> str:
    if mark := explanation.area_mark(sale):
        return f"{sale['area_m2']:.0f}{mark} ({sale['usable_area_low_m2']:.0f}-{sale['usable_area_high_m2']:.0f})"
    return number(sale["area_m2"], ",g")


def _sales_table(kind: str, sales: list[Sale], last_heading: str, last_cells: list[str]) -> str:
    figures = words_for(say, kind).figures
    table = [
        (
            *(sale["id"], sale["sold_on"], sale["street"] or sale["town"], number(sale["distance_m"])),
            *(number(sale[name]) for name in figures),
            *(_sale_area(sale), number(sale["price"]), number(sale["price_per_m2"]), last),
        )
        for sale, last in zip(sales, last_cells, strict=True)
    ]
    area = "area, m²" if kind == "plot" else "usable, m²"
    headings = ("id", "sold on", "street", "away, m", *figures.values(), area, "gross, zł", "zł/m²", last_heading)
    align = ("right", "left", "left", *["right"] * (4 + len(figures)), "left" if last_heading == "why" else "right")
    return tabulate(table, headings, disable_numparse=True, colalign=align)


def _other_columns(sales: list[Sale]) -> Iterator[str]:
    told = [sale for sale in sales if sale["other_columns"]]
    if told:
        lines = ((str(sale["id"]), explanation.other_columns(sale["other_columns"])) for sale in told)
        yield f"From your own tables:\n{indented(lines)}"


def _found(comparison: Comparison) -> Iterator[str]:
    sales = comparison.comparables
    if not sales:
        latest = f" The county's latest sale is of {comparison.latest_sale}." if comparison.latest_sale else ""
        advice = "Try another --date, or looser filters, such as --min-area and --max-area."
        yield f"No comparable sale for {comparison.on_date}.{latest} {advice}"
        return
    prices = [sale["adjusted_net_price_per_m2"] for sale in sales]
    radius = number(sales[0]["search_radius_m"])
    counted = say.counted("{count} comparable sale", "{count} comparable sales", len(sales))
    yield f"{counted} for {comparison.on_date}, best first, from a search of {radius} m:"
    yield _sales_table(comparison.subject.kind, sales, "adjusted", list(map(number, prices)))
    yield from _other_columns(sales)
    spread = f"lowest {number(min(prices))}, mean {number(mean(prices))}, highest {number(max(prices))}"
    yield "\n".join(
        [
            f"Adjusted zł/m² (net of VAT, at the valuation date): {spread}.",
            explanation.trend_verdict(say, sales[0]),
            *explanation.cautions(say, comparison),
        ]
    )


def _heading(subject: Subject) -> str:
    verdict = subject_facts.area_verdict(say, subject)
    if subject.kind != "house":
        return "\n".join([_title(subject), indented(subject_facts.inputs(say, subject)), *verdict])
    plot = f" Plot: {subject.plot_area_m2:.0f} m²." if subject.plot_area_m2 else ""
    return "\n".join([f"{_title(subject)}.{plot}", *verdict])


def _not_listed(comparison: Comparison) -> Iterator[str]:
    counts = [f"{len(comparison.less_similar)} less similar", f"{comparison.out_of_period} outside the period"]
    if comparison.same_batch:
        counts.append(f"{comparison.same_batch} beyond one developer's half of the list")
    if comparison.newer_in_building:
        counts.append(f"{comparison.newer_in_building} with newer sales in their building")
    if comparison.less_similar or comparison.out_of_period or len(counts) > 2:
        yield f"Also that near: {', '.join(counts)}."


def list_comparables(comparison: Comparison) -> str:
    kind = comparison.subject.kind
    parts = [_heading(comparison.subject), *explanation.own_sales(say, comparison), *_found(comparison)]
    if shown := comparison.left_out[:LEFT_OUT_SHOWN]:
        parts.append(
            f"Left out, nearest first ({len(shown)} of {len(comparison.left_out)}; see --restore):\n\n"
            + _sales_table(kind, shown, "why", [sale["left_out"] for sale in shown])
        )
    parts += _not_listed(comparison)
    if any(map(explanation.area_mark, comparison.comparables + shown)):
        parts.append(words_for(say, kind).legend)
    return "\n\n".join(parts)


def explain_price(price: Sale) -> str:
    verdict = "\n".join(explanation.price_verdict(say, price))
    if price["estimate"] is None:
        return verdict
    return (
        f"{verdict}\nFrom {price['sales']:,} sales ({price['method']}):\n"
        f"{indented(explanation.price_terms(say, price))}"
    )


def _grid(grid: Grid) -> str:
    align = ["left" if place < grid.word_columns else "right" for place in range(len(grid.headings))]
    return tabulate(grid.rows, grid.headings, disable_numparse=True, colalign=align)


def explain_value(valuation: Valuation) -> str:
    """Features and sales go by what `metraz valuation set` calls them."""
    calculation = Calculation(say, valuation, work_out(valuation))
    parts = []
    if sales := calculation.working.sales:
        codes = [feature.code for feature in valuation.features]
        weights = ["weight", *map(calculation.weight, range(len(codes)))]
        names = ["property", *(f"sale {sale.id}" for sale in sales)]
        grades = [[name, *row[1:]] for name, row in zip(names, calculation.grades().rows, strict=True)]
        best = ["best grade", *(str(feature.best_grade) for feature in valuation.features)]
        parts.append(f"{_grid(Grid(['', *codes], [weights, best, *grades]))}\n{calculation.legend()}")
        parts.append("\n".join(f"{method_name(say, name)}: {calculation.product(name)}" for name in METHODS))
    parts.append("\n".join([*calculation.corrections(), calculation.verdict(), *calculation.open_points()]))
    return "\n\n".join(parts)


def list_changes(valuation: Valuation, changes: list[Change]) -> str:
    if not changes:
        return f"Its figures are of {valuation.gathered_on}, and nothing that bears on them has changed."
    return "\n".join(
        [
            f"Changed since its figures were taken on {valuation.gathered_on}:",
            *(f"  {change_text(say, change)}" for change in changes),
            f"To take these in: metraz valuation update {valuation.id}",
        ]
    )


def _market_table(table: market_tables.Table, most_rows: int) -> str:
    rows = [list(map(number, row, table.formats, strict=True)) for row in table.rows[:most_rows]]
    align = ["right" if spec else "left" for spec in table.formats]
    more = f"\n… and {len(table.rows) - most_rows} more, which --out gives." if len(table.rows) > most_rows else ""
    return f"{table.title}\n\n{tabulate(rows, table.headings, disable_numparse=True, colalign=align)}{more}"


def describe_market(market: Market) -> str:
    heading = f"{market_tables.title(say, market)}: {market_tables.scope(say, market)}"
    parts = [heading, "\n".join([market_tables.summary(say, market), *market_tables.cautions(say, market)])]
    if market.total["sales"]:
        parts.append(_market_table(market_tables.by_period(say, market), len(market.periods)))
        if (districts := market_tables.by_district(say, market)).rows:
            parts.append(_market_table(districts, DISTRICTS_SHOWN))
        parts.append("\n".join(market_tables.method(say, market)))
    return "\n\n".join(parts)
