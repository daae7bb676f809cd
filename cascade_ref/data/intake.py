"""The one door for X and y: whatever kind of array they are, they become Rows here."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..backends import Backend
from ..backends.gpu_arrays import off_gpu
from ..spec.arrays import Array
from .arrays import numeric_array, own_namespace, require_finite
from .columns import Frame, as_frame
from .columns.coder import finite_numbers
from .columns.frames import is_labelled
from .dask_rows import DaskRows, checked_dask_array, empty_block, is_dask
from .rows import Rows


@dataclass(frozen=True)
class FrameSource:
    """A frame as the source of Rows. `read` gives the numbers of some of its rows."""

    frame: Frame
    read: Callable[[Frame], Array]

    def __getitem__(self, key: Any) -> Array:
        return self.read(self.frame.take(key[0]))


def as_rows(X: Any, backend: Backend, columns: Sequence[str] | None = None) -> Rows:
    """A user's numbers. Chunks keep their dtype and place, and are finite.

    A data frame gives the named `columns`, if there are any.
    """
    if isinstance(X, Rows):
        return X
    if isinstance(X, Frame) or is_labelled(X):
        frame = as_frame(X)
        if (matched := frame.matching(columns)) is not None:
            frame = matched
        source, names = FrameSource(frame, finite_numbers), frame.names
        return Rows(
            source, backend, len(frame), frame.width, one_sample=frame.single, columns=names
        )
    if is_dask(X):
        if checked_dask_array("X", X).ndim != 2 or X.shape[1] == 0:
            raise ValueError(f"a Dask X must have shape (samples, values), got shape {X.shape}")
        on_device = backend.memory.on_accelerator(empty_block(X))
        return DaskRows(
            X, backend, X.shape[0], X.shape[1], (_numeric, _finite), on_device=on_device
        )
    on_device = backend.memory.on_accelerator(X)
    data = backend.memory.asarray(X) if on_device else numeric_array("X", X)
    if on_device and any(kind in str(data.dtype) for kind in ("complex", "bfloat")):
        raise ValueError(f"X must hold real numbers of a NumPy dtype, got dtype {data.dtype}")
    if data.ndim not in (1, 2) or data.shape[-1] == 0:
        raise ValueError(f"X must have shape (samples, values), got shape {tuple(data.shape)}")
    one_sample = data.ndim == 1
    if one_sample:
        data = data[None, :]
    return Rows(
        data,
        backend,
        data.shape[0],
        data.shape[1],
        (_finite,),
        on_device=on_device,
        one_sample=one_sample,
    )


def as_fields(rows: Rows) -> Rows:
    """The same rows as float32 arrays of the backend."""
    return rows.then(_float32)


def plain_fields(X: Any, backend: Backend, size: int, widest: int) -> np.ndarray | None:
    """X as (samples, size) fields, if it can skip the making of Rows, which is most of a small job.

    That is at most one chunk of finite floats. None leaves all else, and every error, to `as_rows`.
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


def as_targets(y: Any, rows: Rows, name: str = "y") -> Rows:
    """An entry for each of one or more `rows`. Chunks are NumPy arrays, 1-D if y was."""
    if y is None:
        raise ValueError("y is required: give a label or a value for each sample")
    if isinstance(y, Rows):
        return y
    y = checked_dask_array(name, y) if is_dask(y) else _host_array(name, y)
    if rows.one_sample and y.shape[:1] != (1,):
        y = y[None]
    if y.ndim == 0 or len(y) != rows.count:
        raise ValueError(f"X has {rows.count} samples, but {name} has shape {y.shape}")
    if y.ndim > 2 or 0 in y.shape[1:]:
        raise ValueError(f"{name} must have shape (samples,) or (samples, outputs), got {y.shape}")
    if rows.count == 0:
        raise ValueError("X has no samples")
    return targets_alone(y)


def targets_alone(y: Any) -> Rows:
    """The Rows of a NumPy or Dask array of targets, with no samples to hold it against."""
    kind = DaskRows if is_dask(y) else Rows
    return kind(y, Backend(), len(y), math.prod(y.shape[1:]))


def _host_array(name: str, y: Any) -> np.ndarray:
    if np.ma.is_masked(y):
        raise ValueError(f"{name} has masked values; fill them in or drop their rows")
    array = np.asarray(off_gpu(y))
    # NumPy would turn a NaN in a list of text into the label "nan".
    return np.asarray(y, object) if array.dtype.kind == "U" and isinstance(y, list) else array


def _numeric(backend: Backend, values: Array, first_row: int) -> Array:
    if backend.memory.on_accelerator(values):
        return backend.memory.asarray(values)
    return numeric_array("X", values)


def _finite(backend: Backend, values: Array, first_row: int) -> Array:
    return require_finite("X", values, first_row)


def _float32(backend: Backend, values: Array, first_row: int) -> Array:
    if values.dtype == own_namespace(values).float32:
        return backend.memory.asarray(values)
    with np.errstate(over="ignore"):
        fields = backend.memory.asarray(values, backend.xp.float32)
    return require_finite("X, as float32,", fields, first_row)
