"""Reads a user's rasters onto one grid, whatever their CRS, sheets and bands."""

import math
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
from metraz.fabric.imagery.bands import BandNumbers, are_a_satellite_s, band_meant, band_numbers, usual_colours
from metraz.settings import WGS84

SUFFIXES = (".tif", ".tiff", ".jp2")
# What macOS leaves beside a copied file, and Sentinel-2's masks, which are named after its bands.
NO_PICTURE_PREFIXES = ("._", "MSK_")
STRETCH_PERCENTILES, STRETCH_PIXELS = (2, 98), 1_000_000
GDAL_CACHE_MB = 256

Box = tuple[float, float, float, float]


class Sheet(NamedTuple):
    path: Path
    crs: CRS
    bounds: Box
    pixels: int
    is_bytes: bool
    starts_with_red: bool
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


def sheet_of(path: Path, raster: Any, given_srid: int | None, crs_option: str, nodata: float | None = None) -> Sheet:
    """`given_srid` replaces the file's own CRS. `crs_option` is the option that gives it."""
    if raster.transform.is_identity:
        raise CrsError(f"{path} does not say where it lies. Georeference it, or put its world file (.tfw) beside it.")
    crs = CRS.from_epsg(given_srid) if given_srid else raster.crs
    if not crs or not (crs.is_projected or crs.is_geographic):
        raise CrsError(f"{path} names no CRS. Give it with {crs_option}; GUGiK's is mostly 2180.")
    left, bottom, right, top = raster.bounds
    if crs.is_geographic and abs(top + bottom) / 2 > 90:
        raise CrsError(f"{path} has a CRS in degrees, but coordinates that are not. Give its CRS with {crs_option}.")
    return Sheet(
        path,
        crs,
        bounds=(left, min(bottom, top), right, max(bottom, top)),
        pixels=raster.width * raster.height,
        is_bytes=set(raster.dtypes) == {"uint8"},
        starts_with_red=raster.colorinterp[0] == ColorInterp.red,
        nodata=nodata,
    )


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


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(NO_PICTURE_PREFIXES)


def imagery_files(paths: Sequence[Path], labels: Path | None) -> list[Path]:
    """Those files and the pictures in those folders, less the labels, which as a band would give the answers away."""
    files = []
    for path in paths:
        found = sorted(filter(_is_picture, path.rglob("*"))) if path.is_dir() else [path]
        if not found:
            raise MetrazError(f"{path} holds no GeoTIFF")
        files += found
    return [file for file in dict.fromkeys(files) if not (labels and file.samefile(labels))]


def _without_by_products(files: dict[Sheet, BandNumbers]) -> dict[Sheet, BandNumbers]:
    """A satellite's band files come with others, such as a preview and a map of clouds."""
    kept = {sheet: numbers for sheet, numbers in files.items() if are_a_satellite_s(numbers)}
    if not kept:
        return files
    if others := [sheet.path.name for sheet in files if sheet not in kept]:
        progress.tell(f"Leaving out what is not named as a band, such as B04: {', '.join(others)}")
    return kept


def _check_alike(files: dict[Sheet, BandNumbers]) -> None:
    """Where a file has several bands, every file must have the same, or they would be taken for one another."""
    widest = max(files, key=lambda sheet: len(files[sheet]))
    if len(files[widest]) == 1 or are_a_satellite_s(files[widest]):
        return
    for sheet, numbers in files.items():
        if list(numbers) != list(files[widest]):
            raise MetrazError(
                f"the sheets do not all have the same bands: {widest.path} has {len(files[widest])} "
                f"({', '.join(files[widest])}), and {sheet.path} has {len(numbers)} ({', '.join(numbers)})"
            )


class Mosaic:
    """Several sheets, and one file for each band, seen as one picture. Where sheets overlap, the first wins."""

    def __init__(self, files: Sequence[Path], bands: list[str], given_srid: int | None, nodata: float | None) -> None:
        found: dict[Sheet, BandNumbers] = {}
        twins: Counter[Box] = Counter()
        for path in files:
            with opened(path) as raster:
                if ColorInterp.palette in raster.colorinterp:
                    progress.tell(f"Leaving out {path}, which holds a palette's numbers and not brightness")
                    continue
                sheet = sheet_of(path, raster, given_srid, "--imagery-crs", nodata)
                twins[sheet.bounds] += 1
                found[sheet] = band_numbers(path, raster, twins[sheet.bounds])
        if not found:
            raise MetrazError("--imagery holds only labels or palettes. `gdal_translate -expand rgb` undoes a palette.")
        self._numbers = _without_by_products(found)
        _check_alike(self._numbers)
        self.sheets = list(self._numbers)
        self._are_bytes = all(sheet.is_bytes for sheet in self.sheets)
        self.use(*self._chosen(bands))

    def use(self, bands: list[str], colours: list[str]) -> None:
        self.bands, self.colours = bands, colours
        self._stretch = self._find_stretch()

    def _chosen(self, asked: list[str]) -> tuple[list[str], list[str]]:
        """All the bands that are used, and those that the encoder sees as red, green and blue."""
        files = list(self._numbers.values())
        if asked:
            chosen = [band_meant(band, files) for band in asked]
            return list(dict.fromkeys(chosen)), (chosen * 3)[:3]
        names = list(dict.fromkeys(name for numbers in files for name in numbers))
        colours = usual_colours(names, is_photograph=self._are_bytes or self.sheets[0].starts_with_red)
        return sorted(names, key=lambda name: (len(name), name)), colours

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
