"""Types of fabric learned from labelled buildings or chips, and how well that works on places it has not seen."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import KFold, StratifiedGroupKFold
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from metraz_core.runtime import Floats
from metraz_training.evaluation.table import Table
from metraz_training.on_load.height_model import BLOCK_M

FOLDS = 5
ROUNDS = 200
HEADINGS = ("split", "accuracy", "macro accuracy", "macro F1", "mean IoU")


class Classifier:
    """Classes are numbers from 0. Ordered ones are learned as the steps between them (Frank and Hall, 2001)."""

    @threadpool_limits.wrap(1)
    def __init__(self, characters: Any, classes: Any, *, ordered: bool = False, rounds: int = ROUNDS) -> None:
        features = np.asarray(characters, float)
        # A column with nothing in it cannot be binned.
        self._used = ~np.isnan(features).all(axis=0)
        self._present = np.unique(classes)
        self._ordered = ordered or len(self._present) == 1
        # Each class has equal say, however rare it is.
        weights = compute_sample_weight("balanced", classes)
        self._models = [
            HistGradientBoostingClassifier(
                max_iter=rounds,
                # With few examples, the usual 20 would allow no split at all.
                min_samples_leaf=int(np.clip(len(classes) // 20, 1, 20)),
                max_features=0.2,
                l2_regularization=1,
                max_bins=127,
                early_stopping=False,
                random_state=0,
            ).fit(features[:, self._used], target, weights)
            for target in ([classes > step for step in self._present[:-1]] if self._ordered else [classes])
        ]

    @threadpool_limits.wrap(1)
    def predict(self, characters: Any) -> Any:
        features = np.asarray(characters, float)[:, self._used]
        answers = [model.predict(features) for model in self._models]
        return self._present[sum(answers, np.zeros(len(features), int))] if self._ordered else answers[0]


def scores(true: Any, predicted: Any) -> tuple[str, ...]:
    macro = {"average": "macro", "labels": np.unique(true), "zero_division": 0}
    f1, iou = metrics.f1_score(true, predicted, **macro), metrics.jaccard_score(true, predicted, **macro)
    recall = metrics.recall_score(true, predicted, **macro)
    return tuple(f"{score:.3f}" for score in (np.mean(true == predicted), recall, f1, iou))


def random_folds(count: int) -> Iterator[tuple[Any, Any]]:
    return KFold(FOLDS, shuffle=True, random_state=0).split(np.arange(count))


def _spatial_folds(places: Floats, classes: Any, gap_m: float, block_m: float) -> Iterator[tuple[Any, Any]]:
    blocks, block = np.unique(places // block_m, axis=0, return_inverse=True)
    if len(blocks) < 2:
        return
    # It warns of a class with fewer examples than folds, which the scores show anyway.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        folds = list(
            StratifiedGroupKFold(min(FOLDS, len(blocks), max(np.bincount(classes).max(), 2))).split(
                places, classes, block
            )
        )
    for train, test in folds:
        if len(test) and len(apart := train[KDTree(places[test]).query(places[train])[0] > gap_m]):
            yield apart, test


def evaluate(
    characters: Any,
    classes: Any,
    places: Floats,
    gap_m: float,
    *,
    ordered: bool,
    block_m: float = BLOCK_M,
    things: str = "buildings",
    rounds: int = ROUNDS,
) -> Table:
    features = np.asarray(characters, float)
    rows = []
    splits = {"spatial": _spatial_folds(places, classes, gap_m, block_m), "random": random_folds(len(classes))}
    for name, folds in splits.items():
        tested = [
            (
                classes[test],
                Classifier(features[train], classes[train], ordered=ordered, rounds=rounds).predict(features[test]),
            )
            for train, test in folds
        ]
        if not tested:
            rows.append((name, "the labels lie too close together", *[""] * (3 + ordered)))
            continue
        true, predicted = np.hstack(tested)
        rows.append((name, *scores(true, predicted), *[f"{np.abs(true - predicted).mean():.2f}"] * ordered))
    return Table(
        f"The classifier, on {len(classes):,} labelled {things}",
        HEADINGS + ("mean miss, steps",) * ordered,
        rows,
        f"The spatial split tests on whole {block_m:g} m blocks, and learns from nothing within {gap_m:g} m of them. "
        "Quote that one: neighbours are alike, so the random split flatters.",
    )
