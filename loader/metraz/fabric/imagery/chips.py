"""Cuts imagery into square chips, a block at a time, and keeps each block's embeddings on disk."""

import hashlib
import math
import os
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from metraz import progress, settings
from metraz.errors import MetrazError, OverLimitError
from metraz.fabric.imagery.encoders import Encoder
from metraz.fabric.imagery.rasters import Mosaic, Sheet

BLOCK_PX = 1024
MOST_CHIPS = 10_000_000
LEAST_DATA_SHARE = 0.5
# With no encoder to set its size, a chip is sampled this many times across each pixel, up to this many times in all.
SAMPLES_ACROSS_PIXEL, MOST_SAMPLES_ACROSS = 4, 64


class Grid(NamedTuple):
    """Its lines pass through the CRS's origin, so that another year's chips are the same squares."""

    srid: int
    chip_m: float

    def centres(self, cells: Any) -> Any:
        return (cells + 0.5) * self.chip_m

    def cells_of(self, places: Any) -> Any:
        return np.floor(places / self.chip_m).astype(np.int64)


class Chips(NamedTuple):
    # Each one's column and row in the grid.
    cells: Any
    # The mean and the standard deviation of each band.
    statistics: Any
    # It has no columns where there is no encoder.
    embeddings: Any


def pixels_across(mosaic: Mosaic, grid: Grid) -> float:
    """How many of the imagery's finest pixels a chip is wide."""
    return grid.chip_m / min(sheet.pixel_m(grid.srid) for sheet in mosaic.sheets)


def _side_for_statistics(mosaic: Mosaic, grid: Grid) -> int:
    across = pixels_across(mosaic, grid)
    whole_pixels = round(across) if across > 1 else 1
    return min(whole_pixels * SAMPLES_ACROSS_PIXEL, MOST_SAMPLES_ACROSS)


def _blocks(mosaic: Mosaic, grid: Grid, block_m: float) -> dict[tuple[int, int], list[Sheet]]:
    """The sheets that reach into each block."""
    blocks: dict[tuple[int, int], list[Sheet]] = defaultdict(list)
    for sheet in mosaic.sheets:
        west, south, east, north = sheet.bounds_in(grid.srid)
        if not (east - west) * (north - south) + len(blocks) * block_m**2 < MOST_CHIPS * grid.chip_m**2:
            raise OverLimitError(f"the imagery would make over {MOST_CHIPS:,} chips. Give a larger --chip-size.")
        columns, rows = (
            range(math.floor(low / block_m), math.ceil(high / block_m)) for low, high in ((west, east), (south, north))
        )
        for block in product(columns, rows):
            blocks[block].append(sheet)
    return dict(sorted(blocks.items()))


def _cut(pixels: Any, across: int, block: tuple[int, int]) -> tuple[Any, Any]:
    """The cells and the pixels of those chips that mostly have data. Their gaps take their band's mean."""
    bands, side_px = len(pixels), pixels.shape[-1] // across
    chips = (
        pixels.reshape(bands, across, side_px, across, side_px)
        .transpose(1, 3, 0, 2, 4)
        .reshape(-1, bands, side_px, side_px)
    )
    down, along = np.divmod(np.arange(across**2), across)
    cells = np.column_stack([block[0] * across + along, (block[1] + 1) * across - 1 - down])
    has_data = np.isfinite(chips)
    is_kept = has_data.all(axis=1).mean(axis=(1, 2)) >= LEAST_DATA_SHARE
    chips, has_data = chips[is_kept], has_data[is_kept]
    return cells[is_kept], np.where(has_data, chips, chips.mean(axis=(2, 3), keepdims=True, where=has_data))


class Embedded:
    """The chips of some imagery. A block is stored under a digest of its pixels and encoder, to be done once."""

    def __init__(self, mosaic: Mosaic, grid: Grid, encoder: Encoder | None) -> None:
        self.grid, self.count, self._files = grid, 0, list[Path]()
        self._encoder, self._colours = encoder, [mosaic.bands.index(name) for name in mosaic.colours]
        self._folder = settings.home_dir() / "embeddings"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._computed = 0
        side_px = encoder.side_px if encoder else _side_for_statistics(mosaic, grid)
        across = max(BLOCK_PX // side_px, 1)
        block_m = across * grid.chip_m
        blocks = _blocks(mosaic, grid, block_m)
        progress.tell(f"Cutting chips of {grid.chip_m:g} m")
        with progress.counting(" blocks", len(blocks)) as advance:
            for (column, row), sheets in blocks.items():
                box = (column * block_m, row * block_m, (column + 1) * block_m, (row + 1) * block_m)
                self._add(*_cut(mosaic.read(sheets, grid.srid, box, across * side_px), across, (column, row)))
                advance(1)
        if not self.count:
            raise MetrazError(f"the imagery fills no chip of {grid.chip_m:g} m. Give a smaller --chip-size.")
        if encoder:
            stored = self.count - self._computed
            progress.tell(f"{self.count:,} chips: {self._computed:,} embeddings computed, {stored:,} were stored")

    def _embeddings(self, chips: Any) -> Any:
        if not self._encoder:
            return np.empty((len(chips), 0), np.float32)
        return self._encoder.embed(np.ascontiguousarray(chips[:, self._colours].clip(0, 1)))

    def _add(self, cells: Any, chips: Any) -> None:
        if not len(cells):
            return
        encoder_digest = self._encoder.digest if self._encoder else "no encoder"
        digest = hashlib.sha256(f"{encoder_digest} {self._colours}".encode() + cells.tobytes())
        digest.update(np.ascontiguousarray(chips))
        file = self._folder / f"{digest.hexdigest()[:32]}.npz"
        if not file.exists():
            statistics = np.hstack([chips.mean(axis=(2, 3)), chips.std(axis=(2, 3))])
            embeddings = self._embeddings(chips)
            # Whole or not at all, should the command be stopped, or another one be running.
            np.savez(draft := file.with_suffix(f".{os.getpid()}.npz"), **Chips(cells, statistics, embeddings)._asdict())
            draft.replace(file)
            self._computed += len(cells)
        self._files.append(file)
        self.count += len(cells)

    def __iter__(self) -> Iterator[Chips]:
        for file in self._files:
            with np.load(file) as stored:
                yield Chips(**stored)
