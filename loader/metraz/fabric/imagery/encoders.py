"""The frozen network that turns a chip into numbers. It is read as safetensors or ONNX, and never unpickled."""

import hashlib
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from metraz import progress
from metraz.errors import DownloadError, MetrazError
from metraz_core.runtime import open_session
from metraz_training.fabric.resnet import resnet_to_onnx

USUAL_ENCODER = "timm/resnet18.a1_in1k"
WEIGHTS_FILE = "model.safetensors"
USUAL_SIDE_PX = 64
# Pixels of each colour in one batch, which bounds its memory whatever the encoder's size.
BATCH_PIXELS = 64 * 64 * 64


def _downloaded(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        if isinstance(cached := try_to_load_from_cache(name, WEIGHTS_FILE), str):
            return Path(cached)
        progress.tell(f"Downloading the encoder {name} from Hugging Face")
        return Path(hf_hub_download(name, WEIGHTS_FILE))
    # The client raises its own errors, and those of whichever HTTP library it uses.
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise DownloadError(f"{name} is no file or folder, and Hugging Face did not give it: {cause}") from None


def _file_of(name: str) -> Path:
    path = Path(name).expanduser()
    if not path.is_dir():
        return path if path.exists() or path.suffix in (".onnx", ".safetensors") else _downloaded(name)
    if not (found := [*path.glob("*.onnx"), *path.glob("*.safetensors")]):
        raise MetrazError(f"{path} holds no .onnx or .safetensors file. Pickled weights, such as .pth, are never read.")
    return min(found)


def _as_onnx(path: Path) -> bytes:
    if path.suffix == ".onnx":
        return path.read_bytes()
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    try:
        return resnet_to_onnx(load_file(path))
    except SafetensorError, KeyError, TypeError:
        raise MetrazError(
            f"{path} is not the safetensors of a timm ResNet. Export any other encoder to ONNX."
        ) from None


class Encoder:
    """It takes red, green and blue from 0 to 1, as chips × 3 × height × width."""

    def __init__(self, name: str) -> None:
        self.name, self._path = name, _file_of(name)
        with self._path.open("rb") as file:
            self.digest = hashlib.file_digest(file, "sha256").hexdigest()

    @cached_property
    def _session(self) -> Any:
        onnx = _as_onnx(self._path)
        try:
            session = open_session(onnx, threads=os.process_cpu_count() or 1)
        # onnxruntime's errors have no common class.
        except Exception as error:
            raise MetrazError(f"{self._path} is not an ONNX model that can be run: {error}") from None
        inputs = session.get_inputs()
        is_fit = len(inputs) == 1 and len(inputs[0].shape) == 4 and inputs[0].type == "tensor(float)"
        if not is_fit or inputs[0].shape[1] != 3:
            raise MetrazError(f"{self._path} must have one input of floats, shaped chips × 3 × height × width")
        return session

    @property
    def side_px(self) -> int:
        side = self._session.get_inputs()[0].shape[-1]
        return side if isinstance(side, int) else USUAL_SIDE_PX

    def _run(self, chips: Any) -> Any:
        """Its last output, such as a pyramid's top level, averaged over the chip."""
        try:
            output = self._session.run(None, {self._session.get_inputs()[0].name: chips})[-1]
        except Exception as error:
            raise MetrazError(f"{self._path} failed on chips of {self.side_px} pixels: {error}") from None
        # A map of features has them first, and a transformer's tokens have them last.
        return output.mean(axis=(2, 3) if output.ndim == 4 else tuple(range(1, output.ndim - 1)))

    def embed(self, chips: Any) -> Any:
        fixed = self._session.get_inputs()[0].shape[0]
        size = fixed if isinstance(fixed, int) else max(BATCH_PIXELS // self.side_px**2, 1)
        padded = np.resize(chips, (-(-len(chips) // size) * size, *chips.shape[1:])) if size == fixed else chips
        batches = [self._run(padded[start : start + size]) for start in range(0, len(padded), size)]
        return np.concatenate(batches)[: len(chips)].astype(np.float32)
