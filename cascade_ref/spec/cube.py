"""The Boolean hypercube. A vertex is an index, and a neighbour is one bit flip away."""

from .arrays import Array, array_namespace, device


def dimension(size: int) -> int:
    """The dim of a cube with `size` vertices."""
    return size.bit_length() - 1


def translate(field: Array, mask: int) -> Array:
    """result[..., v] = field[..., v ^ mask]"""
    xp = array_namespace(field)
    v = xp.arange(field.shape[-1], device=device(field))
    return xp.take(field, v ^ mask, axis=-1)


def neighbours(field: Array) -> Array:
    """result[..., v, j] = field[..., v_j]"""
    xp, size = array_namespace(field), field.shape[-1]
    v = xp.arange(size, device=device(field))[:, None]
    j = xp.arange(dimension(size), device=device(field))
    gathered = xp.take(field, xp.reshape(v ^ (1 << j), (-1,)), axis=-1)
    return xp.reshape(gathered, (*field.shape, dimension(size)))
