"""Launching the antipodal pool and its gradient."""

from numpy import int32, int64

from cascade_ref.spec.arrays import Array
from cascade_ref.spec.pool import PoolKind

from .runtime import Runtime
from .source import source


def pool_source(kind: PoolKind) -> str:
    return source("pool.cu", MAX=kind == "max")


def pool(gpu: Runtime, x: Array, kind: PoolKind) -> Array:
    half = x.shape[2] // 2
    y = gpu.empty((*x.shape[:2], half))
    gpu.launch(pool_source(kind), "pool", y.size, gpu.dense(x), y, int32(half), int64(y.size))
    return y


def pool_backward(gpu: Runtime, x: Array, gradient: Array, kind: PoolKind) -> Array:
    at_x, count = gpu.empty(x.shape), gradient.size
    arguments = gpu.dense(x), gpu.dense(gradient), at_x, int32(gradient.shape[2]), int64(count)
    gpu.launch(pool_source(kind), "pool_backward", count, *arguments)
    return at_x
