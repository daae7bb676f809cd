"""The reservoir: a frozen recurrent network on the cube, driven through a short orbit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from .arrays import Array, Namespace, array_namespace, device, single, stored_in_order
from .cube import neighbours, star, star_sums
from .random import mix64, narrow, wide
from .twister import MASK64, MT64, Stream

RECURRENT, INPUT, BIAS, PROBE = 1, 2, 4, 5  # roles: each has a stream of its own
GROUP_PASSES = 32  # passes whose drive terms are made together; any number gives the same sums


@dataclass(frozen=True)
class Reservoir:
    recurrent: Array  # (N, H, dim), calibrated
    input_weights: Array  # (N, dim)
    bias: Array  # (N,)
    delay_line: Array  # (H, N), newest first: where every orbit starts
    leak_rate: float
    passes: int  # T


def _draw(seed: int, role: int, shape: tuple[int, ...], xp: Namespace) -> Array:
    return wide(Stream(MT64, mix64(seed ^ (0x100000001B3 * role & MASK64)), xp), shape)


def recurrent_weights(dim: int, depth: int, seed: int, xp: Namespace) -> Array:
    """W[v, age, j] before calibration: wide draws over √(dim · H)."""
    return _draw(seed, RECURRENT, (1 << dim, depth, dim), xp) * single(1 / math.sqrt(dim * depth))


def input_weights(dim: int, seed: int, scaling: float, xp: Namespace) -> Array:
    """U[v, j]: wide draws times scaling / √dim."""
    return _draw(seed, INPUT, (1 << dim, dim), xp) * single(single(scaling) / math.sqrt(dim))


def biases(dim: int, seed: int, scaling: float, xp: Namespace) -> Array:
    """b[v]: wide draws times scaling."""
    return _draw(seed, BIAS, (1 << dim,), xp) * single(scaling)


def probe_field(dim: int, seed: int, xp: Namespace) -> Array:
    """The field from which calibration starts: wide draws."""
    return _draw(seed, PROBE, (1 << dim,), xp)


def initial_delay_line(dim: int, depth: int, ic_seed: int, xp: Namespace) -> Array:
    """line[age, v]: narrow draws on (−0.5, 0.5)."""
    stream = Stream(MT64, mix64(ic_seed ^ 0x5343000000000001), xp)
    return narrow(stream, (depth, 1 << dim), -0.5, 0.5)


def orbit(reservoir: Reservoir, drives: Array) -> Array:
    """Map (samples, N) drives to the (samples, N) states after T passes.

    On pass c = 0 … T−1, all vertices at once:

        s[v] = Σ_j U[v, j] · drive[v_j ^ (c mod N)] + Σ_age Σ_j W[v, age, j] · line[age][v_j]
        state[v] = (1 − leak) · line[0][v] + leak · (tanh(s[v]) + b[v])

    and the new state enters the delay line at age 0.

    The paper gathers each slice H times as it ages. Its neighbours never change, so here they
    are gathered once, and the slice's share goes at once into the sums of the next H passes.
    """
    xp = array_namespace(drives)
    samples, size = drives.shape
    shares = star_sums(reservoir.recurrent, samples)
    leak = single(reservoir.leak_rate)
    state = xp.broadcast_to(reservoir.delay_line[0, :, None], (size, samples))
    pending = initial_pending(reservoir)[:, :, None]
    for s in _drive_terms(reservoir.input_weights, drives, reservoir.passes):
        sums = shares(state)  # (N, passes ahead, samples)
        sums[:, :-1, :] += pending
        pending = sums[:, 1:, :]
        s += sums[:, 0, :]
        activation = xp.tanh(s) + reservoir.bias[:, None]
        state = activation if leak == 1 else (1 - leak) * state + leak * activation
    return state.T


def _drive_terms(weights: Array, drives: Array, passes: int) -> Iterator[Array]:
    """Σ_j U[v, j] · drive[v_j ^ (c mod N)] for each pass c in turn: (N, samples).

    XOR is its own inverse, so the drive is gathered only once: the weights of vertex v ^ c are
    moved to v, and their sums are moved back.
    """
    xp, on = array_namespace(weights), device(weights)
    size, dim = weights.shape
    vertices = xp.arange(size, device=on)
    drive_star = star(stored_in_order(drives.T), neighbours(dim, xp, on))
    for first in range(0, passes, GROUP_PASSES):
        c = xp.arange(first, min(first + GROUP_PASSES, passes), device=on)
        moved = vertices ^ (c % size)[:, None]  # (passes, N)
        sums = star(weights, moved.T) @ drive_star  # (N, passes, samples)
        for i in range(c.shape[0]):
            yield xp.take(sums[:, i, :], moved[i, :], axis=0)


def initial_pending(reservoir: Reservoir) -> Array:
    """What ages 1 … H−1 of the initial line add to passes 0 … H−2: (N, H − 1), for any sample."""
    weights = reservoir.recurrent
    xp = array_namespace(weights)
    size, depth, dim = weights.shape
    table = neighbours(dim, xp, device(weights))
    pending = xp.zeros((size, depth - 1), dtype=weights.dtype, device=device(weights))
    for age in range(1, depth):
        shares = weights[:, age:, :] @ star(reservoir.delay_line[age, :, None], table)
        pending[:, : depth - age] += shares[:, :, 0]
    return pending
