"""The LoD1 correction, on Dutch houses and against what is known of Polish ones."""

import numpy as np
from sklearn.model_selection import GroupKFold, cross_val_predict

from metraz_core.heights import ridge_height_m
from metraz_training.evaluation.table import Table
from metraz_training.lod1_model import Lod1GapModel, RoofSample

# Mean LoD2 heights of Polish houses by recorded storeys, and their median height above LoD1.
POLISH_RIDGES_M = {1: 7.7, 2: 10.4}
POLISH_GAP_M = 1.9


def dutch_table(roofs: RoofSample) -> Table:
    learned_m = cross_val_predict(Lod1GapModel(), roofs.houses, roofs.gap_m, groups=roofs.block, cv=GroupKFold(5))
    return Table(
        "From a LoD1 height to the ridge",
        ("method", "median error, m", "median bias, m", "mean bias, m"),
        [
            (name, f"{np.median(np.abs(errors)):.2f}", f"{np.median(errors):+.2f}", f"{np.mean(errors):+.2f}")
            for name, errors in (("uncorrected", -roofs.gap_m), ("corrected", learned_m - roofs.gap_m))
        ],
        f"{len(learned_m):,} Dutch houses with pitched roofs of unknown shape, in 5 folds by 500 m block.",
    )


def polish_table() -> Table:
    footprints_m2 = np.array([70.0, 100.0, 140.0])

    def gaps_m(lod1_m: float) -> list[str]:
        ridges_m = ridge_height_m([lod1_m] * 3, footprints_m2, 4.2 * np.sqrt(footprints_m2), [None] * 3)
        return [f"{ridge_m - lod1_m:.1f}" for ridge_m in ridges_m]

    return Table(
        "The correction on typical Polish houses",
        ("storeys", "LoD1 height, m", *(f"gain on {area:.0f} m², m" for area in footprints_m2)),
        [
            (str(storeys), f"{ridge_m - POLISH_GAP_M:.1f}", *gaps_m(ridge_m - POLISH_GAP_M))
            for storeys, ridge_m in POLISH_RIDGES_M.items()
        ],
        f"On 36 Polish houses with both models, the true gain is {POLISH_GAP_M} m at the median, "
        "and 0.6 to 3.0 m in all.",
    )
