"""Measures every tile, fits types on a sample, and applies them to every tile."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas

from metraz import progress
from metraz.db.connection import Connection
from metraz.errors import MetrazError
from metraz.fabric import store, tiles
from metraz.fabric.overlays import LabelSource, places_of
from metraz_training.evaluation.table import Table
from metraz_training.fabric.characters import NEIGHBOURHOOD_M
from metraz_training.fabric.classifier import Classifier, evaluate
from metraz_training.fabric.typology import USERS_PREFIX, Typology

FEWEST_BUILDINGS = 20
CLUSTERED_BUILDINGS = 40_000
BUILDINGS_OF_A_CLASS = 3000

Measured = Callable[[], Iterator[Any]]


class Request(NamedTuple):
    counties: list[str]
    types: int
    labels: LabelSource | None
    ordered: bool
    # Each has a `path`, and adds its columns with `added_to`.
    features: list[Any]


def _cluster(measured: Measured, count: int, types: int) -> Typology:
    sample = pandas.concat(tile.query(f"lot <= {CLUSTERED_BUILDINGS / count}") for tile in measured())
    return Typology(sample.sort_index(level="lot"), types)


def _learn(measured: Measured, labels: LabelSource, ordered: bool) -> tuple[Classifier, Table]:
    sample = pandas.DataFrame()
    for tile in measured():
        labelled = tile[labels.classes_at(*places_of(tile)) >= 0]
        sample = pandas.concat([sample, labelled] if len(sample) else [labelled]).sort_index(level="lot")
        sample = sample.groupby(labels.classes_at(*places_of(sample))).head(BUILDINGS_OF_A_CLASS)
    classes = labels.classes_at(*places_of(sample))
    if len(sample) < FEWEST_BUILDINGS or len(set(classes)) < 2:
        raise MetrazError(
            f"{labels.path} labels {len(sample):,} loaded buildings, in {len(set(classes))} classes; it takes "
            f"{FEWEST_BUILDINGS} in two. If its CRS is wrong, give the right one with --source-crs."
        )
    for number in set(range(len(labels.names))) - set(classes):
        progress.warn(f"no loaded building is labelled {labels.names[number]}")
    progress.tell("Learning from the labels")
    places = sample.index.to_frame()[["x", "y"]].to_numpy()
    scores = evaluate(sample, classes, places, NEIGHBOURHOOD_M, ordered=ordered)
    return Classifier(sample, classes, ordered=ordered), scores


def classify_fabric(db: Connection, request: Request) -> Table | None:
    """Replaces those counties' types, and returns the classifier's scores if there were labels. Needs `barriers`."""
    planned, count = tiles.plan_tiles(db, request.counties)
    if count < FEWEST_BUILDINGS:
        raise MetrazError(f"urban fabric takes {FEWEST_BUILDINGS} buildings, and {count} are loaded there")
    labels, features = request.labels, request.features
    with tempfile.TemporaryDirectory(prefix="metraz-") as folder:
        files = [Path(folder, str(number)) for number in range(len(planned))]
        progress.tell(f"Measuring {count:,} buildings")
        with progress.counting(" tiles", len(files)) as advance:
            for tile, file in zip(tiles.measure_tiles(db, planned), files, strict=True):
                tile.to_parquet(file)
                advance(1)

        def measured() -> Iterator[Any]:
            for tile in map(pandas.read_parquet, files):
                for each in features:
                    tile = each.added_to(tile)
                yield tile

        for each in features:
            if not any(
                each.added_to(pandas.read_parquet(file)).filter(like=USERS_PREFIX).count().any() for file in files
            ):
                raise MetrazError(f"no tile of {each.path} lies over a loaded building")
        model: Classifier | Typology
        if labels:
            model, scores = _learn(measured, labels, request.ordered)
            names = labels.names
        else:
            model, scores = (typology := _cluster(measured, count, request.types)), None
            names = typology.names

        def typed() -> Iterator[tuple[Any, Any]]:
            for tile in measured():
                given = labels.classes_at(*places_of(tile)) if labels else np.full(len(tile), -1)
                yield tile, np.where(given >= 0, given, model.predict(tile))

        store.store_types(db, names, typed(), request.counties, are_branches=not labels)
    return scores
