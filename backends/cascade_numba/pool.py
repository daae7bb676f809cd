"""The antipodal pool's kernels."""

from collections.abc import Iterator

import numpy as np

from cascade_ref.spec.pool import PoolKind

from .activation import Store, activating
from .jit import empty, kernel, matrix
from .vectors import LANES, Index, Int, Pointer, Vector, loop


def pool(x: np.ndarray, kind: PoolKind) -> np.ndarray:
    count, channels, size = x.shape
    y = empty(count, channels, size // 2)
    _pool(size=size, kind=kind)((matrix(x), matrix(y), count, channels))
    return y


def pool_backward(x: np.ndarray, gradient: np.ndarray, kind: PoolKind) -> np.ndarray:
    count, channels, size = x.shape
    at_x = empty(*x.shape)
    _unpool(size=size, kind=kind)((matrix(x), matrix(gradient), matrix(at_x), count, channels))
    return at_x


@kernel
def _pool(x: Pointer, y: Pointer, count: Index, channels: Index, *, size: int, kind: str) -> None:
    choose(kind, size, channels, x, activating(y), count)


@kernel
def _unpool(
    x: Pointer, at_y: Pointer, at_x: Pointer, count: Index, channels: Index, *, size: int, kind: str
) -> None:
    share_out(kind, size, channels, x, at_y, activating(at_x), count)


def choose(kind: str, size: int, channels: Int, x: Pointer, store: Store, count: Index) -> None:
    width = _width(size)
    for s, low, high, pooled in _pairs(count, channels, size):
        a, b = x.row(s).load(low, width), _reversed(x.row(s).load(high, width))
        store(s, pooled, a.choose("<", b, b, a) if kind == "max" else (a + b) * 0.5)


def share_out(
    kind: str, size: int, channels: Int, x: Pointer, at_y: Pointer, store: Store, count: Index
) -> None:
    """The gradient at x, which may overwrite x."""
    width = _width(size)
    for s, low, high, pooled in _pairs(count, channels, size):
        a, b = x.row(s).load(low, width), _reversed(x.row(s).load(high, width))
        g = at_y.row(s).load(pooled, width)
        at_low = a.choose(">=", b, g, 0) if kind == "max" else g * 0.5
        store(s, low, at_low)
        store(s, high, _reversed(g - at_low))


def _pairs(count: Index, channels: Int, size: int) -> Iterator[tuple[Index, ...]]:
    """The sample, and where a vector starts in the low half, the high half and the pooled field."""
    width = _width(size)
    for s in loop(count):
        for c in loop(channels):
            for v in loop(0, size // 2, width):
                yield s, c * size + v, (c + 1) * size - v - width, c * (size // 2) + v


def _width(size: int) -> int:
    return min(LANES, size // 2)


def _reversed(vector: Vector) -> Vector:
    return vector.lanes(reversed(range(vector.width)))
