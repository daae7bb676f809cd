"""Starting a kernel, on the current device and stream."""

from functools import cache
from typing import Any

import cupy
import numpy as np

from cascade_ref.base.errors import KernelError
from cascade_ref.spec.arrays import Array

from .source import THREADS

PLAIN_SHARED_BYTES = 48 << 10  # a kernel must ask for more


def launch(
    source: str, name: str, count: int, *arguments: Any, block: int = THREADS, shared_bytes: int = 0
) -> None:
    """Queue at least `count` threads. CuPy checks no types, so pass NumPy scalars."""
    if count == 0:  # CuPy would raise an empty grid to one block
        return
    kernel = raw_kernel(source, name)
    try:
        if shared_bytes > PLAIN_SHARED_BYTES:
            kernel.max_dynamic_shared_size_bytes = shared_bytes
        kernel((-(-count // block),), (block,), arguments, shared_mem=shared_bytes)
    except (cupy.cuda.compiler.CompileException, cupy.cuda.driver.CUDADriverError) as error:
        raise KernelError(f"the GPU kernel {name!r} failed to compile or start: {error}") from error


@cache
def raw_kernel(source: str, name: str) -> Any:
    """It keeps a binary for each device."""
    return cupy.RawKernel(source, name)


def empty(shape: tuple[int, ...]) -> Array:
    return cupy.empty(shape, np.float32)


def dense(array: Array) -> Array:
    """A kernel sees only a pointer, so what it reads must be contiguous float32."""
    return cupy.ascontiguousarray(array, np.float32)
