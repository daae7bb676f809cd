"""Accuracy and R², from outputs that arrive a chunk at a time."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from . import lazy
from .backend import Backend
from .moments import Moments
from .rows import Rows
from .targets import Coding, Labels, Values

ToHost: TypeAlias = Callable[[Any], np.ndarray]
Errors: TypeAlias = tuple[np.ndarray, Moments]  # squared errors, and the targets' moments


def score(coding: Coding, outputs: Rows, y: Any, backend: Backend) -> float:
    """Accuracy, or the mean over the outputs of R². An output that never varies counts 0."""
    to_host = backend.to_host if lazy.array_of(outputs) is None else np.asarray
    if isinstance(coding, Labels):
        return lazy.fold(partial(_right, coding, to_host), operator.add, outputs, y) / len(y)
    error, moments = lazy.fold(partial(_errors, coding, to_host), _add_errors, outputs, y)
    varies = moments.squares >= 1e-12
    return float((1 - error[varies] / moments.squares[varies]).sum() / coding.outputs)


def _right(coding: Labels, to_host: ToHost, first: int, outputs: Any, y: np.ndarray) -> int:
    return int((to_host(outputs).argmax(axis=1) == coding.positions(y, first)).sum())


def _errors(coding: Values, to_host: ToHost, first: int, outputs: Any, y: np.ndarray) -> Errors:
    targets = coding.encode(y, first)
    error = np.square(targets - to_host(outputs), dtype=np.float64).sum(axis=0)
    return error, Moments.of("y", targets)


def _add_errors(a: Errors, b: Errors) -> Errors:
    return a[0] + b[0], a[1] + b[1]
