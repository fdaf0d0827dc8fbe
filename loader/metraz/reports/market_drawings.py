"""A market's chart and its map."""

from typing import Any

import numpy as np
import shapely
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from metraz.appraisal.results import Market
from metraz.reports.figures import BLUE, INK, RED, localised, new_figure, scale_and_north
from metraz.reports.language import Language
from metraz.reports.market_tables import QUARTILES, period_name

LEAST_MAP_HEIGHT_M = 300
MAP_WIDTH_IN, MAP_HEIGHT_IN = 7.0, 4.6


def _band(axes: Any, figures: list[Any], colour: str) -> None:
    low, middle, high = figures
    turns = np.arange(len(middle))
    axes.vlines(turns, low, high, color=colour, alpha=0.25, linewidth=min(9, 90 / len(middle)))
    axes.plot(turns, middle, color=colour, marker="o", markersize=3)


def chart(say: Language, market: Market) -> Figure:
    """The quartiles, and beside them the index if there is one."""
    starts = [row["period_start"] for row in market.periods]
    panels = [(say("median and quartiles, zł/m²"), market.periods, QUARTILES, BLUE)]
    if any(row["index"] for row in market.index.values()):
        indices = [market.index.get(start, {}) for start in starts]
        panels.append((say("index, with its 95% interval"), indices, ("low", "index", "high"), RED))

    def name_of(turn: float, _: int) -> str:
        return period_name(say, starts[int(turn)], market.request.period) if 0 <= turn < len(starts) else ""

    figure = new_figure(7.0, 2.6)
    for axes, (label, rows, names, colour) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
    ):
        _band(axes, [np.array([row.get(name) for row in rows], dtype=float) for name in names], colour)
        axes.set_title(label, loc="left", fontsize=8)
        axes.set_xlim(-0.5, len(starts) - 0.5)
        axes.grid(axis="y")
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=True, min_n_ticks=1))
        axes.xaxis.set_major_formatter(FuncFormatter(name_of))
        axes.yaxis.set_major_formatter(localised(say, ",g"))
    return figure


def price_map(say: Language, market: Market) -> Figure | None:
    """A dot for each place with sales. Its colour is their median unit price, and its size their number."""
    if not market.points:
        return None
    x, y, counts, medians = (np.array([row[name] for row in market.points]) for name in ("x", "y", "sales", "median"))
    figure = new_figure(MAP_WIDTH_IN, MAP_HEIGHT_IN)
    axes = figure.add_subplot(aspect="equal", xticks=[], yticks=[], facecolor="#fafaf8")
    axes.spines[:].set_visible(True)
    shape = 0.87 * MAP_WIDTH_IN / MAP_HEIGHT_IN
    half_m = max(1.15 * np.ptp(y), 1.15 * np.ptp(x) / shape, LEAST_MAP_HEIGHT_M) / 2
    middle_x, middle_y = (x.min() + x.max()) / 2, (y.min() + y.max()) / 2
    axes.set(xlim=(middle_x - shape * half_m, middle_x + shape * half_m), ylim=(middle_y - half_m, middle_y + half_m))

    lines = [shapely.get_coordinates(line) for line in shapely.get_parts(shapely.from_wkb(market.streets))]
    axes.add_collection(LineCollection(lines, colors="#d9d2bd", linewidths=0.5, rasterized=True), autolim=False)
    least, most = np.quantile(medians, [0.03, 0.97])
    # Thousands of dots are lighter as a picture, and twice as quick with no edges.
    is_crowded = len(x) > 1500
    dots = axes.scatter(
        x,
        y,
        s=np.clip(600 / np.sqrt(len(x)), 4, 40) * np.sqrt(counts / np.median(counts)),
        c=medians,
        vmin=least,
        vmax=most,
        edgecolor=INK,
        linewidth=0 if is_crowded else 0.15,
        zorder=2,
        rasterized=is_crowded,
    )
    figure.colorbar(dots, label="zł/m²", format=localised(say, ",.0f"), shrink=0.7, extend="both")
    scale_and_north(axes)
    return figure
