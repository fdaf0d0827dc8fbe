"""Fits a sum of penalised B-splines (Eilers and Marx, 1996) to log prices."""

import itertools
from typing import NamedTuple

import numpy as np

from metraz_core.runtime import Floats
from metraz_core.splines import Basis

ROUNDS = 8


class Term(NamedTuple):
    basis: Basis
    # The penalty whose weight is chosen from the data, and its rank.
    roughness: Floats
    rank: int
    prior_precision: Floats
    prior: Floats


class _Design:
    """The terms' basis functions at each sale. The last term is the location, which has hundreds of them.

    Sales in one cell of its grid share the same few, so each cell is one small dense block.
    """

    def __init__(self, terms: list[Term], blocks: list[slice]) -> None:
        self.size = blocks[-1].stop
        self.basis = Basis(
            np.hstack([term.basis.columns + block.start for term, block in zip(terms, blocks, strict=True)]),
            np.hstack([term.basis.weights for term in terms]),
        )
        location, first = terms[-1].basis, blocks[-1].start
        curves = np.zeros((len(location.columns), first))
        for term, block in zip(terms[:-1], blocks, strict=False):
            np.put_along_axis(curves, term.basis.columns + block.start, term.basis.weights, axis=1)
        self._order = np.argsort(location.columns[:, 0], kind="stable")
        self._values = np.hstack([curves, location.weights])[self._order]
        self._curve_count = first
        _, starts = np.unique(location.columns[self._order, 0], return_index=True)
        self._cells = [slice(start, end) for start, end in itertools.pairwise([*starts, len(curves)])]
        # Where in XᵀWX each cell's block goes: its own location functions' rows, by all of its columns.
        columns = np.array([np.r_[:first, location.columns[row] + first] for row in self._order[starts]])
        self._places = (columns[:, first:, None] * self.size + columns[:, None, :]).ravel()

    def normal_equations(self, weights: Floats, target: Floats) -> tuple[Floats, Floats]:
        """XᵀWX and XᵀWy."""
        curves, location = slice(self._curve_count), slice(self._curve_count, None)
        weighted = self._values * weights[self._order, None]
        products = np.array([weighted[cell, location].T @ self._values[cell] for cell in self._cells])
        system = np.bincount(self._places, products.ravel(), self.size**2).astype(float).reshape(self.size, self.size)
        system[curves, location] = system[location, curves].T
        system[curves, curves] = weighted[:, curves].T @ self._values[:, curves]
        shares = self.basis.weights * (weights * target)[:, None]
        right = np.bincount(self.basis.columns.ravel(), shares.ravel(), self.size)
        return system, np.asarray(right, dtype=float)


def _inverse_of_lower(triangle: Floats) -> Floats:
    """By halves. NumPy's own inverse does not know that it is triangular, and does four times the work."""
    half = len(triangle) // 2
    if half < 32:
        return np.linalg.inv(triangle).astype(float)
    first, second = _inverse_of_lower(triangle[:half, :half]), _inverse_of_lower(triangle[half:, half:])
    corner = -second @ triangle[half:, :half] @ first
    return np.block([[first, np.zeros(corner.T.shape)], [corner, second]])


def weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    return float(values[order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]])


def fit_terms(terms: list[Term], log_price: Floats, area_noise: Floats, say: Floats) -> tuple[list[Floats], float]:
    """Each term's coefficients, the first term's rising, and the fit's degrees of freedom.

    `area_noise` is the variance that each sale has from an estimated area, and `say` is 1 for one that is
    evidence of its own.
    Every round reweights the sales by Student's t, so that token prices count for nothing, and moves each
    smoothing weight towards its restricted-likelihood optimum (Wood and Fasiolo, 2017).
    """
    ends = np.cumsum([len(term.prior) for term in terms])
    blocks = [slice(end - len(term.prior), end) for term, end in zip(terms, ends, strict=True)]
    design = _Design(terms, blocks)
    prior = np.concatenate([term.prior for term in terms])
    target = log_price - design.basis.value(prior)
    residuals = target - np.median(target)
    smoothing, falling, freedom = np.full(len(terms), 300.0), np.zeros(len(terms[0].prior) - 1, bool), 0.0
    steps = np.diff(np.eye(len(terms[0].prior)), axis=0)

    for _ in range(ROUNDS):
        noise = max(1.4826 * weighted_median(np.abs(residuals), say), 0.01) ** 2 * say.sum() / (say.sum() - freedom)
        variance = np.maximum(noise - area_noise.mean(), noise / 2) + area_noise
        weights = 5 * say / (4 * variance + residuals**2)
        system, right = design.normal_equations(weights, target)
        system += 1e-4 * np.eye(design.size)
        penalty = np.zeros_like(system)
        for weight, term, block in zip(smoothing, terms, blocks, strict=True):
            penalty[block, block] = weight * term.roughness + term.prior_precision
        system[blocks[0], blocks[0]] += 1e7 * steps.T * falling @ steps
        right[blocks[0]] -= 1e7 * steps.T * falling @ steps @ prior[blocks[0]]
        # Inverted directly, a system this badly conditioned loses its symmetry, and a per cent of a price.
        inverse_root = _inverse_of_lower(np.linalg.cholesky(system + penalty))
        covariance = inverse_root.T @ inverse_root
        change = covariance @ right
        residuals = target - design.basis.value(change)
        falling |= np.diff((change + prior)[blocks[0]]) < 0
        freedom = min(ends[-1] - np.sum(covariance * penalty), say.sum() / 2)
        for index, (term, block) in enumerate(zip(terms, blocks, strict=True)):
            if (roughness := change[block] @ term.roughness @ change[block]) > 1e-12:
                used = term.rank - smoothing[index] * np.sum(covariance[block, block] * term.roughness)
                smoothing[index] = np.clip(max(used, 0.05) / roughness, 1, 1e7)
    coefficients = [(change + prior)[block] for block in blocks]
    coefficients[0] = np.maximum.accumulate(coefficients[0])
    return coefficients, float(freedom)
