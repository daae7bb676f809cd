"""All that a ridge fit needs to know of its rows, gathered chunk by chunk."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from . import checks, lazy
from .backend import Backend, slices
from .rows import Rows
from .spec.arrays import Array
from .targets import Coding

KEPT_ROWS = 4096  # rows kept whole, on which the penalty and the probabilities are validated
TILE = 512  # columns in one thread's share of a product


@dataclass(frozen=True)
class Sums:
    """Centred float64 sums over rows of features x and targets y."""

    count: int
    mean_x: np.ndarray
    mean_y: np.ndarray
    xx: np.ndarray
    xy: np.ndarray

    @classmethod
    def of(cls, backend: Backend, x: Array, y: Array) -> "Sums":
        xp = backend.xp
        x, y = (xp.astype(backend.asarray(a), xp.float64) for a in (x, y))
        mean_x, mean_y = xp.mean(x, axis=0), xp.mean(y, axis=0)
        x -= mean_x
        y -= mean_y
        width, outputs = x.shape[1], y.shape[1]
        xx, xy, bands = np.empty((width, width)), np.empty((width, outputs)), slices(width, TILE)

        def fill(tile: tuple[slice, slice | None]) -> None:
            a, b = tile
            if b is None:
                xy[a] = backend.to_host(x[:, a].T @ y)
            else:
                xx[a, b] = product = backend.to_host(x[:, a].T @ x[:, b])
                xx[b, a] = product.T

        backend.map(fill, [(a, b) for i, a in enumerate(bands) for b in (None, *bands[i:])])
        return cls(x.shape[0], backend.to_host(mean_x), backend.to_host(mean_y), xx, xy)

    def __add__(self, other: "Sums") -> "Sums":
        count = self.count + other.count
        dx, dy = other.mean_x - self.mean_x, other.mean_y - self.mean_y
        apart = dx * (self.count * other.count / count)
        xx, xy = np.outer(apart, dx), np.outer(apart, dy)
        for part in (self, other):
            xx += part.xx
            xy += part.xy
        return Sums(
            count,
            self.mean_x + dx * (other.count / count),
            self.mean_y + dy * (other.count / count),
            xx,
            xy,
        )


@dataclass(frozen=True)
class Statistics:
    """All that the solution needs. Those of two sets of rows merge into those of both.

    Up to KEPT_ROWS rows, they are the rows themselves. Past that, they are the sums and a sample
    of rows, picked by row number so that it does not depend on how the set was cut into chunks.
    """

    numbers: np.ndarray
    x: np.ndarray
    y: np.ndarray
    sums: Sums | None = None

    @classmethod
    def of(cls, backend: Backend, x: Array, y: np.ndarray, first_row: int) -> "Statistics":
        """From float32 features and (samples, outputs) targets: one-hot ones for classes."""
        numbers = np.arange(first_row, first_row + x.shape[0])
        return cls(numbers, np.array(backend.to_host(x)), np.array(y))._trimmed(backend)

    @property
    def count(self) -> int:
        return self.sums.count if self.sums else len(self.numbers)

    def merge(self, other: "Statistics", backend: Backend) -> "Statistics":
        pairs = (self.numbers, other.numbers), (self.x, other.x), (self.y, other.y)
        sums = self.summed(backend) + other.summed(backend) if self.sums or other.sums else None
        numbers, x, y = map(np.concatenate, pairs)
        return Statistics(numbers, x, y, sums)._trimmed(backend)

    def summed(self, backend: Backend) -> Sums:
        if self.sums:
            return self.sums
        require_room(self.x.shape[1], self.x.shape[1], self.y.shape[1])
        return Sums.of(backend, self.x, self.y)

    def _trimmed(self, backend: Backend) -> "Statistics":
        if len(self.numbers) <= KEPT_ROWS:
            return self
        # Multiplying by the golden ratio modulo 2^64 spreads the lowest tickets over the rows.
        tickets = self.numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        kept = np.sort(np.argpartition(tickets, KEPT_ROWS)[:KEPT_ROWS])
        return Statistics(self.numbers[kept], self.x[kept], self.y[kept], self.summed(backend))


def require_room(count: int, width: int, outputs: int) -> None:
    """Refuse a fit whose matrices cannot fit in memory."""
    side = width if count > KEPT_ROWS else min(count, width)
    values = (
        5 * side * side + min(count, KEPT_ROWS) * (3 * width + 6 * outputs) + 4 * width * outputs
    )
    what = f"a ridge fit of {count:,} samples, {width:,} features and {outputs:,} output(s)"
    checks.require_memory(8 * values, what)


def gather(
    backend: Backend, rows: Rows, y: Any, coding: Coding, before: Statistics | None = None
) -> Statistics:
    """The statistics of these features and targets, on top of those from `before`."""
    seen = before.count if before else 0
    require_room(seen + rows.count, rows.width, coding.outputs)
    local = backend if lazy.array_of(rows) is None else Backend()
    merge = partial(Statistics.merge, backend=local)
    new = lazy.fold(partial(_of_chunk, local, coding, seen), merge, rows, y)
    return before.merge(new, backend) if before else new


def _of_chunk(
    backend: Backend, coding: Coding, seen: int, first: int, x: Array, y: np.ndarray
) -> Statistics:
    return Statistics.of(backend, x, coding.matrix(y, first), seen + first)
