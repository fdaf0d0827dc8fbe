"""Commands about saved valuations."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from metraz.cli.common import HOUSE_NUMBERS, LANGUAGE, OUT, connect, print_table, write_files
from metraz.errors import MetrazError

if TYPE_CHECKING:
    from metraz.appraisal.valuation import Valuation

ID = click.argument("valuation_id", metavar="ID", type=click.IntRange(1, 2**62))
FIELDS = """\b
Fields. An empty value takes a choice back.
  date, written_on, inspected_on, state_on
  subject.NAME       usable_area_m2, plot_area_m2, covered_area_m2, height_m, storeys,
                     knee_wall_m, roof_type, garage_m2, rooms, floor, zoning
  filter.NAME        an argument of comparables(), such as max_count or sold_from
  sale.ID.NAME       take (yes or no), reason, price (net of VAT), area, pair (yes or no),
                     grade.FEATURE
  feature.CODE.NAME  grade, weight (%), name, best (2 to 5), scale.GRADE
  add_feature=NAME, remove_feature=CODE, suggestions=accept
  trend (% a year), method (mean_price or pairwise), k, rounding (1, 10, 100 or 1000)
  text.NAME          appraiser, licence, client, purpose, scope, formal_basis, land_register,
                     state, planning, market, trend_reason, method_reason, k_reason,
                     result_reason

\b
Example:
  metraz valuation set 3 feature.condition.grade=2 sale.812.take=no "sale.812.reason=a ruin"
"""


def _print_value(valuation: Valuation) -> None:
    from metraz.reports import terminal

    print(terminal.explain_value(valuation))


@click.group()
def valuation() -> None:
    """List, change and write saved valuations. `metraz value --save` starts one."""


@valuation.command("list")
def list_saved() -> None:
    """List them, the latest first."""
    from metraz.appraisal.saved import list_valuations

    with connect() as db:
        saved = list_valuations(db)
    if not saved:
        print("None is saved yet. Start one with `metraz value --save`, or in `metraz serve`.")
        return
    rows = [
        (each["id"], each["title"], each["kind"], each["on_date"], each["value"], each["saved_at"].date())
        for each in saved
    ]
    print_table(rows, ("id", "property", "kind", "valuation date", "value, zł", "saved on"))


@valuation.command()
@ID
@OUT
@LANGUAGE
@HOUSE_NUMBERS
def show(valuation_id: int, out: tuple[Path, ...], lang: str, house_numbers: bool) -> None:
    """Show one as it was saved, and what has changed in the data since. --out writes its files."""
    from metraz.appraisal.changes import changes_since
    from metraz.appraisal.saved import for_a_report, market_of, open_valuation
    from metraz.reports import terminal
    from metraz.reports.language import Language
    from metraz.reports.report import Report, check_destination, needs_market

    for path in out:
        check_destination(path)
    with connect() as db:
        saved = open_valuation(db, valuation_id)
        found = for_a_report(db, saved)
        try:
            since = terminal.list_changes(saved, changes_since(db, saved))
        except MetrazError as error:
            since = f"It cannot be compared with today's data: {error}"
        market = market_of(db, saved) if any(map(needs_market, out)) else None
    print(terminal.list_comparables(found.comparison) if found.comparison else terminal.explain_area(found.subject))
    print(f"\n{terminal.explain_value(saved)}\n\n{since}")
    write_files(
        Report(**vars(found), say=Language(lang), with_house_numbers=house_numbers, valuation=saved, market=market), out
    )


@valuation.command("set", epilog=FIELDS)
@ID
@click.argument("changes", metavar="FIELD=VALUE…", nargs=-1, required=True)
def set_fields(valuation_id: int, changes: tuple[str, ...]) -> None:
    """Change its fields: all of them, or if one is wrong, none."""
    from metraz.appraisal.edits import edit

    if lacking := [change for change in changes if "=" not in change]:
        raise click.UsageError(f"{lacking[0]!r} is not of the form FIELD=VALUE")
    with connect() as db:
        _print_value(edit(db, valuation_id, [change.partition("=")[::2] for change in changes]))


@valuation.command()
@ID
def update(valuation_id: int) -> None:
    """Take today's figures into it. Your choices stay."""
    from metraz.appraisal import edits

    with connect() as db:
        _print_value(edits.update(db, valuation_id))


@valuation.command()
@ID
@click.confirmation_option(prompt="Delete this valuation for good?")
def delete(valuation_id: int) -> None:
    """Delete it."""
    from metraz.appraisal.saved import delete_valuation

    with connect() as db:
        delete_valuation(db, valuation_id)
    print(f"Valuation {valuation_id} is deleted.")


COMMANDS = (valuation,)
