"""A workbook with live formulas for both comparative methods. The appraiser sets the weights and the grades."""

from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.styles import Font

from metraz.appraisal.working import applied_trend_pct
from metraz.reports import explanation, kinds, subject_facts
from metraz.reports.method_sheets import add_method_sheets
from metraz.reports.report import LEFT_OUT_SHOWN, Report
from metraz.reports.sheets import DAY, FIRST_ROW, FONT, MONEY, PERCENT, WHOLE, Formula, Sheet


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
    if calculation := report.calculation:
        notes += [calculation.verdict(), *calculation.open_points(), *calculation.corrections()]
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
    trend = applied_trend_pct(first) / 100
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


def write(report: Report, path: Path) -> None:
    book = Workbook()
    book.remove(book.active)
    _subject_sheet(book, report)
    if report.sales:
        add_method_sheets(book, report, _sales_sheet(book, report))
    book.save(path)
