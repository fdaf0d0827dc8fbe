"""How much better an attic explains a house's height, width and roof than a bungalow's bare roof does."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from metraz_core.area import COLUMN_COUNT, HEIGHT, ROOF_MIDDLE, STOREYS
from metraz_core.heights import roof_middle_m
from metraz_core.runtime import Floats, open_model
from metraz_training.area_model import STOREY_M, Inputs, read_outline
from metraz_training.houses import CREDIT, House, family_weights, features
from metraz_training.lod2_model import eaves_m
from metraz_training.on_load.graph import Tensor, op, to_onnx

# A 3D model starts at the lowest ground, so it is this much higher than the design, give or take that much.
MODEL_EXCESS_M, MODEL_ERROR_M = 0.2, 0.4
COPIES = 5
# No house's shape proves more than about 150 to 1.
STRONGEST_EVIDENCE = 5
# The places of the terms.
WIDTH, RIDGE, MIDDLE = range(3)


def _terms(house: Inputs) -> Tensor:
    """The width, and how far the ridge and the roof's middle lie above the top recorded floor."""
    below_m = (house.storeys - 1) * STOREY_M
    width_m = read_outline(house).width_m.clip(6, 14)
    return op("Concat", width_m, house.height_m - below_m, house.roof_middle_m - below_m, axis=1)


def _as_modelled_with_one_storey(designs: list[House]) -> Floats:
    """Several copies of each, with the errors of a 3D model. An unknown knee wall is drawn from the known ones."""
    random = np.random.default_rng(0)
    knee_walls_m = [design.knee_wall_m for design in designs if design.storeys == 2 and design.knee_wall_m > 0]
    copies = [
        design if design.knee_wall_m >= 0 else replace(design, knee_wall_m=random.choice(knee_walls_m))
        for design in designs * COPIES
    ]
    houses = features(copies)
    roof_types = [design.roof_type for design in copies]
    houses[:, ROOF_MIDDLE] = roof_middle_m(houses[:, HEIGHT], list(map(eaves_m, copies)), roof_types)
    houses[:, STOREYS] = 1
    houses[:, [HEIGHT, ROOF_MIDDLE]] += random.normal(MODEL_EXCESS_M, MODEL_ERROR_M, (len(houses), 1))
    return houses


def fit_attic_evidence(designs: list[House]) -> bytes:
    """The log odds of an attic, less those that the width alone gives.

    Catalogues favour attics on small footprints, but small bungalows abound, so size by itself must be no evidence.
    """
    pitched = [design for design in designs if design.roof_type != "flat"]
    terms_of = open_model(to_onnx(lambda houses: _terms(Inputs(*houses.columns(COLUMN_COUNT))), COLUMN_COUNT))
    terms = terms_of(_as_modelled_with_one_storey(pitched))
    has_attic = np.tile([design.storeys == 2 for design in pitched], COPIES)
    weights = np.tile(family_weights(pitched), COPIES)

    def log_odds(known: Tensor, *used: int) -> Tensor:
        """By a logistic regression on some of the terms."""
        line = LogisticRegression().fit(terms[:, used], has_attic, weights)
        slopes = np.zeros((terms.shape[1], 1))
        slopes[used, :] = line.coef_.T
        return known @ slopes + line.intercept_

    def evidence(houses: Tensor) -> Tensor:
        house = Inputs(*houses.columns(COLUMN_COUNT))
        known = _terms(house).or_else(0)
        # The roof's middle says how much the roof holds, which the ridge alone only suggests.
        by_ridge, by_middle = log_odds(known, WIDTH, RIDGE), log_odds(known, WIDTH, MIDDLE)
        by_height = op("Where", op("IsNaN", house.roof_middle_m), by_ridge, by_middle)
        gain = op("Where", op("IsNaN", house.height_m), 0, by_height - log_odds(known, WIDTH))
        return gain.clip(-STRONGEST_EVIDENCE, STRONGEST_EVIDENCE)

    return to_onnx(evidence, COLUMN_COUNT, CREDIT)
