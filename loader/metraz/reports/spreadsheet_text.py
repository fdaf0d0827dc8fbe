"""CSV in which text from files stays text when a spreadsheet opens it."""

import csv
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(stream: TextIO, names: Sequence[str], table: Iterable[Sequence[Any]], is_text: Sequence[bool]) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(names)
    for row in table:
        writer.writerow(
            f"'{cell}" if text and cell and cell.startswith(FORMULA_STARTS) else cell
            for cell, text in zip(row, is_text, strict=True)
        )
