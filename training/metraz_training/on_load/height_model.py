"""Gradient-boosted trees for the heights that no source measured."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from metraz_core.intervals import CONFIDENCE
from metraz_core.runtime import Floats, open_model
from metraz_training.on_load.graph import IR_VERSION, OPSET
from metraz_training.on_load.height_features import FEATURE_COUNT, Flags, Neighbourhoods, batches

MOST_FITTED = 12_000
BLOCK_M = 500
LOWEST_M = 2.0
# On a busy machine, a fit's own threads wait on each other and take ten times as long.
BINS = {"max_bin": 63, "nthread": 1}
HEIGHT_TREES = {
    "objective": "reg:absoluteerror",
    "grow_policy": "lossguide",
    "max_depth": 0,
    "max_leaves": 48,
    "min_child_weight": 20,
    "colsample_bytree": 0.3,
}


def block_fold(places: Floats, folds: int, shift_m: float = 0) -> Floats:
    """Neighbouring blocks fall in different folds."""
    return (places + shift_m) // BLOCK_M @ [1, 2] % folds


def _examples(town: Neighbourhoods, known: Flags) -> tuple[Floats, Floats, Flags, Floats]:
    """Features, heights, which are held out, and each one's setting.

    A building is seen as a gap among measured ones (0), with its whole block unmeasured, as on a new estate (1),
    and now and then with no height known at all, as in a county that borrows the model (2).
    """
    random = np.random.default_rng(0)
    rows = np.sort(random.permutation(np.flatnonzero(known))[:MOST_FITTED])
    fold = block_fold(town.places, 3, BLOCK_M / 3)
    blocks = ((1, rows[fold[rows] == each], known & (fold != each)) for each in range(3))
    groups = [group for group in ((0, rows, known), *blocks, (2, rows[::3], known & False)) if len(group[1])]
    examples = np.concatenate([group for _, group, _ in groups])
    setting = np.concatenate([np.full(len(group), float(setting)) for setting, group, _ in groups])
    # Held out by place, or the trees would know each held-out building's street.
    places, place = np.unique(town.places // 250, axis=0, return_inverse=True)
    held_out = random.permutation(len(places))[place] % 5 == 0
    if not 0.1 < held_out[rows].mean() < 0.4:
        held_out = random.random(town.count) < 0.2
    features = np.vstack([town.features(group, seen) for _, group, seen in groups])
    return features, town.buildings.height_m[examples], held_out[examples], setting


def boost(features: Floats, target: Floats, rounds: int, **settings: Any) -> Any:
    import xgboost

    return xgboost.train(
        BINS | settings, xgboost.QuantileDMatrix(features, target, max_bin=BINS["max_bin"], nthread=1), rounds
    )


def _trees(booster: Any, output: str, scale: float) -> Any:
    learner = json.loads(booster.save_raw("json"))["learner"]
    trees = learner["gradient_booster"]["model"]["trees"]
    left, right, feature, number, missing_left = (
        np.concatenate([tree[field] for tree in trees])
        for field in ("left_children", "right_children", "split_indices", "split_conditions", "default_left")
    )
    sizes = [len(tree["left_children"]) for tree in trees]
    tree, node = np.repeat(np.arange(len(trees)), sizes), np.concatenate(list(map(np.arange, sizes)))
    # A leaf keeps its value where a branch keeps its threshold.
    leaf, number = left < 0, number.astype(np.float32).astype(float)
    return helper.make_node(
        "TreeEnsembleRegressor",
        ["features"],
        [output],
        domain="ai.onnx.ml",
        n_targets=1,
        base_values=[float(learner["learner_model_param"]["base_score"].strip("[]")) * scale],
        nodes_treeids=tree.tolist(),
        nodes_nodeids=node.tolist(),
        nodes_featureids=feature.tolist(),
        nodes_modes=np.where(leaf, "LEAF", "BRANCH_LT").tolist(),
        nodes_values_as_tensor=numpy_helper.from_array(number),
        nodes_truenodeids=np.maximum(left, 0).tolist(),
        nodes_falsenodeids=np.maximum(right, 0).tolist(),
        nodes_missing_value_tracks_true=missing_left.tolist(),
        target_treeids=tree[leaf].tolist(),
        target_nodeids=node[leaf].tolist(),
        target_ids=[0] * int(leaf.sum()),
        target_weights=(number[leaf] * scale).tolist(),
    )


def to_onnx(heights: Any, misses: Any, multiple: float) -> bytes:
    """The output has two columns: the height, and how far from it 90% of true heights lie."""
    nodes = [
        _trees(heights, "height", 1),
        _trees(misses, "reach", multiple),
        helper.make_node("Concat", ["height", "reach"], ["output"], axis=1),
    ]
    features = helper.make_tensor_value_info("features", TensorProto.DOUBLE, ["rows", heights.num_features()])
    graph = helper.make_graph(
        nodes, "heights", [features], [helper.make_tensor_value_info("output", TensorProto.FLOAT, ["rows", 2])]
    )
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", 3)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION).SerializeToString())


def fit_height_model(town: Neighbourhoods, known: Flags) -> bytes:
    features, height_m, held_out, setting = _examples(town, known)
    with ThreadPoolExecutor(1) as beside:
        heights = beside.submit(boost, features, height_m, 200, eta=0.06, **HEIGHT_TREES)
        # The size of the error is learned from a quick fit, on buildings that it has not seen.
        quick = boost(features[~held_out], height_m[~held_out], 50, eta=0.2, **HEIGHT_TREES)
        miss_m = np.abs(height_m[held_out] - quick.inplace_predict(features[held_out]))
        misses = boost(
            features[held_out], miss_m, 30, eta=0.1, max_depth=2, min_child_weight=max(len(miss_m) // 20, 20)
        )
    scaled = miss_m / np.maximum(misses.inplace_predict(features[held_out]), 0.05)
    # The interval must hold in each setting by itself.
    multiple = max(np.quantile(scaled[setting[held_out] == each], CONFIDENCE) for each in np.unique(setting[held_out]))
    return to_onnx(heights.result(), misses, float(multiple))


def is_height_model(onnx: bytes) -> bool:
    """Whether a user's file is trees over our features and nothing else, so that it can reach no other file."""
    try:
        model = ModelProto.FromString(onnx)
        nodes = model.graph.node
        return (
            [node.op_type for node in nodes] == ["TreeEnsembleRegressor", "TreeEnsembleRegressor", "Concat"]
            and not (model.functions or model.graph.initializer or model.graph.sparse_initializer)
            and not any(attribute.t.external_data for node in nodes for attribute in node.attribute)
            and open_model(onnx)(np.zeros((1, FEATURE_COUNT))).shape == (1, 2)
        )
    except Exception:  # the errors of protobuf and onnxruntime share no base class
        return False


def infer_heights(model: Any, town: Neighbourhoods, unknown: Flags, known: Flags) -> tuple[Floats, Floats]:
    """Heights of the `unknown` buildings, and the half-widths of their 90% intervals."""
    rows = np.flatnonzero(unknown)
    height_m, reach_m = np.vstack([model(town.features(batch, known)) for batch in batches(rows)]).T
    # Where the source measures in whole metres, tenths would claim a precision that nothing here has.
    if known.any() and not np.any(town.buildings.height_m[known] % 1):
        height_m = height_m.round()
    return np.maximum(height_m, LOWEST_M).astype(float), np.maximum(reach_m, 0.3).astype(float)
