"""Commands that bring data in."""

import sys
import time
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from metraz.cli.common import Duration, connect

if TYPE_CHECKING:
    from metraz.db.connection import Connection
    from metraz.pipeline.load import LoadReport
    from metraz.sources.refresh import Source

REJECTIONS_SHOWN = 5
# When the server could not be reached.
RETRY_S = 300


def _show_timings(_context: click.Context, _option: click.Parameter, asked: bool) -> None:
    import logging

    from metraz.pipeline.timing import LOG

    LOG.handlers = [logging.StreamHandler()]
    LOG.setLevel(logging.INFO if asked else logging.WARNING)


TIMINGS = click.option(
    "--timings", is_flag=True, expose_value=False, callback=_show_timings, help="Print each stage's time."
)
FORCE = click.option("--force", is_flag=True, help="Accept an edition that retires over a tenth of its county.")


def _print_report(db: "Connection", name: str, report: "LoadReport") -> None:
    older = f" ({report.older:,} older than what is stored)" if report.older else ""
    retired = f", {report.retired:,} retired" if report.retired else ""
    print(
        f"{name}: {report.added:,} added, {report.changed:,} changed, {report.unchanged:,} unchanged{older}, "
        f"{report.rejected:,} rejected{retired}",
        flush=True,
    )
    query = "select source_id, reason from metraz.rejected where load_id = %s order by id limit %s"
    for source_id, reason in db.execute(query, [report.load_id, REJECTIONS_SHOWN]):
        print(f"  rejected {source_id or 'a feature'}: {reason}", file=sys.stderr)
    if report.rejected > REJECTIONS_SHOWN:
        print(
            f'  see all: metraz sql "SELECT * FROM metraz.rejected WHERE load_id = {report.load_id}"',
            file=sys.stderr,
        )
    for warning in report.warnings:
        print(f"Warning: {warning}", file=sys.stderr)


def _refresh_all(db: "Connection", sources: "list[Source]", *, skip_unchanged: bool) -> bool:
    """Whether all went well. One source's failure does not stop the next."""
    from metraz.failures import explain
    from metraz.pipeline.derive import require_writer
    from metraz.sources.refresh import refresh

    require_writer(db)
    failed = False
    published = set()
    for source, report in refresh(db, sources, skip_unchanged=skip_unchanged):
        if isinstance(report, Exception):
            print(f"Error: {explain(report)}", file=sys.stderr)
            failed = True
            continue
        if report != "not published":
            published.add(source.county)
        if isinstance(report, str):
            print(f"{source.name}: {report}", flush=True)
        else:
            _print_report(db, source.name, report)
    for county in sorted({source.county for source in sources if source.county} - published if not failed else ()):
        print(
            f"Error: nothing was found for county {county}. If the addresses have moved, set METRAZ_BASE_URL.",
            file=sys.stderr,
        )
        failed = True
    return not failed


@click.command()
@click.argument("sources", nargs=-1, required=True, shell_complete=click.Path().shell_complete)
@click.option("--source-crs", metavar="EPSG", help="The files' CRS, where they name none or a wrong one.")
@click.option("--layer", help="The layer to read from a GeoPackage that has several.")
@click.option(
    "--complete/--partial",
    default=None,
    help="Whether BDOT10k files hold their whole county, so that buildings they lack are retired. "
    "By default, they do if they have GUGiK's file names.",
)
@FORCE
@TIMINGS
def load(
    sources: tuple[str, ...], source_crs: str | None, layer: str | None, complete: bool | None, force: bool
) -> None:
    """Load files, folders, zips, URLs, or counties by code or name."""
    from metraz.pipeline.load import LoadOptions
    from metraz.sources.refresh import sources_named

    options = LoadOptions(source_crs, layer, complete, force)
    named = [source for argument in sources for source in sources_named(argument, options)]
    with connect(may_set_up=True) as db:
        sys.exit(0 if _refresh_all(db, named, skip_unchanged=False) else 1)


@click.command()
@click.option("--every", type=Duration(), help="Keep running, and reload this often: 30m, 24h, 7d.")
@FORCE
@TIMINGS
def reload(every: timedelta | None, force: bool) -> None:
    """Load again whichever earlier sources have changed."""
    from metraz.failures import USER_ERRORS, explain
    from metraz.sources.refresh import recorded_sources

    def once() -> bool:
        with connect() as db:
            if not (sources := recorded_sources(db, force)):
                print("No source has been loaded yet.", file=sys.stderr)
            return _refresh_all(db, sources, skip_unchanged=True)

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
@click.option("--unload", is_flag=True, help="Also remove what a file of your own sales or polygons brought in.")
def forget(source: str, unload: bool) -> None:
    """Stop reloading a source. Its data stays, unless you add --unload."""
    from metraz.pipeline.corrections import unload_own_file
    from metraz.sources import refresh

    with connect() as db, db.transaction():
        names = refresh.names_of(source)
        removed = sum(unload_own_file(db, name) for name in names) if unload else 0
        if not (refresh.forget(db, names) or removed):
            raise click.ClickException("that is not a recorded source. See: metraz sql 'TABLE metraz.sources'")
    print("It will not be reloaded." + f" Removed {removed:,} of your own sales and polygons." * unload)


@click.command()
@click.option("--buildings", type=click.IntRange(200), default=3000, show_default=True, help="The town's size.")
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True)
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="Keep the town's files in this folder.")
def demo(buildings: int, seed: int, keep: Path | None) -> None:
    """Load a generated town into a database of its own, and value a house in it."""
    from metraz.demo.show import show_demo

    show_demo(buildings, seed, keep)


COMMANDS = (load, reload, forget, demo)
