"""The comparables, or the subject alone, as CSV."""

from pathlib import Path

from metraz.reports.report import Report
from metraz.reports.spreadsheet_text import write_csv


def write(report: Report, path: Path) -> None:
    columns = report.sales_table() if report.comparison else report.subject_table()
    is_text = [any(isinstance(cell, str) for cell in cells) for cells in columns.values()]
    # Without the byte-order mark, Excel misreads Polish letters.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        write_csv(file, list(columns), zip(*columns.values(), strict=True), is_text)
