"""Adam, and SGD with momentum. w is the weights, g their gradient, and m and v its moments."""

from typing import Literal, NamedTuple, TypeAlias

from .arrays import Array, array_namespace, to_float32

Optimiser: TypeAlias = Literal["adam", "sgd"]
MOMENT_COUNT = {"adam": 2, "sgd": 1}  # each starts at zero
BETA1, BETA2, EPSILON = to_float32(0.9), to_float32(0.999), 1e-8


class Step(NamedTuple):
    """The settings of one update."""

    optimiser: Optimiser
    rate: float
    decay: float
    momentum: float  # SGD only
    number: int  # t, from 1


def adam(w: Array, moments: list[Array], g: Array, step: Step) -> tuple[Array, list[Array]]:
    xp, (m, v), t = array_namespace(w), moments, step.number
    m = BETA1 * m + (1 - BETA1) * g
    v = BETA2 * v + (1 - BETA2) * g * g
    m_hat = m / (1 - BETA1**t)
    v_hat = v / (1 - BETA2**t)
    return w - step.rate * (m_hat / (xp.sqrt(v_hat) + EPSILON) + step.decay * w), [m, v]


def sgd(w: Array, moments: list[Array], g: Array, step: Step) -> tuple[Array, list[Array]]:
    (m,) = moments
    m = step.momentum * m + g + step.decay * w
    return w - step.rate * m, [m]
