"""Turning a ridge fit's class scores into logits whose softmax is a calibrated probability.

Arrays here put classes before rows, which makes the sums over classes long and quick.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..backends import serial_blas
from ..data.sampling import own_groups

FOLDS = 5
MOST_STEPS = 100
FINE, COARSE = 3e-3, 0.05  # the slopes at which a final fit, and a fold's, are done
USED_AXIS = 0.1  # ridge all but ignores an axis whose eigenvalue is under this share of the penalty
LEVEL_PENALTY = 0.01  # just enough to keep an empty class's level finite
# A logistic fit is tried if it has few weights, or the features have few axes at all.
FEW_WEIGHTS, FEW_AXES = 768, 384
MOST_WORK = 1 << 25  # rows · axes · classes


@dataclass(frozen=True)
class Classes:
    """The kept rows' classes. Their weights have a mean of 1, and the classes' true shares."""

    one_hot: np.ndarray  # (classes, rows)
    weights: np.ndarray
    groups: np.ndarray
    count: float  # how many rows they stand for


@dataclass(frozen=True)
class Logits:
    """logits = (a row, as its ridge problem holds it) · coefficients + level"""

    coefficients: np.ndarray
    level: np.ndarray
    gains: np.ndarray  # each class's logits per unit of ridge score
    gain: float  # their mean over the rows
    noise: float  # the mean squared error of those scores
    errors: np.ndarray  # each row's weighted Brier score when left out


def calibrate(coefficients: np.ndarray, scores: np.ndarray, rows: Classes) -> Logits:
    """The ridge fit as logits. Its centred left-out `scores` are as unsure as new ones."""
    gains, level, errors = _fit_softmax(scores, rows, scores.shape[1])
    shares = rows.one_hot @ rows.weights / len(scores)
    noise = (rows.weights @ np.square(rows.one_hot.T - shares - scores)).mean() / len(scores)
    return Logits(gains * coefficients, level, gains, float(gains @ shares), noise, errors)


def _fit_softmax(
    scores: np.ndarray, rows: Classes, first_gain: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (gains, level) with which softmax(gains · score + level) fits best, and its errors.

    Least squares scales a class's scores by its share of the rows. So the gains have two parts:
    one that is the same for all, and one that undoes that for a rare class.
    """
    scores, weights, classes = np.ascontiguousarray(scores.T), rows.weights, scores.shape[1]
    # Smoothing keeps the gain finite if no row is wrong.
    targets = (rows.one_hot * rows.count + 1 / classes) / (rows.count + 1)
    prior = targets @ weights / len(weights)
    parts = np.stack([np.ones(classes), np.maximum(1 / (classes * prior) - 1, 0)], axis=1)
    curvatures = (prior * (np.square(scores) @ weights)) @ np.square(parts)
    units = 1 / np.sqrt([*(curvatures + 1e-12), *(len(weights) * prior)])

    def logits(x: np.ndarray) -> np.ndarray:
        return (parts @ (x * units)[:2])[:, None] * scores + (x * units)[2:, None]

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        losses, misses = _cross_entropy(logits(x), targets)
        misses *= weights
        at_gains = np.einsum("ij,ij->i", misses, scores) @ parts
        return float(losses[0] @ weights), np.r_[at_gains, misses.sum(axis=1)] * units

    start = np.array([first_gain, 0, *np.log(prior)]) / units
    x = _minimise(objective, start, FINE, [(0, None)] * 2 + [(None, None)] * classes)
    return parts @ (x * units)[:2], (x * units)[2:], weights * _brier(logits(x), rows.one_hot)


def is_refinable(values: np.ndarray, penalty: float, rows: Classes) -> bool:
    """A logistic fit sees the kept rows alone, so it needs some of each class for every fold."""
    axes, classes = int((values > USED_AXIS * penalty).sum()), len(rows.one_hot)
    small = axes * classes <= FEW_WEIGHTS or len(values) <= FEW_AXES
    sampled = rows.count > 1.01 * len(rows.weights)
    enough = not sampled or rows.one_hot.sum(axis=1).min() >= FOLDS
    return small and enough and 0 < rows.one_hot.size * axes <= MOST_WORK


def refine(
    ridge: Logits, x: np.ndarray, values: np.ndarray, penalty: float, rows: Classes
) -> Logits:
    """A logistic fit along the axes that the ridge fit uses, with its errors in five folds.

    Least squares also pays for being too right, so it tilts a sharp boundary and can hide a class
    between two others. That matters when few axes carry the answer, which is when this is cheap.
    """
    used, count = values > USED_AXIS * penalty, len(x)
    design, fold = np.concatenate([x[:, used].T, np.ones((1, count))]), _folds(rows)
    # A penalty λ stands for a prior variance of noise / λ on each weight. Keep that prior.
    on_weights = penalty / (ridge.gain**2 * max(ridge.noise, 1e-12))
    penalties = np.array([on_weights] * int(used.sum()) + [LEVEL_PENALTY])
    curvature = max(ridge.errors.mean() / len(rows.one_hot), 1e-3)
    seen = (fold != np.arange(FOLDS)[:, None]) * rows.weights
    weights = _logistic(design, rows.one_hot, seen, penalties, curvature)
    gains, level, errors = _fit_softmax((weights @ design)[fold, :, np.arange(count)], rows, 1)
    final = _logistic(design, rows.one_hot, rows.weights[None], penalties, curvature)[0]
    coefficients = np.zeros_like(ridge.coefficients)
    coefficients[used] = gains * final[:, :-1].T
    level = gains * final[:, -1] + level
    return replace(ridge, coefficients=coefficients, level=level, errors=errors)


def _folds(rows: Classes) -> np.ndarray:
    """Each group goes into one fold, and each class is spread over them all."""
    _, first, group = np.unique(own_groups(rows.groups), return_index=True, return_inverse=True)
    fold = np.empty(len(first), int)
    by_class = np.argsort(rows.one_hot.argmax(axis=0)[first], kind="stable")
    fold[by_class] = np.arange(len(first)) % FOLDS
    return fold[group]


def _logistic(
    design: np.ndarray,
    targets: np.ndarray,
    seen: np.ndarray,
    penalties: np.ndarray,
    curvature: float,
) -> np.ndarray:
    """(fits, classes, axes) weights: a penalised logistic fit for each row of weights in `seen`."""
    units = 1 / np.sqrt(curvature * np.square(design).sum(axis=1) + penalties)
    design, penalties = design * units[:, None], penalties * units**2
    shape, seen = (len(seen), len(targets), -1), seen[:, None, :]

    def objective(w: np.ndarray) -> tuple[float, np.ndarray]:
        losses, misses = _cross_entropy((w @ design).reshape(shape), targets)
        misses *= seen
        value = (losses * seen).sum() + np.vdot(w, w * penalties) / 2
        return value, misses.reshape(len(w), -1) @ design.T + w * penalties

    start = np.zeros((len(seen) * len(targets), len(design)))
    return (_minimise(objective, start, FINE if len(seen) == 1 else COARSE) * units).reshape(shape)


def _minimise(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    tolerance: float,
    bounds: Any = None,
) -> np.ndarray:
    """Descend until no slope is over `tolerance`. The units should make the curvature near 1."""
    from scipy.optimize import minimize

    def flat(x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(x.reshape(start.shape))
        return value, gradient.ravel()

    options = {"gtol": tolerance, "ftol": 0, "maxiter": MOST_STEPS}
    with serial_blas():  # SciPy's own may only just have been loaded
        found = minimize(
            flat, start.ravel(), jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
    return found.x.reshape(start.shape)


def _cross_entropy(logits: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's loss, and its gradient: probability − target."""
    logits = logits - logits.max(axis=-2, keepdims=True)
    odds = np.exp(logits)
    total = odds.sum(axis=-2, keepdims=True)
    return np.log(total) - (logits * targets).sum(axis=-2, keepdims=True), odds / total - targets


def _brier(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return np.square(_cross_entropy(logits, targets)[1]).sum(axis=0)
