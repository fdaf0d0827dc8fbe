"""Gradient-boosted trees for the heights that no source measured."""

from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from metraz_core.intervals import CONFIDENCE
from metraz_core.runtime import Floats, open_model
from metraz_training.graph import IR_VERSION, OPSET
from metraz_training.height_features import BATCH_BUILDINGS, FEATURE_COUNT, Flags, Neighbourhoods

MOST_FITTED = 12_000
BLOCK_M = 500
LOWEST_M = 2.0
BOOSTING = {"max_iter": 200, "learning_rate": 0.07}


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


def _trees(model: Any, output: str, scale: float) -> Any:
    """scikit-learn has no public view of these trees, so a test holds the graph equal to its predictions."""
    trees = [predictors[0].nodes for predictors in model._predictors]
    nodes = np.concatenate(trees)
    tree = np.repeat(np.arange(len(trees)), list(map(len, trees)))
    number, leaf = np.concatenate([np.arange(len(each)) for each in trees]), nodes["is_leaf"] == 1
    return helper.make_node(
        "TreeEnsembleRegressor",
        ["features"],
        [output],
        domain="ai.onnx.ml",
        n_targets=1,
        base_values=[model._baseline_prediction.item() * scale],
        nodes_treeids=tree.tolist(),
        nodes_nodeids=number.tolist(),
        nodes_featureids=nodes["feature_idx"].tolist(),
        nodes_modes=np.where(leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_values_as_tensor=numpy_helper.from_array(nodes["num_threshold"].astype(np.float64)),
        nodes_truenodeids=nodes["left"].tolist(),
        nodes_falsenodeids=nodes["right"].tolist(),
        nodes_missing_value_tracks_true=nodes["missing_go_to_left"].tolist(),
        target_treeids=tree[leaf].tolist(),
        target_nodeids=number[leaf].tolist(),
        target_ids=[0] * int(leaf.sum()),
        target_weights=(nodes["value"][leaf] * scale).tolist(),
    )


def to_onnx(heights: Any, misses: Any, multiple: float) -> bytes:
    """The output has two columns: the height, and how far from it 90% of true heights lie."""
    nodes = [
        _trees(heights, "height", 1),
        _trees(misses, "reach", multiple),
        helper.make_node("Concat", ["height", "reach"], ["output"], axis=1),
    ]
    features = helper.make_tensor_value_info("features", TensorProto.DOUBLE, ["rows", heights.n_features_in_])
    graph = helper.make_graph(
        nodes, "heights", [features], [helper.make_tensor_value_info("output", TensorProto.FLOAT, ["rows", 2])]
    )
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", 3)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION).SerializeToString())


# On a busy machine, the boosting's threads wait on each other and take ten times as long.
@threadpool_limits.wrap(1)
def fit_height_model(town: Neighbourhoods, known: Flags) -> bytes:
    features, height_m, held_out, setting = _examples(town, known)
    # A column with nothing in it cannot be binned.
    features[:, np.isnan(features[~held_out]).all(axis=0) | np.isnan(features[held_out]).all(axis=0)] = 0
    options = {"early_stopping": False, "random_state": 0, "max_bins": 63}
    heights = HistGradientBoostingRegressor(
        loss="absolute_error", max_features=0.3, max_leaf_nodes=63, min_samples_leaf=40, **options
    )
    # The size of the error is learned from a quick fit, on buildings that it has not seen.
    heights.set_params(max_iter=50, learning_rate=0.2).fit(features[~held_out], height_m[~held_out])
    miss_m = np.abs(height_m[held_out] - heights.predict(features[held_out]))
    heights.set_params(**BOOSTING).fit(features, height_m)
    misses = HistGradientBoostingRegressor(
        max_iter=30, max_depth=2, min_samples_leaf=max(len(miss_m) // 20, 20), **options
    )
    misses.fit(features[held_out], miss_m)
    scaled = miss_m / np.maximum(misses.predict(features[held_out]), 0.05)
    # The interval must hold in each setting by itself.
    multiple = max(np.quantile(scaled[setting[held_out] == each], CONFIDENCE) for each in np.unique(setting[held_out]))
    return to_onnx(heights, misses, float(multiple))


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
    height_m, reach_m = np.vstack(
        [model(town.features(batch, known)) for batch in np.array_split(rows, len(rows) // BATCH_BUILDINGS + 1)]
    ).T
    return np.maximum(height_m, LOWEST_M).astype(float), np.maximum(reach_m, 0.3).astype(float)
