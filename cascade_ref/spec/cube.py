"""The Boolean hypercube. A vertex is an index, and a neighbour is one bit flip away."""

from collections.abc import Callable

from .arrays import Array, Namespace, array_namespace, device, stored_in_order


def dimension(size: int) -> int:
    """The dim of a cube with `size` vertices."""
    return size.bit_length() - 1


def neighbours(dim: int, xp: Namespace, on: object) -> Array:
    """table[v, j] = v_j, with shape (N, dim), on device `on`."""
    return xp.arange(1 << dim, device=on)[:, None] ^ (1 << xp.arange(dim, device=on))


def star(fields: Array, table: Array) -> Array:
    """Gather each vertex's neighbours: star[v, j] = fields[table[v, j]].

    fields is (N, samples) and the result is (N, neighbours, samples). With samples last, every
    gather copies one contiguous row.
    """
    xp = array_namespace(fields)
    rows = xp.take(fields, xp.reshape(table, (-1,)), axis=0)
    return xp.reshape(rows, (*table.shape, fields.shape[1]))


def star_sums(weights: Array, samples: int) -> Callable[[Array], Array]:
    """The map from (N, samples) fields to sums[v, a] = Σ_j weights[v, a, j] · fields[v_j]."""
    xp = array_namespace(weights)
    table = neighbours(weights.shape[2], xp, device(weights))
    if samples > 1:
        return lambda fields: weights @ star(fields, table)
    # One sample makes those products too small to be quick. This is the same sum, vertices last.
    by_tap = stored_in_order(xp.permute_dims(weights, (2, 1, 0)))
    taps = stored_in_order(table.T)
    return lambda field: xp.sum(by_tap * star(field, taps).mT, axis=0).T[:, :, None]
