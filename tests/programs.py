"""Other programs that open our files."""

import shutil
import subprocess

import pytest
from openpyxl import load_workbook


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def recalculated(book, folder):
    """A function that gives each named figure, once a real spreadsheet has calculated it."""
    book.save(path := folder / "graded.xlsx")
    office = [program("soffice"), f"-env:UserInstallation=file://{folder}/office", "--headless"]
    subprocess.run(
        [*office, "--convert-to", "xlsx", "--outdir", folder / "done", path], check=True, capture_output=True
    )
    done = load_workbook(folder / "done/graded.xlsx", data_only=True)

    def named(name):
        ((sheet, cell),) = done.defined_names[name].destinations
        return done[sheet][cell].value

    named.errors = [cell for sheet in done for row in sheet for cell in row if cell.data_type == "e"]
    return named
