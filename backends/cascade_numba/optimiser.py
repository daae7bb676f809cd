"""The optimiser's step as one pass over memory."""

from functools import lru_cache
from typing import Any

import numpy as np

from cascade_ref.backends.tuned.optimiser import corrections
from cascade_ref.spec.optimiser import BETA1, BETA2, EPSILON, Step

from .jit import kernel, matrix
from .vectors import Index, Int, Pointer, Vector, spans


def update(
    weights: np.ndarray, moments: list[np.ndarray], gradient: np.ndarray, step: Step
) -> None:
    w, m, v, g = (matrix(a[None]) for a in (weights, moments[0], moments[-1], gradient))
    _update(optimiser=step.optimiser)((w, m, v, g, scalars(step), weights.size))


@lru_cache(maxsize=2)  # a step that goes layer by layer asks for each parameter
def scalars(step: Step, count: int = 1) -> np.ndarray:
    """What `apply` needs to know of a step: a row for it, and for each of the next."""
    if step.optimiser == "sgd":
        return np.array([[step.rate, step.decay, step.momentum]] * count, np.float32)
    numbers: Any = step.number + np.arange(count, dtype=np.float64)
    first, second = corrections(step._replace(number=numbers))
    rows, root = np.empty((count, 3), np.float32), np.sqrt(second)
    rows[:, 0], rows[:, 1], rows[:, 2] = (
        step.rate * first / root,
        step.rate * step.decay,
        EPSILON / root,
    )
    return rows


def apply(
    optimiser: str, step: Pointer, state: list[Pointer], i: Int, g: Vector, decayed: bool = True
) -> Vector:
    """Update the weights and moments in `state` at offset i. Returns the old weights."""
    weights, first, second = state
    rate, extra = step.splat(0, g.width), step.splat(2, g.width)
    decay = step.splat(1, g.width) if decayed else g.like(0)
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
    for i, width in spans(0, size):
        apply(optimiser, step, [w, m, v], i, g.load(i, width))
