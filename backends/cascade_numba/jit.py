"""Compiling a kernel for one shape, once per machine: the result is cached on disk."""

import functools
import hashlib
import inspect
import math
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numba.core import types
from numba.core.cgutils import unpack_tuple
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from .cache import machine_code
from .vectors import BUILDER, INT64, Index, Integers, Pointer

# A kernel's arrays are float32 matrices whose rows are contiguous. The type is read-only just
# so that it accepts read-only arrays too.
_TYPES = {
    Pointer: types.Array(types.float32, 2, "A", readonly=True),
    Index: types.int64,
    Integers: types.int64[::1],
}
_WRITERS: dict[str, tuple[Callable[..., None], list[Any]]] = {}
AVX512 = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
REGISTER = 16 if AVX512 else 8  # floats in one. AVX-512 also has 32 registers, where AVX2 has 16.

# Numba would notice a change in this file alone, so the whole package goes into every name.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


def kernel(write: Callable[..., None]) -> Callable[..., Callable[..., None]]:
    """Decorate `write(*arrays_and_indices, **shape)`. Then `write(**shape)` is the machine code."""
    parameters = inspect.signature(write).parameters.values()
    kinds = [p.annotation for p in parameters if p.kind is not p.KEYWORD_ONLY]

    @functools.cache
    def compiled(**shape: Any) -> Callable[..., None]:
        digest = hashlib.sha256(_SOURCES + repr(shape).encode()).hexdigest()[:16]
        name = f"{write.__name__}_{digest}"
        _WRITERS[name] = functools.partial(write, **shape), kinds
        return _compile(name, types.void(types.Tuple(list(map(_numba_type, kinds)))))

    return compiled


def _numba_type(kind: Any) -> Any:
    """Any other kind is a NamedTuple of Pointers, and is passed as a plain tuple."""
    return (
        _TYPES[kind]
        if kind in _TYPES
        else types.UniTuple(_TYPES[Pointer], len(kind.__annotations__))
    )


def _compile(name: str, signature: Any) -> Callable[..., None]:
    def entry(*arguments: Any) -> None:
        _body(name, arguments)  # type: ignore[call-arg]

    entry.__qualname__ = name  # a cache file of its own, so that processes cannot race for one
    return machine_code(entry, signature)


@intrinsic(prefer_literal=True)
def _body(_: Any, name: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: list[Any]) -> Any:
        def wrap(kind: Any, value: Any) -> Any:
            if kind is Index:
                return Index(value)
            if kind not in _TYPES:
                return kind(*(wrap(Pointer, each) for each in unpack_tuple(builder, value)))
            array = context.make_array(_TYPES[kind])(context, builder, value)
            if kind is Integers:
                return Integers(array.data)
            stride = builder.sdiv(builder.extract_value(array.strides, 0), INT64(4))
            return Pointer(array.data, Index(stride))

        write, kinds = _WRITERS[name.literal_value]
        token = BUILDER.set(builder)
        write(*map(wrap, kinds, unpack_tuple(builder, values[1])))
        BUILDER.reset(token)
        return context.get_dummy_value()

    return types.void(name, arguments), generate


def empty(*shape: int) -> np.ndarray:
    """A float32 array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    if size < 4096:  # too small to repay the trouble
        return np.empty(shape, np.float32)
    raw = np.empty(size + 16, np.float32)
    start = -raw.ctypes.data % 64 // 4
    return raw[start : start + size].reshape(shape)


def matrix(array: np.ndarray) -> np.ndarray:
    """`array` as a kernel takes it, with one row for each index of its first axis.

    Kernels read memory unchecked, so anything but aligned, contiguous float32 rows is copied.
    """
    rows = array.reshape(len(array), -1)
    fits = rows.dtype == np.float32 and rows.strides[1] == 4 and rows.flags.aligned
    return rows if fits else np.array(rows, np.float32, order="C")


_scratch = threading.local()


def scratch(size: int) -> np.ndarray:
    """This thread's working memory. A small one is kept, as fresh pages are slow to touch."""
    kept = getattr(_scratch, "array", None)
    if kept is None or kept.size < size:
        kept = empty(1, max(size, 4096))
        if size <= 1 << 24:
            _scratch.array = kept
    return kept
