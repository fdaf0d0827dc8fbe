"""Commands that bring data in."""

import sys
import time
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from metraz.appraisal.choices import KINDS
from metraz.cli.common import DEMO_BUILDINGS, UNPLACED_ROWS, Duration, connect

if TYPE_CHECKING:
    from metraz.db.connection import Connection
    from metraz.load.loads import LoadReport
    from metraz.sources.locations import Source
    from metraz.sources.refresh import Occasion

# When the server could not be reached.
RETRY_S = 300
WHY_NO_SALE = {
    "premises": "of premises that are no flat",
    "bare_land": "of land with no price apart from its buildings",
    "same_deed": "counted with another of the same deed",
    "share": "of a share",
    "no_house": "with no house",
    "several_houses": "of several houses",
    "apartment_block": "of a block of flats",
    "not_a_house_size": "too large or small for a house",
    "size_unknown": "with no footprint or area to tell a house by",
    "missing_parts": "with parts missing",
    "unknown_kind": "of an unknown kind",
    "unplaced": "at a place that is not loaded",
    "ambiguous_place": "at an address or parcel that fits several places",
    "repeat": "repeating another row",
}


def _show_timings(_context: click.Context, _option: click.Parameter, asked: bool) -> None:
    import logging

    from metraz.timing import LOG

    LOG.handlers = [logging.StreamHandler()]
    LOG.setLevel(logging.INFO if asked else logging.WARNING)


TIMINGS = click.option(
    "--timings", is_flag=True, expose_value=False, callback=_show_timings, help="Print each stage's time."
)
FORCE = click.option(
    "--force",
    is_flag=True,
    help="Fetch and read even what is unchanged, and accept a file that loses over a tenth of its rows or moves them.",
)


def _print_transactions(counts: dict[str, int]) -> None:
    kinds = [kind for kind in KINDS if kind in counts] or ["house"]
    sales = ", ".join(f"{counts.get(kind, 0):,} in {kind}_sales" for kind in kinds)
    others = ", ".join(f"{count:,} {WHY_NO_SALE[code]}" for code, count in counts.items() if code in WHY_NO_SALE)
    print(f"  Transactions: {sales}" + (f"; {others}" if others else ""), flush=True)
    if counts.keys() & {"unplaced", "ambiguous_place"}:
        print(
            "  Rows with no known place are kept, and placed once their addresses or parcels load. See them:\n"
            f'  metraz sql "{UNPLACED_ROWS}"',
            file=sys.stderr,
        )


def _print_report(db: Connection, name: str, report: LoadReport) -> None:
    from metraz.db.facts import REJECTIONS_SHOWN, first_rejections

    older = f" ({report.older:,} older than what is stored)" if report.older else ""
    retired = f", {report.retired:,} retired" if report.retired else ""
    removed = f", {report.removed:,} removed" if report.removed else ""
    print(
        f"{name}: {report.added:,} added, {report.changed:,} changed, {report.unchanged:,} unchanged{older}, "
        f"{report.rejected:,} rejected{retired}{removed}",
        flush=True,
    )
    if report.transactions:
        _print_transactions(report.transactions)
    if report.removed:
        print(
            f'  see what went: metraz sql "SELECT * FROM metraz.removed WHERE load_id = {report.load_id}"',
            file=sys.stderr,
        )
    for source_id, reason in first_rejections(db, report.load_id):
        print(f"  rejected {source_id or 'a feature'}: {reason}", file=sys.stderr)
    if report.rejected > REJECTIONS_SHOWN:
        print(
            f'  see all: metraz sql "SELECT * FROM metraz.rejected WHERE load_id = {report.load_id}"',
            file=sys.stderr,
        )
    for warning in report.warnings:
        print(f"Warning: {warning}", file=sys.stderr)


def _refresh_all(db: Connection, sources: list[Source], occasion: Occasion) -> bool:
    """Whether all went well. One source's failure does not stop the next."""
    from metraz.derive.steps import require_writer
    from metraz.failures import explain
    from metraz.server.health import unfitted_decisions
    from metraz.sources.refresh import NotDue, NotPublished, Unchanged, refresh

    require_writer(db)
    went_well, unfitted = True, len(unfitted_decisions(db))
    for source, outcome in refresh(db, sources, occasion):
        match outcome:
            case Exception():
                print(f"Error: {explain(outcome)}", file=sys.stderr)
                went_well = False
            case Unchanged():
                print(f"{source.name}: unchanged since it was last loaded", flush=True)
            case NotPublished():
                print(f"{source.name}: not published", flush=True)
            case NotDue():
                print(f"{source.name}: not due for a check until {outcome.until}", flush=True)
            case _:
                _print_report(db, source.name, outcome)
    if (lapsed := len(unfitted_decisions(db)) - unfitted) > 0:
        print(
            f"Warning: {lapsed:,} of your corrections and exclusions now fit nothing. See `metraz status`.",
            file=sys.stderr,
        )
    return went_well


@click.command()
@click.argument("sources", nargs=-1, required=True, shell_complete=click.Path().shell_complete)
@click.option("--source-crs", metavar="EPSG", help="The files' CRS, where they name none or a wrong one.")
@click.option("--layer", help="The layer to read from a GeoPackage that has several.")
@click.option(
    "--complete/--partial",
    default=None,
    help="Whether BDOT10k, PRG and EGiB files hold their whole county, so that what they lack is retired. "
    "By default, they do if they have GUGiK's file names.",
)
@FORCE
@TIMINGS
def load(
    sources: tuple[str, ...], source_crs: str | None, layer: str | None, complete: bool | None, force: bool
) -> None:
    """Load files, folders, zips, URLs, counties or voivodeships by code or name, or Polska.

    Run again, the load of a voivodeship or of Polska goes on where it stopped.
    """
    from metraz.load.loads import LoadOptions
    from metraz.sources.locations import sources_named
    from metraz.sources.refresh import Occasion

    named = sources_named(list(sources), LoadOptions(source_crs, layer, complete, force))
    with connect(may_set_up=True) as db:
        sys.exit(0 if _refresh_all(db, named, Occasion.NAMED) else 1)


@click.command()
@click.option("--every", type=Duration(), help="Keep running, and reload this often: 30m, 24h, 7d.")
@click.option("--now", is_flag=True, help="Also check the parts of counties that are not yet due.")
@FORCE
@TIMINGS
def reload(every: timedelta | None, now: bool, force: bool) -> None:
    """Load again whichever earlier sources have changed."""
    from metraz.failures import USER_ERRORS, explain
    from metraz.sources.refresh import Occasion, recorded_sources

    def once() -> bool:
        with connect() as db:
            if not (sources := recorded_sources(db, force)):
                print("No source has been loaded yet.", file=sys.stderr)
            return _refresh_all(db, sources, Occasion.NOW if now else Occasion.SCHEDULED)

    if every is None:
        sys.exit(0 if once() else 1)
    while True:
        due = time.monotonic() + every.total_seconds()
        try:
            once()
        except USER_ERRORS as error:
            print(f"Error: {explain(error)}", file=sys.stderr)
            due = min(due, time.monotonic() + RETRY_S)
        time.sleep(max(0, due - time.monotonic()))


@click.command()
@click.argument("source")
@click.option("--unload", is_flag=True, help="Also remove all that it brought in.")
def forget(source: str, unload: bool) -> None:
    """Stop reloading a source. Its data stays, unless you add --unload."""
    from metraz.load import merge
    from metraz.sources import refresh
    from metraz.sources.locations import names_of

    names = names_of(source)
    with connect() as db:
        if unload and (shared := refresh.sources_with_shared_rows(db)):
            print("Reading the sources of release 0.2.0 again, so that each has its own rows", file=sys.stderr)
            _refresh_all(db, shared, refresh.Occasion.SCHEDULED)
        with db.transaction():
            removed = merge.unload(db, names) if unload else 0
            if not (refresh.forget(db, names) or removed):
                raise click.ClickException("that is not a recorded source. See: metraz sql 'TABLE metraz.sources'")
        print("It will not be reloaded." + (f" Removed {removed:,} of its features." if unload else ""))
        if unload and merge.has_unowned_rows(db):
            print(
                f"Some rows from release {merge.UNOWNED} have no known source, and stay. `metraz status` lists them, "
                f"and `metraz forget {merge.UNOWNED} --unload` removes them.",
                file=sys.stderr,
            )


@click.command()
@click.option(
    "--buildings", type=click.IntRange(200), default=DEMO_BUILDINGS, show_default=True, help="The town's size."
)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True)
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="Keep the town's files in this folder.")
def demo(buildings: int, seed: int, keep: Path | None) -> None:
    """Load a generated town into a database of its own, and value a house in it."""
    from metraz.demo.show import show_demo

    show_demo(buildings, seed, keep)


COMMANDS = (load, reload, forget, demo)
