"""The types of an imagery's chips, and their change between two years, as tables, pictures and rasters."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.figure import Figure

from metraz.fabric.families import class_colour
from metraz.reports.fabric import MAP_INCHES, save_with_legend, write_style

if TYPE_CHECKING:
    from metraz.fabric.imagery.chip_types import TypeMap

UNCHANGED, UNCHANGED_COLOUR = "unchanged", "#e3e6ea"


def _colours(found: TypeMap) -> dict[str, str]:
    return {name: class_colour(number, len(found.names)) for number, name in enumerate(found.names)}


def _km2(found: TypeMap, chips: int) -> str:
    return f"{chips * found.grid.chip_m**2 / 1e6:,.2f}"


def type_rows(found: TypeMap) -> list[dict[str, str]]:
    counts = np.bincount(found.types, minlength=len(found.names)).tolist()
    return [
        {"number": str(number), "type": name, "chips": f"{count:,}", "km²": _km2(found, count)}
        for number, (name, count) in enumerate(zip(found.names, counts, strict=True), 1)
    ]


def _in_both(earlier: TypeMap, later: TypeMap) -> tuple[Any, Any, Any]:
    """The cells that both maps have, with their types then and now."""
    keys = (each.cells[:, 0] + 1j * each.cells[:, 1] for each in (earlier, later))
    _, then, now = np.intersect1d(*keys, return_indices=True)
    return later.cells[now], earlier.types[then], later.types[now]


def change_rows(earlier: TypeMap, later: TypeMap) -> list[dict[str, str]]:
    """The commonest first. Empty where the two do not overlap."""
    _, then, now = _in_both(earlier, later)
    changes = Counter(
        (UNCHANGED, "") if was == became else (later.names[was], later.names[became])
        for was, became in zip(then, now, strict=True)
    )
    return [
        {"was": was, "is": became, "chips": f"{count:,}", "km²": _km2(later, count)}
        for (was, became), count in changes.most_common()
    ]


def _as_raster(cells: Any, types: Any) -> Any:
    """North at the top. Types count from 1, and 0 is no chip."""
    (west, south), (east, north) = cells.min(axis=0), cells.max(axis=0)
    raster = np.zeros((north - south + 1, east - west + 1), np.uint8)
    raster[north - cells[:, 1], cells[:, 0] - west] = types + 1
    return raster


def _write_geotiff(found: TypeMap, colours: dict[str, str], path: Path) -> None:
    import rasterio

    raster, chip_m = _as_raster(found.cells, found.types), found.grid.chip_m
    west, north = found.cells[:, 0].min() * chip_m, (found.cells[:, 1].max() + 1) * chip_m
    place = {"crs": f"EPSG:{found.grid.srid}", "transform": rasterio.transform.from_origin(west, north, chip_m, chip_m)}
    with rasterio.open(
        path, "w", "GTiff", *raster.shape[::-1], 1, dtype="uint8", nodata=0, compress="deflate", **place
    ) as file:
        palette = [tuple(round(255 * part) for part in to_rgb(colour)) for colour in colours.values()]
        file.write_colormap(1, dict(enumerate(palette, 1)))
        file.update_tags(**{f"type_{number}": name for number, name in enumerate(colours, 1)})
        file.write(raster, 1)


def _draw(found: TypeMap, colours: dict[str, str], title: str, path: Path) -> None:
    (west, south), (east, north) = (
        corner * found.grid.chip_m for corner in (found.cells.min(axis=0), found.cells.max(axis=0) + 1)
    )
    axes = Figure(figsize=(MAP_INCHES, MAP_INCHES)).add_subplot(title=f"EPSG:{found.grid.srid}")
    axes.imshow(
        _as_raster(found.cells, found.types),
        ListedColormap(["white", *colours.values()]),
        vmin=-0.5,
        vmax=len(colours) + 0.5,
        interpolation="nearest",
        extent=(west, east, south, north),
    )
    save_with_legend(axes, colours, title, path)


def _write(found: TypeMap, colours: dict[str, str], title: str, path: Path) -> None:
    if path.suffix.lower() == ".qml":
        write_style(colours, path)
    elif path.suffix.lower() in (".tif", ".tiff"):
        _write_geotiff(found, colours, path)
    else:
        _draw(found, colours, title, path)


def write_types(found: TypeMap, path: Path) -> None:
    _write(found, _colours(found), "Urban fabric", path)


def write_changes(earlier: TypeMap, later: TypeMap, path: Path) -> None:
    """A chip that changed has its new type's number, and any other the number after the last."""
    cells, then, now = _in_both(earlier, later)
    changes = later._replace(cells=cells, types=np.where(then == now, len(later.names), now))
    colours = {f"now {name}": colour for name, colour in _colours(later).items()} | {UNCHANGED: UNCHANGED_COLOUR}
    _write(changes, colours, "Change", path)
