"""The exciter: one wave-like transit across a face of the cube and back, from every vertex."""

from dataclasses import dataclass

from .arrays import Array, Namespace, array_namespace, device, single, stored_in_order
from .cube import neighbours, star
from .random import wide
from .twister import MT64, Stream

# Starts walk together in groups whose faces hold about this many values. It bounds the memory
# of a large face and has no effect on the result.
GROUP_VALUES = 1 << 21


@dataclass(frozen=True)
class Exciter:
    weights: Array  # (N, dim)
    input_scaling: float
    subcube_dim: int


def exciter_weights(dim: int, seed: int, weight_scaling: float, xp: Namespace) -> Array:
    """w[v, j]: wide draws from one stream, times weight_scaling."""
    return wide(Stream(MT64, seed, xp), (1 << dim, dim)) * single(weight_scaling)


def transit(exciter: Exciter, fields: Array) -> Array:
    """Map (samples, N) fields to their (samples, N) transits.

    For each start r, the state is reset to x · input_scaling. The walk then visits v = r ^ p
    for positions p = 0, 1, … M−1, M−2, … 0, where M = 2^subcube_dim, and at each one sets

        state[v] = tanh(Σ_j w[v, j] · state[v_j])

    The output at r is the value left at r.

    The paper reloads all N values for each start. But a walk writes only the M vertices of its
    face, so taps j ≥ subcube_dim always read the input and are summed once for every start.
    """
    xp = array_namespace(fields)
    size, dim = exciter.weights.shape
    k = exciter.subcube_dim
    x = stored_in_order(fields.T) * single(exciter.input_scaling)
    if k < dim:
        table = neighbours(dim, xp, device(x))[:, k:]
        off_face = (exciter.weights[:, None, k:] @ star(x, table))[:, 0, :]
    else:
        off_face = xp.zeros_like(x)
    group = max(1, GROUP_VALUES // (x.shape[1] << k))
    ends = [
        _walk(xp.arange(r, min(r + group, size), device=device(x)), x, off_face, exciter)
        for r in range(0, size, group)
    ]
    return xp.concat(ends).T


def _walk(starts: Array, x: Array, off_face: Array, exciter: Exciter) -> Array:
    """Walk from all `starts` in step. face[p] is the state at starts ^ p: (starts, samples)."""
    xp = array_namespace(x)
    positions = range(1 << exciter.subcube_dim)
    face = [xp.take(x, starts ^ p, axis=0) for p in positions]
    on_face = stored_in_order(exciter.weights[:, : exciter.subcube_dim].T)  # [j, v]
    for p in [*positions, *reversed(positions[:-1])]:
        v = starts ^ p
        weights = xp.take(on_face, v, axis=1)
        total = xp.take(off_face, v, axis=0)
        for j in range(exciter.subcube_dim):
            total += weights[j, :, None] * face[p ^ (1 << j)]
        face[p] = xp.tanh(total)
    return face[0]
