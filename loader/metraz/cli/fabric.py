"""The command that classifies urban fabric."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from metraz.cli.common import connect, print_scores, print_table

if TYPE_CHECKING:
    from metraz.db.connection import Connection

FILE = click.Path(exists=True, path_type=Path)
EXAMPLES = """\b
Examples:
  metraz fabric --out map.png --out style.qml
  metraz fabric --county Łomża --streets roads.gpkg --types 6
  metraz fabric --labels districts.gpkg --order "village, suburb, centre"
"""


def _classify(db: Connection, options: dict[str, Any]) -> None:
    if not find_spec("momepy"):
        raise click.ClickException("urban fabric is an extra. In Metraż's folder, run: pip install '.[fabric]'")
    from metraz.crs import horizontal_srid
    from metraz.fabric.barriers import gather_barriers
    from metraz.fabric.classify import Request, classify_fabric
    from metraz.fabric.overlays import Features, Labels
    from metraz.readers.reading import ReadOptions
    from metraz.sources.counties import find_county

    reading = ReadOptions(options["source_crs"] and horizontal_srid(options["source_crs"]), options["layer"])
    counties = [name if name.isdigit() and len(name) == 4 else find_county(name).code for name in options["county"]]
    order = [name.strip() for name in (options["order"] or "").split(",") if name.strip()]
    labels = options["labels"] and Labels(db, options["labels"], reading, options["column"], order)
    features = options["features"] and Features(
        db, options["features"], reading._replace(layer=options["features_layer"])
    )
    gather_barriers(db, options["streets"], reading, counties)
    if scores := classify_fabric(db, Request(counties, options["types"], labels, bool(order), features)):
        print_scores(scores)


@click.command(epilog=EXAMPLES)
@click.option("--county", multiple=True, help="Only this county; others keep their types. May be repeated.")
@click.option("--streets", type=FILE, multiple=True, help="Lines that enclose land.  [default: the loaded BDOT10k's]")
@click.option("--types", type=click.IntRange(2, 40), default=8, show_default=True, help="How many types to find.")
@click.option("--labels", type=FILE, help="Polygons with a class each, to learn the types from.")
@click.option("--column", help="The labels' column.  [default: label, class or type]")
@click.option("--order", metavar="A,B,…", help="The classes from first to last, if they are ordered.")
@click.option("--features", type=FILE, help="Tiles with numbers of your own, such as satellite embeddings.")
@click.option("--layer", help="The labels' layer, in a file that has several.")
@click.option("--features-layer", help="The features' layer, likewise.")
@click.option("--source-crs", metavar="EPSG", help="These files' CRS, where they name none or a wrong one.")
@click.option(
    "--out",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a map (.png, .pdf, .svg) or a QGIS style (.qml). May be repeated.",
)
@click.option("--stored", is_flag=True, help="Show and draw the stored types, without finding them again.")
@click.option("--clear", is_flag=True, help="Remove the stored types.")
def fabric(out: tuple[Path, ...], stored: bool, clear: bool, **options: Any) -> None:
    """Give each building its type of neighbourhood, which comparables then prefer."""
    from metraz.derive.steps import require_writer
    from metraz.fabric.stored import coloured_footprints, stored_types
    from metraz.reports import fabric as shown
    from metraz.reports.report import check_destination

    if (options["column"] or options["order"]) and not options["labels"]:
        raise click.UsageError("--column and --order go with --labels")
    for path in out:
        check_destination(path, shown.SUFFIXES)
    with connect() as db:
        if clear or not stored:
            require_writer(db)
        if clear:
            from metraz.fabric.store import clear_types

            with db.transaction():
                clear_types(db)
            print("The types are removed.")
            return
        if not stored:
            _classify(db, options)
        if not (types := stored_types(db)):
            raise click.ClickException("no types are stored. Run `metraz fabric` first.")
        print_table(shown.profile_rows(types))
        for path in out:
            shown.write_fabric(types, coloured_footprints(db, types), path)
            print(f"Wrote {path}", file=sys.stderr)


COMMANDS = (fabric,)
