"""The six models of Dawid, Cybiński and Stręk (2023), as published: no physical shape and no interval."""

import numpy as np

from metraz_core.runtime import shipped_model

# Each model reads this many of: covered area, height, storeys, knee wall.
INPUT_COUNTS = {"ridge-2": 2, "nn-2-10-1": 2, "ridge-3": 3, "nn-3-10-1": 3, "ridge-4": 4, "nn-4-30-1": 4}


def paper_usable_area_m2(name: str, *inputs: float | None) -> float | None:
    needed = inputs[: INPUT_COUNTS[name]]
    if None in needed:
        return None
    return float(shipped_model(f"paper_{name}")(np.array([needed], dtype=float))[0, 0])
