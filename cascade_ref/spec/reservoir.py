"""The reservoir: a frozen recurrent network on the cube, driven through a short orbit."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from .arrays import Array, array_namespace, to_float32
from .cube import neighbours, translate
from .random import double_draws, float_draws, mix64
from .twister import MASK64, MT64, Words, first_words

RECURRENT, INPUT, BIAS, PROBE = 1, 2, 4, 5  # roles: each has a stream of its own


@dataclass(frozen=True)
class Reservoir:
    recurrent: Array  # W[v, age, j], calibrated
    input_weights: Array  # U[v, j]
    bias: Array  # b[v]
    delay_line: Array  # line[age, v], newest first: where every orbit starts
    leak_rate: float
    passes: int  # T


def feedback(recurrent: Array, line: Array) -> Array:
    """R[v] = Σ_age Σ_j W[v, age, j] · line[age][v_j]"""
    xp = array_namespace(line)
    return xp.sum(xp.permute_dims(recurrent, (1, 0, 2)) * neighbours(line), axis=(-3, -1))


def push(line: Array, field: Array) -> Array:
    """The field enters at age 0, the others grow one older, and the oldest drops out."""
    return array_namespace(line).concat([field[..., None, :], line[..., :-1, :]], axis=-2)


def step(reservoir: Reservoir, line: Array, drive: Array) -> Array:
    """The (..., H, N) delay line after one update of every vertex from the (..., N) drive.

    s[v] = Σ_j U[v, j] · drive[v_j] + R[v]
    state[v] = (1 − leak) · line[0][v] + leak · (tanh(s[v]) + b[v])
    """
    xp, leak = array_namespace(line), to_float32(reservoir.leak_rate)
    driven = xp.sum(reservoir.input_weights * neighbours(drive), axis=-1)
    s = driven + feedback(reservoir.recurrent, line)
    state = (1 - leak) * line[..., 0, :] + leak * (xp.tanh(s) + reservoir.bias)
    return push(line, state)


def orbit_states(reservoir: Reservoir, drives: Array) -> Iterator[Array]:
    """The state after each pass. Pass c = 0 … T−1 sees drive[v ^ (c mod N)] at vertex v."""
    xp, N = array_namespace(drives), drives.shape[-1]
    line = xp.broadcast_to(reservoir.delay_line, (*drives.shape[:-1], *reservoir.delay_line.shape))
    for c in range(reservoir.passes):
        line = step(reservoir, line, translate(drives, c % N))
        yield line[..., 0, :]


def orbit(reservoir: Reservoir, drives: Array) -> Array:
    """The state after the last pass."""
    (last,) = deque(orbit_states(reservoir, drives), maxlen=1)
    return last


def run(reservoir: Reservoir, drives: Array, line: Array) -> tuple[Array, Array]:
    """Through time: the state after each of the (steps, ..., N) drives, and the last delay line.

    A series starts at rest, from a line of zeros, and goes on from the line that it left.
    """
    states = []
    for t in range(drives.shape[0]):
        line = step(reservoir, line, drives[t, ...])
        states.append(line[..., 0, :])
    return array_namespace(drives).stack(states), line


def spread(inputs: Array, N: int) -> Array:
    """The drives of (..., K) inputs: channel k drives the vertices from k · N / K to the next's."""
    xp = array_namespace(inputs)
    return xp.take(inputs, xp.arange(N, device=inputs.device) * inputs.shape[-1] // N, axis=-1)


def recurrent_weights(dim: int, depth: int, seed: int, words: Words = first_words) -> Array:
    """W[v, age, j] before calibration: draws over √(dim · H)."""
    draws = _draws(seed, RECURRENT, (1 << dim, depth, dim), words)
    return draws * to_float32(1 / math.sqrt(dim * depth))


def input_weights(dim: int, seed: int, scaling: float, words: Words = first_words) -> Array:
    """U[v, j]: draws times scaling / √dim."""
    draws = _draws(seed, INPUT, (1 << dim, dim), words)
    return draws * to_float32(to_float32(scaling) / math.sqrt(dim))


def biases(dim: int, seed: int, scaling: float, words: Words = first_words) -> Array:
    """b[v]: draws times scaling."""
    return _draws(seed, BIAS, (1 << dim,), words) * to_float32(scaling)


def probe_field(dim: int, seed: int, words: Words = first_words) -> Array:
    """The field from which calibration starts."""
    return _draws(seed, PROBE, (1 << dim,), words)


def initial_delay_line(dim: int, depth: int, ic_seed: int, words: Words = first_words) -> Array:
    """line[age, v]: draws on (−0.5, 0.5)."""
    stream = words(MT64, mix64(ic_seed ^ 0x5343000000000001), depth << dim)
    return float_draws(stream, -0.5, 0.5).reshape(depth, 1 << dim)


def _draws(seed: int, role: int, shape: tuple[int, ...], words: Words) -> Array:
    stream = words(MT64, mix64(seed ^ (0x100000001B3 * role & MASK64)), math.prod(shape))
    return double_draws(stream).reshape(shape)
