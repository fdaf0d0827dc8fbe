"""The gap between a LoD1 top and the ridge, learned from Dutch houses for which 3DBAG gives both.

In Poland, where roofs are less steep, it is brought to the level that is reported for Polish houses.
"""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyogrio.raw
import shapely
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import QuantileRegressor

from metraz_core.runtime import Floats, open_model
from metraz_training.on_load.graph import Tensor, op, to_onnx

ROOFS_FILE = "nl_3dbag_roof_heights.gpkg"
CREDIT = "Trained on 3DBAG, © 3DBAG by tudelft3d and 3DGI, CC BY 4.0."

HEIGHT_KNOTS_M = np.array([3.0, 4.5, 6.0, 7.5, 9.0])
# The least and greatest gap seen on 36 Polish houses that have both a LoD1 and a LoD2 model.
POLISH_GAP_M = (0.6, 3.0)
# The medians of those 36, and of 48 others, are 1.9 and 1.6 m.
POLISH_MEDIAN_GAP_M = 1.7
# Typical Polish houses of one and of two recorded storeys.
POLISH_HOUSES = np.array([[5.8, 110, 44, 0], [8.5, 110, 44, 0]])
# A judgement: half of what sets one Dutch roof apart from another holds in Poland.
SHAPE_CARRIED_OVER = 0.5


class RoofSample(NamedTuple):
    houses: Floats  # LoD1 height, covered area, perimeter, and 1 in Poland
    gap_m: Floats
    block: Floats


def read_dutch_houses(path: Path) -> RoofSample:
    """Pitched roofs on footprints of 40 to 300 m², each with the 500 m block it stands in."""
    meta, _, wkb, values = pyogrio.raw.read(path)
    fields = dict(zip(meta["fields"], values, strict=True))
    outlines = shapely.from_wkb(wkb)
    covered_m2 = shapely.area(outlines)
    height_m = fields["h_dak_50p"] - fields["h_maaiveld"]
    keep = (fields["dak_type"] == "slanted") & (covered_m2 >= 40) & (covered_m2 <= 300) & (height_m > 0)
    return RoofSample(
        np.column_stack([height_m, covered_m2, shapely.length(outlines), np.zeros(len(outlines))])[keep],
        (fields["h_dak_max"] - fields["h_dak_50p"])[keep],
        (shapely.get_coordinates(shapely.centroid(outlines)) // 500 @ [10_000, 1])[keep],
    )


class Lod1GapModel(RegressorMixin, BaseEstimator):
    """Median regression, piecewise linear in height, with slopes that vary with the footprint's size."""

    @staticmethod
    def _terms(height: Tensor, covered: Tensor, perimeter: Tensor) -> Tensor:
        ramps = (height - HEIGHT_KNOTS_M).clip(0, 1.5)
        size = op("Log", covered.clip(40, 300) / 100)
        raggedness = (perimeter / op("Sqrt", covered)).clip(4, 6) - 4
        return op("Concat", ramps, ramps * size, size, raggedness, axis=1)

    def _gap_m(self, houses: Tensor) -> Tensor:
        height, covered, perimeter, is_in_poland = houses.columns(4)
        gap = (self._terms(height, covered, perimeter) @ self.weights_ + self.intercept_).clip(*POLISH_GAP_M)
        polish_gap = (gap / self.typical_gap_m_) ** SHAPE_CARRIED_OVER * POLISH_MEDIAN_GAP_M
        gap = op("Where", op("Equal", is_in_poland, 1), op("Min", gap, polish_gap), gap)
        # Garages, sheds, blocks and halls mostly have flat roofs, so the gap fades out beyond a house's size.
        limits = (height - 2.3, (height * -1 + 16) / 4, (covered - 10) / 15, (covered * -1 + 1000) / 500)
        return gap * op("Min", *limits).clip(0, 1)

    def fit(self, houses: Floats, gap_m: Floats) -> Self:
        terms_of = open_model(to_onnx(lambda x: self._terms(*x.columns(4)[:3]), 4))
        line = QuantileRegressor(alpha=1e-3).fit(terms_of(houses), gap_m)
        self.weights_, self.intercept_ = line.coef_[:, None], float(line.intercept_)
        self.typical_gap_m_ = float(line.predict(terms_of(POLISH_HOUSES)).mean())
        return self

    def to_onnx(self) -> bytes:
        return to_onnx(self._gap_m, 4, CREDIT)

    def predict(self, houses: Floats) -> Floats:
        return open_model(self.to_onnx())(houses)[:, 0]
