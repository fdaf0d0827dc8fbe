"""The part of `metraz fabric` that reads imagery."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from metraz.cli.common import Size, print_scores, print_table

if TYPE_CHECKING:
    from metraz.fabric.imagery.chip_types import TypeMap
    from metraz.fabric.imagery.inputs import ChipTable
    from metraz.fabric.imagery.job import Imagery
    from metraz.fabric.overlays import LabelSource

FILE = click.Path(exists=True, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
OPTIONS = (
    click.option(
        "--imagery", type=FILE, multiple=True, help="GeoTIFFs, or folders of them: sheets, or one for each band."
    ),
    click.argument("more_imagery", type=FILE, nargs=-1, metavar=""),
    click.option("--bands", metavar="R,G,B,…", help="The bands to use, by name or number; red, green and blue first."),
    click.option("--imagery-crs", metavar="EPSG", help="The imagery's CRS, where it names none or a wrong one."),
    click.option("--nodata", type=float, help="The value of a pixel with no data, where the files do not say."),
    click.option("--chip-size", type=Size(), help="A chip's side, in metres.  [default: 250]"),
    click.option(
        "--encoder",
        help="A timm ResNet on Hugging Face or in a folder, or an ONNX file.  [default: timm/resnet18.a1_in1k]",
    ),
    click.option(
        "--inputs",
        type=click.Choice(["both", "embeddings", "statistics"]),
        help="What to use of a chip.  [default: both; statistics if it is under 5 pixels wide]",
    ),
    click.option("--location", is_flag=True, help="Also tell the classifier each chip's square of 16 km."),
    click.option("--imagery-only", is_flag=True, help="Type chips, and leave the buildings' shapes out."),
    click.option("--save-classifier", type=NEW_FILE, help="Store what the labels teach, for other imagery."),
    click.option("--classifier", type=FILE, help="Apply a stored one, and show what has changed."),
    click.option("--changes", type=NEW_FILE, help="With --classifier: write the change as a map or a GeoTIFF."),
)
ONLY_WITH_IMAGERY = (
    "more_imagery bands imagery_crs nodata chip_size encoder inputs location imagery_only save_classifier classifier"
)
SETTLED_BY_CLASSIFIER = "labels chip_size inputs location save_classifier"


def with_options(command: Any) -> Any:
    for option in reversed(OPTIONS):
        command = option(command)
    return command


def _given(options: dict[str, Any], names: str) -> list[str]:
    return [f"--{name.replace('_', '-')}" for name in names.split() if options[name]]


def check_options(options: dict[str, Any]) -> None:
    from metraz.reports.report import check_destination

    if options["more_imagery"] and not options["imagery"]:
        raise click.UsageError(f"{options['more_imagery'][0]} follows no --imagery")
    if not options["imagery"] and (given := _given(options, ONLY_WITH_IMAGERY)):
        raise click.UsageError(f"{given[0]} goes with --imagery")
    if options["classifier"] and (given := _given(options, SETTLED_BY_CLASSIFIER)):
        raise click.UsageError(f"--classifier takes no {given[0]}")
    if options["save_classifier"] and not options["labels"]:
        raise click.UsageError("--save-classifier goes with --labels")
    if options["changes"] and not options["classifier"]:
        raise click.UsageError("--changes goes with --classifier")
    if options["features"] and must_be_alone(options):
        raise click.UsageError("--features are joined to buildings, so they do not go with imagery alone")
    if options["imagery"] and not all(map(find_spec, ("rasterio", "safetensors", "huggingface_hub"))):
        raise click.ClickException("imagery is an extra. In Metraż's folder, run: pip install '.[imagery]'")
    if options["changes"]:
        check_destination(options["changes"], (".png", ".pdf", ".svg", ".tif", ".tiff"))
    if path := options["save_classifier"]:
        check_destination(path, [path.suffix.lower()])


def must_be_alone(options: dict[str, Any]) -> bool:
    return bool(options["imagery_only"] or options["classifier"] or options["save_classifier"])


def _imagery_srid(name: str | None) -> int | None:
    from metraz.crs import horizontal_srid
    from metraz.errors import CrsError

    try:
        return horizontal_srid(name) if name else None
    except CrsError:
        raise click.UsageError(f"--imagery-crs takes an EPSG code, such as 2180, and {name} is none") from None


def open_imagery(options: dict[str, Any]) -> Imagery:
    from metraz.fabric.imagery.job import Imagery, ImageryRequest
    from metraz.fabric.imagery.rasters import imagery_files
    from metraz.fabric.imagery.stored_classifier import read_classifier

    request = ImageryRequest(
        files=imagery_files([*options["imagery"], *options["more_imagery"]], options["labels"]),
        bands=(options["bands"] or "").replace(",", " ").split(),
        nodata=options["nodata"],
        srid=_imagery_srid(options["imagery_crs"]),
        chip_m=options["chip_size"],
        encoder=options["encoder"],
        used=options["inputs"],
        with_location=options["location"],
        classifier=options["classifier"] and read_classifier(options["classifier"]),
    )
    return Imagery(request)


def _show_changes(earlier: TypeMap, later: TypeMap, path: Path | None) -> None:
    from metraz.reports import chip_maps

    if rows := chip_maps.change_rows(earlier, later):
        print_table(rows)
        print("\nAnother season, or the classifier's own errors, also show as change.\n")
    if path and not rows:
        raise click.ClickException("this imagery does not overlap the classifier's own, so no change can be drawn")
    if path:
        chip_maps.write_changes(earlier, later, path)
        print(f"Wrote {path}", file=sys.stderr)


def type_chips(imagery: Imagery, table: ChipTable, labels: LabelSource | None, options: dict[str, Any]) -> TypeMap:
    from metraz.fabric.imagery.chip_types import clustered
    from metraz.fabric.imagery.stored_classifier import write_classifier

    if stored := imagery.classifier:
        found = stored.first_map._replace(cells=table.cells, types=stored.examples.types_of(table))
        _show_changes(stored.first_map, found, options["changes"])
        return found
    if not labels:
        return clustered(table, options["types"])
    found, learned, scores = imagery.learn(table, labels, is_ordered=bool(options["order"]))
    print_scores(scores)
    if path := options["save_classifier"]:
        write_classifier(learned, path)
        print(f"Wrote {path}", file=sys.stderr)
    return found
