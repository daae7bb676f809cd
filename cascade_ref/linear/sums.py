"""The sums over rows from which a ridge fit is solved."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

import numpy as np

from ..backends import HOST, Backend, Memory, off_gpu, serial_blas, slices
from ..base import Axes, checks
from ..spec.arrays import Array

TILE = 512  # columns in one thread's share of a product
FEW_PENALTIES = 12  # one eigendecomposition costs about as much as this many factorisations


@dataclass(frozen=True)
class GramSums:
    """Centred float64 sums over rows of features x and targets y."""

    count: Annotated[float, Axes(kinds="fi")]  # the rows' total weight
    mean_x: Annotated[np.ndarray, Axes("width")]
    mean_y: Annotated[np.ndarray, Axes("outputs")]
    # These two are on the host, unless they were asked to stay on an accelerator.
    xx: Annotated[Array, Axes("width", "width")]
    xy: Annotated[Array, Axes("width", "outputs")]

    def check(self) -> None:
        checks.number("its total weight", self.count, 0, above=True)

    @classmethod
    def of(
        cls,
        backend: Backend,
        x: Array,
        y: Array,
        weights: np.ndarray | None = None,
        before: "GramSums | None" = None,
        rough: bool = False,
        stay: bool = False,
    ) -> "GramSums":
        """Of these rows and those `before`. `rough` products are made in float32, twice as fast.

        But not on an accelerator, whose solver tries penalties below float32's rounding.
        """
        xp, memory = backend.xp, backend.memory
        dtype = xp.float32 if rough and xp is HOST.xp else xp.float64
        weights = np.ones(x.shape[0]) if weights is None else weights
        (mean_x, x), (mean_y, y) = (_centred(backend, a, weights, dtype) for a in (x, y))
        count = float(weights.sum())
        old = before or cls(0, mean_x, mean_y, np.zeros(0), np.zeros(0))
        share, dx, dy = count / (old.count + count), mean_x - old.mean_x, mean_y - old.mean_y
        products = _whole_products if stay and memory.on_accelerator(x) else _tiled_products
        xx, xy = products(backend, x, y, before, _Gap(dx * (old.count * share), dx, dy))
        return cls(old.count + count, old.mean_x + share * dx, old.mean_y + share * dy, xx, xy)

    def on_host(self) -> "GramSums":
        return replace(self, xx=off_gpu(self.xx), xy=off_gpu(self.xy))

    def __add__(self, other: "GramSums") -> "GramSums":
        count = self.count + other.count
        dx, dy = other.mean_x - self.mean_x, other.mean_y - self.mean_y
        apart = dx * (self.count * other.count / count)
        xx, xy = np.outer(apart, dx), np.outer(apart, dy)
        for part in (self.on_host(), other.on_host()):
            xx += part.xx
            xy += part.xy
        share = other.count / count
        return GramSums(count, self.mean_x + dx * share, self.mean_y + dy * share, xx, xy)

    def solve(
        self, penalties: Sequence[float], memory: Memory = HOST
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each λ, (w, b) of the least Σ |y − x w − b|² + λ |w|². w is (features, outputs)."""
        weights, xx = None, memory.asarray(self.xx)
        if len(penalties) <= FEW_PENALTIES and not memory.on_accelerator(xx):
            with contextlib.suppress(np.linalg.LinAlgError):  # a penalty is lost in the rounding
                weights = [solve_penalised(self.xx.copy(), self.xy, p) for p in penalties]
        if weights is None:
            values, axes = memory.xp.linalg.eigh(xx)
            values, projected = memory.xp.maximum(values, 0.0), axes.T @ memory.asarray(self.xy)
            found = (axes @ (projected / (values + p)[:, None]) for p in penalties)
            weights = list(map(memory.to_host, found))
        return [(w, self.mean_y - self.mean_x @ w) for w in weights]


def solve_penalised(matrix: np.ndarray, right: np.ndarray, penalty: float) -> np.ndarray:
    """(matrix + penalty · I)⁻¹ right, by Cholesky. The symmetric matrix is overwritten."""
    from scipy.linalg import cho_factor, cho_solve

    matrix[np.diag_indices_from(matrix)] += penalty
    with serial_blas():  # SciPy's own may only just have been loaded
        factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)  # in LAPACK's order
        return cho_solve(factor, right, check_finite=False)


class _Gap(NamedTuple):
    """Between the means of the old rows and the new. It adds apart ⊗ dx to xx, apart ⊗ dy to xy."""

    apart: np.ndarray
    dx: np.ndarray
    dy: np.ndarray


def _tiled_products(
    backend: Backend, x: Array, y: Array, before: GramSums | None, gap: _Gap
) -> tuple[np.ndarray, np.ndarray]:
    """The new xx and xy, on the host. Threads share the tiles on and above the diagonal."""
    to_host, width = backend.memory.to_host, x.shape[1]
    xx, xy, bands = np.empty((width, width)), np.empty((width, y.shape[1])), slices(width, TILE)

    def fill(tile: tuple[slice, slice | None]) -> None:
        a, b = tile
        if b is None:
            xy[a] = to_host(x[:, a].T @ y)
            if before:
                xy[a] += before.xy[a] + np.outer(gap.apart[a], gap.dy)
            return
        product = to_host(x[:, a].T @ x[:, b])
        if before:
            product = product + before.xx[a, b] + np.outer(gap.apart[a], gap.dx[b])
        xx[a, b], xx[b, a] = product, product.T

    backend.scheduler.map(fill, [(a, b) for i, a in enumerate(bands) for b in (None, *bands[i:])])
    return xx, xy


def _whole_products(
    backend: Backend, x: Array, y: Array, before: GramSums | None, gap: _Gap
) -> tuple[Array, Array]:
    """The same, left on an accelerator."""
    place, xx, xy = backend.memory.asarray, x.T @ x, x.T @ y
    if before:
        for total, old, step in (xx, before.xx, gap.dx), (xy, before.xy, gap.dy):
            total += place(old)
            total += place(gap.apart[:, None]) * place(step)
    return xx, xy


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
