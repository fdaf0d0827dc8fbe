"""The same embeddings in plain PyTorch, on all cores. It prints their wall and CPU seconds, start-up aside."""

import sys
import time
from pathlib import Path

import numpy as np
import timm
import torch

BATCH = 64

name, folder = sys.argv[1], Path(sys.argv[2])
model = timm.create_model(f"hf-hub:{name}", pretrained=True, features_only=True, out_indices=(2, 3, 4)).eval()
means, spreads = (torch.tensor(model.pretrained_cfg[each])[:, None, None] for each in ("mean", "std"))
chips = torch.from_numpy(np.load(folder / "chips.npy"))


@torch.inference_mode()
def embed(batch: torch.Tensor) -> torch.Tensor:
    return torch.cat([stage.mean((2, 3)) for stage in model((batch - means) / spreads)], 1)


embed(chips[:BATCH])
start, cpu_start = time.perf_counter(), time.process_time()
embeddings = torch.cat([embed(batch) for batch in chips.split(BATCH)])
print(time.perf_counter() - start, time.process_time() - cpu_start)
np.save(folder / "embeddings.npy", embeddings.numpy())
