"""The sums over rows from which a ridge fit is solved."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...backends import Backend, slices
from ...backends.blas import serial_blas
from ...spec.arrays import Array

TILE = 512  # columns in one thread's share of a product
FEW_PENALTIES = 12  # one eigendecomposition costs about as much as this many factorisations


@dataclass(frozen=True)
class Sums:
    """Centred float64 sums over rows of features x and targets y."""

    count: int
    mean_x: np.ndarray
    mean_y: np.ndarray
    xx: np.ndarray
    xy: np.ndarray

    @classmethod
    def of(cls, backend: Backend, x: Array, y: Array) -> "Sums":
        xp = backend.xp
        x, y = (xp.astype(backend.memory.asarray(a), xp.float64) for a in (x, y))
        mean_x, mean_y = xp.mean(x, axis=0), xp.mean(y, axis=0)
        x -= mean_x
        y -= mean_y
        width, outputs = x.shape[1], y.shape[1]
        xx, xy, bands = np.empty((width, width)), np.empty((width, outputs)), slices(width, TILE)

        def fill(tile: tuple[slice, slice | None]) -> None:
            a, b = tile
            if b is None:
                xy[a] = backend.memory.to_host(x[:, a].T @ y)
            else:
                xx[a, b] = product = backend.memory.to_host(x[:, a].T @ x[:, b])
                xx[b, a] = product.T

        backend.scheduler.map(
            fill, [(a, b) for i, a in enumerate(bands) for b in (None, *bands[i:])]
        )
        return cls(
            x.shape[0], backend.memory.to_host(mean_x), backend.memory.to_host(mean_y), xx, xy
        )

    def __add__(self, other: "Sums") -> "Sums":
        count = self.count + other.count
        dx, dy = other.mean_x - self.mean_x, other.mean_y - self.mean_y
        apart = dx * (self.count * other.count / count)
        xx, xy = np.outer(apart, dx), np.outer(apart, dy)
        for part in (self, other):
            xx += part.xx
            xy += part.xy
        return Sums(
            count,
            self.mean_x + dx * (other.count / count),
            self.mean_y + dy * (other.count / count),
            xx,
            xy,
        )

    def solve(self, penalties: Sequence[float]) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each λ, (w, b) of the least Σ |y − x w − b|² + λ |w|². w is (features, outputs)."""
        weights = None
        if len(penalties) <= FEW_PENALTIES:
            with contextlib.suppress(np.linalg.LinAlgError):  # a penalty is lost in the rounding
                weights = [self._by_cholesky(penalty) for penalty in penalties]
        if weights is None:
            values, axes = np.linalg.eigh(self.xx)
            projected = axes.T @ self.xy
            weights = [axes @ (projected / (np.maximum(values, 0) + p)[:, None]) for p in penalties]
        return [(w, self.mean_y - self.mean_x @ w) for w in weights]

    def _by_cholesky(self, penalty: float) -> np.ndarray:
        from scipy.linalg import cho_factor, cho_solve

        matrix = self.xx.copy().T  # symmetric, and now in the order that LAPACK can overwrite
        matrix[np.diag_indices_from(matrix)] += penalty
        with serial_blas():  # SciPy's own may only just have been loaded
            factor = cho_factor(matrix, overwrite_a=True, check_finite=False)
            return cho_solve(factor, self.xy, check_finite=False)
