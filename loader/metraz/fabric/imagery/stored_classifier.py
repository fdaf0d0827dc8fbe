"""A classifier in a file, for another year's imagery.

It holds the examples and not the trees, which grow the same again in seconds. So it is plain numbers, and
opens in any release of any library.
"""

import json
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from metraz.errors import DamagedFileError
from metraz.fabric.imagery.chip_types import Examples, TypeMap
from metraz.fabric.imagery.chips import Grid
from metraz.fabric.imagery.inputs import Recipe

FORMAT = 1


class StoredClassifier(NamedTuple):
    # Both are empty if it learned from statistics alone.
    encoder_name: str
    encoder_digest: str
    bands: list[str]
    colours: list[str]
    recipe: Recipe
    examples: Examples
    # What it made of the imagery that it learned from.
    first_map: TypeMap


def write_classifier(stored: StoredClassifier, path: Path) -> None:
    recipe, examples, first_map = stored.recipe, stored.examples, stored.first_map
    facts = {
        "format": FORMAT,
        "encoder": [stored.encoder_name, stored.encoder_digest],
        "bands": [stored.bands, stored.colours],
        "inputs": [recipe.with_statistics, recipe.with_location],
        "is_ordered": examples.is_ordered,
        "grid": first_map.grid,
        "names": first_map.names,
    }
    with path.open("wb") as file:
        np.savez_compressed(
            file,
            facts=json.dumps(facts),
            centre=recipe.centre,
            components=recipe.components,
            inputs=examples.inputs,
            classes=examples.classes,
            cells=first_map.cells,
            types=first_map.types,
        )


def read_classifier(path: Path) -> StoredClassifier:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            facts = json.loads(arrays["facts"].item())
            (name, digest), (bands, colours), (with_statistics, with_location) = (
                facts[each] for each in ("encoder", "bands", "inputs")
            )
            recipe = Recipe(with_statistics, with_location, arrays["centre"], arrays["components"])
            examples = Examples(arrays["inputs"], arrays["classes"], facts["is_ordered"])
            first_map = TypeMap(Grid(*facts["grid"]), facts["names"], arrays["cells"], arrays["types"])
    except ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile:
        raise DamagedFileError(f"{path} is not a classifier from `metraz fabric --save-classifier`") from None
    return StoredClassifier(name, digest, bands, colours, recipe, examples, first_map)
