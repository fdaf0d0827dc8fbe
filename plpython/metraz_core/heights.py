"""Ridge height from a LoD1 model, whose top is the median of the laser points on the roof."""

from typing import Any

import numpy as np

from metraz_core.runtime import Floats, Model, shipped_model

# On Polish houses with both models, the LoD1 top lies 0.52 of the way from the lowest roof point to the
# ridge of a gable, and 0.37 of the way for a hipped roof.
GABLE_MIDDLE, HIPPED_MIDDLE = 0.52, 0.37
GAP_AGAINST_GABLE = {"flat": 0.0, "hipped": (1 - HIPPED_MIDDLE) / (1 - GABLE_MIDDLE)}


def roof_middle_m(ridge_m: Any, eaves_m: Any, roof_types: list[str | None], lod1_top_m: Any = None) -> Floats:
    """The height that half of a roof lies above: a LoD1 top, or else what the eaves and the ridge make it."""
    ridge_m, eaves_m, lod1_top_m = (np.array(each, dtype=float) for each in (ridge_m, eaves_m, lod1_top_m))
    share = np.array([HIPPED_MIDDLE if roof == "hipped" else GABLE_MIDDLE for roof in roof_types])
    return np.where(np.isnan(lod1_top_m), eaves_m + share * (ridge_m - eaves_m), lod1_top_m)


def ridge_height_m(
    lod1_height_m: Any,
    covered_m2: Any,
    perimeter_m: Any,
    roof_types: list[str | None],
    is_in_poland: Any = True,
    model: Model | None = None,
) -> Floats:
    """An unknown roof is taken as pitched, as most houses' are."""
    houses = np.column_stack(np.broadcast_arrays(lod1_height_m, covered_m2, perimeter_m, is_in_poland)).astype(float)
    gap_m = (model or shipped_model("lod1_gap"))(houses)[:, 0]
    return houses[:, 0] + gap_m * np.array([GAP_AGAINST_GABLE.get(roof or "", 1.0) for roof in roof_types])
