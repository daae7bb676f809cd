"""The Boolean hypercube. A vertex is an index, and a neighbour is one bit flip away."""

from .arrays import Array, Namespace, array_namespace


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
