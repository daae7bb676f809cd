"""Accuracy and R², from outputs that arrive a chunk at a time."""

import operator
from functools import partial
from typing import TypeAlias

import numpy as np

from ..data.column_summary import ColumnSummary
from ..data.rows import Chunk, Rows
from ..data.targets import Labels, TargetCoding, Values

Errors: TypeAlias = tuple[np.ndarray, ColumnSummary]  # squared errors, and the targets' summary


def score(coding: TargetCoding, outputs: Rows, y: Rows) -> float:
    """Accuracy, or the mean over the outputs of R². An output that never varies counts 0."""
    if isinstance(coding, Labels):
        return outputs.fold(partial(_right, coding), operator.add, y) / y.count
    error, summary = outputs.fold(partial(_errors, coding), _add_errors, y)
    varies = summary.squares >= 1e-12
    return float((1 - error[varies] / summary.squares[varies]).sum() / coding.outputs)


def _right(coding: Labels, chunk: Chunk) -> int:
    found = chunk.backend.memory.to_host(chunk.values).argmax(axis=1)
    return int((found == coding.positions(chunk.beside[0], chunk.first_row)).sum())


def _errors(coding: Values, chunk: Chunk) -> Errors:
    targets = coding.encode(chunk.beside[0], chunk.first_row)
    misses = targets - chunk.backend.memory.to_host(chunk.values)
    return np.square(misses, dtype=np.float64).sum(axis=0), ColumnSummary.of("y", targets)


def _add_errors(a: Errors, b: Errors) -> Errors:
    return a[0] + b[0], a[1] + b[1]
