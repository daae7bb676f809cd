"""The optimiser's step as one pass over memory."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cascade_ref.backends.tuned.optimiser import corrections
from cascade_ref.spec.optimiser import BETA1, BETA2, EPSILON, Step

from .jit import kernel, matrix
from .vectors import Index, Int, Pointer, Vector, spans


class State(NamedTuple):
    """Weights and their moments. SGD has no use for v."""

    w: Pointer
    m: Pointer
    v: Pointer

    def at(self, row: Int, column: Int) -> "State":
        return State(*(array.row(row) + column for array in self))


class Rule(NamedTuple):
    optimiser: str
    scalars: Pointer
    decayed: bool = True


def update(
    weights: np.ndarray, moments: list[np.ndarray], gradient: np.ndarray, step: Step
) -> None:
    w, m, v, g = (matrix(a[None]) for a in (weights, moments[0], moments[-1], gradient))
    _update(optimiser=step.optimiser)(((w, m, v), g, scalars(step), weights.size))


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


def apply(rule: Rule, state: State, g: Vector) -> Vector:
    """Update one vector of weights and their moments. Returns the old weights."""
    rate, extra = rule.scalars.splat(0, g.width), rule.scalars.splat(2, g.width)
    decay = rule.scalars.splat(1, g.width) if rule.decayed else g.like(0)
    w, m = state.w.load(0, g.width), state.m.load(0, g.width)
    if rule.optimiser == "sgd":
        m = m.times_plus(extra, w.times_plus(decay, g))
        change = m * rate
    else:
        m = m.times_plus(BETA1, g * (1 - BETA1))
        v = state.v.load(0, g.width).times_plus(BETA2, g * g * (1 - BETA2))
        state.v.store(0, v)
        change = w.times_plus(decay, m * rate / (v.sqrt() + extra))
    state.m.store(0, m)
    state.w.store(0, w - change)
    return w


@kernel
def _update(state: State, g: Pointer, step: Pointer, size: Index, *, optimiser: str) -> None:
    for i, width in spans(0, size):
        apply(Rule(optimiser, step), state.at(0, i), g.load(i, width))
