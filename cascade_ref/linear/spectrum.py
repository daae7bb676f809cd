"""A ridge problem along the principal axes of the features, where every penalty is cheap."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..backends import Backend, slices
from ..data import Sample
from ..spec.arrays import Array
from .leaving_out import Fit, LeavingOut
from .sums import TILE, GramSums

NOISE = 3e-5  # detail below this share of the features' size is too near float32 rounding to use
ROUNDING = 1e-13  # an eigenvalue below this share of the largest is only that
SLOW_SIZE = 1024  # a larger eigenproblem can take a good part of a second


@dataclass(frozen=True)
class Spectrum:
    """`rows` and `squares` stay in the backend's memory."""

    backend: Backend
    leaving: LeavingOut
    values: np.ndarray  # (axes,): eigenvalues of xᵀx
    rows: Array  # (kept rows, axes): the centred features
    y: np.ndarray  # (kept rows, outputs): the centred targets
    projected: np.ndarray  # (axes, outputs): xᵀy
    mean_x: np.ndarray
    mean_y: np.ndarray
    weights: Callable[[np.ndarray], np.ndarray]  # (axes, outputs) to (features, outputs)

    @classmethod
    def primal(cls, backend: Backend, kept: Sample, sums: GramSums) -> "Spectrum":
        place, to_host = backend.memory.asarray, backend.memory.to_host
        values, axes = _eigen(backend, len(sums.xx), lambda: place(sums.xx))
        rows = _product(backend, place(kept.x - sums.mean_x), axes)

        def weights(coefficients: np.ndarray) -> np.ndarray:
            return to_host(_product(backend, axes, place(coefficients)))

        leaving, y = LeavingOut.of(kept, sums.count), kept.y - sums.mean_y
        projected = to_host(_product(backend, axes.T, place(sums.xy)))
        return cls(backend, leaving, values, rows, y, projected, sums.mean_x, sums.mean_y, weights)

    @classmethod
    def dual(cls, backend: Backend, kept: Sample) -> "Spectrum":
        """With fewer rows than features, x xᵀ is smaller than xᵀx and has the same eigenvalues."""
        place, to_host = backend.memory.asarray, backend.memory.to_host
        count, roots = kept.weights.sum(), np.sqrt(kept.weights)[:, None]
        mean_x, mean_y = (kept.weights @ a / count for a in (kept.x, kept.y))
        x = place((kept.x - mean_x) * roots)
        values, vectors = _eigen(backend, len(kept), lambda: x @ x.T)
        weighted = vectors * place(np.sqrt(values))
        rows = weighted / place(roots)

        def weights(coefficients: np.ndarray) -> np.ndarray:
            return to_host(_product(backend, x.T, weighted @ place(coefficients / values[:, None])))

        leaving, y = LeavingOut.of(kept, count), kept.y - mean_y
        projected = to_host(_product(backend, weighted.T, place(y * roots)))
        return cls(backend, leaving, values, rows, y, projected, mean_x, mean_y, weights)

    @cached_property
    def squares(self) -> Array:
        return self.rows * self.rows

    def fit(self, penalty: float) -> Fit:
        xp, memory = self.backend.xp, self.backend.memory
        shrink = 1 / (self.values + penalty)
        coefficients, there = self.projected * shrink[:, None], memory.asarray(shrink)

        def products(block: np.ndarray) -> np.ndarray:
            rows = xp.take(self.rows, memory.asarray(block.ravel()), axis=0)
            rows = xp.reshape(rows, (*block.shape, len(shrink)))
            return memory.to_host((rows * there) @ rows.mT)

        residuals = self.y - memory.to_host(self.rows @ memory.asarray(coefficients))
        leverages = memory.to_host(self.squares @ there)
        return Fit(penalty, coefficients, self.leaving.misses(residuals, leverages, products))

    def mixed(self, mixture: np.ndarray) -> "Spectrum":
        """The problem for these (outputs, fewer) mixtures of the outputs."""
        return replace(self, y=self.y @ mixture, projected=self.projected @ mixture)

    def penalties(self) -> np.ndarray:
        """Three a decade, from one that leaves only the mean down to the noise floor."""
        if not self.values.size:
            return np.ones(1)
        offsets = self.leaving.count * np.square(self.mean_x).mean()
        power = self.values.sum() / len(self.mean_x) + offsets
        grid = 100 * self.values[-1] * 10 ** (-np.arange(60) / 3)
        return grid[grid >= min(NOISE**2 * power, grid[0])]


def _eigen(backend: Backend, size: int, gram: Callable[[], Array]) -> tuple[np.ndarray, Any]:
    """A long one runs on a helper thread, which leaves the main one free to hear Ctrl-C."""
    slow = size > SLOW_SIZE and threading.current_thread() is threading.main_thread()
    eigh = backend.xp.linalg.eigh
    [(values, vectors)] = backend.scheduler.map(lambda make: eigh(make()), [gram], slow)
    values = backend.memory.to_host(values)
    if not np.isfinite(values).all():
        raise ValueError("the ridge fit failed: its features are too large, or not finite")
    first = int(np.searchsorted(values, max(values[-1], 0) * ROUNDING, side="right"))
    return values[first:], vectors[:, first:]


def _product(backend: Backend, a: Array, b: Array) -> Array:
    parts = backend.scheduler.map(lambda part: a[part, :] @ b, slices(max(1, a.shape[0]), TILE))
    return backend.xp.concat(parts)
