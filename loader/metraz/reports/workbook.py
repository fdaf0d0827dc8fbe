"""A workbook with live formulas for both comparative methods. The appraiser sets the weights and the grades."""

from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.workbook.defined_name import DefinedName

from metraz.reports import explanation, kinds, subject_facts
from metraz.reports.language import Language
from metraz.reports.report import LEFT_OUT_SHOWN, Report
from metraz.reports.sheets import DAY, FACTOR, FIRST_ROW, FONT, MONEY, PERCENT, WHOLE, Formula, Sheet

BEST_GRADE, MIDDLE_GRADE = 5, 3
PAIRWISE_NEEDS = 3


def _subject_sheet(book: Any, report: Report) -> None:
    say, subject, words = report.say, report.subject, report.words
    remark = say("Generated data: this town and its sales are not real.") if report.is_generated else ""
    names = (report.subject_place, subject_facts.parcels(say, subject), report.subject_name, remark)
    sheet = Sheet(book, words.name, [34, 16, 60], "  ".join(filter(None, names)))
    sheet.named(4, 2, "valuation_date", say("Valuation date"), report.on_date, DAY)
    # Formulas call it usable_area for a plot too.
    sheet.named(5, 2, "usable_area", words.area, subject.area_m2 and round(subject.area_m2, 2), MONEY, to_set=True)
    sheet.named(6, 2, "plot_area", say("plot, m²"), subject.plot_area_m2, WHOLE)
    sheet.cells.row_dimensions[6].hidden = subject.kind != "house"
    notes = [
        *subject_facts.area_verdict(say, subject),
        *(explanation.price_verdict(say, report.price) if report.price else ()),
    ]
    if comparison := report.comparison:
        notes += [
            *explanation.own_sales(say, comparison),
            explanation.criteria(say, comparison),
            *explanation.cautions(say, comparison),
        ]
        if not report.sales:
            notes.append(say("No comparable sale was found for this date."))
    sources = [
        (
            subject_facts.source_name(say, each["kind"]),
            each["county"],
            say("loaded on") + " " + say.format_field(each["loaded_on"]),
        )
        for each in report.datasets
    ]
    lines = [
        *subject_facts.inputs(say, subject),
        *(subject_facts.steps(say, subject) if subject.usable_area_source == "estimate" else ()),
        (),
        *zip(notes, strict=True),
        (),
        *sources,
    ]
    for row, line in enumerate(
        [*lines, *[(explanation.attribution(say),)] * bool(sources), (explanation.disclaimer(say),)], 8
    ):
        if len(line) == 1:
            sheet.paragraph(row, "".join(line), columns=3)
        else:
            for column, text in enumerate(line, 1):
                sheet.put(row, column, text)


def _sales_sheet(book: Any, report: Report) -> Sheet:
    say, first, words = report.say, report.sales[0], report.words
    chief, *_ = words.figures
    own_headings = list(dict.fromkeys(heading for sale in report.sales for heading in report.other_columns(sale)))
    widths = [5, 12, 26, 11, 11, 13, 32, 14, 12, 14] + [16] * len(own_headings)
    sheet = Sheet(book, say("Sales"), widths, words.basis)
    sheet.headings(
        *(
            say("no."),
            say("date"),
            say("place"),
            say("away, m"),
            words.figures[chief],
            words.area,
            words.remarks,
        ),
        *(say("price, zł"), "zł/m²", say("zł/m² at the valuation date")),
        *own_headings,
    )
    for row, sale in enumerate(report.sales, FIRST_ROW):
        own_cells = report.other_columns(sale)
        cells = [
            (row - FIRST_ROW + 1, WHOLE),
            (sale["sold_on"], DAY),
            (report.place(sale), "@"),
            *((sale[name], WHOLE) for name in ("distance_m", chief)),
            (sale["area_m2"], MONEY),
            (kinds.remarks(say, report.subject.kind, sale), "@"),
            (sale["net_price"], WHOLE),
            (Formula(f"H{row}/F{row}"), MONEY),
            (Formula(f"I{row}*(1+yearly_trend)^((valuation_date-B{row})/365.25)"), MONEY),
            *((own_cells.get(heading), "@") for heading in own_headings),
        ]
        for column, (content, number_format) in enumerate(cells, 1):
            sheet.put(row, column, content, number_format, to_set=column == 6)
    last = FIRST_ROW + len(report.sales) - 1
    prices = f"J{FIRST_ROW}:J{last}"
    sheet.named(last + 2, 10, "lowest_price", say("lowest"), Formula(f"MIN({prices})"), MONEY)
    sheet.named(last + 3, 10, "highest_price", say("highest"), Formula(f"MAX({prices})"), MONEY)
    sheet.named(last + 4, 10, "mean_price", say("mean"), Formula(f"AVERAGE({prices})"), MONEY)
    trend = first["trend_pct_per_year"] / 100 if explanation.trend_is_applied(first) else 0
    sheet.named(last + 5, 10, "yearly_trend", say("yearly trend"), trend, PERCENT, to_set=True)
    for row, note in enumerate((explanation.trend_verdict(say, first), words.legend), last + 7):
        sheet.put(row, 1, note)
    left_out = report.comparison.left_out if report.comparison else []
    if left_out:
        sheet.put(last + 10, 1, say("Near sales that were left out")).font = Font(FONT, bold=True)
    figures = ("distance_m", chief, "area_m2")
    for row, sale in enumerate(left_out[:LEFT_OUT_SHOWN], last + 11):
        cells = [(sale["sold_on"], DAY), (report.place(sale), "@"), *((sale[name], WHOLE) for name in figures)]
        for column, cell in enumerate([*cells, (explanation.why_left_out(say, sale), "@"), (sale["price"], WHOLE)], 2):
            sheet.put(row, column, *cell)
    return sheet


def _result(sheet: Sheet, say: Language, row: int, column: int, name: str, unit_price: str, warning: str) -> None:
    sheet.named(row, column, f"{name}_unit_value", say("value, zł/m²"), Formula(unit_price), MONEY)
    sheet.named(row + 1, column, f"{name}_value", say("value, zł"), Formula(f"{name}_unit_value*usable_area"), WHOLE)
    wrong_weights = say("The weights must add up to 100%.")
    ungraded = say("The property has not been graded yet, so this value means nothing.")
    off_scale = say("Every grade must lie between 1 and its scale's best.")
    check = Formula(
        f'IF(ISNA({name}_value),"{off_scale}",IF(ABS(weights_total-1)>0.0001,"{wrong_weights}",{warning}))'
        f'&IF(is_ungraded," {ungraded}","")'
    )
    sheet.put(row + 2, 1, check).font = Font(FONT, bold=True, color="B5372A")


def _too_few(say: Language, count: str, needed: int) -> str:
    warning = say.counted(
        "This method takes at least {count} sale.", "This method takes at least {count} sales.", needed
    )
    return f'IF({count}<{needed},"{warning}","")'


def _on_scale(grade: str, best: str, formula: str) -> Formula:
    """A pasted grade passes the cell's validation, and must give an error and not a price outside the market's."""
    return Formula(f"IF(AND(ISNUMBER({grade}),{grade}>=1,{grade}<={best},{best}>1),{formula},NA())")


def _coefficient(row: int) -> Formula:
    """Two straight pieces, which meet at the weight itself for the middle grade (Dz.U. 2023 poz. 1832, § 8(2))."""
    weight, best, grade, at_worst, at_best = (f"{column}{row}" for column in "BCDEF")
    # From -1 at the worst grade to 1 at the best.
    position = f"(2*({grade}-1)/({best}-1)-1)"
    return _on_scale(grade, best, f"{weight}+{position}*IF({position}<0,{weight}-{at_worst},{at_best}-{weight})")


def _mean_price_sheet(book: Any, report: Report) -> Sheet:
    say, features = report.say, report.words.features
    remark = say("Set the yellow cells. Grades run from 1, the worst, to the best grade; all start in the middle.")
    sheet = Sheet(book, say("Mean-price correction"), [26, 11, 11, 13, 14, 14, 16], remark)
    sheet.headings(
        *(say("feature"), say("weight"), say("best grade"), say("the property's grade")),
        *(say("coefficient at the worst"), say("coefficient at the best"), say("the property's coefficient")),
    )
    for row, (feature, weight) in enumerate(features.items(), FIRST_ROW):
        for column, (content, number_format) in enumerate(
            ((feature, "@"), (weight, PERCENT), (BEST_GRADE, "0"), (MIDDLE_GRADE, "General")), 1
        ):
            sheet.put(row, column, content, number_format, to_set=True)
        sheet.put(row, 5, Formula(f"B{row}*lowest_price/mean_price"), FACTOR)
        sheet.put(row, 6, Formula(f"B{row}*highest_price/mean_price"), FACTOR)
        sheet.put(row, 7, _coefficient(row), FACTOR)
        sheet.allow_grades(f"D{row}", f"$C${row}")
    last = FIRST_ROW + len(features) - 1
    sheet.named(last + 1, 2, "weights_total", say("total"), Formula(f"SUM(B{FIRST_ROW}:B{last})"), PERCENT)
    sheet.named(last + 1, 7, "coefficients_total", say("total"), Formula(f"SUM(G{FIRST_ROW}:G{last})"), FACTOR)
    grades = f"{sheet.address(FIRST_ROW, 4)}:$D${last}"
    book.defined_names["is_ungraded"] = DefinedName(
        "is_ungraded", attr_text=f"COUNTIF({grades},{MIDDLE_GRADE})={len(features)}"
    )
    figures = {
        "lowest_price": say("lowest"),
        "highest_price": say("highest"),
        "mean_price": say("mean"),
        "usable_area": report.words.area,
    }
    for row, (name, label) in enumerate(figures.items(), last + 3):
        sheet.put(row, 1, label, "@")
        sheet.put(row, 2, Formula(name), MONEY)
    too_few = _too_few(say, str(len(report.sales)), explanation.MEAN_PRICE_NEEDS)
    _result(sheet, say, last + 5, 7, "mean_price", "mean_price*coefficients_total", too_few)
    return sheet


def _pairwise_sheet(book: Any, report: Report, sales: Sheet, features: Sheet) -> None:
    say, count = report.say, len(report.words.features)
    remark = say(
        "Put 1 beside each sale to compare, and grade it. Weights and the property's grades are on the previous sheet."
    )
    sheet = Sheet(book, say("Pairwise comparison"), [4, 20, 5, 11, *[13] * 2 * count, 14], remark)
    rows = range(FIRST_ROW, FIRST_ROW + count)
    sheet.headings(
        *(say("no."), say("place"), say("use"), say("zł/m² at the valuation date")),
        *(
            Formula(f'"{prefix}: "&{features.address(row, 1)}')
            for prefix in (say("grade"), say("correction"))
            for row in rows
        ),
        say("corrected, zł/m²"),
    )
    last, result = FIRST_ROW + len(report.sales) - 1, get_column_letter(5 + 2 * count)
    for row, sale in enumerate(report.sales, FIRST_ROW):
        sheet.put(row, 1, row - FIRST_ROW + 1)
        sheet.put(row, 2, report.place(sale), "@")
        sheet.put(row, 3, int(row - FIRST_ROW < PAIRWISE_NEEDS), to_set=True)
        sheet.put(row, 4, Formula(sales.address(row, 10)), MONEY)
        for column, feature_row in enumerate(rows, 5):
            weight, best, own = (features.address(feature_row, each) for each in (2, 3, 4))
            grade = sheet.put(row, column, MIDDLE_GRADE, to_set=True).coordinate
            sheet.allow_grades(grade, best)
            correction = f"(highest_price-lowest_price)*{weight}*({own}-{grade})/({best}-1)"
            sheet.put(row, column + count, _on_scale(grade, best, _on_scale(own, best, correction)), MONEY)
        corrections = f"{get_column_letter(5 + count)}{row}:{get_column_letter(4 + 2 * count)}{row}"
        sheet.put(row, 5 + 2 * count, Formula(f"D{row}+SUM({corrections})"), MONEY)
    used = f"C{FIRST_ROW}:C{last}"
    unit_price = f"SUMPRODUCT(({used}=1)*{result}{FIRST_ROW}:{result}{last})/COUNTIF({used},1)"
    _result(
        sheet, say, last + 2, 5 + 2 * count, "pairwise", unit_price, _too_few(say, f"COUNTIF({used},1)", PAIRWISE_NEEDS)
    )


def write(report: Report, path: Path) -> None:
    book = Workbook()
    book.remove(book.active)
    _subject_sheet(book, report)
    if report.sales:
        sales = _sales_sheet(book, report)
        _pairwise_sheet(book, report, sales, _mean_price_sheet(book, report))
    book.save(path)
