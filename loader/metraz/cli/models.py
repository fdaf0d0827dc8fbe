"""Commands that rebuild and measure the models."""

import sys
from pathlib import Path

import click

from metraz.cli.common import connect, print_scores

DATA = click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder that holds the paper's workbooks, at any depth.",
)


@click.command()
@DATA
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="Write here, not over the shipped models."
)
def train(data: Path | None, out: Path | None) -> None:
    """Rebuild the shipped models from public data."""
    from metraz_core.runtime import MODELS_DIR
    from metraz_training.data import WHERE_TO_GET, read_public_data
    from metraz_training.lod1_model import ROOFS_FILE
    from metraz_training.train import train_models

    if data is None:
        raise click.ClickException(f"--data must name a folder with the paper's workbooks. {WHERE_TO_GET}")
    public_data = read_public_data(data)
    print("Fitting", file=sys.stderr)
    # All are fitted before any is written, since they belong together.
    files = dict(train_models(public_data))
    (folder := out or MODELS_DIR).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
        print(folder / name)
    if public_data.dutch_roofs is None:
        print(f"The LoD1 correction was not rebuilt: it needs {ROOFS_FILE} under --data.", file=sys.stderr)


@click.command()
@DATA
@click.option(
    "--plots",
    type=click.Path(file_okay=False, path_type=Path),
    default="metraz-plots",
    show_default=True,
    help="Where to draw the figures that go with --data.",
)
def evaluate(data: Path | None, plots: Path) -> None:
    """Measure this database's own estimates and, with --data, the shipped models."""
    from metraz.derive.accuracy import database_tables
    from metraz_training.data import WHERE_TO_GET, read_public_data
    from metraz_training.evaluation.shipped import shipped_tables

    if data:
        for table in shipped_tables(read_public_data(data), plots):
            print_scores(table)
        print(f"Figures are in {plots}", file=sys.stderr)
    with connect() as db:
        for table in database_tables(db):
            print_scores(table)
    if not data:
        print(f"To measure the shipped models too, give --data. {WHERE_TO_GET}", file=sys.stderr)


COMMANDS = (train, evaluate)
