"""Adam, SGD with momentum, and the cosine schedule."""

import math
from typing import Literal, NamedTuple, TypeAlias

from .arrays import Array, array_namespace, single

Optimiser: TypeAlias = Literal["adam", "sgd"]
MOMENT_COUNT = {"adam": 2, "sgd": 1}
BETA1, BETA2, EPSILON = single(0.9), single(0.999), 1e-8


class Step(NamedTuple):
    """The settings of one update."""

    optimiser: Optimiser
    rate: float
    decay: float
    momentum: float  # SGD only
    number: int  # t, from 1

    @property
    def corrections(self) -> tuple[float, float]:
        """Adam's bias corrections, 1 / (1 − β^t) for each moment."""
        return 1 / (1 - BETA1**self.number), 1 / (1 - BETA2**self.number)


def update(weights: Array, moments: list[Array], gradient: Array, step: Step) -> None:
    """Change the weights w and their moments in place, given the gradient g.

    SGD:   m = momentum · m + g + decay · w,   w −= rate · m
    Adam:  m = β₁ m + (1 − β₁) g,   v = β₂ v + (1 − β₂) g²,
           w −= rate · (m̂ / (√v̂ + ε) + decay · w),   with m̂ and v̂ bias-corrected
    """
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
    first, second = step.corrections
    root = array_namespace(v).sqrt(v)
    root += EPSILON / math.sqrt(second)
    if step.decay:
        weights *= 1 - step.rate * step.decay
    weights -= m / root * (step.rate * first / math.sqrt(second))


def cosine_rate(epoch: int, epochs: int, peak: float, floor_fraction: float) -> float:
    """floor + (peak − floor) · (1 + cos(π · e / (E − 1))) / 2 for epoch e from 0, then floor."""
    if epochs <= 1:
        return single(peak)
    floor = peak * floor_fraction
    progress = min(epoch, epochs - 1) / (epochs - 1)
    return single(floor + (peak - floor) * (1 + math.cos(math.pi * progress)) / 2)
