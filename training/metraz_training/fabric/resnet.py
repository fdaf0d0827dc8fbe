"""Writes the weights of a timm ResNet as an ONNX encoder, with no PyTorch."""

from itertools import count, product, takewhile
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from metraz_training.on_load.graph import IR_VERSION, OPSET, Graph, Tensor, op

# ImageNet's, which these networks were trained with.
COLOUR_MEANS, COLOUR_SPREADS = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
# A chip has more texture than objects, so the middle stages say as much as the last.
POOLED_STAGES = (2, 3, 4)
# A chip of this side has shrunk to 2 × 2 by the last stage.
SIDE_PX, LAST_STAGE = 64, "layer4"

Weights = dict[str, Any]


def _convolved_2_by_2(features: Tensor, kernel: Any) -> Tensor:
    """A padded 3 × 3 convolution of a 2 × 2 map, as one product of matrices.

    The numbers are the same. But over half of the convolution's work would be on padding, and onnxruntime is slow on
    a map so small.
    """
    outputs, inputs = kernel.shape[:2]
    matrix = np.empty((inputs, 2, 2, outputs, 2, 2), np.float32)
    for row, column in product(range(2), repeat=2):
        # The part of the kernel that lies on the map, when its centre is at this place.
        on_map = kernel[:, :, 1 - row : 3 - row, 1 - column : 3 - column]
        matrix[..., row, column] = on_map.transpose(1, 2, 3, 0)
    flat = op("Flatten", features) @ matrix.reshape(inputs * 4, outputs * 4)
    return op("Reshape", flat, np.array([-1, outputs, 2, 2]))


def _convolved(features: Tensor, weights: Weights, convolution: str, norm: str, stride: int = 1) -> Tensor:
    """With its batch normalisation."""
    kernel = weights[f"{convolution}.weight"]
    if convolution.startswith(LAST_STAGE) and kernel.shape[-1] == 3 and stride == 1:
        convolved = _convolved_2_by_2(features, kernel)
    else:
        convolved = op("Conv", features, kernel, strides=[stride] * 2, pads=[kernel.shape[-1] // 2] * 4)
    return op(
        "BatchNormalization",
        convolved,
        *(weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")),
    )


def _block(features: Tensor, weights: Weights, name: str, stride: int) -> Tensor:
    """Of two convolutions, or of three around a bottleneck. The stride is the first 3 × 3's."""
    layers = 3 if f"{name}.conv3.weight" in weights else 2
    found = features
    for layer in range(1, layers + 1):
        found = _convolved(
            found, weights, f"{name}.conv{layer}", f"{name}.bn{layer}", stride if layer == layers - 1 else 1
        )
        if layer < layers:
            found = op("Relu", found)
    if any(key.startswith(f"{name}.downsample") for key in weights):
        features = _convolved(features, weights, f"{name}.downsample.0", f"{name}.downsample.1", stride)
    return op("Relu", found + features)


def _embedding(chips: Tensor, weights: Weights) -> Tensor:
    means, spreads = (np.array(each, np.float32)[:, None, None] for each in (COLOUR_MEANS, COLOUR_SPREADS))
    features = op("Relu", _convolved((chips - means) / spreads, weights, "conv1", "bn1", stride=2))
    features = op("MaxPool", features, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    pooled = []
    for stage in range(1, 5):
        names = (f"layer{stage}.{number}" for number in count())
        for place, name in enumerate(takewhile(lambda name: f"{name}.conv1.weight" in weights, names)):
            features = _block(features, weights, name, stride=2 if stage > 1 and place == 0 else 1)
        if stage in POOLED_STAGES:
            pooled.append(op("Flatten", op("GlobalAveragePool", features)))
    return op("Concat", *pooled, axis=1)


def resnet_to_onnx(weights: Weights) -> bytes:
    """It raises KeyError for weights of any other network."""
    graph = Graph()
    output = _embedding(Tensor(graph, "chips"), {name: each.astype(np.float32) for name, each in weights.items()})
    chips = helper.make_tensor_value_info("chips", TensorProto.FLOAT, ["chips", 3, SIDE_PX, SIDE_PX])
    embedding = helper.make_tensor_value_info(output.name, TensorProto.FLOAT, ["chips", None])
    body = helper.make_graph(graph.nodes, "resnet", [chips], [embedding], graph.constants)
    return bytes(
        helper.make_model(
            body, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
        ).SerializeToString()
    )
