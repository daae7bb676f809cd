"""The door for tables: any ordinary columns become Rows of finite numbers here."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..backends import Backend
from ..spec.arrays import Array
from ..spec.head import Task
from .columns import ColumnCoder, Frame, Origin, as_frame, read_targets
from .columns.coder import Overrides, sample_rows
from .columns.frames import is_categorical
from .dask_rows import DaskRows, empty_block, is_dask
from .intake import FrameSource, as_rows, as_targets, targets_alone
from .rows import Rows
from .task import guess_task

JUDGED_ROWS = 4096  # beside their targets, to guess the task


@dataclass(frozen=True)
class Labelled:
    """The rows of a table that have a target."""

    frame: Frame
    y: Rows
    task: Task | None  # if the user, or the targets' type or spelling, settles it
    known: np.ndarray | None = None  # a boolean for each row that was given; None if all are kept

    @classmethod
    def of(
        cls, X: Any, y: Any, backend: Backend, task: Task | None, classes: Any = None
    ) -> "Labelled":
        frame = as_table(X, backend)
        given = as_targets(y, unread_rows(frame, backend))
        if given.distributed or isinstance(y, Rows):
            return cls(frame, given, task)
        targets = read_targets(target_frame(given.source, is_categorical(y)), task, classes)
        if not targets.known.any():
            raise ValueError("y has no values: every row's target is missing (NaN)")
        found = targets_alone(targets.y.reshape(-1, *given.source.shape[1:]))
        if targets.known.all():
            return cls(frame, found, targets.task)
        count = len(frame) - found.count
        warnings.warn(f"left out {count} row(s) that have no target", stacklevel=4)
        return cls(frame.take(np.flatnonzero(targets.known)), found, targets.task, targets.known)


def as_table(X: Any, backend: Backend) -> Frame:
    if not (is_dask(X) or backend.memory.on_accelerator(X)):
        return as_frame(X)
    rows = as_rows(X, backend)
    return Frame.of_array(rows.source, single=rows.one_sample)


def unread_rows(frame: Frame, backend: Backend) -> Rows:
    """For checks that need only the table's shape."""
    kind = DaskRows if is_dask(frame.data) else Rows
    return kind(None, backend, len(frame), frame.width, one_sample=frame.single)


def target_frame(y: np.ndarray, categorical: bool = False) -> Frame:
    if y.dtype.kind == "c":
        raise ValueError(f"y must hold real numbers, got dtype {y.dtype}")
    marked = frozenset([0] if categorical else [])
    return replace(as_frame(y.reshape(len(y), -1)), origin=Origin("y"), categorical=marked)


def fit_coder(frame: Frame, overrides: Overrides, backend: Backend) -> ColumnCoder:
    if len(frame) == 0:
        raise ValueError("X has no samples")
    sample = frame.take(sample_rows(frame, overrides))
    return ColumnCoder.fit(_on_host(sample, backend), len(frame), overrides)


def coded_rows(coder: ColumnCoder, frame: Frame, backend: Backend) -> Rows:
    frame = coder.select(frame)
    if is_dask(frame.data):
        steps = (partial(_code_block, coder),)
        array = frame.array()
        on_device = backend.memory.on_accelerator(empty_block(array))
        return DaskRows(
            array, backend, len(frame), coder.width, steps, frame.width, on_device=on_device
        )
    source = FrameSource(frame, partial(_code, coder, backend))
    on_device = backend.memory.on_accelerator(frame.data)
    return Rows(
        source, backend, len(frame), coder.width, on_device=on_device, one_sample=frame.single
    )


def guess_table_task(frame: Frame, y: np.ndarray, overrides: Overrides) -> Task:
    """The guess for plain numbers, for a caller who needs it before `fit`."""
    index = np.unique(np.linspace(0, len(frame) - 1, JUDGED_ROWS).astype(int))
    coder = fit_coder(frame, overrides, Backend())
    x = coder.code(replace(coder.select(frame), training=True).take(index)).astype(np.float64)
    x /= np.maximum(np.abs(x).max(axis=0), np.finfo(float).tiny)  # so that no square overflows
    z = (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), np.finfo(float).eps)
    return guess_task(targets_alone(y), (z, y[index]))


def _on_host(frame: Frame, backend: Backend) -> Frame:
    """The same cells, whose messages still name the rows that they came from."""
    if is_dask(frame.data):
        array = backend.memory.to_host(frame.array().compute())
    elif backend.memory.on_accelerator(frame.data):
        array = backend.memory.to_host(frame.array())
    else:
        return frame
    return replace(as_frame(array), origin=Origin(rows=frame.rows))


def _code(coder: ColumnCoder, backend: Backend, frame: Frame) -> Array:
    if coder.takes_numbers or not backend.memory.on_accelerator(frame.data):
        return coder.code(frame)
    return backend.memory.asarray(coder.code(_on_host(frame, backend)))


def _code_block(coder: ColumnCoder, backend: Backend, values: Array, first_row: int) -> Array:
    origin = Origin(rows=range(first_row, first_row + len(values)))
    return _code(coder, backend, replace(as_table(values, backend), origin=origin))
