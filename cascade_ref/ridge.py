"""The ridge readout: a linear head in closed form, from sums that are gathered chunk by chunk."""

from dataclasses import dataclass

import numpy as np

from . import checks
from .backend import Backend, slices
from .config import ReadoutConfig
from .network import Network
from .probabilities import calibrate_scores
from .spec.arrays import Array
from .spec.layers import HEAD, Architecture

KEPT_ROWS = 4096  # rows kept whole, on which the penalty and the probabilities are validated
PENALTIES = np.logspace(-9, 3, 37)  # times the mean eigenvalue
SKETCH = 16  # with more outputs than this, the penalty is chosen on random mixtures of them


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
        x, y = (xp.astype(backend.asarray(a), xp.float64) for a in (x, y))
        mean_x, mean_y = xp.mean(x, axis=0), xp.mean(y, axis=0)
        x -= mean_x
        y -= mean_y
        products = backend.map(lambda other: x.T @ other, [y, x])
        xy, xx, mean_x, mean_y = map(backend.to_host, (*products, mean_x, mean_y))
        return cls(x.shape[0], mean_x, mean_y, xx, xy)

    def __add__(self, other: "Sums") -> "Sums":
        count = self.count + other.count
        dx, dy = other.mean_x - self.mean_x, other.mean_y - self.mean_y
        apart = dx * (self.count * other.count / count)
        return Sums(
            count,
            self.mean_x + dx * (other.count / count),
            self.mean_y + dy * (other.count / count),
            self.xx + other.xx + np.outer(apart, dx),
            self.xy + other.xy + np.outer(apart, dy),
        )


@dataclass(frozen=True)
class Statistics:
    """All that the solution needs. Those of two sets of rows merge into those of both.

    Up to KEPT_ROWS rows, they are the rows themselves. Past that, they are the sums and a sample
    of rows, picked by row number so that it does not depend on how the set was cut into chunks.
    """

    numbers: np.ndarray
    x: np.ndarray
    y: np.ndarray
    sums: Sums | None = None

    @classmethod
    def of(cls, backend: Backend, x: Array, y: np.ndarray, first_row: int) -> "Statistics":
        """From float32 features and (samples, outputs) targets: one-hot ones for classes."""
        numbers = np.arange(first_row, first_row + x.shape[0])
        return cls(numbers, np.array(backend.to_host(x)), np.array(y))._trimmed(backend)

    @property
    def count(self) -> int:
        return self.sums.count if self.sums else len(self.numbers)

    def merge(self, other: "Statistics", backend: Backend) -> "Statistics":
        pairs = (self.numbers, other.numbers), (self.x, other.x), (self.y, other.y)
        sums = self.summed(backend) + other.summed(backend) if self.sums or other.sums else None
        numbers, x, y = map(np.concatenate, pairs)
        return Statistics(numbers, x, y, sums)._trimmed(backend)

    def summed(self, backend: Backend) -> Sums:
        if self.sums:
            return self.sums
        require_room(self.x.shape[1], self.x.shape[1], self.y.shape[1])
        return Sums.of(backend, self.x, self.y)

    def _trimmed(self, backend: Backend) -> "Statistics":
        if len(self.numbers) <= KEPT_ROWS:
            return self
        # Multiplying by the golden ratio modulo 2^64 spreads the lowest tickets over the rows.
        tickets = self.numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        kept = np.sort(np.argpartition(tickets, KEPT_ROWS)[:KEPT_ROWS])
        return Statistics(self.numbers[kept], self.x[kept], self.y[kept], self.summed(backend))


def require_room(count: int, width: int, outputs: int) -> None:
    """Refuse a fit whose matrices cannot fit in memory."""
    side = width if count > KEPT_ROWS else min(count, width)
    values = 5 * side * side + 3 * min(count, KEPT_ROWS) * width + 4 * width * outputs
    checks.require_memory(8 * values, f"a ridge fit of {count:,} samples of {width:,} features")


@dataclass(frozen=True)
class _Spectrum:
    """The problem in the basis where it is diagonal: w = basis · (projected / (values + λ))."""

    values: np.ndarray  # eigenvalues of xᵀx
    basis: np.ndarray  # (features, values)
    projected: np.ndarray  # basisᵀ xᵀ y
    mean_x: np.ndarray
    mean_y: np.ndarray


def _diagonalise(backend: Backend, statistics: Statistics) -> _Spectrum:
    if statistics.sums or statistics.count > statistics.x.shape[1]:
        sums = statistics.summed(backend)
        values, basis = _eigen(sums.xx)
        return _Spectrum(
            values, basis, _product(backend, basis.T, sums.xy), sums.mean_x, sums.mean_y
        )
    # The dual form: with fewer samples than features, x xᵀ is smaller and has the same values.
    mean_x, mean_y = (a.mean(axis=0, dtype=np.float64) for a in (statistics.x, statistics.y))
    x = statistics.x - mean_x
    values, vectors = _eigen(x @ x.T)
    basis = _product(backend, x.T, vectors / np.sqrt(values))
    projected = _product(backend, (vectors * np.sqrt(values)).T, statistics.y - mean_y)
    return _Spectrum(values, basis, projected, mean_x, mean_y)


def _eigen(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(gram)
    real = values > values[-1] * 1e-13  # the rest is rounding
    return values[real], vectors[:, real]


def _product(backend: Backend, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.concatenate(backend.map(lambda part: a[part] @ b, slices(len(a), 512)) or [a @ b])


def solve(
    backend: Backend, config: ReadoutConfig, statistics: Statistics, architecture: Architecture
) -> tuple[Network, float]:
    """Minimise Σ |y − w x − b|² + λ |w|². Returns the readout and λ.

    Unless the config gives λ, it is the one with the least leave-one-out error on the kept rows.
    """
    s = _diagonalise(backend, statistics)
    rows = _product(backend, statistics.x - s.mean_x, s.basis)
    squares, y = rows * rows, statistics.y - s.mean_y

    def left_out(penalty: float, y: np.ndarray, projected: np.ndarray) -> np.ndarray:
        """Each kept row's error under the fit that leaves it out: residual / (1 − leverage)."""
        shrink = 1 / (s.values + penalty)
        slack = 1 - 1 / statistics.count - squares @ shrink
        return (y - rows @ (projected * shrink[:, None])) / np.maximum(slack, 1e-12)[:, None]

    penalty = config.ridge_penalty
    if penalty is None:
        mix = np.eye(y.shape[1]) if y.shape[1] <= SKETCH else _mixtures(y.shape[1])
        mixed = y @ mix, s.projected @ mix
        grid = PENALTIES * (s.values.mean() if s.values.size else 1.0)
        errors = backend.map(lambda p: np.square(left_out(p, *mixed)).sum(), grid.tolist())
        penalty = float(grid[np.argmin(errors)])
    weights = _product(backend, s.basis, s.projected / (s.values + penalty)[:, None]).T
    bias = s.mean_y - weights @ s.mean_x
    if config.task == "classification":
        scores = statistics.y - left_out(penalty, y, s.projected)
        gain, shift = calibrate_scores(scores, statistics.y, config.class_weights)
        weights, bias = gain * weights, gain * bias + shift
    return _as_network(architecture, weights, s.mean_x, bias), penalty


def _mixtures(outputs: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((outputs, SKETCH))


def _as_network(
    architecture: Architecture, weights: np.ndarray, mean_x: np.ndarray, bias: np.ndarray
) -> Network:
    channels = architecture.input_channels
    kernel = np.zeros((channels, channels, architecture.dim + 1), np.float32)
    kernel[:, :, -1] = np.eye(channels)
    rounded = np.ascontiguousarray(weights, np.float32)
    bias = bias + (weights - rounded) @ mean_x  # what rounding the weights moved
    parameters = {
        (0, "kernel"): kernel,
        (0, "bias"): np.zeros(channels, np.float32),
        (HEAD, "weights"): rounded,
        (HEAD, "bias"): bias.astype(np.float32),
    }
    return Network(architecture, parameters)
