"""One pass over a table: its columns' moments, and a random sample of its rows."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from . import lazy
from .backend import Backend
from .moments import Moments
from .rows import Rows

SAMPLE_ROWS, SAMPLE_VALUES = 4096, 1 << 24


@dataclass(frozen=True)
class Survey:
    moments: Moments  # of every row
    numbers: np.ndarray  # of the sampled rows
    x: np.ndarray
    y: np.ndarray

    @classmethod
    def of(cls, rows: Rows, y: Any, backend: Backend) -> "Survey":
        """The sample is in random order, so its first rows are a sample too."""
        size = min(rows.count, SAMPLE_ROWS, max(64, SAMPLE_VALUES // rows.width))
        wanted = np.random.default_rng(0).choice(rows.count, size, replace=False)
        to_host = backend.to_host if rows.on_device else np.asarray
        summarise = partial(_of_chunk, wanted, to_host)
        found = lazy.fold(summarise, operator.add, replace(rows, progress=None), y)
        order = np.searchsorted(found.numbers, wanted)
        return cls(found.moments, wanted, found.x[order], found.y[order])

    def __add__(self, other: "Survey") -> "Survey":
        pairs = (self.numbers, other.numbers), (self.x, other.x), (self.y, other.y)
        return Survey(self.moments + other.moments, *map(np.concatenate, pairs))


def _of_chunk(
    wanted: np.ndarray, to_host: Callable[[Any], np.ndarray], first: int, x: Any, y: np.ndarray
) -> Survey:
    x = to_host(x)
    here = np.sort(wanted[(first <= wanted) & (wanted < first + len(x))])
    return Survey(Moments.of("X", x), here, x[here - first], y[here - first])
