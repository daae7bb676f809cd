"""The optimiser's step as one pass over memory."""

import math

import numpy as np

from cascade_ref.backends.tuned.optimiser import corrections
from cascade_ref.spec.optimiser import BETA1, BETA2, EPSILON, Step

from .jit import kernel, matrix
from .vectors import LANES, Index, Int, Pointer, Vector, loop


def update(
    weights: np.ndarray, moments: list[np.ndarray], gradient: np.ndarray, step: Step
) -> None:
    w, m, v, g = (matrix(a[None]) for a in (weights, moments[0], moments[-1], gradient))
    _update(optimiser=step.optimiser)((w, m, v, g, scalars(step), weights.size))


def scalars(step: Step) -> np.ndarray:
    """What `apply` needs to know of a step."""
    if step.optimiser == "sgd":
        return np.array([[step.rate, step.decay, step.momentum]], np.float32)
    first, second = corrections(step)
    root = math.sqrt(second)
    return np.array(
        [[step.rate * first / root, step.rate * step.decay, EPSILON / root]], np.float32
    )


def apply(optimiser: str, step: Pointer, state: list[Pointer], i: Int, g: Vector) -> Vector:
    """Update the weights and moments in `state` at offset i. Returns the old weights."""
    weights, first, second = state
    rate, decay, extra = (step.splat(n, g.width) for n in range(3))
    w, m = weights.load(i, g.width), first.load(i, g.width)
    if optimiser == "sgd":
        m = m.times_plus(extra, w.times_plus(decay, g))
        change = m * rate
    else:
        m = m.times_plus(BETA1, g * (1 - BETA1))
        v = second.load(i, g.width).times_plus(BETA2, g * g * (1 - BETA2))
        second.store(i, v)
        change = w.times_plus(decay, m * rate / (v.sqrt() + extra))
    first.store(i, m)
    weights.store(i, w - change)
    return w


@kernel
def _update(
    w: Pointer, m: Pointer, v: Pointer, g: Pointer, step: Pointer, size: Index, *, optimiser: str
) -> None:
    whole = size & -LANES
    for start, stop, width in ((0, whole, LANES), (whole, size, 1)):
        for i in loop(start, stop, width):
            apply(optimiser, step, [w, m, v], i, g.load(i, width))
