"""Antipodal pooling: vertex v < N/2 meets its complement N−1−v, and the cube loses a dimension."""

from typing import Literal, TypeAlias

from .arrays import Array, array_namespace

PoolKind: TypeAlias = Literal["max", "average"]


def pool(x: Array, kind: PoolKind) -> Array:
    """(samples, channels, N) to (samples, channels, N/2)."""
    low, high = _pairs(x)
    return array_namespace(x).maximum(low, high) if kind == "max" else (low + high) * 0.5


def pool_backward(x: Array, gradient: Array, kind: PoolKind) -> Array:
    """The gradient at x. Under "max" it all goes to the larger, or on a tie to the low vertex."""
    xp = array_namespace(x)
    low, high = _pairs(x)
    at_low = gradient * (xp.astype(low >= high, x.dtype) if kind == "max" else 0.5)
    return xp.concat([at_low, xp.flip(gradient - at_low, axis=2)], axis=2)


def _pairs(x: Array) -> tuple[Array, Array]:
    xp = array_namespace(x)
    half = x.shape[2] // 2
    return x[:, :, :half], xp.asarray(xp.flip(x[:, :, half:], axis=2), copy=True)
