"""Inferred heights on real towns: within each, and with a model fitted on another.

python benchmarks/heights.py FOLDER_WITH_THE_TOWNS
"""

import sys
from pathlib import Path

import numpy as np
import pyogrio.raw
import shapely
from harness import show

from metraz_training.evaluation.heights_inferred import HEADINGS, hidden_height_rows, misses_m, scores
from metraz_training.on_load.height_features import Buildings, Neighbourhoods
from metraz_training.on_load.height_model import fit_height_model

TOWNS = {
    "Rodez": ("fr_rodez_olemps.gpkg", "buildings", "hauteur"),
    "Amersfoort centre": ("nl_amersfoort_centre.gpkg", None, "height"),
    "Paris 11e": ("fr_paris_11.gpkg", None, "hauteur"),
}


def read_town(path: Path, layer: str | None, column: str) -> Neighbourhoods:
    _, _, wkb, (height_m,) = pyogrio.raw.read(path, layer=layer, columns=[column])
    unknown = np.full(len(wkb), np.nan)
    outlines = shapely.make_valid(shapely.from_wkb(wkb))
    return Neighbourhoods(Buildings(outlines, unknown, unknown, np.where(height_m > 0, height_m, np.nan)))


def main(folder: Path) -> None:
    towns = {name: read_town(folder / file, *more) for name, (file, *more) in TOWNS.items()}
    measured = {name: ~np.isnan(town.buildings.height_m) for name, town in towns.items()}
    rows = [(name, *row) for name, town in towns.items() for row in hidden_height_rows(town, measured[name])]
    show("Within a town", ("town", *HEADINGS), rows)

    rows = []
    for source, fitted in towns.items():
        onnx = fit_height_model(fitted, measured[source])
        for name, town in towns.items():
            if name != source:
                known, fifth = measured[name], np.arange(town.count) % 5 == 0
                gaps, blind = (
                    misses_m(onnx, town, known & fifth, known & ~fifth),
                    misses_m(onnx, town, known, known & False),
                )
                rows.append((source, name, *scores(gaps)[::2], *scores(blind)[::2]))
    show(
        "Across towns",
        ("fitted on", "tested on", "every fifth: MAE, m", "covers", "none known: MAE, m", "covers"),
        rows,
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
