"""One pass over a table: its columns' moments, and a random sample of its rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from . import lazy
from .backend import Backend
from .moments import Moments
from .rows import Rows

SAMPLE_ROWS, SAMPLE_VALUES = 4096, 1 << 24
# The moments, and from each chunk its sampled rows' (numbers, x, y).
Found: TypeAlias = tuple[Moments, list[tuple[np.ndarray, np.ndarray, np.ndarray]]]


@dataclass(frozen=True)
class Survey:
    moments: Moments  # of every row
    x: np.ndarray
    y: np.ndarray

    @classmethod
    def of(cls, rows: Rows, y: Any, backend: Backend) -> "Survey":
        """The sample is in random order, so its first rows are a sample too."""
        size = min(rows.count, SAMPLE_ROWS, max(64, SAMPLE_VALUES // rows.width))
        wanted = np.random.default_rng(0).choice(rows.count, size, replace=False)
        to_host = backend.to_host if rows.on_device else np.asarray
        summarise = partial(_of_chunk, wanted, to_host)
        moments, pieces = lazy.fold(summarise, _merge, replace(rows, progress=None), y)
        numbers, x, y = map(np.concatenate, zip(*pieces, strict=True))
        order = np.searchsorted(numbers, wanted)
        return cls(moments, x[order], y[order])


def _of_chunk(
    wanted: np.ndarray, to_host: Callable[[Any], np.ndarray], first: int, x: Any, y: np.ndarray
) -> Found:
    x = to_host(x)
    here = np.sort(wanted[(first <= wanted) & (wanted < first + len(x))])
    return Moments.of("X", x), [(here, x[here - first], y[here - first])] if here.size else []


def _merge(a: Found, b: Found) -> Found:
    return a[0] + b[0], a[1] + b[1]
