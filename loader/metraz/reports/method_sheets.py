"""The workbook's sheets for both comparative methods: `appraisal.methods` as live formulas."""

from typing import Any

from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.workbook.defined_name import DefinedName

from metraz.appraisal.methods import MEAN_PRICE_NEEDS, PAIRWISE_NEEDS
from metraz.appraisal.valuation import Grade, Valuation, all_in_the_middle
from metraz.appraisal.working import number_of, paired_sales
from metraz.reports import scales
from metraz.reports.language import Language
from metraz.reports.report import Report
from metraz.reports.sheets import FACTOR, FIRST_ROW, FONT, MONEY, PERCENT, WHOLE, Formula, Sheet

SUGGESTED = Font(FONT, italic=True, color="1F5FA8")


def _result(sheet: Sheet, say: Language, row: int, column: int, name: str, unit_price: str, warning: str) -> None:
    rounded = f"ROUND({name}_value/rounding,0)*rounding"
    sheet.named(row, column, f"{name}_unit_value", say("value, zł/m²"), Formula(unit_price), MONEY)
    sheet.named(
        row + 1, column, f"{name}_value", say("value, zł"), Formula(f"{name}_unit_value*usable_area*factor_k"), WHOLE
    )
    sheet.named(row + 2, column, f"{name}_rounded", say("rounded, zł"), Formula(rounded), WHOLE)
    wrong_weights = say("The weights must add up to 100%.")
    ungraded = say("The property has not been graded yet, so this value means nothing.")
    off_scale = say("Every grade must lie between 1 and its scale's best.")
    check = Formula(
        f'IF(ISNA({name}_value),"{off_scale}",IF(ABS(weights_total-1)>0.0001,"{wrong_weights}",{warning}))'
        f'&IF(is_ungraded," {ungraded}","")'
    )
    sheet.put(row + 3, 1, check).font = Font(FONT, bold=True, color="B5372A")


def _too_few(say: Language, count: str, needed: int) -> str:
    warning = say.counted(
        "This method takes at least {count} sale.", "This method takes at least {count} sales.", needed
    )
    return f'IF({count}<{needed},"{warning}","")'


def _on_scale(grade: str, best: str, formula: str, if_ungraded: str) -> Formula:
    """A pasted grade passes the cell's validation, and must give an error and not a price outside the market's."""
    checked = f"IF(AND(ISNUMBER({grade}),{grade}>=1,{grade}<={best},{best}>1),{formula},NA())"
    return Formula(f"IF(ISBLANK({grade}),{if_ungraded},{checked})")


def _coefficient(row: int) -> Formula:
    weight, best, grade, at_worst, at_best = (f"{column}{row}" for column in "BCDEF")
    position = f"(2*({grade}-1)/({best}-1)-1)"
    pieces = f"{weight}+{position}*IF({position}<0,{weight}-{at_worst},{at_best}-{weight})"
    return _on_scale(grade, best, pieces, weight)


def _put_grade(sheet: Sheet, row: int, column: int, grade: Grade | None, best: str) -> str:
    cell = sheet.put(row, column, number_of(grade), to_set=True)
    if grade and grade.is_suggested:
        cell.font = SUGGESTED
    sheet.allow_grades(cell.coordinate, best)
    return str(cell.coordinate)


def _feature_rows(sheet: Sheet, say: Language, valuation: Valuation) -> None:
    for row, feature in enumerate(valuation.features, FIRST_ROW):
        sheet.put(row, 1, scales.feature_name(say, feature, valuation.subject.kind), "@", to_set=True)
        weight = sheet.put(row, 2, feature.weight_pct / 100, PERCENT, to_set=True)
        if feature.is_weight_suggested:
            weight.font = SUGGESTED
        sheet.put(row, 3, feature.best_grade, "0", to_set=True)
        _put_grade(sheet, row, 4, feature.grade, f"$C${row}")
        sheet.put(row, 5, Formula(f"B{row}*lowest_price/mean_price"), FACTOR)
        sheet.put(row, 6, Formula(f"B{row}*highest_price/mean_price"), FACTOR)
        sheet.put(row, 7, _coefficient(row), FACTOR)


def _mean_price_sheet(book: Any, report: Report, valuation: Valuation) -> Sheet:
    say, count = report.say, len(valuation.features)
    remark = say("Set the yellow cells. Grades run from 1, the worst, to the best grade; all start in the middle.")
    if report.valuation:
        remark = say("Set the yellow cells. Blue italics are suggestions, and an empty grade has no effect.")
    sheet = Sheet(book, say("Mean-price correction"), [26, 11, 11, 13, 14, 14, 16], remark)
    sheet.headings(
        *(say("feature"), say("weight"), say("best grade"), say("the property's grade")),
        *(say("coefficient at the worst"), say("coefficient at the best"), say("the property's coefficient")),
    )
    _feature_rows(sheet, say, valuation)
    last = FIRST_ROW + count - 1
    sheet.named(last + 1, 2, "weights_total", say("total"), Formula(f"SUM(B{FIRST_ROW}:B{last})"), PERCENT)
    sheet.named(last + 1, 7, "coefficients_total", say("total"), Formula(f"SUM(G{FIRST_ROW}:G{last})"), FACTOR)
    grades = f"{sheet.address(FIRST_ROW, 4)}:$D${last}"
    is_ungraded = f"COUNT({grades})=0" if report.valuation else f"COUNTIF({grades},3)={count}"
    book.defined_names["is_ungraded"] = DefinedName("is_ungraded", attr_text=is_ungraded)
    figures = {
        "lowest_price": say("lowest"),
        "highest_price": say("highest"),
        "mean_price": say("mean"),
        "usable_area": report.words.area,
    }
    for row, (name, label) in enumerate(figures.items(), last + 3):
        sheet.put(row, 1, label, "@")
        sheet.put(row, 2, Formula(name), MONEY)
    sheet.named(last + 3, 7, "factor_k", say("factor K"), valuation.k, "0.00#", to_set=True)
    sheet.named(last + 4, 7, "rounding", say("round to, zł"), valuation.rounding_zl, WHOLE, to_set=True)
    too_few = _too_few(say, str(len(report.sales)), MEAN_PRICE_NEEDS)
    _result(sheet, say, last + 5, 7, "mean_price", "mean_price*coefficients_total", too_few)
    return sheet


def _pairwise_sheet(book: Any, report: Report, valuation: Valuation, sales: Sheet, features: Sheet) -> None:
    say, count, held = report.say, len(valuation.features), valuation.counted_sales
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
    last, result = FIRST_ROW + len(held) - 1, get_column_letter(5 + 2 * count)
    paired_ids = {sale.id for sale in paired_sales(held)}
    for row, (sale, shown) in enumerate(zip(held, report.sales, strict=True), FIRST_ROW):
        sheet.put(row, 1, row - FIRST_ROW + 1)
        sheet.put(row, 2, report.place(shown), "@")
        sheet.put(row, 3, int(sale.id in paired_ids), to_set=True)
        sheet.put(row, 4, Formula(sales.address(row, 10)), MONEY)
        for column, (feature_row, feature) in enumerate(zip(rows, valuation.features, strict=True), 5):
            weight, best, own = (features.address(feature_row, each) for each in (2, 3, 4))
            grade = _put_grade(sheet, row, column, sale.grades.get(feature.code), best)
            correction = f"(highest_price-lowest_price)*{weight}*({own}-{grade})/({best}-1)"
            sheet.put(row, column + count, _on_scale(grade, best, _on_scale(own, best, correction, "0"), "0"), MONEY)
        corrections = f"{get_column_letter(5 + count)}{row}:{get_column_letter(4 + 2 * count)}{row}"
        sheet.put(row, 5 + 2 * count, Formula(f"D{row}+SUM({corrections})"), MONEY)
    used = f"C{FIRST_ROW}:C{last}"
    unit_price = f"SUMPRODUCT(({used}=1)*{result}{FIRST_ROW}:{result}{last})/COUNTIF({used},1)"
    _result(
        sheet, say, last + 2, 5 + 2 * count, "pairwise", unit_price, _too_few(say, f"COUNTIF({used},1)", PAIRWISE_NEEDS)
    )


def add_method_sheets(book: Any, report: Report, sales: Sheet) -> None:
    valuation = report.valuation or all_in_the_middle(report)
    _pairwise_sheet(book, report, valuation, sales, _mean_price_sheet(book, report, valuation))
