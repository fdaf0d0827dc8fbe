"""The paper's ridge regressions and networks, on the paper's own split."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from metraz_core.area import KNEE_WALL
from metraz_core.paper import INPUT_COUNTS
from metraz_core.runtime import Floats, open_model
from metraz_training.houses import House, column, features
from metraz_training.on_load.graph import Tensor, op, to_onnx
from metraz_training.workbooks import CREDIT

SEEDS = range(5)


class Sample(NamedTuple):
    inputs: Floats
    usable_m2: Floats

    def predictions(self, name: str, onnx: bytes) -> Floats:
        return open_model(onnx)(self.inputs[:, : INPUT_COUNTS[name]].copy())[:, 0]


class PaperSplit(NamedTuple):
    train: Sample
    validation: Sample
    test: Sample


def paper_split(first_sheet: list[House]) -> PaperSplit:
    """102, 35 and 35 designs, as the authors' code splits them. Mixed knee walls get the mean, as there."""
    inputs, usable_m2 = features(first_sheet), column(first_sheet, "usable_m2")
    inputs[:, KNEE_WALL] = np.nan_to_num(inputs[:, KNEE_WALL], nan=float(np.nanmean(inputs[:, KNEE_WALL])))
    rest, test = train_test_split(np.arange(len(usable_m2)), test_size=0.2, random_state=42)
    train, validation = train_test_split(rest, test_size=0.25, random_state=42)
    return PaperSplit(*(Sample(inputs[rows], usable_m2[rows]) for rows in (train, validation, test)))


def _fit(name: str, train: Sample, seed: int) -> bytes:
    inputs = train.inputs[:, : INPUT_COUNTS[name]]
    scaler = StandardScaler().fit(inputs)
    mean_m2, spread_m2 = train.usable_m2.mean(), train.usable_m2.std()
    scaled = scaler.transform(inputs), (train.usable_m2 - mean_m2) / spread_m2
    if name.startswith("ridge"):
        line = Ridge().fit(*scaled)
        layers = [(line.coef_[:, None], np.array([line.intercept_]))]
    else:
        network = MLPRegressor(
            hidden_layer_sizes=(int(name.split("-")[2]),),
            solver="sgd",
            momentum=0.9,
            learning_rate="adaptive",
            learning_rate_init=0.05,
            alpha=0.1,
            max_iter=2000,
            tol=1e-6,
            random_state=seed,
        )
        # Like the authors, we stop after 2,000 passes whether or not the loss still moves.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(*scaled)
        layers = list(zip(network.coefs_, network.intercepts_, strict=True))

    def formula(houses: Tensor) -> Tensor:
        signal = (houses - scaler.mean_) / scaler.scale_
        for depth, (weights, bias) in enumerate(layers):
            signal = (op("Relu", signal) if depth else signal) @ weights + bias
        return signal * spread_m2 + mean_m2

    return to_onnx(formula, INPUT_COUNTS[name], CREDIT)


def fit_paper_model(name: str, split: PaperSplit) -> list[bytes]:
    """One model for each seed, the best on the validation designs first."""
    fits = [_fit(name, split.train, seed) for seed in (SEEDS if name.startswith("nn") else [0])]
    validation = split.validation
    return sorted(fits, key=lambda onnx: np.abs(validation.predictions(name, onnx) - validation.usable_m2).mean())
