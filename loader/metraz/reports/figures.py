"""What all drawings share: their style, and their way into a page."""

import io
import re
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from metraz.reports.language import Language

INK, BLUE, RED, GREY = "#1d2733", "#1f5fa8", "#b5372a", "#9aa4af"
STYLE = {
    "svg.fonttype": "none",
    # Otherwise the ids in a drawing are random, and one appraisal gives different files.
    "svg.hashsalt": "metraz",
    "font.size": 8,
    "font.family": "sans-serif",
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6e9ed",
    "axes.axisbelow": True,
}


def as_svg(figure: Figure) -> str:
    stream = io.StringIO()
    figure.savefig(stream, format="svg", dpi=220, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = stream.getvalue()
    # The page sets the size, and a style sheet inside would restyle the whole page.
    return re.sub(
        r'(?<=<svg )(.*?)width="[^"]*" height="[^"]*"|<style.*?</style>', r"\1", svg[svg.index("<svg") :], flags=re.S
    )


def new_figure(width_in: float, height_in: float) -> Figure:
    matplotlib.rcParams.update(STYLE)  # type: ignore[arg-type]
    return Figure(figsize=(width_in, height_in), layout="constrained")


def scale_bar(axes: Any, x: float, y: float, length_m: float) -> None:
    axes.plot([x, x + length_m], [y, y], color=INK, linewidth=2, solid_capstyle="butt")
    label = f"{length_m / 1000:g} km" if length_m >= 1000 else f"{length_m:g} m"
    axes.annotate(label, (x + length_m, y), xytext=(4, 0), textcoords="offset points", va="center")


def scale_and_north(axes: Any) -> None:
    """On a map whose limits are set."""
    (west, east), (south, north) = axes.get_xlim(), axes.get_ylim()
    lengths_m = (step * 10**power for power in range(6) for step in (1, 2, 5))
    length_m = max(each for each in lengths_m if each < (east - west) / 4)
    scale_bar(axes, west + (east - west) * 0.025, south + (north - south) * 0.035, length_m)
    axes.annotate(
        "N", (0.97, 0.96), (0.97, 0.86), "axes fraction", ha="center", arrowprops={"arrowstyle": "-|>", "color": INK}
    )


def localised(say: Language, spec: str, suffix: str = "") -> FuncFormatter:
    return FuncFormatter(lambda tick, _: say.format_field(float(tick) + 0.0, spec) + suffix)
