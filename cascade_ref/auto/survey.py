"""One pass over a table: its columns' summary, and a random sample of its rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from ..data.column_summary import ColumnSummary
from ..data.rows import Chunk, Rows

SAMPLE_ROWS, SAMPLE_VALUES = 4096, 1 << 24
# The summary, and from each chunk its sampled rows' (numbers, x, y).
Found: TypeAlias = tuple[ColumnSummary, list[tuple[np.ndarray, np.ndarray, np.ndarray]]]


@dataclass(frozen=True)
class Survey:
    summary: ColumnSummary  # of every row
    x: np.ndarray
    y: np.ndarray

    @classmethod
    def of(cls, rows: Rows, y: Rows) -> "Survey":
        """The sample is in random order, so its first rows are a sample too."""
        size = min(rows.count, SAMPLE_ROWS, max(64, SAMPLE_VALUES // rows.width))
        wanted = np.random.default_rng(0).choice(rows.count, size, replace=False)
        summary, pieces = replace(rows, progress=None).fold(partial(_of_chunk, wanted), _merge, y)
        numbers, x, targets = map(np.concatenate, zip(*pieces, strict=True))
        order = np.searchsorted(numbers, wanted)
        return cls(summary, x[order], targets[order])


def _of_chunk(wanted: np.ndarray, chunk: Chunk) -> Found:
    first, x, (y,) = chunk.first_row, chunk.backend.memory.to_host(chunk.values), chunk.beside
    here = np.sort(wanted[(first <= wanted) & (wanted < first + len(x))])
    return ColumnSummary.of("X", x), [(here, x[here - first], y[here - first])] if here.size else []


def _merge(a: Found, b: Found) -> Found:
    return a[0] + b[0], a[1] + b[1]
