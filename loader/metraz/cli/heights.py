"""Commands that carry a height model from one database to another."""

from pathlib import Path

import click

from metraz.cli.common import connect


@click.group("heights")
def heights() -> None:
    """Carry a height model to a database that has no measured heights."""


@heights.command("export")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--county", help="The TERYT code of the county to fit on.  [default: the best measured]")
def export_heights(file: Path, county: str | None) -> None:
    """Fit a model on this database's measured heights, and write it as ONNX."""
    from metraz.derive.heights import export_model

    with connect() as db:
        print(f"Wrote {file}, from {export_model(db, file, county):,} measured buildings.")


@heights.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def import_heights(file: Path) -> None:
    """Use an exported model in every county that has too few measured heights of its own."""
    from metraz.derive.heights import import_model
    from metraz.derive.steps import deriving

    with connect(may_set_up=True) as db, db.transaction(), deriving(db):
        import_model(db, file)
    print("The model is stored, and missing heights are inferred with it.")


COMMANDS = (heights,)
