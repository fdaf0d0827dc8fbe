"""Areas from LoD1 and LoD2 models, built from the designs' dimensions."""

from collections.abc import Iterator

import numpy as np

from metraz_core.area import COVERED, HEIGHT, KNEE_WALL, without
from metraz_core.heights import ridge_height_m
from metraz_core.runtime import Floats
from metraz_training.area_model import USUAL_PERIMETER_PER_ROOT_AREA
from metraz_training.evaluation.area import Fold
from metraz_training.evaluation.table import Table, mean_and_median_ape
from metraz_training.houses import column, features
from metraz_training.lod2_model import buildable, design_shells, eaves_m, fit_construction, lod2_area_m2


def _lod1_estimates(fold: Fold) -> Iterator[Floats]:
    test = [design for design in fold.test if design.knee_wall_m >= 0]
    seen = without(features(test), KNEE_WALL)
    yield column(test, "usable_m2")
    yield fold.shape.predict(seen)
    # LoD1 stops half-way up the roof.
    seen[:, HEIGHT] = [(design.height_m + eaves_m(design)) / 2 for design in test]
    yield fold.shape.predict(seen)
    perimeter_m = USUAL_PERIMETER_PER_ROOT_AREA * np.sqrt(seen[:, COVERED])
    seen[:, HEIGHT] = ridge_height_m(seen[:, HEIGHT], seen[:, COVERED], perimeter_m, [None] * len(seen))
    yield fold.shape.predict(seen)


def _lod2_estimates(fold: Fold) -> Iterator[Floats]:
    test, construction = buildable(fold.test), fit_construction(buildable(fold.train))
    shells, storeys = design_shells(test), column(test, "storeys")
    yield column(test, "usable_m2")
    yield (floors_m2 := lod2_area_m2(shells, storeys, construction))
    yield lod2_area_m2(shells, storeys * np.nan, construction)
    yield (model_m2 := fold.model.predict(without(features(test), KNEE_WALL)))
    yield np.sqrt(floors_m2 * model_m2)


def _table(title: str, names: tuple[str, ...], by_fold: list[Iterator[Floats]], method: str) -> Table:
    """Each fold gives the true areas, and then an estimate for each name."""
    true_m2, *estimates = (np.concatenate(each) for each in zip(*by_fold, strict=True))
    rows = [
        (name, *mean_and_median_ape(estimate, true_m2), f"{np.median(estimate / true_m2 - 1):+.1%}")
        for name, estimate in zip(names, estimates, strict=True)
    ]
    return Table(title, ("method", "mean APE", "median APE", "bias"), rows, f"{len(true_m2)} designs, {method}")


def lod1_table(folds: list[Fold]) -> Table:
    names = ("the true ridge", "LoD1 height as it is", "corrected to the ridge (shipped)")
    method = "whose eaves are known, with heights lowered by half the roof's rise, in the same folds."
    return _table("Area from a LoD1 height", names, list(map(_lod1_estimates, folds)), method)


def lod2_table(folds: list[Fold]) -> Table:
    names = ("floors inside the solid", "the same, storeys unknown", "the default model", "geometric mean (stored)")
    method = "each one box under one gable, built into solids, in the same folds."
    return _table("Area from a LoD2 solid", names, list(map(_lod2_estimates, folds)), method)
