"""The stored types of urban fabric as a table, a map and a QGIS style."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from metraz.fabric.families import FAMILY_COLOURS

SUFFIXES = (".png", ".pdf", ".svg", ".qml")
MAP_INCHES = 12


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def profile_rows(types: list[dict[str, Any]]) -> list[dict[str, str]]:
    return [
        {
            **({"branch": each["branch"]} if each["branch"] else {}),
            "type": each["fabric_type"],
            "buildings": f"{each['buildings']:,}",
            "footprint, m²": f"{each['footprint_m2']:,.0f}",
            "storeys": f"{each['storeys']:.1f}" if each["storeys"] else "",
            "land covered": _percent(each["covered_share"]),
            "walls shared": _percent(each["attached_share"]),
        }
        for each in types
    ]


def write_style(colours: dict[str, str], path: Path, attribute: str = "fabric_type") -> None:
    style = Element("qgis", version="3.22", styleCategories="Symbology")
    renderer = SubElement(style, "renderer-v2", type="categorizedSymbol", attr=attribute)
    categories, symbols = SubElement(renderer, "categories"), SubElement(renderer, "symbols")
    for number, (name, colour) in enumerate({**colours, "": "#d7dade"}.items()):
        SubElement(categories, "category", symbol=str(number), value=name, label=name or "no type", render="true")
        fill = SubElement(
            SubElement(symbols, "symbol", name=str(number), type="fill"), "layer", {"class": "SimpleFill"}
        )
        options = SubElement(fill, "Option", type="Map")
        for option in ("color", "outline_color"):
            rgba = ",".join(map(str, bytes.fromhex(colour[1:] + "ff")))
            SubElement(options, "Option", name=option, type="QString", value=rgba)
    indent(style)
    ElementTree(style).write(path, "utf-8")


def write_family_style(path: Path) -> None:
    """Fits any database's clustered types, whose names are a family and a number."""
    write_style(FAMILY_COLOURS, path, "regexp_replace(fabric_type, ' [0-9]+$', '')")


def save_with_legend(axes: Any, colours: dict[str, str], title: str, path: Path) -> None:
    from matplotlib.patches import Patch

    axes.set(xlabel="easting, m", ylabel="northing, m")
    axes.ticklabel_format(style="plain", useOffset=False)
    # A dollar sign would start a formula.
    keys = [Patch(color=colour, label=" " + name.replace("$", r"\$")) for name, colour in colours.items()]
    axes.legend(handles=keys, title=title, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes.figure.savefig(path, dpi=150, bbox_inches="tight")


def _draw_map(types: list[dict[str, Any]], footprints: Iterable[tuple[str, list[bytes]]], path: Path) -> None:
    import shapely
    from matplotlib.collections import PathCollection
    from matplotlib.figure import Figure
    from matplotlib.path import Path as Outline

    axes = Figure(figsize=(MAP_INCHES, MAP_INCHES)).add_subplot(aspect="equal")
    for colour, batch in footprints:
        parts = shapely.get_parts(shapely.from_wkb(batch))
        outlines = [
            Outline.make_compound_path(*(Outline(shapely.get_coordinates(ring), closed=True) for ring in rings))
            for rings in map(shapely.get_rings, parts)
        ]
        axes.add_collection(PathCollection(outlines, color=colour, linewidths=0.3, rasterized=True))
    axes.autoscale()
    save_with_legend(axes, {each["fabric_type"]: each["colour"] for each in types}, "Urban fabric", path)


def write_fabric(types: list[dict[str, Any]], footprints: Iterable[tuple[str, list[bytes]]], path: Path) -> None:
    """`footprints` are batches of WKB, each with its colour. Only a map reads them."""
    if path.suffix.lower() == ".qml":
        write_style({each["fabric_type"]: each["colour"] for each in types}, path)
    else:
        _draw_map(types, footprints, path)
