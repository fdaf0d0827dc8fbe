"""Runs the shipped ONNX models."""

import json
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Model = Callable[[Floats], Floats]

MODELS_DIR = Path(__file__).parent / "models"


def open_session(onnx: bytes, threads: int = 1) -> Any:
    # Must be set before the import, or newer wheels report usage to their maker.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # PostgreSQL's processes are single-threaded, and it runs its own parallel workers.
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    return onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])


def open_model(onnx: bytes) -> Model:
    """A function from a matrix with one row for each building to the model's output."""
    session = open_session(onnx)
    return lambda features: session.run(["output"], {"features": features})[0]


@cache
def shipped_row_model(name: str, feature_count: int) -> Callable[..., float]:
    """For one building at a time. Its input and output stay bound, which saves a fifth of each run."""
    session = open_session((MODELS_DIR / f"{name}.onnx").read_bytes())
    features, output = np.zeros((1, feature_count)), np.zeros((1, 1))
    binding = session.io_binding()
    binding.bind_cpu_input("features", features)
    binding.bind_output("output", "cpu", 0, np.float64, output.shape, output.ctypes.data)
    row = features[0]

    def run(*values: float | None) -> float:
        row[:] = values
        session.run_with_iobinding(binding)
        return output.item()

    return run


@cache
def shipped_model(name: str) -> Model:
    return open_model((MODELS_DIR / f"{name}.onnx").read_bytes())


@cache
def shipped_numbers(name: str) -> Any:
    return json.loads((MODELS_DIR / f"{name}.json").read_text())
