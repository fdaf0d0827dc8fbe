"""Fits the hidden construction of a LoD2 house on solids built from the designs' dimensions."""

import math

import numpy as np

from metraz_core.floors import PLINTH_M, STOREY_M, Construction, floor_areas_m2
from metraz_core.norms import DEFAULT_NORM
from metraz_core.runtime import Floats
from metraz_core.shells import Shells
from metraz_training.houses import House, column
from metraz_training.solids import house_faces, solid_wkb

# The workbook gives no eaves. The roof's outer face is put this far above the knee wall, or above a
# bungalow's ceiling, which gives the designs about their usual pitches (33° for one storey, 43° for two).
EAVES_ABOVE_KNEE_WALL_M = 0.3


def eaves_m(design: House) -> float:
    knee_wall_m = design.knee_wall_m if design.storeys > 1 else 0
    return PLINTH_M + STOREY_M[1] + knee_wall_m + EAVES_ABOVE_KNEE_WALL_M


def buildable(designs: list[House]) -> list[House]:
    """Designs that are one box under one gable: no garage, and sides that multiply to the covered area."""
    return [
        design
        for design in designs
        if design.garage_m2 == 0
        and not math.isnan(eaves_m(design))
        and abs(design.length_m * design.width_m / design.covered_m2 - 1) < 0.1
    ]


def design_shells(designs: list[House]) -> Shells:
    """The stated sides often take in the insulation, so they are scaled to the covered area."""
    length_m, width_m, covered_m2 = (column(designs, name) for name in ("length_m", "width_m", "covered_m2"))
    sides_m = np.array([length_m, width_m]) * np.sqrt(covered_m2 / (length_m * width_m))
    solids = [
        solid_wkb(house_faces(length, width, eaves_m(design), design.height_m, "gable"))
        for design, length, width in zip(designs, *sides_m, strict=True)
    ]
    return Shells(solids, covered_m2, 2 * sides_m.sum(axis=0))


def lod2_area_m2(shells: Shells, storeys: Floats, construction: Construction) -> Floats:
    area: Floats = floor_areas_m2(shells, storeys, DEFAULT_NORM, construction).sum(axis=1)
    return area


def fit_construction(designs: list[House]) -> Construction:
    shells, storeys, usable_m2 = (
        design_shells(designs),
        column(designs, "storeys"),
        column(designs, "usable_m2"),
    )

    def error(construction: Construction, storeys: Floats) -> float:
        return float(np.mean(np.abs(lod2_area_m2(shells, storeys, construction) / usable_m2 - 1)))

    def with_partitions(build_up_m: float) -> Construction:
        share = np.median(usable_m2 / lod2_area_m2(shells, storeys, Construction(build_up_m, 1, 0)))
        return Construction(build_up_m, round(float(share), 4), 0)

    best = min(map(with_partitions, (0.1, 0.2, 0.3, 0.4, 0.5)), key=lambda fit: error(fit, storeys))
    lofts = (best._replace(lived_in_share=percent / 100) for percent in range(10, 55, 5))
    return min(lofts, key=lambda fit: error(fit, storeys * np.nan))
