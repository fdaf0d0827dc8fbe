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


def open_model(onnx: bytes) -> Model:
    """A function from a matrix with one row for each building to the model's output."""
    # Must be set before the import, or newer wheels report usage to their maker.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # PostgreSQL's processes are single-threaded, and it runs its own parallel workers.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])
    return lambda features: session.run(["output"], {"features": features})[0]


@cache
def shipped_model(name: str) -> Model:
    return open_model((MODELS_DIR / f"{name}.onnx").read_bytes())


@cache
def shipped_numbers(name: str) -> Any:
    return json.loads((MODELS_DIR / f"{name}.json").read_text())
