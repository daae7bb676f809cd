"""Launching the antipodal pool and its gradient."""

from numpy import int32, int64

from cascade_ref.spec.arrays import Array
from cascade_ref.spec.pool import PoolKind

from .launching import dense, empty, launch
from .source import source


def pool_source(kind: PoolKind) -> str:
    return source("pool.cu", MAX=kind == "max")


def pool(x: Array, kind: PoolKind) -> Array:
    half = x.shape[2] // 2
    y = empty((*x.shape[:2], half))
    launch(pool_source(kind), "pool", y.size, dense(x), y, int32(half), int64(y.size))
    return y


def pool_backward(x: Array, gradient: Array, kind: PoolKind) -> Array:
    at_x, count = empty(x.shape), gradient.size
    arguments = dense(x), dense(gradient), at_x, int32(gradient.shape[2]), int64(count)
    launch(pool_source(kind), "pool_backward", count, *arguments)
    return at_x
