"""Inferred heights, tested on measured ones that were hidden."""

from collections.abc import Iterator

import numpy as np

from metraz_core.runtime import Floats, open_model
from metraz_training.on_load.height_features import Flags, Neighbourhoods
from metraz_training.on_load.height_model import block_fold, fit_height_model, infer_heights

HEADINGS = ("hidden", "MAE, m", "within 3 m", "90% interval covers")
FOLDS = 5


def misses_m(onnx: bytes, town: Neighbourhoods, hidden: Flags, known: Flags) -> Floats:
    """Two rows: each hidden building's error, and its interval's half-width."""
    height_m, reach_m = infer_heights(open_model(onnx), town, hidden, known)
    return np.array([np.abs(height_m - town.buildings.height_m[hidden]), reach_m])


def scores(misses: Floats) -> tuple[str, ...]:
    error_m, reach_m = misses
    return f"{error_m.mean():.2f}", f"{np.mean(error_m <= 3):.0%}", f"{np.mean(error_m <= reach_m):.0%}"


def hidden_height_rows(town: Neighbourhoods, is_own: Flags) -> Iterator[tuple[str, ...]]:
    measured = ~np.isnan(town.buildings.height_m)
    patterns = {
        "every fifth building": [np.arange(town.count) % FOLDS == 0],
        "whole 500 m blocks": [block_fold(town.places, FOLDS) == fold for fold in range(FOLDS)],
    }
    for name, masks in patterns.items():
        tests = [(mask & measured & is_own, measured & ~mask) for mask in masks]
        found = [
            misses_m(fit_height_model(town, known), town, hidden, known)
            for hidden, known in tests
            if hidden.any() and known.sum() >= 100
        ]
        yield (name, *scores(np.hstack(found))) if found else (name, "too few blocks", "", "")
