"""The sums over rows from which a ridge fit is solved."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...backends import Backend, slices
from ...backends.blas import serial_blas
from ...spec.arrays import Array

TILE = 512  # columns in one thread's share of a product
FEW_PENALTIES = 12  # one eigendecomposition costs about as much as this many factorisations


@dataclass(frozen=True)
class Sums:
    """Centred float64 sums over rows of features x and targets y."""

    count: float  # the rows' total weight
    mean_x: np.ndarray
    mean_y: np.ndarray
    xx: np.ndarray
    xy: np.ndarray

    @classmethod
    def of(
        cls,
        backend: Backend,
        x: Array,
        y: Array,
        weights: np.ndarray | None = None,
        before: "Sums | None" = None,
        rough: bool = False,
    ) -> "Sums":
        """Of these rows and those `before`. `rough` products are made in float32, twice as fast."""
        xp, memory = backend.xp, backend.memory
        dtype = xp.float32 if rough else xp.float64
        weights = np.ones(x.shape[0]) if weights is None else weights
        (mean_x, x), (mean_y, y) = (_centred(backend, a, weights, dtype) for a in (x, y))
        count, width, outputs = float(weights.sum()), x.shape[1], y.shape[1]
        old = before or cls(0, mean_x, mean_y, np.zeros(0), np.zeros(0))
        share, dx, dy = count / (old.count + count), mean_x - old.mean_x, mean_y - old.mean_y
        apart = dx * (old.count * share)
        xx, xy, bands = np.empty((width, width)), np.empty((width, outputs)), slices(width, TILE)

        def fill(tile: tuple[slice, slice | None]) -> None:
            a, b = tile
            if b is None:
                xy[a] = memory.to_host(x[:, a].T @ y)
                if before:
                    xy[a] += before.xy[a] + np.outer(apart[a], dy)
                return
            product = memory.to_host(x[:, a].T @ x[:, b])
            if before:
                product = product + before.xx[a, b] + np.outer(apart[a], dx[b])
            xx[a, b], xx[b, a] = product, product.T

        tiles = [(a, b) for i, a in enumerate(bands) for b in (None, *bands[i:])]
        backend.scheduler.map(fill, tiles)
        return cls(old.count + count, old.mean_x + share * dx, old.mean_y + share * dy, xx, xy)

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


def _centred(
    backend: Backend, values: Array, weights: np.ndarray, dtype: Any
) -> tuple[np.ndarray, Array]:
    """The weighted mean, and each row less that, times the root of its weight."""
    xp, memory = backend.xp, backend.memory
    values = memory.asarray(values)
    first = xp.astype(values[0, :], dtype)  # taken off first, so that a large offset loses nothing
    centred = values - first if values.dtype == dtype else xp.astype(values, dtype) - first
    shift = memory.asarray(weights / weights.sum(), dtype) @ centred
    centred -= shift
    if (weights != 1).any():
        centred *= memory.asarray(np.sqrt(weights)[:, None], dtype)
    return memory.to_host(first).astype(np.float64) + memory.to_host(shift), centred
