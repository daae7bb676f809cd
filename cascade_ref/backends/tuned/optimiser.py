"""The optimiser, in place and in as few passes over the weights as NumPy allows."""

import math
from collections.abc import Callable

import numpy as np

from ...spec.arrays import Array
from ...spec.optimiser import BETA1, BETA2, EPSILON, Step


def corrections(step: Step) -> tuple[float, float]:
    """Adam's bias corrections, 1 / (1 − β^t) for each moment."""
    return 1 / (1 - BETA1**step.number), 1 / (1 - BETA2**step.number)


def update(weights: Array, moments: list[Array], gradient: Array, step: Step) -> None:
    if step.optimiser == "sgd":
        (m,) = moments
        m *= step.momentum
        m += gradient + step.decay * weights
        weights -= step.rate * m
        return
    m, v = moments
    m *= BETA1
    m += (1 - BETA1) * gradient
    v *= BETA2
    v += (1 - BETA2) * gradient * gradient
    # The corrections are scalars, so they are moved out of the arrays.
    first, second = corrections(step)
    root = np.sqrt(v)
    root += EPSILON / math.sqrt(second)
    if step.decay:
        weights *= 1 - step.rate * step.decay
    weights -= m / root * (step.rate * first / math.sqrt(second))


def head_step(
    features: Array,
    gradient: Array,
    weights: Array,
    moments: list[Array],
    step: Step,
    update: Callable[..., None] = update,
) -> Array:
    """Update the head's weights, and return the gradient at the features from before that."""
    at_features = gradient @ weights
    update(weights, moments, gradient.T @ features, step)
    return at_features
