"""A market's analysis as an HTML page or a workbook."""

import io
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from openpyxl import Workbook
from openpyxl.drawing.image import Image

from metraz.appraisal.results import Market
from metraz.reports import explanation, market_drawings, market_tables
from metraz.reports.figures import as_svg
from metraz.reports.language import Language
from metraz.reports.market_tables import Table
from metraz.reports.page import render
from metraz.reports.report import replacing
from metraz.reports.sheets import DAY, FIRST_ROW, WHOLE, Sheet

CELL_FORMATS = {"": "@", ",.0f": WHOLE, ".1f": "0.0"}
PICTURE_DPI, SCREEN_DPI = 180, 96


def _write_page(say: Language, market: Market, path: Path) -> None:
    chart, price_map = as_svg(market_drawings.chart(say, market)), market_drawings.price_map(say, market)
    render(
        "market.html", say, path, market=market, tables=market_tables, chart=chart, map=price_map and as_svg(price_map)
    )


def _table_sheet(book: Any, table: Table, remark: str) -> None:
    sheet = Sheet(book, table.title, [13 if spec else 32 for spec in table.formats], remark)
    sheet.headings(*table.headings)
    sheet.cells.freeze_panes = f"A{FIRST_ROW}"
    for row, cells in enumerate(table.rows, FIRST_ROW):
        for column, (cell, spec) in enumerate(zip(cells, table.formats, strict=True), 1):
            sheet.put(row, column, cell, CELL_FORMATS[spec])


def _add_picture(sheet: Sheet, figure: Figure, row: int) -> None:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=PICTURE_DPI)
    picture = Image(stream)
    picture.width, picture.height = figure.get_size_inches() * SCREEN_DPI
    sheet.cells.add_image(picture, f"A{row}")


def _write_workbook(say: Language, market: Market, path: Path) -> None:
    book, scope = Workbook(), market_tables.scope(say, market)
    book.remove(book.active)
    sheet = Sheet(book, market_tables.title(say, market), [34, 16, 60], scope)
    sheet.cells.page_setup.orientation = "portrait"
    sheet.named(4, 2, "market_date", say("As of"), market.request.on_date, DAY)
    notes = [
        market_tables.summary(say, market),
        *market_tables.cautions(say, market),
        *market_tables.method(say, market),
    ]
    if market.is_generated:
        notes.insert(0, say("Generated data: this town and its sales are not real."))
    notes.append(explanation.attribution(say))
    for row, note in enumerate(notes, 6):
        sheet.paragraph(row, note, columns=3)
    _add_picture(sheet, market_drawings.chart(say, market), len(notes) + 7)
    if price_map := market_drawings.price_map(say, market):
        _add_picture(sheet, price_map, len(notes) + 21)

    _table_sheet(book, market_tables.by_period(say, market), scope)
    if (districts := market_tables.by_district(say, market)).rows:
        _table_sheet(book, districts, scope)
        _table_sheet(book, market_tables.by_both(say, market), scope)
    book.save(path)


def write_market(say: Language, market: Market, path: Path) -> None:
    write = _write_workbook if path.suffix.lower() == ".xlsx" else _write_page
    with replacing(path) as draft:
        write(say, market, draft)
