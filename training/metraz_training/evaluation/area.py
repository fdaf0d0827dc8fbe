"""The default area model and its intervals, on designs and on built houses that it was not fitted on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold

from metraz_core.area import KNEE_WALL, without
from metraz_core.intervals import usable_area_range
from metraz_core.runtime import Floats, open_model
from metraz_training.area_fit import fit_level, fit_shape
from metraz_training.area_model import AreaModel
from metraz_training.evaluation import breakdown
from metraz_training.evaluation.table import Table, coverage_and_half_width, mean_and_median_ape
from metraz_training.houses import House, column, features
from metraz_training.spreads import INPUT_SETS, fit_spreads, left_out_estimates, left_out_models

FOLDS = 5
# The catalogues give no knee wall.
DESIGN_INPUTS = {"height, storeys, roof and garage": (KNEE_WALL,), **INPUT_SETS}
LARGEST_SINGLE_GARAGE_M2 = 28


class Fold(NamedTuple):
    train: list[House]
    test: list[House]
    # At the designs' own level, and at that of the built houses.
    shape: AreaModel
    model: AreaModel


def _fold(train: list[House], test: list[House], built: list[House]) -> Fold:
    shape = fit_shape(train)
    return Fold(train, test, shape, fit_level(shape, built))


def family_folds(designs: list[House], built: list[House]) -> list[Fold]:
    """The whole fit is repeated without each fold's design families."""
    splits = GroupKFold(FOLDS).split(designs, groups=[design.family for design in designs])
    return [_fold([designs[row] for row in train], [designs[row] for row in test], built) for train, test in splits]


def _studio_folds(designs: list[House], built: list[House]) -> dict[str, Fold]:
    def leaving_out(studio: str) -> Fold:
        train = [design for design in designs if design.studio != studio]
        return _fold(train, [design for design in designs if design.studio == studio], built)

    return {studio: leaving_out(studio) for studio in ("Archipelag", "Horyzont")}


def _design_scores(folds: list[Fold], lacks: tuple[int, ...]) -> Iterator[str]:
    true_m2 = np.concatenate([column(fold.test, "usable_m2") for fold in folds])
    for level in ("shape", "model"):
        found = np.concatenate([getattr(fold, level).predict(without(features(fold.test), *lacks)) for fold in folds])
        yield mean_and_median_ape(found, true_m2)[0]
        yield f"{np.median(found / true_m2 - 1):+.1%}"


def designs_table(folds: list[Fold], designs: list[House], built: list[House]) -> Table:
    rows = [("design families", name, *_design_scores(folds, lacks)) for name, lacks in DESIGN_INPUTS.items()]
    for studio, fold in _studio_folds(designs, built).items():
        rows += [(studio, name, *_design_scores([fold], lacks)) for name, lacks in list(DESIGN_INPUTS.items())[:2]]
    return Table(
        "The default model on designs that it has not seen",
        (
            "left out",
            "known besides the footprint",
            "designs' level: mean APE",
            "bias",
            "built level: mean APE",
            "bias",
        ),
        rows,
        f"{len(designs):,} designs, in {FOLDS} folds by family, or with a whole studio left out. "
        "The shipped model is at the level of built houses. Bias is the median.",
    )


def _garage_group(design: House) -> str:
    return "none" if not design.garage_m2 else "single" if design.garage_m2 <= LARGEST_SINGLE_GARAGE_M2 else "double"


def _storey_form(design: House) -> str:
    return "one storey" if design.storeys == 1 else "two storeys" if design.has_full_upper_storey else "attic"


def design_breakdown_table(folds: list[Fold]) -> Table:
    designs = [design for fold in folds for design in fold.test]
    ranges = [
        usable_area_range(without(features(fold.test), KNEE_WALL), model=open_model(fold.shape.to_onnx()))[:3]
        for fold in folds
    ]
    groupings = {
        "roof": [design.roof_type or "other" for design in designs],
        "garage": list(map(_garage_group, designs)),
        "form": list(map(_storey_form, designs)),
        "footprint": breakdown.size_groups(column(designs, "covered_m2")),
    }
    tested = breakdown.Tested.joined(ranges, column(designs, "usable_m2"))
    return Table(
        "Where the error lies, on designs",
        breakdown.HEADINGS,
        list(breakdown.breakdown_rows(tested, groupings)),
        "From height, storeys, roof and garage, at the designs' level, in the same folds by family. "
        "The intervals are those of built houses.",
    )


class BuiltTrial:
    """Each built house as a model whose level and intervals were set on the others sees it."""

    def __init__(self, designs: list[House], built: list[House]) -> None:
        self.built, self.true_m2 = built, column(built, "usable_m2")
        self.models = left_out_models(fit_shape(designs), built)
        self.estimates_m2 = left_out_estimates(self.models, built)
        # The paper tests on those with no garage.
        self.is_in_paper = column(built, "garage_m2") == 0

    def _range(self, place: int, inputs: str) -> Floats:
        others = {name: np.delete(estimates_m2, place) for name, estimates_m2 in self.estimates_m2.items()}
        spreads = fit_spreads(np.delete(self.true_m2, place), others)
        house, model = without(features([self.built[place]]), *INPUT_SETS[inputs]), self.models[place]
        return np.array(usable_area_range(house, model=open_model(model.to_onnx()), spreads=spreads)[:3])

    def tested(self, inputs: str) -> breakdown.Tested:
        return breakdown.Tested.joined([self._range(place, inputs) for place in range(len(self.built))], self.true_m2)


def built_table(trial: BuiltTrial) -> Table:
    rows = []
    for inputs in INPUT_SETS:
        tested = trial.tested(inputs)
        in_paper = mean_and_median_ape(tested.estimate_m2[trial.is_in_paper], tested.true_m2[trial.is_in_paper])
        on_all = mean_and_median_ape(tested.estimate_m2, tested.true_m2)
        rows.append((inputs, *in_paper, *on_all, *coverage_and_half_width(*tested)))
    return Table(
        "The default model on built houses",
        (
            "known besides the footprint",
            "the paper's: mean APE",
            "median",
            "all: mean APE",
            "median",
            "90% interval covers",
            "half-width",
        ),
        rows,
        f"{len(trial.built)} houses in Koszalin, of which the paper tests on {trial.is_in_paper.sum()}. "
        "Each is left out of setting the level and the interval that it is tested with.",
    )
