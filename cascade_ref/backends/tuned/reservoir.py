"""The orbit, the run through time and the calibration's iteration, gathering each state only once.

The spec gathers a state's neighbours H times, as it ages. They never change, so here its shares of
the next H passes are worked out at once. Those that are not yet due wait in `pending`.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from ...spec.arrays import Array, array_namespace, to_float32
from ...spec.calibration import VANISHED, Iterates
from ...spec.cube import neighbours
from ...spec.reservoir import Reservoir
from ...spec.stages import FieldMap
from .cube import neighbour_sums, neighbour_table

GROUP_PASSES = 32  # passes whose drive terms are made together; any number gives the same sums
Run: TypeAlias = Callable[[Array, Array], tuple[Array, Array]]  # see `Kernels`
Stepper: TypeAlias = Callable[[Array, Array, Array], tuple[Array, Array]]


def pending_shares(recurrent: Array, line: Array) -> Array:
    """What ages 1 … H−1 of a line add to the next passes 0 … H−2: (N, H − 1). Any array library."""
    xp, depth = array_namespace(recurrent), recurrent.shape[1]
    pending, gathered = xp.zeros_like(recurrent[:, 1:, 0]), neighbours(line)
    for age in range(1, depth):
        pending[:, : depth - age] += (recurrent[:, age:, :] @ gathered[age, :, :, None])[:, :, 0]
    return pending


def orbit(reservoir: Reservoir) -> FieldMap:
    first_pending = pending_shares(reservoir.recurrent, reservoir.delay_line)[:, :, None]

    def apply(drives: np.ndarray) -> np.ndarray:
        step, pending = _stepper(reservoir, len(drives)), first_pending
        state = np.broadcast_to(reservoir.delay_line[0, :, None], drives.T.shape)
        for driven in _drive_terms(reservoir.input_weights, drives, reservoir.passes):
            state, pending = step(state, pending, driven)
        return state.T

    return apply


def run(reservoir: Reservoir) -> Run:
    """What it carries is the state, then the H − 1 pending sums."""

    @lru_cache(maxsize=2)
    def prepared(count: int) -> tuple[Stepper, FieldMap]:
        return _stepper(reservoir, count), neighbour_sums(reservoir.input_weights[:, None], count)

    def advance(drives: np.ndarray, carry: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        step, drive_term = prepared(len(carry))
        state, pending, states = carry.T[:, 0], carry.T[:, 1:], np.empty(drives.shape, np.float32)
        for t, drive in enumerate(drives):
            state, pending = step(state, pending, drive_term(drive.T)[:, 0])
            states[t] = state.T
        return states, np.concatenate([state[:, None], pending], axis=1).T

    return advance


def _stepper(reservoir: Reservoir, samples: int) -> Stepper:
    """(state, pending, the drive's term) to the next (state, pending), all with samples last."""
    shares = neighbour_sums(reservoir.recurrent, samples)
    leak, bias = to_float32(reservoir.leak_rate), reservoir.bias[:, None]

    def step(state: Array, pending: Array, driven: Array) -> tuple[Array, Array]:
        sums = shares(state)  # (N, passes ahead, samples)
        sums[:, :-1] += pending
        activation = np.tanh(driven + sums[:, 0]) + bias
        if leak == 1:
            return activation, sums[:, 1:]
        return (1 - leak) * state + leak * activation, sums[:, 1:]

    return step


def _drive_terms(weights: np.ndarray, drives: np.ndarray, passes: int) -> Iterator[np.ndarray]:
    """Σ_j U[v, j] · drive[v_j ^ (c mod N)] for each pass c in turn: (N, samples).

    XOR is its own inverse, so the drive is gathered only once: the weights of vertex v ^ c are
    moved to v, and their sums are moved back.
    """
    size, dim = weights.shape
    gathered = np.ascontiguousarray(drives.T).take(neighbour_table(dim), axis=0)
    for first in range(0, passes, GROUP_PASSES):
        c = np.arange(first, min(first + GROUP_PASSES, passes))
        moved = np.arange(size) ^ (c % size)[:, None]  # (passes, N)
        sums = weights.take(moved.T, axis=0) @ gathered  # (N, passes, samples)
        for i, back in enumerate(moved):
            yield sums[:, i].take(back, axis=0)


def power_iteration(recurrent: np.ndarray, line: np.ndarray) -> Iterates:
    """The length is summed in float64, so that a backend can match its bits in any order."""
    line = np.ascontiguousarray(line)
    shares, pending = neighbour_sums(recurrent, samples=1), pending_shares(recurrent, line).T
    while True:
        sums = shares(line[0, :, None])[:, :, 0].T
        sums[:-1] += pending
        line, pending = np.concatenate([sums[:1], line[:-1]]), sums[1:]
        growth = to_float32(math.sqrt(np.square(line, dtype=np.float64).sum()))
        if growth > VANISHED:
            line, pending = line / growth, pending / growth
        yield growth, line
