"""The one door for X: whatever it is, it becomes a Frame here, and a Frame becomes Rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ..backends import Backend, off_gpu
from ..spec.arrays import Array
from .arrays import first_not_finite, own_namespace, require_finite
from .columns.coder import read_numbers
from .columns.frames import Frame, Origin, as_frame
from .dask_rows import DaskRows, checked_dask_array, empty_block, is_dask
from .rows import Rows

ReadFrame: TypeAlias = Callable[[Backend, Frame], Array]  # gives the numbers of a frame's rows


def as_table(X: Any, backend: Backend) -> Frame:
    """No cell is read. A Dask array stays lazy, and an array on the backend's card stays there."""
    if is_dask(X):
        if checked_dask_array("X", X).ndim != 2 or X.shape[1] == 0:
            raise ValueError(f"a Dask X must have shape (samples, values), got shape {X.shape}")
        return Frame.of_array(X)
    if not backend.memory.on_accelerator(X):
        return as_frame(off_gpu(X))
    array = backend.memory.asarray(X)
    if any(kind in str(array.dtype) for kind in ("complex", "bfloat")):
        raise ValueError(f"X must hold real numbers of a NumPy dtype, got dtype {array.dtype}")
    return Frame.of_rows(array)


def frame_rows(frame: Frame, backend: Backend, read: ReadFrame, width: int) -> Rows:
    """The `width` numbers that `read` makes of each row, a chunk at a time."""
    if is_dask(frame.data):
        on_device = backend.memory.on_accelerator(empty_block(frame.data))
        steps, shape = (partial(_read_block, read),), (len(frame), width)
        return DaskRows(frame.array(), backend, *shape, steps, frame.width, on_device=on_device)
    on_device = backend.memory.on_accelerator(frame.data)
    source = _FrameSource(frame, partial(read, backend))
    return Rows(source, backend, len(frame), width, on_device=on_device, one_sample=frame.single)


def number_rows(frame: Frame, backend: Backend) -> Rows:
    """The cells as they stand, which must be finite numbers. Chunks keep their dtype and place."""
    return frame_rows(frame, backend, _finite_numbers, frame.width)


def array_rows(array: Any, backend: Backend | None = None) -> Rows:
    """The Rows of a NumPy or Dask array that needs no check."""
    kind = DaskRows if is_dask(array) else Rows
    return kind(array, backend or Backend(), len(array), math.prod(array.shape[1:]))


def as_fields(rows: Rows) -> Rows:
    """The same rows as float32 arrays of the backend."""
    return rows.then(_float32)


def plain_fields(X: Any, backend: Backend, size: int, widest: int) -> np.ndarray | None:
    """X as (samples, size) fields, if it can skip the making of Rows, which is most of a small job.

    That is at most one chunk of finite floats. None leaves all else, and every error, to the Rows.
    """
    if not (backend.direct and type(X) is np.ndarray and X.dtype.char in "fd"):
        return None
    if X.ndim not in (1, 2) or X.shape[-1] != size:
        return None
    fields = X.reshape(-1, size)
    if len(fields) != 1 and not 0 < len(fields) <= backend.scheduler.chunk_rows(widest):
        return None
    if fields.dtype != np.float32:
        with np.errstate(over="ignore"):
            fields = fields.astype(np.float32)
    return fields if np.count_nonzero(np.isfinite(fields)) == fields.size else None


@dataclass(frozen=True)
class _FrameSource:
    frame: Frame
    read: Callable[[Frame], Array]

    def __getitem__(self, key: Any) -> Array:
        return self.read(self.frame.take(key[0]))


def _read_block(read: ReadFrame, backend: Backend, values: Array, first_row: int) -> Array:
    origin = Origin(rows=range(first_row, first_row + len(values)))
    return read(backend, replace(as_table(values, backend), origin=origin))


def _finite_numbers(backend: Backend, frame: Frame) -> Array:
    values = frame.array() if frame.is_array else read_numbers(frame)
    if place := first_not_finite(values):
        raise ValueError(f"{frame.place(*place)}: it must be finite, not a gap, NaN or infinity")
    return values


def _float32(backend: Backend, values: Array, first_row: int) -> Array:
    if values.dtype == own_namespace(values).float32:
        return backend.memory.asarray(values)
    with np.errstate(over="ignore"):
        fields = backend.memory.asarray(values, backend.xp.float32)
    return require_finite("X, as float32,", fields, first_row)
