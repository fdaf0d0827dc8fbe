"""A user's own polygons over the buildings or the chips: labels to learn from, and tiles with features."""

from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas
import psycopg
import shapely

from metraz import progress
from metraz.db.connection import Connection, value
from metraz.errors import CrsError, MetrazError
from metraz.readers import values
from metraz.readers.map_layers import Shape, read_polygons
from metraz.readers.reading import ReadOptions
from metraz_training.fabric.typology import USERS_PREFIX

LABEL_COLUMNS = ("fabrictype", "label", "class", "type", "etykieta", "klasa", "typ", "name", "nazwa")
NOT_FEATURES = ("id", "fid", "tileid", "index", "x", "y", "lon", "lat", "row", "col", "left", "top", "right", "bottom")
MAX_CLASSES = 50
MAX_FEATURES = 2048


class LabelSource(Protocol):
    path: Path
    names: list[str]

    def classes_at(self, x: Any, y: Any) -> Any:
        """Places in `names`, and -1 where there is no label."""


def places_of(buildings: Any) -> tuple[Any, Any]:
    return buildings.index.get_level_values("x"), buildings.index.get_level_values("y")


def class_names(path: Path, written: list[str], order: list[str]) -> list[str]:
    """In `order`, or else as written. Spellings that differ in case alone are one class."""
    spellings = {label.casefold(): label for label in reversed(order or written)}
    if missing := sorted({label for label in written if label.casefold() not in spellings}):
        raise MetrazError(f"--order lacks the classes {', '.join(missing)}")
    names = list(dict.fromkeys(spellings[label.casefold()] for label in order or written))
    if not 2 <= len(names) <= MAX_CLASSES:
        raise MetrazError(f"{path} must hold 2 to {MAX_CLASSES} classes, not {len(names)}")
    return names


def _placed(db: Connection, path: Path, shapes: list[Shape], srid: int) -> Any:
    """The polygons in that CRS, made valid."""
    try:
        placed = value(
            db,
            """select array(select st_asbinary(st_transform(st_geomfromwkb(geom, srid), %s::int))
                            from unnest(%b::bytea[], %b::int[]) with ordinality as s (geom, srid, n) order by n)""",
            srid,
            [shape.geom for shape in shapes],
            [shape.srid for shape in shapes],
        )
    # PostGIS has no finer class for PROJ's errors.
    except psycopg.errors.InternalError_ as error:
        raise CrsError(
            f"{path} has coordinates that do not fit EPSG:{shapes[0].srid} ({error.diag.message_primary}). "
            "Give its CRS with --source-crs."
        ) from None
    polygons = shapely.from_wkb(placed)
    if not np.isfinite(shapely.get_coordinates(polygons)).all():
        raise MetrazError(f"{path} has a polygon with an infinite coordinate. Export it again, and check its CRS.")
    return shapely.make_valid(polygons)


class _Overlay:
    def __init__(self, db: Connection, path: Path, options: ReadOptions, srid: int) -> None:
        self.path, shapes = path, read_polygons(path, options)
        self._tree = shapely.STRtree(_placed(db, path, shapes, srid))
        self.fields = pandas.DataFrame([shape.fields for shape in shapes], dtype=object)

    def _polygon_over(self, x: Any, y: Any) -> Any:
        """Of polygons that overlap, the smallest. -1 where there is none."""
        points = shapely.points(x, y)
        rows, polygons = self._tree.query(points, "intersects")
        order = np.lexsort((polygons, -shapely.area(self._tree.geometries[polygons])))
        found = np.full(len(points), -1)
        found[rows[order]] = polygons[order]
        return found


class Labels(_Overlay):
    def __init__(
        self, db: Connection, path: Path, options: ReadOptions, srid: int, column: str | None, order: list[str]
    ) -> None:
        super().__init__(db, path, options, srid)
        columns = {values.folded(name): name for name in self.fields}
        wanted = [values.folded(column)] if column else [*LABEL_COLUMNS, *(columns if len(columns) == 1 else ())]
        if not (chosen := next((columns[name] for name in wanted if name in columns), None)):
            raise MetrazError(
                f"{path}: name the labels' column with --column: {', '.join(self.fields) or 'it has none'}"
            )
        written = [values.text(label) for label in self.fields[chosen]]
        # Of two spellings, the later in the alphabet names the class, which is the one in lower case.
        by_name = sorted(sorted(set(filter(None, written)), reverse=True), key=str.casefold)
        self.names = class_names(path, by_name, order)
        numbers = {name.casefold(): number for number, name in enumerate(self.names)}
        self._classes = np.array([numbers[label.casefold()] if label else -1 for label in [*written, None]])

    def classes_at(self, x: Any, y: Any) -> Any:
        return self._classes[self._polygon_over(x, y)]


class Features(_Overlay):
    """Every column of numbers, or of lists of numbers, is a feature."""

    def __init__(self, db: Connection, path: Path, options: ReadOptions, srid: int) -> None:
        super().__init__(db, path, options, srid)
        tables, unused = [], []
        for name, cells in self.fields.items():
            table = pandas.DataFrame([cell if isinstance(cell, list) else [cell] for cell in cells])
            numbers = table.apply(pandas.to_numeric, errors="coerce").replace([np.inf, -np.inf], np.nan)
            if values.folded(name) in NOT_FEATURES or numbers.count().sum() <= table.count().sum() / 2:
                unused.append(name)
            else:
                tables.append(numbers.add_prefix(f"{USERS_PREFIX}{name}_"))
        if not 0 < sum(table.shape[1] for table in tables) <= MAX_FEATURES:
            raise MetrazError(f"{path} must have 1 to {MAX_FEATURES:,} numbers for each tile")
        if unused:
            progress.tell(f"{path}: not using the columns {', '.join(unused)}")
        self._numbers = pandas.concat(tables, axis=1).astype(np.float32)

    def added_to(self, characters: Any) -> Any:
        """NaN for a building under no tile."""
        return characters.join(
            self._numbers.reindex(self._polygon_over(*places_of(characters))).set_axis(characters.index)
        )
