"""The command that classifies urban fabric."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from metraz.cli import imagery
from metraz.cli.common import connect, print_scores, print_table

if TYPE_CHECKING:
    from metraz.db.connection import Connection
    from metraz.fabric.imagery.chip_types import TypeMap
    from metraz.fabric.imagery.inputs import ChipTable
    from metraz.fabric.overlays import LabelSource
    from metraz.readers.reading import ReadOptions

FILE = imagery.FILE
RASTERS = (".tif", ".tiff")
# With fewer buildings under it, imagery is used alone.
FEWEST_TO_JOIN = 20
EXAMPLES = """\b
Examples:
  metraz fabric --out map.png --out style.qml
  metraz fabric --county Łomża --streets roads.gpkg --types 6
  metraz fabric --labels districts.gpkg --order "village, suburb, centre"
  metraz fabric --imagery B02.tif B03.tif B04.tif B08.tif --labels zones.tif --out map.png
"""


def _listed(text: str | None) -> list[str]:
    return [name.strip() for name in (text or "").split(",") if name.strip()]


def _labels(db: Connection, options: dict[str, Any], reading: ReadOptions, srid: int) -> LabelSource | None:
    from metraz.fabric.overlays import Labels

    if not (path := options["labels"]):
        return None
    if path.suffix.lower() not in RASTERS:
        return Labels(db, path, reading, srid, options["column"], _listed(options["order"]))
    if not find_spec("rasterio"):
        raise click.ClickException("labels in a raster take the imagery extra: pip install '.[imagery]'")
    from metraz.fabric.imagery.raster_labels import RasterLabels

    return RasterLabels(path, srid, reading.source_srid, _listed(options["order"]))


def _type_buildings(
    db: Connection, options: dict[str, Any], reading: ReadOptions, counties: list[str], table: ChipTable | None
) -> None:
    """By their shapes, and by whatever else is given."""
    if not find_spec("momepy"):
        raise click.ClickException("urban fabric is an extra. In Metraż's folder, run: pip install '.[fabric]'")
    from metraz.db.facts import database_srid
    from metraz.fabric.barriers import gather_barriers
    from metraz.fabric.classify import Request, classify_fabric
    from metraz.fabric.overlays import Features

    srid = database_srid(db)
    labels, features = _labels(db, options, reading, srid), list[Any]()
    if options["features"]:
        features.append(Features(db, options["features"], reading._replace(layer=options["features_layer"]), srid))
    if table:
        from metraz.fabric.imagery.inputs import ImageryFeatures

        features.append(ImageryFeatures(table, srid))
    gather_barriers(db, options["streets"], reading, counties)
    if scores := classify_fabric(db, Request(counties, options["types"], labels, bool(options["order"]), features)):
        print_scores(scores)


def _classify(db: Connection, options: dict[str, Any], out: tuple[Path, ...]) -> TypeMap | None:
    """Stores the buildings' types. Where imagery is used alone, it also returns the chips'."""
    from metraz.crs import horizontal_srid
    from metraz.readers.reading import ReadOptions
    from metraz.sources.counties import find_county

    reading = ReadOptions(options["source_crs"] and horizontal_srid(options["source_crs"]), options["layer"])
    counties = [name if name.isdigit() and len(name) == 4 else find_county(name).code for name in options["county"]]
    if not options["imagery"]:
        _type_buildings(db, options, reading, counties, None)
        return None
    from metraz.fabric.imagery import job

    pictures = imagery.open_imagery(options)
    labels = _labels(db, options, reading, pictures.grid.srid)
    table = pictures.embed()
    under = job.buildings_under(db, table, counties)
    wants_chips = imagery.must_be_alone(options) or any(path.suffix.lower() in RASTERS for path in out)
    if len(under[0]) >= FEWEST_TO_JOIN and not wants_chips:
        _type_buildings(db, options, reading, counties, table)
        return None
    found = imagery.type_chips(pictures, table, labels, options)
    job.type_buildings(db, found, under, counties)
    return found


def _show_chips(found: TypeMap, out: tuple[Path, ...]) -> None:
    from metraz.reports import chip_maps

    print_table(chip_maps.type_rows(found))
    for path in out:
        chip_maps.write_types(found, path)
        print(f"Wrote {path}", file=sys.stderr)


@click.command(epilog=EXAMPLES)
@click.option("--county", multiple=True, help="Only this county; others keep their types. May be repeated.")
@click.option("--streets", type=FILE, multiple=True, help="Lines that enclose land.  [default: the loaded BDOT10k's]")
@click.option("--types", type=click.IntRange(2, 40), default=8, show_default=True, help="How many types to find.")
@click.option("--labels", type=FILE, help="Polygons with a class each, or a raster, to learn the types from.")
@click.option("--column", help="The labels' column.  [default: label, class or type]")
@click.option("--order", metavar="A,B,…", help="The classes from first to last, if they are ordered.")
@click.option("--features", type=FILE, help="Tiles with numbers of your own, such as satellite embeddings.")
@click.option("--layer", help="The labels' layer, in a file that has several.")
@click.option("--features-layer", help="The features' layer, likewise.")
@click.option("--source-crs", metavar="EPSG", help="The CRS of streets, labels and features, if missing or wrong.")
@click.option(
    "--out",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a map (.png, .pdf, .svg), a QGIS style (.qml), or the chips' types (.tif). May be repeated.",
)
@imagery.with_options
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
    imagery.check_options(options)
    for path in out:
        check_destination(path, shown.SUFFIXES + RASTERS * bool(options["imagery"] and not stored))
    with connect(may_set_up=bool(options["imagery"])) as db:
        if clear or not stored:
            require_writer(db)
        if clear:
            from metraz.fabric.store import clear_types

            with db.transaction():
                clear_types(db)
            print("The types are removed.")
            return
        if not stored and (chip_types := _classify(db, options, out)):
            _show_chips(chip_types, out)
            return
        if not (types := stored_types(db)):
            raise click.ClickException("no types are stored. Run `metraz fabric` first.")
        print_table(shown.profile_rows(types))
        for path in out:
            shown.write_fabric(types, coloured_footprints(db, types), path)
            print(f"Wrote {path}", file=sys.stderr)


COMMANDS = (fabric,)
