"""Turning a ridge fit's class scores into logits whose softmax is a calibrated probability.

Arrays here put classes before rows, which makes the sums over classes long and quick.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...backends.blas import serial_blas

FOLDS = 5
MOST_STEPS = 100
# A logistic fit is tried if it has few weights, or the features have few axes at all.
FEW_WEIGHTS, FEW_AXES = 768, 384
MOST_WORK = 1 << 25  # rows · axes · classes


@dataclass(frozen=True)
class Logits:
    """logits = (a row along the features' principal axes) · coefficients + level"""

    coefficients: np.ndarray
    level: np.ndarray
    gain: float  # logits per unit of ridge score
    noise: float  # the mean squared error of those scores
    errors: np.ndarray  # each row's Brier score when left out


def calibrate(coefficients: np.ndarray, scores: np.ndarray, one_hot: np.ndarray) -> Logits:
    """The ridge fit as logits. Its centred leave-one-out `scores` are as unsure as new ones."""
    gain, level, errors = _fit_softmax(scores, one_hot, scores.shape[1])
    noise = np.square(one_hot - one_hot.mean(axis=0) - scores).mean()
    return Logits(gain * coefficients, level, gain, noise, errors)


def _fit_softmax(
    scores: np.ndarray, one_hot: np.ndarray, first_gain: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """The (gain, level) with which softmax(gain · score + level) fits best, and its errors."""
    count, classes = scores.shape
    scores = np.ascontiguousarray(scores.T)
    # Smoothing keeps the gain finite if no row is wrong.
    targets = (np.array(one_hot.T, np.float64, order="C") * count + 1 / classes) / (count + 1)
    prior = targets.mean(axis=1)
    units = 1 / np.sqrt([np.square(scores).sum() / classes + 1e-12, *(count * prior)])

    def logits(x: np.ndarray) -> np.ndarray:
        return x[0] * units[0] * scores + (x * units)[1:, None]

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        losses, misses = _cross_entropy(logits(x), targets)
        return losses.sum(), np.array([np.vdot(misses, scores), *misses.sum(axis=1)]) * units

    x = _minimise(objective, np.array([first_gain, *np.log(prior)]) / units, 1e-3)
    if x[0] <= 0:  # the scores say nothing
        x = np.array([0, *np.log(prior)]) / units
    return x[0] * units[0], (x * units)[1:], _brier(logits(x), one_hot.T)


def refine(
    ridge: Logits,
    rows: np.ndarray,
    values: np.ndarray,
    one_hot: np.ndarray,
    penalty: float,
    rival: Logits,
) -> Logits:
    """A logistic fit along the axes that the ridge fit uses, if in 5 folds it beats `rival`.

    Least squares also pays for being too right, so it tilts a sharp boundary and can hide a class
    between two others. That matters when few axes carry the answer, which is when this is cheap.
    """
    used = values > penalty / 10
    axes = int(used.sum())
    small = axes * one_hot.shape[1] <= FEW_WEIGHTS or len(values) <= FEW_AXES
    if not (small and ridge.gain and 0 < one_hot.size * axes <= MOST_WORK):
        return rival
    count, targets = len(rows), np.array(one_hot.T, np.float64, order="C")
    fold = np.empty(count, int)
    fold[np.argsort(one_hot.argmax(axis=1), kind="stable")] = np.arange(count) % FOLDS
    design = np.concatenate([rows[:, used].T, np.ones((1, count))])
    # A penalty λ stands for a prior variance of noise / λ on each weight. Keep that prior.
    penalties = np.array([penalty / (ridge.gain**2 * max(ridge.noise, 1e-12))] * axes + [0.01])
    curvature = max(ridge.errors.mean() / len(targets), 1e-3)
    weights = _logistic(design, targets, fold != np.arange(FOLDS)[:, None], penalties, curvature)
    held_out = (weights @ design)[fold, :, np.arange(count)]
    gain, level, errors = _fit_softmax(held_out, one_hot, 1)
    if errors.mean() >= rival.errors.mean():
        return rival
    final = gain * _logistic(design, targets, np.ones((1, count)), penalties, curvature)[0]
    coefficients = np.zeros_like(ridge.coefficients)
    coefficients[used] = final[:, :-1].T
    return Logits(coefficients, final[:, -1] + level, ridge.gain, ridge.noise, errors)


def _logistic(
    design: np.ndarray,
    targets: np.ndarray,
    seen: np.ndarray,
    penalties: np.ndarray,
    curvature: float,
) -> np.ndarray:
    """(fits, classes, axes) weights: one penalised logistic fit for each row of the mask `seen`."""
    units = 1 / np.sqrt(curvature * np.square(design).sum(axis=1) + penalties)
    design, penalties = design * units[:, None], penalties * units**2
    shape, seen = (len(seen), len(targets), -1), seen[:, None, :]

    def objective(w: np.ndarray) -> tuple[float, np.ndarray]:
        losses, misses = _cross_entropy((w @ design).reshape(shape), targets)
        misses *= seen
        value = (losses * seen).sum() + np.vdot(w, w * penalties) / 2
        return value, misses.reshape(len(w), -1) @ design.T + w * penalties

    start = np.zeros((len(seen) * len(targets), len(design)))
    return (_minimise(objective, start, 1e-3 if len(seen) == 1 else 0.05) * units).reshape(shape)


def _minimise(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray, tolerance: float
) -> np.ndarray:
    """Descend until no slope is over `tolerance`. The units should make the curvature near 1."""
    from scipy.optimize import minimize

    def flat(x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(x.reshape(start.shape))
        return value, gradient.ravel()

    options = {"gtol": tolerance, "ftol": 0, "maxiter": MOST_STEPS}
    with serial_blas():  # SciPy's own may only just have been loaded
        found = minimize(flat, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(start.shape)


def _cross_entropy(logits: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's loss, and its gradient: probability − target."""
    logits = logits - logits.max(axis=-2, keepdims=True)
    odds = np.exp(logits)
    total = odds.sum(axis=-2, keepdims=True)
    return np.log(total) - (logits * targets).sum(axis=-2, keepdims=True), odds / total - targets


def _brier(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return np.square(_cross_entropy(logits, targets)[1]).sum(axis=0)
