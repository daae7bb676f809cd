"""The transit. A walk writes only its face, so the taps that leave the face are summed once."""

import numpy as np

from ...spec.arrays import to_float32
from ...spec.exciter import Exciter
from ...spec.stages import FieldMap
from .cube import neighbour_table

GROUP_VALUES = 1 << 21  # starts walk in groups whose faces hold this many values, to bound memory


def transit(exciter: Exciter) -> FieldMap:
    (size, dim), k = exciter.weights.shape, exciter.subcube_dim
    off_taps, on_weights = neighbour_table(dim)[:, k:], exciter.weights[:, :k].T.copy()

    def apply(fields: np.ndarray) -> np.ndarray:
        x = np.ascontiguousarray(fields.T) * to_float32(exciter.input_scaling)
        off_face = (exciter.weights[:, None, k:] @ x.take(off_taps, axis=0))[:, 0]
        group = max(1, GROUP_VALUES // (x.shape[1] << k))
        groups = (np.arange(r, min(r + group, size)) for r in range(0, size, group))
        return np.concatenate([_walk(starts, x, off_face, on_weights) for starts in groups]).T

    return apply


def _walk(
    starts: np.ndarray, x: np.ndarray, off_face: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """face[p] is the state at starts ^ p: (starts, samples). `weights` is [j, v]."""
    positions = range(1 << len(weights))
    face = [x.take(starts ^ p, axis=0) for p in positions]
    for p in [*positions, *reversed(positions[:-1])]:
        v = starts ^ p
        total = off_face.take(v, axis=0)
        for j, w in enumerate(weights.take(v, axis=1)):
            total += w[:, None] * face[p ^ (1 << j)]
        face[p] = np.tanh(total)
    return face[0]
