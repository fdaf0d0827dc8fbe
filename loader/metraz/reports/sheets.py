"""A styled worksheet in which text stays text."""

from typing import Any

from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter, quote_sheetname
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation

WHOLE, MONEY, FACTOR, PERCENT, DAY = "#,##0", "#,##0.00", "0.000", "0.0%", "dd.mm.yyyy"
FONT = "Calibri"
TO_SET = PatternFill("solid", start_color="FFF6D6")
FIRST_ROW = 5


class Formula(str):
    """Only this becomes a formula. Any other text stays text, whatever it starts with."""


class Sheet:
    def __init__(self, book: Any, title: str, widths: list[int], remark: str) -> None:
        self.book, self.cells = book, book.create_sheet(title)
        self.cells.sheet_view.showGridLines = False
        self.cells.sheet_properties.pageSetUpPr.fitToPage = True
        self.cells.page_setup.orientation, self.cells.page_setup.fitToHeight = "landscape", 0
        self.cells.page_setup.paperSize = self.cells.PAPERSIZE_A4
        for column, width in enumerate(widths, 1):
            self.cells.column_dimensions[get_column_letter(column)].width = width
        self.put(1, 1, title).font = Font(FONT, bold=True, size=14)
        self.put(2, 1, remark).font = Font(FONT, color="5B6673")

    def put(self, row: int, column: int, content: Any, number_format: str = "General", *, to_set: bool = False) -> Any:
        cell = self.cells.cell(row, column)
        if isinstance(content, Formula):
            cell.value = f"={content}"
        elif isinstance(content, str):
            cell.value = ILLEGAL_CHARACTERS_RE.sub("", content)
            cell.data_type = "s"
        else:
            cell.value = content
        cell.number_format = number_format
        if number_format == "@":
            cell.alignment = Alignment(horizontal="left", indent=1)
        if to_set:
            cell.fill = TO_SET
        return cell

    def headings(self, *names: str | Formula) -> None:
        self.cells.row_dimensions[FIRST_ROW - 1].height = 46
        self.cells.print_title_rows = f"{FIRST_ROW - 1}:{FIRST_ROW - 1}"
        for column, name in enumerate(names, 1):
            cell = self.put(FIRST_ROW - 1, column, name)
            cell.font, cell.border = Font(FONT, bold=True), Border(bottom=Side("thin"))
            cell.alignment = Alignment(wrap_text=True, horizontal="center")

    def named(
        self, row: int, column: int, name: str, label: str, content: Any, number_format: str, **options: bool
    ) -> None:
        """A labelled figure that formulas call by `name`."""
        self.put(row, column - 1, label).alignment = Alignment(horizontal="right")
        self.put(row, column, content, number_format, **options).font = Font(FONT, bold=True)
        self.book.defined_names[name] = DefinedName(name, attr_text=self.address(row, column))

    def address(self, row: int, column: int) -> str:
        return f"{quote_sheetname(self.cells.title)}!${get_column_letter(column)}${row}"

    def allow_grades(self, area: str, best: str) -> None:
        rule = DataValidation("decimal", operator="between", formula1="1", formula2=best, showErrorMessage=True)
        rule.add(area)
        self.cells.add_data_validation(rule)

    def paragraph(self, row: int, text: str, columns: int) -> None:
        """Across the first columns, which should be about 100 letters wide."""
        self.put(row, 1, text).alignment = Alignment(wrap_text=True, vertical="top")
        self.cells.merge_cells(start_row=row, end_row=row, start_column=1, end_column=columns)
        self.cells.row_dimensions[row].height = 15 * (1 + len(text) // 100)
