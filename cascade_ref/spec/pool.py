"""Antipodal pooling: vertex v < N/2 meets its complement N−1−v, and the cube loses a dimension."""

from typing import Literal, TypeAlias

from .arrays import Array, array_namespace

PoolKind: TypeAlias = Literal["max", "average"]


def pool(x: Array, kind: PoolKind) -> Array:
    """(samples, channels, N) to (samples, channels, N/2). A tie goes to the low vertex."""
    low, high = antipodes(x)
    if kind == "max":
        return array_namespace(x).where(low >= high, low, high)
    return (low + high) / 2


def pool_backward(x: Array, gradient: Array, kind: PoolKind) -> Array:
    """The gradient at x: all to the vertex that was chosen, or half to each."""
    xp, (low, high) = array_namespace(x), antipodes(x)
    at_low = xp.where(low >= high, gradient, 0.0) if kind == "max" else gradient / 2
    return xp.concat([at_low, xp.flip(gradient - at_low, axis=2)], axis=2)


def antipodes(x: Array) -> tuple[Array, Array]:
    """x[v] and x[N−1−v], for v < N/2."""
    half = x.shape[2] // 2
    return x[:, :, :half], array_namespace(x).flip(x[:, :, half:], axis=2)
