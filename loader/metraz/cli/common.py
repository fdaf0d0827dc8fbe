"""What the commands share: the connection, and values as people type them."""

import math
import re
import sys
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from metraz.appraisal.choices import ANY, KINDS, MARKETS
from metraz.errors import BadValueError

if TYPE_CHECKING:
    from metraz.db.connection import Connection
    from metraz.reports.report import Report
    from metraz_training.evaluation.table import Table

DEMO_BUILDINGS = 3000
UNPLACED_ROWS = "SELECT * FROM metraz.own_transactions WHERE why_no_sale IN ('unplaced', 'ambiguous_place')"


def database_name() -> str | None:
    from metraz.settings import DEMO_DATABASE

    return DEMO_DATABASE if click.get_current_context().find_root().obj else None


def connect(*, may_set_up: bool = False) -> Connection:
    from metraz.server import session

    if database_name():
        print("Using the generated town. None of this is real.", file=sys.stderr)
    return session.connect(database_name(), may_set_up=may_set_up)


def print_table(table: Sequence[Any], headers: Any = "keys", **options: Any) -> None:
    from tabulate import tabulate

    # Ids such as 0464 are not numbers.
    print(tabulate(table, headers, **{"disable_numparse": True, **options}))


def print_scores(table: Table) -> None:
    print(f"## {table.title}\n")
    if table.rows:
        print_table(table.rows, table.headings, tablefmt="github")
        print()
    print(f"{table.method}\n", flush=True)


def write_files(report: Report, paths: Sequence[Path]) -> None:
    from metraz.reports.report import write_report

    for path in paths:
        write_report(report, path)
        print(f"Wrote {path}", file=sys.stderr)
    if paths and (withheld := report.withheld_columns()):
        print(f"Left out of the files, since they could name someone: {', '.join(withheld)}", file=sys.stderr)


class Size(click.ParamType[float]):
    name = "number"

    def __init__(self, *, zero_allowed: bool = False, runs_to_thousands: bool = False) -> None:
        self.zero_allowed, self.runs_to_thousands = zero_allowed, runs_to_thousands

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if self.runs_to_thousands and re.fullmatch(r"[1-9]\d?[.,]\d{3}", str(value)):
            raise click.BadParameter(str(BadValueError("clear_number", value)), ctx, param)
        try:
            size = float(str(value).replace(",", ".").replace(" ", ""))
        except ValueError:
            size = math.nan
        if not (0 < size < 1e9 or (size == 0 and self.zero_allowed)):
            raise click.BadParameter(f"{value!r} is not a positive number", ctx, param)
        return size


class Day(click.ParamType[date | None]):
    name = "date"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> date | None:
        if isinstance(value, date):
            return value
        from metraz.appraisal.typed import day

        try:
            # An option that is given must not be empty.
            return day(value.strip() or "-")
        except BadValueError as error:
            raise click.BadParameter(str(error), ctx, param) from None


class Duration(click.ParamType[timedelta]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> timedelta:
        found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)\s*([smhd])", str(value).strip().lower())
        if not found or not float(found[1]):
            raise click.BadParameter(f"{value!r} is not a time such as 30m, 24h or 7d", ctx, param)
        return timedelta(seconds=float(found[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[found[2]])


LAND_SIZE = Size(runs_to_thousands=True)
KIND = click.Choice(KINDS, case_sensitive=False)
MARKET = click.Choice([*MARKETS, ANY], case_sensitive=False)
DATE = click.option("--date", "on_date", type=Day(), default=date.today, help="The valuation date.  [default: today]")
SINCE = click.option("--since", "sold_from", type=Day(), help="The earliest sale.  [default: two years back]")
WITHIN = click.option("--within", metavar="WKT", help="Only sales in this polygon, in degrees or the database's CRS.")
LANGUAGE = click.option(
    "--lang", type=click.Choice(["pl", "en"]), default="pl", show_default=True, help="The files' language."
)
OUT = click.option(
    "--out",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a .html, .xlsx, .gpkg or .csv file, or the draft of a valuation as .docx. May be repeated.",
)
HOUSE_NUMBERS = click.option(
    "--house-numbers", is_flag=True, help="Put the sales' house numbers, ids and notes in the files."
)
