"""What the trees are given of a chip: its bands' statistics, its embedding's main components, and its coarse place."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas
from pyproj import Transformer
from sklearn.decomposition import PCA

from metraz.fabric.imagery.chips import Chips, Embedded, Grid
from metraz_training.fabric.typology import USERS_PREFIX

# Labels are few, and trees that chose among hundreds of numbers would mostly fit noise.
COMPONENTS = 16
SAMPLED_CHIPS = 10_000
# The side of a square as large as the paper's cells of H3's level 5.
COARSE_CELL_M = 16_000


class Recipe(NamedTuple):
    """With no `components`, embeddings are left out."""

    with_statistics: bool
    with_location: bool
    centre: Any
    components: Any

    @property
    def with_embeddings(self) -> bool:
        return len(self.components) > 0

    def inputs(self, chips: Chips, grid: Grid) -> Any:
        parts = []
        if self.with_statistics:
            parts.append(chips.statistics)
        if self.with_embeddings:
            parts.append((chips.embeddings - self.centre) @ self.components.T)
        if self.with_location:
            parts.append(grid.centres(chips.cells) // COARSE_CELL_M)
        return np.hstack(parts).astype(np.float32)


def fit_recipe(embedded: Embedded, used: str, *, with_location: bool) -> Recipe:
    """`used` is statistics, embeddings or both. No label has a part in this."""
    if used == "statistics":
        return Recipe(True, with_location, centre=np.empty(0), components=np.empty(0))
    random, share = np.random.default_rng(0), SAMPLED_CHIPS / embedded.count
    sample = np.vstack([chips.embeddings[random.random(len(chips.cells)) < share] for chips in embedded])
    # Imagery that is all alike has no variance to share out.
    with np.errstate(invalid="ignore", divide="ignore"):
        components = PCA(min(COMPONENTS, *sample.shape), random_state=0).fit(sample).components_
    return Recipe(used == "both", with_location, sample.mean(axis=0), components)


class ChipTable:
    """A few dozen numbers for each chip, by its cell."""

    def __init__(self, embedded: Embedded, recipe: Recipe) -> None:
        self.grid = embedded.grid
        parts = [(chips.cells, recipe.inputs(chips, self.grid)) for chips in embedded]
        self.cells, inputs = (np.vstack(each) for each in zip(*parts, strict=True))
        self.inputs = pandas.DataFrame(inputs).add_prefix(f"{USERS_PREFIX}imagery_")
        self._rows = pandas.MultiIndex.from_arrays(self.cells.T)

    def rows_at(self, x: Any, y: Any, srid: int) -> Any:
        """-1 for a place under no chip."""
        places = Transformer.from_crs(srid, self.grid.srid, always_xy=True).transform(np.asarray(x), np.asarray(y))
        cells = self.grid.cells_of(np.nan_to_num(np.array(places), posinf=1e12, neginf=1e12))
        return self._rows.get_indexer(pandas.MultiIndex.from_arrays(cells))

    def in_batches(self, size: int = 50_000) -> Iterator[Any]:
        return (self.inputs.iloc[start : start + size] for start in range(0, len(self.cells), size))


class ImageryFeatures(NamedTuple):
    """Gives each building the inputs of the chip over it, as `Features` does with a user's tiles."""

    table: ChipTable
    srid: int
    path: str = "the imagery"

    def added_to(self, characters: Any) -> Any:
        x, y = (characters.index.get_level_values(axis) for axis in "xy")
        rows = self.table.rows_at(x, y, self.srid)
        return characters.join(self.table.inputs.reindex(rows).set_axis(characters.index))
