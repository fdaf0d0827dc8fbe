"""Reads a user's rasters onto one grid, whatever their CRS, sheets and bands."""

import math
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rasterio
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.transform import from_bounds
from rasterio.vrt import WarpedVRT
from rasterio.warp import transform_bounds

from metraz import progress
from metraz.errors import CrsError, DamagedFileError, MetrazError
from metraz.settings import WGS84

SUFFIXES = (".tif", ".tiff", ".jp2")
# As Sentinel-2 and Landsat name a band's file.
BAND_IN_NAME = re.compile(r"(?i)(?<![a-z0-9])B0?(8A|[1-9]\d?)(?![a-z0-9])")
STRETCH_PERCENTILES, STRETCH_PIXELS = (2, 98), 1_000_000
GDAL_CACHE_MB = 256

Box = tuple[float, float, float, float]


class Sheet(NamedTuple):
    path: Path
    crs: CRS
    bounds: Box
    pixels: int
    # Given by the user, in place of the file's own.
    nodata: float | None

    def bounds_in(self, srid: int) -> Box:
        box: Box = transform_bounds(self.crs, CRS.from_epsg(srid), *self.bounds)
        return box

    def pixel_m(self, srid: int) -> float:
        west, south, east, north = self.bounds_in(srid)
        return math.sqrt((east - west) * (north - south) / self.pixels)


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            raster = rasterio.open(path)
        with rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_MB << 20), raster:
            yield raster
    except RasterioError as error:
        raise DamagedFileError(f"{path} cannot be read as a raster: {error.__cause__ or error}") from None


def sheet_of(path: Path, raster: Any, source_srid: int | None, nodata: float | None = None) -> Sheet:
    if raster.transform.is_identity:
        raise CrsError(f"{path} does not say where it lies. Georeference it, or put its world file (.tfw) beside it.")
    crs = raster.crs or (source_srid and CRS.from_epsg(source_srid))
    if not crs or not (crs.is_projected or crs.is_geographic):
        raise CrsError(f"{path} names no CRS. Give it with --source-crs.")
    left, bottom, right, top = raster.bounds
    return Sheet(path, crs, (left, min(bottom, top), right, max(bottom, top)), raster.width * raster.height, nodata)


def read_onto(sheet: Sheet, numbers: list[int], srid: int, box: Box, side_px: int, resampling: Resampling) -> Any:
    """These bands over a square, with NaN where there is no data."""
    grid = {
        "crs": CRS.from_epsg(srid),
        "transform": from_bounds(*box, side_px, side_px),
        "width": side_px,
        "height": side_px,
    }
    own = {"src_crs": sheet.crs} | ({} if sheet.nodata is None else {"src_nodata": sheet.nodata})
    with (
        opened(sheet.path) as raster,
        WarpedVRT(raster, **grid, **own, nodata=np.nan, dtype="float32", resampling=resampling) as warped,
    ):
        return warped.read(numbers)


def _plain(band: str) -> str:
    """B04, b4 and B4 are one name."""
    named = BAND_IN_NAME.fullmatch(band.strip())
    return f"B{named[1].upper()}" if named else band.strip().lower()


def _band_numbers(path: Path, raster: Any, place_among_twins: int) -> dict[str, int]:
    """A file's bands by name. A lone band is named by its file, or else by its turn among files of that extent."""
    numbers = [number for number, role in enumerate(raster.colorinterp, 1) if role != ColorInterp.alpha]
    if len(numbers) == 1:
        named = BAND_IN_NAME.findall(path.stem)
        return {f"B{named[-1].upper()}" if named else str(place_among_twins): numbers[0]}
    described = [_plain(raster.descriptions[number - 1] or "") for number in numbers]
    is_described = all(described) and len(set(described)) == len(numbers)
    return dict(zip(described if is_described else map(str, numbers), numbers, strict=True))


def _usual_colours(names: list[str], are_bytes: bool) -> list[str]:
    """Red, green and blue. Unnamed bands are taken for a photograph's, or else to be in a satellite's order."""
    for colours in (["B4", "B3", "B2"], ["red", "green", "blue"]):
        if set(colours) <= set(names):
            return colours
    if len(names) <= 3 or are_bytes:
        return (names * 3)[:3]
    # With 11 or more, Sentinel-2's and Landsat's first band is the coastal one.
    return names[3:0:-1] if len(names) >= 11 else names[2::-1]


def _files(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        found = sorted(each for each in path.rglob("*") if each.suffix.lower() in SUFFIXES) if path.is_dir() else [path]
        if not found:
            raise MetrazError(f"{path} holds no GeoTIFF")
        files += found
    return list(dict.fromkeys(files))


class Mosaic:
    """Several sheets, and one file for each band, seen as one picture. Where sheets overlap, the first wins."""

    def __init__(self, paths: Sequence[Path], bands: list[str], source_srid: int | None, nodata: float | None) -> None:
        self._numbers: dict[Sheet, dict[str, int]] = {}
        twins: Counter[Box] = Counter()
        self._are_bytes = True
        for path in _files(paths):
            with opened(path) as raster:
                sheet = sheet_of(path, raster, source_srid, nodata)
                twins[sheet.bounds] += 1
                self._numbers[sheet] = _band_numbers(path, raster, twins[sheet.bounds])
                self._are_bytes &= set(raster.dtypes) == {"uint8"}
        self.sheets = list(self._numbers)
        self.use(*self._chosen(bands))

    def use(self, bands: list[str], colours: list[str]) -> None:
        self.bands, self.colours = bands, colours
        self._stretch = self._find_stretch()

    def _chosen(self, asked: list[str]) -> tuple[list[str], list[str]]:
        """All the bands that are used, and those that the encoder sees as red, green and blue."""
        names = list(dict.fromkeys(name for numbers in self._numbers.values() for name in numbers))
        if len({tuple(numbers) for numbers in self._numbers.values() if len(numbers) > 1}) > 1:
            raise MetrazError("the sheets do not all have the same bands")
        if not asked:
            colours = _usual_colours(names, self._are_bytes)
            progress.tell(f"Taking the bands {', '.join(colours)} for red, green and blue. --bands names others.")
            return sorted(names, key=lambda name: (len(name), name)), colours
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        chosen = [_plain(band) if _plain(band) in names else by_number.get(band.strip(), "") for band in asked]
        if "" in chosen:
            raise MetrazError(f"the imagery has no band {asked[chosen.index('')]}. It has: {', '.join(names)}")
        return list(dict.fromkeys(chosen)), (chosen * 3)[:3]

    def _find_stretch(self) -> Any:
        """For each band, the values that become 0 and 1. So imagery of another year or sensor looks much the same."""
        if self._are_bytes:
            return np.tile([0.0, 255.0], (len(self.bands), 1))
        side_px, samples = max(int((STRETCH_PIXELS / len(self.sheets)) ** 0.5), 16), defaultdict(list)
        for sheet, numbers in self._numbers.items():
            with opened(sheet.path) as raster:
                for name in numbers.keys() & self.bands:
                    values = raster.read(numbers[name], out_shape=(side_px, side_px), masked=True).compressed()
                    samples[name].append(values[np.isfinite(values) & (values != sheet.nodata)])
        values = [np.concatenate(samples[name]) for name in self.bands]
        if not all(map(len, values)):
            raise MetrazError("a band of the imagery holds nothing but no-data")
        return np.array([np.percentile(each, STRETCH_PERCENTILES) for each in values])

    def usual_srid(self) -> int:
        """The first sheet's, if its metres are true ones. Otherwise the UTM zone's."""
        crs = self.sheets[0].crs
        if (
            (srid := crs.to_epsg())
            and crs.is_projected
            and crs.linear_units == "metre"
            and "+proj=merc" not in crs.to_proj4()
        ):
            return int(srid)
        west, south, east, north = self.sheets[0].bounds_in(WGS84)
        return (32601 if south + north > 0 else 32701) + int(((west + east) / 2 + 180) // 6) % 60

    def read(self, sheets: list[Sheet], srid: int, box: Box, side_px: int) -> Any:
        """Its bands over a square, stretched, from the sheets that reach there."""
        pixels = np.full((len(self.bands), side_px, side_px), np.nan, np.float32)
        for sheet in sheets:
            if names := [name for name in self.bands if name in self._numbers[sheet]]:
                found = read_onto(
                    sheet, [self._numbers[sheet][name] for name in names], srid, box, side_px, Resampling.bilinear
                )
                for name, band in zip(names, found, strict=True):
                    plane = pixels[self.bands.index(name)]
                    np.copyto(plane, band, where=np.isnan(plane))
        low, high = self._stretch.T[:, :, None, None].astype(np.float32)
        return (pixels - low) / np.where(high > low, high - low, 1)
