"""The figures that go with the tables."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from metraz_core.runtime import Floats
from metraz_training.evaluation.paper import lidar_errors

BLUE, ORANGE = "#1f5fa8", "#c8641b"


def draw_predicted_against_true(path: Path, panels: dict[str, tuple[Floats, Floats]]) -> None:
    figure = Figure(figsize=(10, 3.5 * -(-len(panels) // 3)), layout="constrained")
    for place, (title, (predicted, true)) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(-(-len(panels) // 3), 3, place, aspect="equal")
        span = np.array([30, 260])
        axes.fill_between(span, span * 0.9, span * 1.1, color="0.92", label="within 10%")
        axes.plot(span, span, color="0.5", linewidth=0.8)
        axes.scatter(true, predicted, s=14, color=ORANGE if "Koszalin" in title else BLUE)
        axes.set(xlim=span, ylim=span, xlabel="true, m²", ylabel="predicted, m²")
        axes.set_title(title, fontsize=10)
    figure.axes[0].legend(frameon=False, loc="upper left")
    figure.savefig(path, dpi=90)


def draw_lidar_errors(path: Path) -> None:
    figure = Figure(figsize=(10, 6), layout="constrained")
    widths_m, rises_m = np.linspace(6, 18, 25), np.linspace(0.25, 4, 16)
    for lod, (by_width, by_rise) in zip((1, 2), figure.subplots(2, 2, sharey="row"), strict=True):
        curves = np.array([lidar_errors(lod, width_m) for width_m in widths_m]).T
        for curve, level, name, colour in zip(
            curves, lidar_errors(lod, 12.44), ("mean", "worst case"), (BLUE, ORANGE), strict=True
        ):
            by_width.plot(widths_m, curve, color=colour, label=name)
            by_rise.plot(rises_m, np.full_like(rises_m, level), color=colour)
        by_width.set(xlabel="roof width, m", ylabel=f"LoD{lod} shortfall, % of the rise")
        by_rise.set(xlabel="roof rise, m (width 12.44 m)")
    figure.axes[0].legend(frameon=False)
    figure.savefig(path, dpi=90)
