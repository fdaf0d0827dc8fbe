"""Flat layers of rows with a geometry: GeoJSON, shapefile, GeoPackage, FlatGeobuf and GeoParquet."""

import json
import mmap
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.compute

from metraz.errors import CrsError, DamagedFileError, Reason
from metraz.readers import values
from metraz.readers.batches import Batch
from metraz.readers.groups import Column, Indices, as_flags
from metraz.readers.members import SHAPEFILE_COMPANIONS, Member, encoding_of
from metraz.readers.reading import ReadOptions
from metraz.readers.verdicts import Verdicts

BATCH_ROWS = 30_000
GDAL_SUFFIXES = {b"SQLite format 3\0": ".gpkg", b"\0\0\x27\x0a": ".shp", b"fgb\3": ".fgb"}
FORMAT_NAMES = {".geojson": "GeoJSON", ".shp": "shapefile", ".gpkg": "GeoPackage", ".fgb": "FlatGeobuf"}


class Rows(NamedTuple):
    """A batch of a layer's rows. Those whose geometry is broken are rejected already."""

    numbers: Indices
    fields: dict[str, Column]
    wkb: Column
    # Null unless a row names its own.
    srs_name: Column
    verdicts: Verdicts

    def column(self, name: str | None) -> Column:
        """As texts or numbers, and all null if there is no such column."""
        return _plain(self.fields[name]) if name in self.fields else no_texts(len(self.numbers))

    def rejections(self, source_ids: Column) -> Iterator[Batch]:
        return self.verdicts.rejections(lambda row: source_ids[row].as_py() or f"row {self.numbers[row]}")


class Layer(NamedTuple):
    name: str
    columns: list[str]
    crs: str | None
    format: str
    geometry_type: str
    batches: Iterator[Rows]

    @property
    def has_polygons(self) -> bool:
        return bool(re.search("Polygon|Surface|Unknown", self.geometry_type))

    def read(self, read_rows: Callable[[Rows, Column], Iterator[Batch]], options: ReadOptions) -> Iterator[Batch]:
        """For official data. `read_rows` is also given each row's SRID."""
        for rows in self.batches:
            yield from read_rows(rows, options.polish_srids(rows.srs_name, self.crs, rows.verdicts))


def no_texts(count: int) -> Column:
    return pyarrow.nulls(count, pyarrow.string())


def _as_one_text(cell: Any) -> str | None:
    """A list is joined with `|`, as flat files do."""
    return "|".join(filter(None, map(values.text, cell))) if isinstance(cell, list) else values.text(cell)


def _plain(column: Column) -> Column:
    """As texts or numbers, which is all that readers expect."""
    kind = column.type
    if isinstance(kind, pyarrow.BaseExtensionType):
        return _plain(column.storage)
    if pyarrow.types.is_dictionary(kind):
        return _plain(column.dictionary_decode())
    if pyarrow.types.is_nested(kind):
        return pyarrow.array(map(_as_one_text, column.to_pylist()), pyarrow.string())
    if pyarrow.types.is_timestamp(kind):
        # The register's zone may be one that does not exist (-24:30), and its years out of Python's range.
        column = column.cast(pyarrow.timestamp(kind.unit, "Europe/Warsaw" if kind.tz else None))
    if pyarrow.types.is_temporal(kind) or pyarrow.types.is_null(kind):
        return column.cast(pyarrow.string())
    return column


def _checked(wkb: Column) -> Column:
    """In 2D, with its rings closed, or null if it is malformed. Raises NotImplementedError at a curve."""
    import shapely

    encoded = wkb.dictionary_encode()
    with warnings.catch_warnings(action="ignore"):
        shapes = shapely.from_wkb(encoded.dictionary.to_numpy(zero_copy_only=False), on_invalid="fix")
    return pyarrow.array(shapely.to_wkb(shapes, output_dimension=2), pyarrow.binary()).take(encoded.indices)


def _rows(numbers: Indices, batch: Any, names: list[str], wkb: Column | None) -> Rows:
    batch.validate(full=True)
    wkb = pyarrow.nulls(len(numbers), pyarrow.binary()) if wkb is None else _plain(wkb)
    checked, verdicts = _checked(wkb), Verdicts(len(numbers))
    is_malformed = as_flags(wkb.is_valid()) & as_flags(checked.is_null())
    verdicts.reject(is_malformed, Reason.BAD_GEOMETRY, "its geometry is malformed")
    fields = {name: column for name, column in zip(batch.schema.names, batch.columns, strict=True) if name in names}
    return Rows(numbers, fields, checked, no_texts(len(numbers)), verdicts)


@contextmanager
def _naming_faults(*errors: type[Exception]) -> Iterator[None]:
    try:
        # GDAL warns of each broken geometry, which we report with its row.
        with warnings.catch_warnings(action="ignore"):
            yield
    except errors as error:
        cause = re.sub(r"'?/\S*layer\.\w+'?|; It might help.*", "", str(error), flags=re.DOTALL).strip()
        raise DamagedFileError(f"is damaged or cut off ({cause[:200]})") from None


def _refuse_linked_crs(path: Path) -> None:
    """GDAL would fetch the address."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if re.search(rb'"crs"\s*:\s*\{[^}]*"(href|url)"\s*:', content, re.IGNORECASE):
            raise CrsError('gives its CRS as a link, which is not followed. Remove "crs" and use --source-crs.')


def _untyped_features(path: Path, names: list[str], count: int) -> Iterator[Rows]:
    """GDAL passes over a GeoJSON feature that does not call itself one, without a word. `count` is what it read."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if sum(1 for _ in re.finditer(rb'"geometry"\s*:', content)) <= count:
            return
    with _naming_faults(ValueError, RecursionError):
        features = json.loads(path.read_bytes()).get("features") or ()
    untyped: dict[int, dict[str, Any]] = {
        number: feature["properties"] if isinstance(feature.get("properties"), dict) else {}
        for number, feature in enumerate(features)
        if isinstance(feature, dict) and feature.get("type") != "Feature"
    }
    if untyped:
        cells = {name: [values.text(each.get(name)) for each in untyped.values()] for name in names}
        rows = _rows(np.array(list(untyped)), pyarrow.record_batch(cells), names, None)
        rows.verdicts.reject(np.arange(len(untyped)), Reason.MALFORMED, 'it lacks "type": "Feature"')
        yield rows


def _undeclared_encoding(member: Member) -> str | None:
    """Of a shapefile that does not name its own."""
    if not (table := member.neighbours.get(member.name.lower().removesuffix(".shp") + ".dbf")):
        return None
    with table.open() as stream:
        header_bytes = int.from_bytes(table.head[8:10], "little")
        return encoding_of(stream.read()[header_bytes:].replace(b"\0", b" "))


def _gdal_batches(member: Member, path: Path, info: dict[str, Any]) -> Iterator[Rows]:
    import pyogrio.errors
    import pyogrio.raw

    def read_batch(batch: Any) -> Rows:
        # By position, since a column of the user's may have the geometry's name.
        fids, wkb = batch.column(0).to_numpy(), None
        if about["geometry_type"]:
            wkb, batch = batch.columns[-1], batch.remove_column(batch.num_columns - 1)
        try:
            return _rows(fids, batch, names, wkb)
        except NotImplementedError:
            # Read this way, GDAL turns curves into straight steps.
            wkb = pyogrio.raw.read(path, layer=info["layer_name"], fids=fids, columns=[])[2]
            return _rows(fids, batch, names, pyarrow.array(wkb, pyarrow.binary()))

    names, is_geojson = list(info["fields"]), path.suffix.lower() == ".geojson"
    # GDAL would make another day of an impossible date.
    options = {"DATE_AS_STRING": "YES"} if is_geojson else {}
    if info["driver"] == "ESRI Shapefile" and info["encoding"] != "UTF-8":
        options = {"encoding": _undeclared_encoding(member) or info["encoding"]}
    errors = (
        pyogrio.errors.DataSourceError,
        pyogrio.errors.DataLayerError,
        pyarrow.ArrowException,
        ValueError,
        OSError,
    )
    count = 0
    with (
        _naming_faults(*errors),
        pyogrio.raw.open_arrow(
            path,
            layer=info["layer_name"],
            return_fids=True,
            datetime_as_string=True,
            batch_size=BATCH_ROWS,
            use_pyarrow=True,
            **options,
        ) as (about, batches),
    ):
        for batch in batches:
            count += len(batch)
            yield read_batch(batch)
        # At a record that it cannot read, the stream may only stop. But the stated count may also include deleted ones.
        if count < info["features"]:
            fids = pyogrio.raw.read(path, layer=info["layer_name"], columns=[], return_fids=True)[1]
            if count < len(fids):
                raise DamagedFileError(f"is damaged or cut off (only {count:,} of its {len(fids):,} rows can be read)")
    if is_geojson:
        yield from _untyped_features(path, names, count)


@contextmanager
def _gdal_layers(member: Member, suffix: str) -> Iterator[list[Layer]]:
    import pyogrio.errors

    with member.on_disk(suffix, SHAPEFILE_COMPANIONS if suffix == ".shp" else ()) as path:
        if suffix == ".geojson":
            _refuse_linked_crs(path)
        with _naming_faults(pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, ValueError):
            infos = [pyogrio.read_info(path, name, force_feature_count=True) for name, _ in pyogrio.list_layers(path)]
        yield [
            Layer(
                info["layer_name"] if suffix == ".gpkg" else member.file_name,
                list(info["fields"]),
                info["crs"],
                FORMAT_NAMES[suffix],
                info["geometry_type"] or "",
                _gdal_batches(member, path, info),
            )
            for info in infos
        ]


def _parquet_layer(member: Member, path: Path) -> Layer:
    """Read as plain Parquet: GUGiK's files give the CRS as text where GeoParquet wants an object."""
    import pyarrow.parquet

    faults = partial(_naming_faults, pyarrow.ArrowException, OSError, ValueError, KeyError, TypeError, AttributeError)
    with faults():
        file = pyarrow.parquet.ParquetFile(path)
        geo = json.loads((file.metadata.metadata or {}).get(b"geo", "{}"))
        names = file.schema_arrow.names
        shape = geo.get("primary_column") or next((n for n in names if n.lower() in ("geom", "geometry")), "")
        # GeoParquet's default applies only when the key is absent.
        crs = geo["columns"][shape].get("crs", "OGC:CRS84") if geo else None
        names = [name for name in names if name not in (shape, f"{shape}_bbox")]

    def batches() -> Iterator[Rows]:
        start = 1
        with faults():
            for batch in file.iter_batches(BATCH_ROWS):
                yield _rows(start + np.arange(len(batch)), batch, names, batch[shape] if shape else None)
                start += len(batch)

    crs = json.dumps(crs) if isinstance(crs, dict) else crs
    return Layer(member.file_name, names, crs, "GeoParquet", "Unknown" if shape else "", batches())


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
