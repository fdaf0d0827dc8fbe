"""Flat layers of rows with a geometry: GeoJSON, shapefile, GeoPackage, FlatGeobuf, GeoParquet and saved WFS."""

import json
import mmap
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from metraz.errors import BadFeatureError, MetrazError
from metraz.readers import gml, xml_stream
from metraz.readers.members import Member

BATCH_ROWS = 100_000
GDAL_SUFFIXES = {b"SQLite format 3\0": ".gpkg", b"\0\0\x27\x0a": ".shp", b"fgb\3": ".fgb"}
SHAPEFILE_COMPANIONS = (".shx", ".dbf", ".prj", ".cpg")
FORMAT_NAMES = {".geojson": "GeoJSON", ".shp": "shapefile", ".gpkg": "GeoPackage", ".fgb": "FlatGeobuf"}


class Row(NamedTuple):
    number: int
    fields: dict[str, Any]
    # Called by the reader, so that a broken geometry rejects only its row. Gives WKB and its CRS, if its own.
    geometry: Callable[[], tuple[bytes, str | None] | None]


class Layer(NamedTuple):
    name: str
    columns: list[str]
    crs: str | None
    format: str
    geometry_type: str
    rows: Iterator[Row]

    @property
    def has_polygons(self) -> bool:
        return bool(re.search("Polygon|Surface|Unknown", self.geometry_type))


def _geometry(original: bytes | None, checked: bytes | None) -> tuple[bytes, None] | None:
    if original is not None and checked is None:
        raise BadFeatureError("its geometry is malformed")
    return None if checked is None else (checked, None)


def _rows(numbers: Any, columns: dict[str, list[Any]], wkb: Any) -> Iterator[Row]:
    import shapely

    with warnings.catch_warnings(action="ignore"):
        checked = shapely.to_wkb(shapely.from_wkb(wkb, on_invalid="fix"), output_dimension=2)
    for number, original, geom, *fields in zip(numbers, wkb, checked, *columns.values(), strict=True):
        yield Row(number, dict(zip(columns, fields, strict=True)), partial(_geometry, original, geom))


@contextmanager
def _naming_faults(*errors: type[Exception]) -> Iterator[None]:
    try:
        # GDAL warns of each broken geometry, which we report with its row.
        with warnings.catch_warnings(action="ignore"):
            yield
    except errors as error:
        cause = re.sub(r"'?/\S*layer\.\w+'?|; It might help.*", "", str(error), flags=re.DOTALL).strip()
        raise MetrazError(f"is damaged or cut off ({cause[:200]})") from None


def _refuse_linked_crs(path: Path) -> None:
    """GDAL would fetch the address."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if re.search(rb'"crs"\s*:\s*\{[^}]*"(href|url)"\s*:', content, re.IGNORECASE):
            raise MetrazError('gives its CRS as a link, which is not followed. Remove "crs" and use --source-crs.')


def _untyped_features(path: Path, count: int) -> Iterator[Row]:
    """GDAL passes over a GeoJSON feature that does not call itself one, without a word. `count` is what it read."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if sum(1 for _ in re.finditer(rb'"geometry"\s*:', content)) <= count:
            return
    with _naming_faults(ValueError, RecursionError):
        features = json.loads(path.read_bytes()).get("features") or ()

    def refuse() -> None:
        raise BadFeatureError('it lacks "type": "Feature"')

    for number, feature in enumerate(features):
        if isinstance(feature, dict) and feature.get("type") != "Feature":
            properties = feature.get("properties")
            yield Row(number, properties if isinstance(properties, dict) else {}, refuse)


@contextmanager
def _gdal_layers(member: Member, suffix: str) -> Iterator[list[Layer]]:
    import pyogrio.errors
    import pyogrio.raw

    faults = partial(_naming_faults, pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, ValueError)

    def rows(path: Path, name: str, info: dict[str, Any]) -> Iterator[Row]:
        size = BATCH_ROWS if info["capabilities"]["fast_set_next_by_index"] else max(info["features"], 1)
        for start in range(0, info["features"], size):
            with faults():
                meta, fids, wkb, arrays = pyogrio.raw.read(
                    path,
                    layer=name,
                    skip_features=start,
                    # Reading past the end would raise what GDAL noted of an impossible date, which it gives as empty.
                    max_features=min(size, info["features"] - start),
                    return_fids=True,
                    datetime_as_string=True,
                )
            columns = {
                column: [each.tolist() if hasattr(each, "tolist") else each for each in array.tolist()]
                for column, array in zip(meta["fields"], arrays, strict=True)
            }
            yield from _rows(fids.tolist(), columns, [None] * len(fids) if wkb is None else wkb)
        if suffix == ".geojson":
            yield from _untyped_features(path, info["features"])

    with member.on_disk(suffix, SHAPEFILE_COMPANIONS if suffix == ".shp" else ()) as path:
        if suffix == ".geojson":
            _refuse_linked_crs(path)
        with faults():
            infos = [pyogrio.read_info(path, name, force_feature_count=True) for name, _ in pyogrio.list_layers(path)]
        yield [
            Layer(
                info["layer_name"] if suffix == ".gpkg" else member.file_name,
                list(info["fields"]),
                info["crs"],
                FORMAT_NAMES[suffix],
                info["geometry_type"] or "",
                rows(path, info["layer_name"], info),
            )
            for info in infos
        ]


def _parquet_layer(member: Member, path: Path) -> Layer:
    """Read as plain Parquet: GUGiK's files give the CRS as text where GeoParquet wants an object."""
    import pyarrow
    import pyarrow.compute
    import pyarrow.parquet

    faults = partial(_naming_faults, pyarrow.ArrowException, OSError, ValueError, KeyError, TypeError, AttributeError)
    with faults():
        file = pyarrow.parquet.ParquetFile(path)
        names = file.schema_arrow.names
        geo = json.loads((file.metadata.metadata or {}).get(b"geo", "{}"))
        shape = geo.get("primary_column") or next((n for n in names if n.lower() in ("geom", "geometry")), "")
        # GeoParquet's default applies only when the key is absent.
        crs = geo["columns"][shape].get("crs", "OGC:CRS84") if geo else None

    def as_list(column: Any) -> list[Any]:
        if pyarrow.types.is_timestamp(column.type):
            # The register's zone may be one that does not exist (-24:30), and its years out of Python's range.
            zone = "Europe/Warsaw" if column.type.tz else None
            column = column.cast(pyarrow.timestamp(column.type.unit, zone)).cast(pyarrow.string())
        return list(column.to_pylist())

    def rows() -> Iterator[Row]:
        start = 0
        with faults():
            for batch in file.iter_batches(BATCH_ROWS // 10):
                columns = {name: as_list(batch[name]) for name in names}
                wkb = columns.pop(shape, [None] * len(batch))
                yield from _rows(range(start + 1, start + len(batch) + 1), columns, wkb)
                start += len(batch)

    crs = json.dumps(crs) if isinstance(crs, dict) else crs
    return Layer(member.file_name, names, crs, "GeoParquet", "Unknown" if shape else "", rows())


@contextmanager
def layers_in(member: Member) -> Iterator[list[Layer]]:
    """An empty list if the file is of another kind."""
    suffix = next((suffix for magic, suffix in GDAL_SUFFIXES.items() if member.head.startswith(magic)), None)
    if member.first_mark == b"{" and re.search(rb'"(features|Feature)"', member.head):
        suffix = ".geojson"
    if member.head.startswith(b"PAR1"):
        with member.on_disk(".parquet") as path:
            yield [_parquet_layer(member, path)]
    # A shapefile's index starts as the shapefile does.
    elif suffix and (suffix != ".shp" or member.name.lower().endswith(suffix)):
        with _gdal_layers(member, suffix) as found:
            yield found
    else:
        yield []


def wfs_layer(member: Member, names: tuple[str, ...]) -> Layer:
    def rows() -> Iterator[Row]:
        for number, feature in enumerate(xml_stream.features(member, names), 1):
            children = {xml_stream.local_name(child.tag): child for child in feature}
            shape = children.pop("msGeometry", children.pop("GEOMETRIA", None))
            # A date is either the element's own text or that of a gml:timePosition inside it.
            fields = {name: "".join(child.itertext()) for name, child in children.items()}
            yield Row(number, fields, partial(gml.plan_geometry, shape, True) if shape is not None else lambda: None)

    first = next(rows(), None)
    return Layer(member.file_name, list(first.fields) if first else [], None, "WFS", "", rows())
