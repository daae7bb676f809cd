"""The ridge readout: a linear head in closed form, its penalty chosen by leave-one-out error."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...backends import Backend, slices, threads
from ...config import ReadoutConfig
from ...spec.layers import HEAD, Architecture
from ..cnn.network import Network
from . import probabilities
from .probabilities import Logits
from .statistics import Statistics
from .sums import TILE

NOISE = 3e-5  # detail below this share of the features' size is too near float32 rounding to use
SLOW_SIZE = 1024  # a larger eigenproblem can take a good part of a second
SKETCH = 16  # with more outputs than this, the penalty is chosen on random mixtures of them


@dataclass(frozen=True)
class Spectrum:
    """The problem along the principal axes of the features, where it is diagonal."""

    values: np.ndarray  # (axes,): eigenvalues of xᵀx
    rows: np.ndarray  # (kept rows, axes): the centred features
    projected: np.ndarray  # (axes, outputs): xᵀy
    mean_x: np.ndarray
    mean_y: np.ndarray
    weights: Callable[[np.ndarray], np.ndarray]  # (axes, outputs) to (features, outputs)

    def coefficients(self, penalty: float) -> np.ndarray:
        return self.projected / (self.values + penalty)[:, None]


@dataclass(frozen=True)
class Solution:
    """outputs = (a row along the axes) · coefficients + level"""

    spectrum: Spectrum
    coefficients: np.ndarray
    level: np.ndarray
    penalty: float
    errors: np.ndarray  # each kept row's when left out: squared error, or the Brier score

    def network(self, architecture: Architecture) -> Network:
        """A head behind an identity kernel."""
        channels = architecture.input_channels
        kernel = np.zeros((channels, channels, architecture.dim + 1), np.float32)
        kernel[:, :, -1] = np.eye(channels)
        weights = np.ascontiguousarray(self.spectrum.weights(self.coefficients).T, np.float32)
        bias = self.level - weights @ self.spectrum.mean_x  # from the weights as rounded
        parameters = {
            (0, "kernel"): kernel,
            (0, "bias"): np.zeros(channels, np.float32),
            (HEAD, "weights"): weights,
            (HEAD, "bias"): bias.astype(np.float32),
        }
        return Network(architecture, parameters)


def solve(backend: Backend, config: ReadoutConfig, statistics: Statistics) -> Solution:
    """Minimise Σ |y − w x − b|² + λ |w|². For classes, then turn the scores into logits."""
    dual = statistics.sums is None and statistics.count <= statistics.x.shape[1]
    s = _dual(backend, statistics) if dual else _primal(backend, statistics)
    penalty, errors = _choose_penalty(backend, s, statistics, config.ridge_penalty)
    if config.task == "regression":
        return Solution(s, s.coefficients(penalty), s.mean_y, penalty, errors)
    logits = _calibrated(s, statistics, penalty)
    if config.ridge_penalty is None:
        logits, penalty = _classifier(s, statistics, logits, penalty)
    level = logits.level
    if config.class_weights is not None:  # a weight multiplies its class's odds, as in a CNN's loss
        level = level + np.log(np.maximum(config.class_weights, 1e-30))
    return Solution(s, logits.coefficients, level, penalty, logits.errors)


def _calibrated(s: Spectrum, statistics: Statistics, penalty: float) -> Logits:
    y = statistics.y - s.mean_y
    misses = _left_out(s, statistics.count, np.array([penalty]), y, s.projected)[:, 0]
    # Leaving a row out also moves the mean away from its class, which a new row would not do.
    scores = y - misses * (1 - 1 / statistics.count)
    return probabilities.calibrate(s.coefficients(penalty), scores, statistics.y)


def _classifier(
    s: Spectrum, statistics: Statistics, first: Logits, penalty: float
) -> tuple[Logits, float]:
    """The best logits, given those of the penalty with the least squared error."""
    best, chosen = first, penalty
    # Squared error dislikes shrunken scores, but a softmax's gain undoes the shrinking.
    for larger in (5 * penalty, 25 * penalty, 125 * penalty):
        other = _calibrated(s, statistics, larger)
        if other.errors.mean() >= best.errors.mean():
            break
        best, chosen = other, larger
    kept = statistics.y.sum(axis=0)
    if ((kept < probabilities.FOLDS) & (kept + 0.5 < s.mean_y * statistics.count)).any():
        return best, chosen  # a logistic fit sees the kept rows alone, and would lose a rare class
    refined = probabilities.refine(first, s.rows, s.values, statistics.y, penalty, best)
    return refined, chosen if refined is best else penalty


def _primal(backend: Backend, statistics: Statistics) -> Spectrum:
    sums = statistics.summed(backend)
    values, axes = _eigen(len(sums.xx), lambda: sums.xx)
    rows = _product(backend, statistics.x - sums.mean_x, axes)
    projected = _product(backend, axes.T, sums.xy)
    return Spectrum(
        values, rows, projected, sums.mean_x, sums.mean_y, lambda c: _product(backend, axes, c)
    )


def _dual(backend: Backend, statistics: Statistics) -> Spectrum:
    """With fewer samples than features, x xᵀ is smaller than xᵀx and has the same eigenvalues."""
    mean_x, mean_y = (a.mean(axis=0, dtype=np.float64) for a in (statistics.x, statistics.y))
    x = statistics.x - mean_x
    values, vectors = _eigen(len(x), lambda: x @ x.T)
    rows = vectors * np.sqrt(values)

    def weights(coefficients: np.ndarray) -> np.ndarray:
        return _product(backend, x.T, rows @ (coefficients / values[:, None]))

    projected = _product(backend, rows.T, statistics.y - mean_y)
    return Spectrum(values, rows, projected, mean_x, mean_y, weights)


def _eigen(size: int, gram: Callable[[], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A long one runs on a helper thread, which leaves the main one free to hear Ctrl-C."""
    slow = size > SLOW_SIZE and threading.current_thread() is threading.main_thread()
    [(values, vectors)] = threads.run(lambda make: np.linalg.eigh(make()), [gram], 1, slow)
    real = values > values[-1] * 1e-13  # the rest is rounding
    return values[real], vectors[:, real]


def _product(backend: Backend, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    out = np.empty((len(a), b.shape[1]))
    threads.run(
        lambda part: np.matmul(a[part], b, out=out[part]),
        slices(len(a), TILE),
        backend.scheduler.threads,
    )
    return out


def _left_out(
    s: Spectrum, count: int, penalties: np.ndarray, y: np.ndarray, projected: np.ndarray
) -> np.ndarray:
    """Each kept row's error under the fit that leaves it out: residual / (1 − leverage).

    The result is (rows, penalties, outputs).
    """
    shrink = 1 / (s.values[:, None] + penalties)
    slack = 1 - 1 / count - np.square(s.rows) @ shrink
    fitted = np.tensordot(s.rows, shrink[:, :, None] * projected[:, None, :], 1)
    return (y[:, None, :] - fitted) / np.maximum(slack, 1e-12)[:, :, None]


def _choose_penalty(
    backend: Backend, s: Spectrum, statistics: Statistics, fixed: float | None
) -> tuple[float, np.ndarray]:
    """(λ, each kept row's squared leave-one-out error)"""
    y, projected = statistics.y - s.mean_y, s.projected
    if (outputs := y.shape[1]) > SKETCH:
        mix = np.random.default_rng(0).standard_normal((outputs, SKETCH)) / math.sqrt(outputs)
        y, projected = y @ mix, projected @ mix
    grid = _penalties(s, statistics.count) if fixed is None else np.array([fixed])

    def errors(part: slice) -> np.ndarray:
        return np.square(_left_out(s, statistics.count, grid[part], y, projected)).mean(axis=2).T

    found = np.concatenate(threads.run(errors, slices(len(grid), 20), backend.scheduler.threads))
    means = found.mean(axis=1)
    # The error may dip again at a tiny penalty by luck, so a later dip must clearly beat the first.
    first = int(np.argmax(np.diff(means, append=np.inf) > -1e-4 * means))
    best = int(np.argmin(means))
    if not clearly_lower(found[best], found[first]):
        best = first
    return float(grid[best]), found[best]


def clearly_lower(errors: np.ndarray, others: np.ndarray, sigmas: float = 1.0) -> bool:
    """Whether the same rows' errors are lower by more than `sigmas` standard errors."""
    gain = others - errors
    return bool(gain.mean() > sigmas * gain.std() / math.sqrt(len(gain)))


def _penalties(s: Spectrum, count: int) -> np.ndarray:
    """Three a decade, from one that leaves only the mean down to the noise floor."""
    if not s.values.size:
        return np.ones(1)
    power = s.values.sum() / len(s.mean_x) + count * np.square(s.mean_x).mean()
    grid = 100 * s.values[-1] * 10 ** (-np.arange(60) / 3)
    return grid[grid >= min(NOISE**2 * power, grid[0])]
