"""The exciter: one wave-like transit across a face of the cube and back, from every vertex."""

from dataclasses import dataclass

from .arrays import Array, array_namespace, to_float32
from .cube import translate
from .random import double_draws
from .twister import MT64, Words, first_words


@dataclass(frozen=True)
class Exciter:
    weights: Array  # w[v, j]
    input_scaling: float
    subcube_dim: int


def exciter_weights(dim: int, seed: int, scaling: float, words: Words = first_words) -> Array:
    """w[v, j]: draws from one stream, times weight_scaling."""
    draws = double_draws(words(MT64, seed, (1 << dim) * dim))
    return draws.reshape(1 << dim, dim) * to_float32(scaling)


def transit(exciter: Exciter, fields: Array) -> Array:
    """The walk from start r begins on a fresh copy of the field, x · input_scaling.

    It visits v = r ^ p for p = 0, 1, … M−1, M−2, … 0, where M = 2^subcube_dim, and there sets

        state[v] = tanh(Σ_j w[v, j] · state[v_j])

    The output at r is the value left at r. All N walks go at once, along the last axis.
    """
    xp = array_namespace(fields)
    dim, M = exciter.weights.shape[1], 1 << exciter.subcube_dim
    x = fields * to_float32(exciter.input_scaling)
    written: dict[int, Array] = {}

    def state(p: int) -> Array:
        """The state at r ^ p in the walk from r."""
        return written[p] if p in written else translate(x, p)

    for p in [*range(M), *reversed(range(M - 1))]:
        w = translate(exciter.weights.T, p)
        total = sum(w[j, :] * state(p ^ (1 << j)) for j in range(dim))
        written = written | {p: xp.tanh(total)}
    return state(0)
