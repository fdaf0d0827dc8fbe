"""The default area model, its intervals, and its two companions for 3D models."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold

from metraz_core.area import COVERED, GARAGE, HEIGHT, KNEE_WALL, usable_area_m2, without
from metraz_core.heights import ridge_height_m
from metraz_core.intervals import usable_area_range
from metraz_core.runtime import Floats, shipped_model
from metraz_training.area_model import SHAPES, AreaModel, fit_area_model
from metraz_training.evaluation.table import Table, coverage_and_half_width, mean_and_median_ape
from metraz_training.lod2_model import buildable, design_shells, eaves_m, fit_construction, lod2_area_m2
from metraz_training.spreads import INPUT_SETS, fit_spreads
from metraz_training.workbooks import House, column, features

FOLDS = 5
# A lowered height stands below the ridge, and so leaves more headroom than it shows.
LOWERED_SHAPES = {
    **SHAPES,
    "plinth_and_roof_m": [-2.0, -1.6, -1.2, -0.8, -0.4],
    "steepest_pitch_deg": [30, 40, 50],
    "usual_knee_wall_m": [0.3, 0.9],
}


class Fold(NamedTuple):
    train: list[House]
    test: list[House]
    model: AreaModel


def design_folds(designs: list[House]) -> list[Fold]:
    """The whole fit, its choice of shape included, is repeated without each fold's design families."""

    def pick(rows: NDArray[np.intp]) -> list[House]:
        return [designs[row] for row in rows]

    splits = GroupKFold(FOLDS).split(designs, groups=[design.family for design in designs])
    return [Fold(pick(train), pick(test), fit_area_model(pick(train))) for train, test in splits]


def without_garage(koszalin: list[House]) -> list[House]:
    return [house for house in koszalin if house.garage_m2 == 0]


def _left_out_ranges(koszalin: list[House], lacks: tuple[int, ...]) -> Floats:
    ranges = []
    for house in koszalin:
        spreads = fit_spreads([other for other in koszalin if other is not house], shipped_model("usable_area"))
        ranges.append(usable_area_range(without(features([house]), *lacks), spreads=spreads)[:3])
    return np.array(ranges)[:, :, 0].T


def inputs_table(folds: list[Fold], koszalin: list[House]) -> Table:
    designs_m2 = np.concatenate([column(fold.test, "usable_m2") for fold in folds])
    test_houses = without_garage(koszalin)
    rows = []
    for name, lacks in {"all, with knee wall and garage": (), **INPUT_SETS}.items():
        on_designs = np.concatenate([fold.model.predict(without(features(fold.test), *lacks)) for fold in folds])
        row: tuple[str, ...] = (name, *mean_and_median_ape(on_designs, designs_m2))
        if lacks:
            on_houses = usable_area_m2(without(features(test_houses), *lacks))
            low, estimate, high = _left_out_ranges(koszalin, lacks)
            row += mean_and_median_ape(on_houses, column(test_houses, "usable_m2"))
            row += coverage_and_half_width(low, estimate, high, column(koszalin, "usable_m2"))
        rows.append(row)
    return Table(
        "The default model, by what is known besides the footprint",
        ("inputs", "designs: mean APE", "median", "Koszalin: mean APE", "median", "90% interval covers", "half-width"),
        rows,
        f"Designs: {len(designs_m2)}, in {FOLDS} folds by design family. Koszalin: "
        f"the paper's {len(test_houses)} houses, "
        f"on which nothing was fitted or chosen. Intervals: all {len(koszalin)} ordinary Koszalin houses, "
        "each left out of "
        "setting its own.",
    )


def _lowered(designs: list[House]) -> list[House]:
    """As LoD1 would see them: half-way up the roof."""
    return [
        replace(design, height_m=(design.height_m + eaves_m(design)) / 2) for design in designs if eaves_m(design) > 0
    ]


def _lod1_estimates(fold: Fold) -> Iterator[Floats]:
    test = _lowered(fold.test)
    seen = without(features(test), KNEE_WALL, GARAGE)
    corrected = seen.copy()
    # The workbook lacks many perimeters, so each is that of a rectangle with sides of 3 to 4.
    corrected[:, HEIGHT] = ridge_height_m(
        seen[:, HEIGHT], seen[:, COVERED], 4.04 * np.sqrt(seen[:, COVERED]), [None] * len(seen)
    )
    yield column(test, "usable_m2")
    yield fold.model.predict(seen)
    yield fold.model.predict(corrected)
    yield fit_area_model(_lowered(fold.train), LOWERED_SHAPES).predict(seen)


def lod1_area_table(folds: list[Fold]) -> Table:
    true_m2, *estimates = (np.concatenate(each) for each in zip(*map(_lod1_estimates, folds), strict=True))
    names = (
        "LoD1 height as it is",
        "corrected to the ridge (shipped)",
        "model fitted on lowered heights (the paper's idea)",
    )
    return Table(
        "Area from a LoD1 height",
        ("method", "mean APE", "median APE", "bias"),
        [
            (name, *mean_and_median_ape(estimate, true_m2), f"{np.median(estimate / true_m2 - 1):+.1%}")
            for name, estimate in zip(names, estimates, strict=True)
        ],
        f"{len(true_m2)} designs with storeys known and heights lowered by half the roof's rise, in the same folds.",
    )


def _lod2_estimates(fold: Fold) -> Iterator[Floats]:
    test, construction = buildable(fold.test), fit_construction(buildable(fold.train))
    shells, storeys = design_shells(test), column(test, "storeys")
    yield column(test, "usable_m2")
    yield (floors_m2 := lod2_area_m2(shells, storeys, construction))
    yield lod2_area_m2(shells, storeys * np.nan, construction)
    yield (model_m2 := fold.model.predict(without(features(test), KNEE_WALL)))
    yield np.sqrt(floors_m2 * model_m2)


def lod2_table(folds: list[Fold]) -> Table:
    true_m2, *estimates = (np.concatenate(each) for each in zip(*map(_lod2_estimates, folds), strict=True))
    names = ("floors inside the solid", "the same, storeys unknown", "the default model", "geometric mean (stored)")
    return Table(
        "Area from a LoD2 solid",
        ("method", "mean APE", "median APE"),
        [(name, *mean_and_median_ape(estimate, true_m2)) for name, estimate in zip(names, estimates, strict=True)],
        f"Solids built from the dimensions of {len(true_m2)} designs that are one box under one gable, "
        "in the same folds.",
    )
