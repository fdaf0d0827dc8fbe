"""Ridge height from a LoD1 model, whose top is the median of the laser points on the roof."""

from typing import Any

import numpy as np

from metraz_core.runtime import Floats, Model, shipped_model

# On Polish houses with both models, the LoD1 top lies 0.52 of the way from the lowest roof point to the
# ridge of a gable, and 0.37 of the way for a hipped roof.
GAP_AGAINST_GABLE = {"flat": 0.0, "hipped": (1 - 0.37) / (1 - 0.52)}


def ridge_height_m(
    lod1_height_m: Any,
    covered_m2: Any,
    perimeter_m: Any,
    roof_types: list[str | None],
    model: Model | None = None,
) -> Floats:
    """An unknown roof is taken as pitched, as most houses' are."""
    houses = np.array([lod1_height_m, covered_m2, perimeter_m], dtype=float).T.copy()
    gap_m = (model or shipped_model("lod1_gap"))(houses)[:, 0]
    return houses[:, 0] + gap_m * np.array([GAP_AGAINST_GABLE.get(roof or "", 1.0) for roof in roof_types])
