"""B-splines on equally spaced knots."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metraz_core.runtime import Floats

# Each row holds one basis function's polynomial in the position within a segment.
POLYNOMIALS = {
    1: np.array([[1.0, -1], [0, 1]]),
    3: np.array([[1, -3, 3, -1], [4, 0, -6, 3], [1, 3, 3, -3], [0, 0, 0, 1]]) / 6,
}


class Basis(NamedTuple):
    """For each point, the few basis functions that are not zero there."""

    columns: NDArray[np.intp]
    weights: Floats

    def value(self, coefficients: Floats) -> Floats:
        return (coefficients[self.columns] * self.weights).sum(axis=-1)


class Axis(NamedTuple):
    low: float
    high: float
    segments: int
    degree: int

    @property
    def size(self) -> int:
        return self.segments + self.degree

    @property
    def step(self) -> float:
        return (self.high - self.low) / self.segments

    def basis(self, points: Floats) -> Basis:
        """Beyond the ends, as at the ends."""
        position = np.clip((points - self.low) / self.step, 0, self.segments)
        segment = np.minimum(position.astype(np.intp), self.segments - 1)
        orders = np.arange(self.degree + 1)
        return Basis(
            segment[..., None] + orders, (position - segment)[..., None] ** orders @ POLYNOMIALS[self.degree].T
        )


def surface_basis(east: Axis, north: Axis, x: Floats, y: Floats) -> Basis:
    across, up = east.basis(x), north.basis(y)
    return Basis(
        (across.columns[:, :, None] * north.size + up.columns[:, None, :]).reshape(len(x), -1),
        (across.weights[:, :, None] * up.weights[:, None, :]).reshape(len(x), -1),
    )
