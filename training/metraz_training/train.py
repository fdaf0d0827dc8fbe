"""Rebuilds the shipped models."""

import json
from collections.abc import Iterator

from metraz_core.area import PRUNED_MODELS, describe_houses
from metraz_core.paper import INPUT_COUNTS
from metraz_training.area_fit import fit_level, fit_shape
from metraz_training.attic_model import fit_attic_evidence
from metraz_training.data import PublicData
from metraz_training.houses import column
from metraz_training.lod1_model import Lod1GapModel
from metraz_training.lod2_model import buildable, fit_construction
from metraz_training.on_load.graph import pruned
from metraz_training.paper_models import fit_paper_model, paper_split
from metraz_training.spreads import fit_spreads, left_out_estimates, left_out_models


def _json(numbers: dict[str, float]) -> bytes:
    return json.dumps(numbers, indent=2).encode() + b"\n"


def train_models(data: PublicData) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file."""
    shape = fit_shape(data.designs)
    area_model = fit_level(shape, data.koszalin).to_onnx()
    yield "usable_area.onnx", area_model
    for (has_height, has_storeys), name in PRUNED_MODELS.items():
        # One with a box and one without, so that both branches stay.
        outlines = {"perimeter_m": 42, "hull_m2": 105, "width_m": [9, None]}
        example = describe_houses([100, 100], has_height * 8 or None, has_storeys * 2 or None, **outlines)
        yield f"{name}.onnx", pruned(area_model, example)
    estimates = left_out_estimates(left_out_models(shape, data.koszalin), data.koszalin)
    yield "usable_area_spreads.json", _json(fit_spreads(column(data.koszalin, "usable_m2"), estimates))
    yield "attic_evidence.onnx", fit_attic_evidence(data.designs)
    yield "lod2_construction.json", _json(fit_construction(buildable(data.designs))._asdict())
    split = paper_split(data.first_sheet)
    for name in INPUT_COUNTS:
        yield f"paper_{name}.onnx", fit_paper_model(name, split)[0]
    if roofs := data.dutch_roofs:
        yield "lod1_gap.onnx", Lod1GapModel().fit(roofs.houses, roofs.gap_m).to_onnx()
