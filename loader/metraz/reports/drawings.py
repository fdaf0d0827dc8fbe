"""The report's figures."""

from datetime import timedelta
from typing import Any

import numpy as np
import shapely
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.dates import AutoDateLocator, DateFormatter
from matplotlib.figure import Figure
from matplotlib.patches import Circle, PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from metraz.appraisal.results import Flat
from metraz.appraisal.working import trend_is_found
from metraz.reports.figures import BLUE, GREY, INK, RED, localised, new_figure, scale_and_north, scale_bar
from metraz.reports.report import Report
from metraz_core.prices import PriceModel

STREET_M, NAME_POINTS, MOST_STREET_NAMES = 9, 6, 40
# From the south-east, a little above.
VIEW = np.array([[0.8, 0.6, 0], [-0.27, 0.36, 0.89], [0.54, -0.71, 0.45]])
SUN = np.array([-0.3, -0.6, 0.74])


def _patch(rings: list[Any], **style: Any) -> PathPatch:
    return PathPatch(Path.make_compound_path(*(Path(ring, closed=True) for ring in rings)), joinstyle="round", **style)


def _rings(polygon: Any) -> list[Any]:
    return [np.array(ring.coords) for ring in (polygon.exterior, *polygon.interiors)]


def subject_drawing(report: Report, turn_deg: float = 0) -> Figure | None:
    """The 3D model, or with none, the outline from above."""
    assert report.scenery
    solid = report.shape(report.scenery.solid)
    outline = report.shape(report.subject.own_outline)
    if not outline:
        return None
    figure = new_figure(1.9, 1.7)
    axes = figure.add_subplot(aspect="equal")
    axes.set_axis_off()
    if solid:
        corner = shapely.get_coordinates(solid, include_z=True).min(axis=0)
        cos, sin = np.cos(np.radians(turn_deg)), np.sin(np.radians(turn_deg))
        turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        faces = []
        for polygon in solid.geoms:
            rings = [(ring - corner) @ turn for ring in _rings(polygon)]
            normal = np.cross(rings[0][:-1], rings[0][1:]).sum(axis=0)
            normal *= np.sign(normal @ VIEW[2]) / max(np.linalg.norm(normal), 1e-9)
            if rings[0][:, 2].max() > 0.2:
                is_roof = abs(normal[2]) > 0.2
                colour = np.array([0.72, 0.36, 0.28] if is_roof else [0.95, 0.93, 0.88]) * (0.82 + 0.18 * normal @ SUN)
                faces.append((float((rings[0][:-1] @ VIEW[2]).mean()), [ring @ VIEW[:2].T for ring in rings], colour))
        for _, rings, colour in sorted(faces, key=lambda face: face[0]):
            axes.add_patch(_patch(rings, facecolor=colour, edgecolor=INK, linewidth=0.5))
    else:
        for polygon in shapely.orient_polygons(outline).geoms:
            axes.add_patch(_patch(_rings(polygon), facecolor="#f0ece2", edgecolor=INK, linewidth=0.9))
        west, south, east, north = outline.bounds
        side_m = max(east - west, north - south)
        scale_bar(axes, west, south - side_m / 8, 5 if side_m < 30 else 20)
    axes.autoscale_view()
    return figure


def _draw_streets(axes: Any, streets: dict[str, str], metres_a_point: float) -> list[tuple[str, Any]]:
    """Returns each name with its longest line."""
    lines = {name: shapely.get_parts(shapely.from_wkb(geom)) for name, geom in streets.items()}
    corners = [shapely.get_coordinates(line) for parts in lines.values() for line in parts]
    width = float(np.clip(STREET_M / metres_a_point, 0.4, 7))
    axes.add_collection(LineCollection(corners, colors="#e9dfc4", linewidths=width, capstyle="round", zorder=0.5))
    return [(name, max(parts, key=shapely.length)) for name, parts in lines.items() if len(parts)]


def _name_streets(axes: Any, streets: list[tuple[str, Any]], metres_a_point: float, marks: list[Any]) -> None:
    """Along its street, each name takes the first spot where it covers no mark and no other name."""
    taken = list(shapely.buffer(shapely.points(marks), 8 * metres_a_point))
    for name, line in streets:
        half_m = len(name) * NAME_POINTS * 0.3 * metres_a_point
        if len(taken) > len(marks) + MOST_STREET_NAMES or line.length < 2 * half_m:
            continue
        for share in (0.5, 0.3, 0.7, 0.15, 0.85):
            middle_m = half_m + share * (line.length - 2 * half_m)
            ends = shapely.get_coordinates(shapely.line_interpolate_point(line, [middle_m - half_m, middle_m + half_m]))
            room = shapely.linestrings(ends).buffer(NAME_POINTS * 0.6 * metres_a_point)
            if not shapely.intersects(room, taken).any():
                run, rise = ends[1] - ends[0]
                # Never upside down.
                turn_deg = (np.degrees(np.arctan2(rise, run)) + 90) % 180 - 90
                style = {"ha": "center", "va": "center", "color": "#5b6673", "parse_math": False, "clip_on": True}
                axes.text(*ends.mean(axis=0), name, rotation=turn_deg, fontsize=NAME_POINTS, zorder=2, **style)
                taken.append(room)
                break


def map_drawing(report: Report) -> Figure:
    home = shapely.get_coordinates(report.shape(report.subject.geom))[0]
    points = np.array([(sale["x"], sale["y"]) for sale in report.sales])
    assert report.scenery and report.scenery.map_frame
    west, south, east, north = report.scenery.map_frame
    half = ((east - west) / 2, (north - south) / 2)

    figure = new_figure(7.0, 3.5)
    axes = figure.add_subplot(
        aspect="equal", xlim=(west, east), ylim=(south, north), xticks=[], yticks=[], facecolor="#fafaf8"
    )
    axes.spines[:].set_visible(True)
    metres_a_point = (east - west) / (7.0 * 72)
    streets = _draw_streets(axes, report.scenery.streets, metres_a_point)
    if plot := report.shape(report.subject.plot):
        for polygon in shapely.get_parts(plot):
            axes.add_patch(_patch(_rings(polygon), fill=False, edgecolor=RED, linewidth=0.7))
    parts = shapely.get_parts(shapely.from_wkb(report.scenery.footprints))
    corners, owner = shapely.get_coordinates(shapely.get_exterior_ring(parts), return_index=True)
    outlines = np.split(corners, np.flatnonzero(np.diff(owner)) + 1) if len(corners) else []
    # Thousands of outlines are lighter as a picture.
    axes.add_collection(
        PolyCollection(
            outlines, facecolor="#c3c9d0", edgecolor="#c3c9d0", linewidth=0.2, rasterized=len(outlines) > 1500
        )
    )
    axes.add_patch(
        Circle(
            tuple(home), report.sales[0]["search_radius_m"], fill=False, edgecolor=GREY, linestyle="--", linewidth=0.7
        )
    )
    placed = [home]
    for rank, point in enumerate(points, 1):
        # A number moves aside from any that it would cover.
        spots = (
            point + half[0] * 0.045 * ring * np.array([np.cos(turn), np.sin(turn)])
            for ring in range(9)
            for turn in range(7)
        )
        spot = next((spot for spot in spots if np.hypot(*(np.array(placed) - spot).T).min() > half[0] * 0.05), point)
        placed.append(spot)
        axes.plot(*np.array([point, spot]).T, color=BLUE, linewidth=0.7, marker="o", markersize=2)
        axes.scatter(spot[0], spot[1], s=165, color=BLUE, edgecolor="white", linewidth=0.8, zorder=3)
        axes.annotate(
            str(rank),
            (spot[0], spot[1]),
            color="white",
            ha="center",
            va="center_baseline",
            fontsize=6.5,
            weight="bold",
            zorder=4,
        )
    _name_streets(axes, streets, metres_a_point, placed)
    axes.scatter(home[0], home[1], s=210, marker="*", color=RED, edgecolor="white", linewidth=0.7, zorder=5)
    scale_and_north(axes)
    return figure


def trend_drawing(report: Report) -> Figure:
    assert report.comparison
    say, figure = report.say, new_figure(7.0, 2.3)
    axes = figure.add_subplot(ylabel="zł/m²")
    axes.grid(axis="y")
    near = report.sales + report.comparison.less_similar
    days = np.array([sale["sold_on"] for sale in near])
    prices = np.array([float(sale["net_price"]) / sale["area_m2"] for sale in near])
    count, first = len(report.sales), report.sales[0]
    if len(near) > count:
        axes.scatter(days[count:], prices[count:], s=10, color=GREY, label=say("other sales as near"))
    axes.scatter(days[:count], prices[:count], s=22, color=BLUE, label=say("comparables"))
    if first["trend_pct_per_year"] is not None:
        years = np.array([(day - report.on_date).days / 365.25 for day in days])
        span = np.linspace(years.min(), 0, 30)
        dates: Any = [report.on_date + timedelta(round(year * 365.25)) for year in span]
        line, low, high = (
            np.exp(np.log(prices).mean()) * (1 + first[name] / 100) ** (span - years.mean())
            for name in ("trend_pct_per_year", "trend_low_pct", "trend_high_pct")
        )
        applied = trend_is_found(first) and first.get("own_trend_pct") is None
        axes.fill_between(dates, low, high, color=RED, alpha=0.1, linewidth=0)
        label = say("trend, with its slope's 95% interval") if applied else say("fitted trend, not applied")
        axes.plot(dates, line, color=RED, linewidth=1.2, linestyle="-" if applied else "--", label=label)
    axes.xaxis.set_major_locator(AutoDateLocator(minticks=3, maxticks=9))  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_formatter(DateFormatter("%m.%Y"))  # type: ignore[no-untyped-call]
    axes.yaxis.set_major_formatter(localised(report.say, ",.0f"))
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return figure


def curves_drawing(report: Report) -> Figure:
    assert report.scenery and report.scenery.price_model_json
    say, subject, model = report.say, report.subject, PriceModel.from_json(report.scenery.price_model_json)
    figure = new_figure(7.0, 2.0)
    on_years = report.on_date.year - 2000 + report.on_date.timetuple().tm_yday / 365.25
    floor = subject.floor if isinstance(subject, Flat) else None
    # Each curve's label, how its axis is shown, and where the subject is on it.
    labels: dict[str, Any] = {
        "area": (report.words.area, np.exp, np.log(subject.area_m2 or 1)),
        "plot": (say("plot, m²"), np.exp, np.log(subject.plot_area_m2) if subject.plot_area_m2 else None),
        "floor": (say("storey"), np.exp, None if floor is None else np.log(max(floor, 1))),
        "date": (say("date"), lambda years: years, on_years),
    }
    panels: list[Any] = [(model.curves[name], *rest) for name, rest in labels.items() if name in model.curves]
    for axes, (curve, label, shown, own) in zip(figure.subplots(1, len(panels)), panels, strict=True):
        points = np.linspace(curve.axis.low, curve.axis.high, 60)
        axes.plot(shown(points), 100 * np.expm1(curve(points)), color=BLUE)
        if own is not None:
            beyond = np.linspace(np.clip(own, curve.axis.low, curve.axis.high), own, 10)
            axes.plot(shown(beyond), 100 * np.expm1(curve(beyond)), color=BLUE, linestyle=":")
            axes.scatter(shown(own), 100 * np.expm1(curve(np.array([own]))), s=110, marker="*", color=RED, zorder=3)
        axes.grid()
        axes.set_xlabel(label)
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=True))
        axes.xaxis.set_major_formatter(localised(report.say, "g"))
        axes.yaxis.set_major_formatter(localised(report.say, "+g", "%"))
    axes.xaxis.set_major_formatter(lambda years, _: f"{int(years % 1 * 12) + 1:02}.{2000 + years // 1:.0f}")
    return figure
