"""One run of `metraz fabric --imagery`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas
from rasterio.warp import transform_bounds

from metraz import progress
from metraz.db import arrays
from metraz.db.connection import Connection
from metraz.db.facts import database_srid
from metraz.errors import MetrazError
from metraz.fabric import store
from metraz.fabric.imagery import chip_types
from metraz.fabric.imagery.chip_types import TypeMap
from metraz.fabric.imagery.chips import Embedded, Grid, pixels_across
from metraz.fabric.imagery.encoders import USUAL_ENCODER, Encoder
from metraz.fabric.imagery.inputs import ChipTable, fit_recipe
from metraz.fabric.imagery.rasters import Mosaic
from metraz.fabric.imagery.stored_classifier import StoredClassifier
from metraz.fabric.overlays import LabelSource
from metraz_training.evaluation.table import Table

# The paper's: 25 pixels of Sentinel-2.
USUAL_CHIP_M = 250
# A narrower chip has no texture for the encoder to see, and its embedding only adds noise.
LEAST_TEXTURED_CHIP_PX = 5
BUILDINGS_IN = """
    select id, st_x(point) as x, st_y(point) as y from metraz.derived_buildings, st_pointonsurface(geom) as point
    where geom && st_makeenvelope(%s, %s, %s, %s, metraz.srid()) and (%s = '{}'::text[] or county = any (%s))
"""


class ImageryRequest(NamedTuple):
    files: list[Path]
    bands: list[str]
    nodata: float | None
    # In place of the files' own.
    srid: int | None
    chip_m: float | None
    encoder: str | None
    # statistics, embeddings or both. None leaves it to the size of the pixels.
    used: str | None
    with_location: bool
    # It settles the grid, the encoder and the inputs.
    classifier: StoredClassifier | None


def _encoder_of(stored: StoredClassifier, given: str | None) -> Encoder:
    encoder = Encoder(given or stored.encoder_name)
    if encoder.digest != stored.encoder_digest:
        raise MetrazError(f"the classifier learned from the encoder {stored.encoder_name}. Give that with --encoder.")
    return encoder


class Imagery:
    """Opening it checks the files, and the encoder if one is needed. No chip is cut until `embed` is called."""

    def __init__(self, request: ImageryRequest) -> None:
        self._request, self.classifier = request, request.classifier
        stored = request.classifier
        self._mosaic = Mosaic(request.files, request.bands, request.srid, request.nodata)
        self._encoder: Encoder | None = None
        if stored:
            self.grid = stored.first_map.grid
            self._match_bands(stored)
            if stored.recipe.with_embeddings:
                self._encoder = _encoder_of(stored, request.encoder)
        else:
            self.grid = Grid(self._mosaic.usual_srid(), request.chip_m or USUAL_CHIP_M)
            self._used = request.used or self._usual_inputs()
            if self._used != "statistics":
                self._encoder = Encoder(request.encoder or USUAL_ENCODER)
        self._tell_bands()

    def _tell_bands(self) -> None:
        told = f"Using the bands {', '.join(self._mosaic.bands)}"
        if self._encoder:
            told += f", with {', '.join(self._mosaic.colours)} for red, green and blue"
        progress.tell(told)

    def _match_bands(self, stored: StoredClassifier) -> None:
        if set(stored.bands) <= set(self._mosaic.bands) and not self._request.bands:
            self._mosaic.use(stored.bands, stored.colours)
        if len(self._mosaic.bands) != len(stored.bands):
            raise MetrazError(
                f"the classifier learned from the bands {', '.join(stored.bands)}. Name their like with --bands."
            )

    def _usual_inputs(self) -> str:
        if pixels_across(self._mosaic, self.grid) >= LEAST_TEXTURED_CHIP_PX:
            return "both"
        progress.tell(f"A chip is under {LEAST_TEXTURED_CHIP_PX} pixels wide, so only its bands' statistics are used")
        return "statistics"

    def embed(self) -> ChipTable:
        request, embedded = self._request, Embedded(self._mosaic, self.grid, self._encoder)
        if request.classifier:
            self._recipe = request.classifier.recipe
        else:
            self._recipe = fit_recipe(embedded, self._used, with_location=request.with_location)
        return ChipTable(embedded, self._recipe)

    def learn(
        self, table: ChipTable, labels: LabelSource, *, is_ordered: bool
    ) -> tuple[TypeMap, StoredClassifier, Table]:
        """A labelled chip keeps its label in the map."""
        given = chip_types.labels_of_chips(labels, table)
        examples, scores = chip_types.learn(table, given, is_ordered=is_ordered)
        predicted = TypeMap(self.grid, labels.names, table.cells, examples.types_of(table))
        name, digest = (self._encoder.name, self._encoder.digest) if self._encoder else ("", "")
        bands, colours = self._mosaic.bands, self._mosaic.colours
        stored = StoredClassifier(name, digest, bands, colours, self._recipe, examples, predicted)
        return predicted._replace(types=np.where(given >= 0, given, predicted.types)), stored, scores


def buildings_under(db: Connection, table: ChipTable, counties: list[str]) -> tuple[Any, Any]:
    """Their ids, and the row of the chip over each."""
    srid, chip_m = database_srid(db), table.grid.chip_m
    corners = np.r_[table.cells.min(axis=0), table.cells.max(axis=0) + 1] * chip_m
    box = np.nan_to_num(transform_bounds(f"EPSG:{table.grid.srid}", f"EPSG:{srid}", *corners), posinf=0, neginf=0)
    found = arrays.read_columns(db, BUILDINGS_IN, [*box.tolist(), counties, counties])
    rows = table.rows_at(found["x"], found["y"], srid)
    return found["id"][rows >= 0].astype(np.int64), rows[rows >= 0]


def type_buildings(db: Connection, found: TypeMap, under: tuple[Any, Any], counties: list[str]) -> None:
    """Each takes its chip's type. With none under the imagery, the stored types stay."""
    ids, rows = under
    if not len(ids):
        return

    def typed() -> Iterator[tuple[Any, Any]]:
        unmeasured = dict.fromkeys(("cell_area_m2", "building_shared_wall_share"), np.nan)
        yield pandas.DataFrame(unmeasured, index=pandas.Index(ids, name="id")), found.types[rows]

    store.store_types(db, found.names, typed(), counties, are_branches=False)
    progress.tell(f"{len(ids):,} buildings have taken their chips' types")
