"""Labels as a raster of whole numbers. Zero and no-data are no label."""

from pathlib import Path
from typing import Any

import numpy as np
from pyproj import Transformer
from rasterio.transform import rowcol
from rasterio.windows import Window

from metraz.errors import MetrazError
from metraz.fabric.imagery.rasters import opened, sheet_of
from metraz.fabric.overlays import MAX_CLASSES, class_names

WINDOW_PX = 1024


class RasterLabels:
    """It answers as `Labels` does."""

    def __init__(self, path: Path, srid: int, source_srid: int | None, order: list[str]) -> None:
        self.path = path
        found: set[float] = set()
        with opened(path) as raster:
            sheet = sheet_of(path, raster, source_srid, "--source-crs")
            self._to_raster = Transformer.from_crs(srid, sheet.crs.to_wkt(), always_xy=True)
            for _, window in raster.block_windows(1):
                found.update(np.unique(self._read(raster, window)).tolist())
                if len(found) > MAX_CLASSES + 1 or not all(float(each).is_integer() for each in found):
                    raise MetrazError(f"{path} must hold at most {MAX_CLASSES} classes, as whole numbers")
        self.names = class_names(path, [str(int(each)) for each in sorted(found - {0})], order)

    @staticmethod
    def _read(raster: Any, window: Window) -> Any:
        return np.nan_to_num(raster.read(1, window=window, masked=True).filled(0))

    def classes_at(self, x: Any, y: Any) -> Any:
        values = np.zeros(len(x), np.int64)
        with opened(self.path) as raster:
            points = self._to_raster.transform(np.asarray(x), np.asarray(y))
            rows, columns = rowcol(raster.transform, *points, op=np.floor)
            inside = np.flatnonzero((columns >= 0) & (columns < raster.width) & (rows >= 0) & (rows < raster.height))
            pixels = np.column_stack([columns[inside], rows[inside]]).astype(np.int64)
            for corner in np.unique(pixels // WINDOW_PX, axis=0):
                is_here = (pixels // WINDOW_PX == corner).all(axis=1)
                column, row = (pixels[is_here] % WINDOW_PX).T
                values[inside[is_here]] = self._read(raster, Window(*corner * WINDOW_PX, WINDOW_PX, WINDOW_PX))[
                    row, column
                ]
        distinct, places = np.unique(values, return_inverse=True)
        return np.array([self.names.index(str(each)) if each else -1 for each in distinct], np.int64)[places]
