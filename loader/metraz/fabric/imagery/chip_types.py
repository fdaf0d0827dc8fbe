"""Types chips by their imagery alone: from labels, from a stored classifier, or with neither."""

from typing import Any, NamedTuple

import numpy as np

from metraz import progress
from metraz.errors import MetrazError
from metraz.fabric.imagery.chips import Grid
from metraz.fabric.imagery.inputs import ChipTable
from metraz.fabric.overlays import LabelSource
from metraz_training.evaluation.table import Table
from metraz_training.fabric.classifier import Classifier, evaluate
from metraz_training.fabric.typology import Typology

FEWEST_CHIPS = 10
# Of boosting. Imagery often has a dozen classes, and each takes a tree in every round.
ROUNDS = 60
CHIPS_OF_A_CLASS = 3000
CLUSTERED_CHIPS = 40_000
# A chip's label is the commonest at this many points across it, if that has this share of them.
POINTS_ACROSS, LEAST_LABEL_SHARE = 5, 0.4
# The spatial split tests on blocks of this many chips across, and learns from no chip that touches one.
BLOCK_CHIPS, GAP_CHIPS = 8, 1.5
LABELLED_AT_A_TIME = 20_000


class TypeMap(NamedTuple):
    grid: Grid
    names: list[str]
    cells: Any
    # Places in `names`.
    types: Any


class Examples(NamedTuple):
    inputs: Any
    classes: Any
    is_ordered: bool

    def types_of(self, table: ChipTable) -> Any:
        return _predicted(Classifier(self.inputs, self.classes, ordered=self.is_ordered, rounds=ROUNDS), table)


def _predicted(model: Classifier | Typology, table: ChipTable) -> Any:
    return np.concatenate([model.predict(batch) for batch in table.in_batches()])


def _labels_of_cells(labels: LabelSource, grid: Grid, cells: Any) -> Any:
    steps = (np.arange(POINTS_ACROSS) + 0.5) / POINTS_ACROSS
    offsets = np.reshape(np.meshgrid(steps, steps), (2, -1)).T
    x, y = ((cells[:, None, :] + offsets) * grid.chip_m).reshape(-1, 2).T
    found = labels.classes_at(x, y).reshape(len(cells), -1)
    shares = np.column_stack([(found == number).mean(axis=1) for number in range(len(labels.names))])
    return np.where(shares.max(axis=1) >= LEAST_LABEL_SHARE, shares.argmax(axis=1), -1)


def labels_of_chips(labels: LabelSource, table: ChipTable) -> Any:
    """-1 for a chip with none."""
    parts = np.split(table.cells, range(LABELLED_AT_A_TIME, len(table.cells), LABELLED_AT_A_TIME))
    given = np.concatenate([_labels_of_cells(labels, table.grid, cells) for cells in parts])
    count, classes = int((given >= 0).sum()), len(set(given.tolist()) - {-1})
    if not count:
        raise MetrazError(
            f"{labels.path} labels no chip of the imagery. Check that they lie in one place, and their CRS."
        )
    if count < FEWEST_CHIPS or classes < 2:
        raise MetrazError(
            f"{labels.path} labels {count:,} chips, in {classes} classes; it takes {FEWEST_CHIPS} in two. "
            "Label more, or give a smaller --chip-size."
        )
    for number in sorted(set(range(len(labels.names))) - set(given.tolist())):
        progress.warn(f"no chip is labelled {labels.names[number]}")
    return given


def learn(table: ChipTable, given: Any, *, is_ordered: bool) -> tuple[Examples, Table]:
    """The examples, and how well they teach places that are left out."""
    random = np.random.default_rng(0)
    of_each_class = (np.flatnonzero(given == number) for number in np.unique(given[given >= 0]))
    rows = np.sort(np.concatenate([random.permutation(each)[:CHIPS_OF_A_CLASS] for each in of_each_class]))
    examples = Examples(table.inputs.to_numpy()[rows], given[rows], is_ordered)
    progress.tell("Learning from the labels")
    chip_m, places = table.grid.chip_m, table.grid.centres(table.cells[rows])
    scores = evaluate(
        examples.inputs,
        examples.classes,
        places,
        GAP_CHIPS * chip_m,
        ordered=is_ordered,
        block_m=BLOCK_CHIPS * chip_m,
        things="chips",
        rounds=ROUNDS,
    )
    return examples, scores


def clustered(table: ChipTable, types: int) -> TypeMap:
    sample = table.inputs.sample(min(len(table.cells), CLUSTERED_CHIPS), random_state=0)
    typology = Typology(sample, types, ordered_by=sample.columns[0])
    return TypeMap(table.grid, [f"type {name}" for name in typology.names], table.cells, _predicted(typology, table))
