"""The orbit and the calibration's iteration, gathering each state only once.

The spec gathers a state's neighbours H times, as it ages. They never change, so here its shares of
the next H passes are worked out at once. Those that are not yet due wait in `pending`.
"""

from collections.abc import Iterator

import numpy as np

from ...spec.arrays import Array, array_namespace, to_float32
from ...spec.calibration import VANISHED, Iterates, length
from ...spec.cube import neighbours
from ...spec.reservoir import Reservoir
from ...spec.stages import FieldMap
from .cube import neighbour_sums, neighbour_table

GROUP_PASSES = 32  # passes whose drive terms are made together; any number gives the same sums


def pending_shares(recurrent: Array, line: Array) -> Array:
    """What ages 1 … H−1 of a line add to the next passes 0 … H−2: (N, H − 1). Any array library."""
    xp, depth = array_namespace(recurrent), recurrent.shape[1]
    pending, gathered = xp.zeros_like(recurrent[:, 1:, 0]), neighbours(line)
    for age in range(1, depth):
        pending[:, : depth - age] += (recurrent[:, age:, :] @ gathered[age, :, :, None])[:, :, 0]
    return pending


def orbit(reservoir: Reservoir) -> FieldMap:
    first_pending = pending_shares(reservoir.recurrent, reservoir.delay_line)[:, :, None]
    leak, bias = to_float32(reservoir.leak_rate), reservoir.bias[:, None]

    def apply(drives: np.ndarray) -> np.ndarray:
        shares, pending = neighbour_sums(reservoir.recurrent, len(drives)), first_pending
        state = np.broadcast_to(reservoir.delay_line[0, :, None], drives.T.shape)
        for s in _drive_terms(reservoir.input_weights, drives, reservoir.passes):
            sums = shares(state)  # (N, passes ahead, samples)
            sums[:, :-1] += pending
            pending = sums[:, 1:]
            s += sums[:, 0]
            activation = np.tanh(s) + bias
            state = activation if leak == 1 else (1 - leak) * state + leak * activation
        return state.T

    return apply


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
    shares, pending = neighbour_sums(recurrent, samples=1), pending_shares(recurrent, line).T
    while True:
        sums = shares(line[0, :, None])[:, :, 0].T
        sums[:-1] += pending
        line, pending = np.concatenate([sums[:1], line[:-1]]), sums[1:]
        growth = length(line)
        if growth > VANISHED:
            line, pending = line / growth, pending / growth
        yield growth, line
