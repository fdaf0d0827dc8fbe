"""Urban fabric from real imagery, by what is used of a chip; and the embedding's speed beside plain PyTorch.

python benchmarks/imagery.py FOLDER_WITH_BERLIN_AND_HONG_KONG [scores] [--torch PYTHON]

PYTHON is an interpreter that has torch and timm. On a busy machine, run under `taskset -c 0` and compare CPU times.
"""

import argparse
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from harness import metraz, show, workspace

from metraz.fabric.imagery.encoders import USUAL_ENCODER, Encoder
from metraz.fabric.imagery.rasters import Mosaic
from metraz_training.fabric.classifier import HEADINGS

# Each with its imagery, its labels, and a chip size that gives its pixels and labels enough chips.
SITES = {"berlin": ("*.tif", "*.shp", 100), "hong_kong": ("LC8*.tif", "*GT.tif", 300)}
TIMED_CHIPS_ACROSS, RUNS = 45, 3
PEER = Path(__file__).with_name("peers") / "torch_embeddings.py"


def scores(folder: Path, site: str, inputs: str) -> list[tuple[str, ...]]:
    imagery, labels, chip_m = SITES[site]
    files = ("--imagery", *sorted((folder / site).glob(imagery)), "--labels", next((folder / site).glob(labels)))
    output = metraz("fabric", *files, "--chip-size", chip_m, "--inputs", inputs).output
    lines = [line for line in output.splitlines() if line.startswith(("| spatial", "| random"))]
    return [(f"{site}, {output.split()[4]} chips", inputs, *line.replace("|", " ").split()) for line in lines]


def score_sites(folder: Path) -> None:
    trials = [(site, inputs) for inputs in ("statistics", "embeddings", "both") for site in SITES]
    with ThreadPoolExecutor(2) as pool:
        rows = [row for found in pool.map(lambda trial: scores(folder, *trial), trials) for row in found]
    show("By what is used of a chip", ("site", "inputs", *HEADINGS), sorted(rows, key=lambda row: (row[0], row[2])))


def real_chips(folder: Path, side_px: int) -> np.ndarray:
    mosaic, across = Mosaic(list((folder / "berlin").glob("*.tif")), ["3", "2", "1"], None, None), TIMED_CHIPS_ACROSS
    pixels = mosaic.read(mosaic.sheets, mosaic.usual_srid(), mosaic.sheets[0].bounds, across * side_px)
    chips = pixels.reshape(3, across, side_px, across, side_px).transpose(1, 3, 0, 2, 4)
    return np.ascontiguousarray(np.nan_to_num(chips).clip(0, 1).reshape(-1, 3, side_px, side_px))


def race(folder: Path, scratch: Path, python: str) -> None:
    encoder = Encoder(USUAL_ENCODER)
    np.save(scratch / "chips.npy", chips := real_chips(folder, encoder.side_px))
    ours_s, theirs_s = [], []
    for _ in range(RUNS):
        start, cpu_start = time.perf_counter(), time.process_time()
        embeddings = encoder.embed(chips)
        ours_s.append((time.perf_counter() - start, time.process_time() - cpu_start))
        printed = subprocess.check_output([python, PEER, USUAL_ENCODER, scratch])
        theirs_s.append([float(seconds) for seconds in printed.split()])
    gap = np.abs(embeddings - np.load(scratch / "embeddings.npy")).max() / np.abs(embeddings).max()
    assert gap < 1e-3, gap
    ours, theirs = np.median(ours_s, axis=0), np.median(theirs_s, axis=0)
    figures = {"Metraż, s": ours, "PyTorch, s": theirs, "ratio": theirs / ours}
    rows = [(name, f"{wall:.2f}", f"{cpu:.2f}") for name, (wall, cpu) in figures.items()]
    show(f"Embedding {len(chips):,} chips, with a largest difference of {gap:.0e}", ("", "wall", "CPU"), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", nargs="?", choices=["scores"])
    parser.add_argument("--torch", metavar="PYTHON")
    asked = parser.parse_args()
    with workspace() as scratch:
        if asked.part:
            score_sites(asked.folder)
        if asked.torch:
            race(asked.folder, scratch, asked.torch)
