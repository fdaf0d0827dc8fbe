"""The paper's Monte Carlo of the height that a laser scan finds for a gable roof."""

from typing import NamedTuple

import numpy as np

GRID_SPACING_M = {1: (1.0, 1.0), 2: (1 / 3, 1 / 4)}


class HeightError(NamedTuple):
    mean_error_pct: float
    worst_error_pct: float


def simulate_height_error(width_m: float, depth_m: float, lod: int, angles: int, steps: int, seed: int) -> HeightError:
    """Shortfall of the measured height, in per cent of the roof's rise, on which it does not depend.

    LoD1 takes the median of the points that hit the roof, and LoD2 the highest.
    """
    spacing = np.array(GRID_SPACING_M[lod])
    reach = np.ceil(np.hypot(width_m, depth_m) / 2 / spacing) + 1
    grid = np.stack(np.meshgrid(*(np.arange(-n, n + 1) for n in reach)), axis=-1).reshape(-1, 2) * spacing
    random = np.random.default_rng(seed)
    half_size = np.array([width_m, depth_m]) / 2
    shortfalls = []
    for angle in np.linspace(0, np.pi / 2, angles):
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        points = grid @ turn
        points = points[(np.abs(points) <= half_size + np.hypot(*spacing)).all(axis=1)]
        shifts = (random.random((steps, 2)) * spacing) @ turn
        across, along = (np.abs(points[:, axis] + shifts[:, [axis]]) for axis in (0, 1))
        hits = (across <= half_size[0]) & (along <= half_size[1])
        drops = np.where(hits, across / half_size[0], np.inf)
        if lod == 2:
            shortfalls.append(drops.min(axis=1))
        else:
            drops.sort(axis=1)
            count, step = hits.sum(axis=1), np.arange(steps)
            shortfalls.append((drops[step, (count - 1) // 2] + drops[step, count // 2]) / 2)
    return HeightError(100 * float(np.mean(shortfalls)), 100 * float(np.max(shortfalls)))
