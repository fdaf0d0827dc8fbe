"""The ResNet's ONNX graph, whose last stage is rewritten for speed."""

import numpy as np
import pytest

from metraz_core.runtime import open_session
from metraz_training.fabric import resnet


def random_weights(kernel_sides):
    """Two blocks in each stage, with convolutions of these sides."""
    random, weights = np.random.default_rng(0), {}

    def add(convolution, norm, inputs, outputs, side):
        weights[f"{convolution}.weight"] = random.normal(0, 0.2, (outputs, inputs, side, side))
        for part in ("weight", "bias", "running_mean", "running_var"):
            weights[f"{norm}.{part}"] = random.uniform(0.5, 1, outputs)

    add("conv1", "bn1", 3, 4, 7)
    for stage in range(1, 5):
        width = 4 + stage
        add(f"layer{stage}.0.downsample.0", f"layer{stage}.0.downsample.1", width - 1, width, 1)
        for block in range(2):
            for layer, side in enumerate(kernel_sides, 1):
                inputs = width - 1 if (block, layer) == (0, 1) else width
                add(f"layer{stage}.{block}.conv{layer}", f"layer{stage}.{block}.bn{layer}", inputs, width, side)
    return weights


@pytest.mark.parametrize("kernel_sides", [(3, 3), (1, 3, 1)], ids=["plain", "bottleneck"])
def test_the_last_stage_as_matrices_gives_what_convolutions_give(monkeypatch, kernel_sides):
    weights = random_weights(kernel_sides)
    chips = {"chips": np.random.default_rng(1).random((5, 3, 64, 64), np.float32)}
    with_matrices = resnet.resnet_to_onnx(weights)
    monkeypatch.setattr(resnet, "LAST_STAGE", "no stage")
    with_convolutions = resnet.resnet_to_onnx(weights)
    assert b"MatMul" in with_matrices and b"MatMul" not in with_convolutions
    (found,), (expected,) = (open_session(each).run(None, chips) for each in (with_matrices, with_convolutions))
    assert expected.shape == (5, 6 + 7 + 8) and expected[:, -8:].std(axis=0).max() > 1e-3
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)
