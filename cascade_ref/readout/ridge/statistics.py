"""All that a ridge fit needs to know of its rows, gathered chunk by chunk."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ... import checks
from ...backends import Backend
from ...data.rows import Chunk, Rows
from ...data.targets import TargetCoding
from ...spec.arrays import Array
from .sums import Sums

KEPT_ROWS = 4096  # rows kept whole, on which the penalty and the probabilities are validated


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
        return cls(numbers, np.array(backend.memory.to_host(x)), np.array(y)).trimmed(backend)

    @property
    def count(self) -> int:
        return self.sums.count if self.sums else len(self.numbers)

    def merge(self, other: "Statistics", backend: Backend) -> "Statistics":
        pairs = (self.numbers, other.numbers), (self.x, other.x), (self.y, other.y)
        sums = self.summed(backend) + other.summed(backend) if self.sums or other.sums else None
        numbers, x, y = map(np.concatenate, pairs)
        return Statistics(numbers, x, y, sums).trimmed(backend)

    def summed(self, backend: Backend) -> Sums:
        if self.sums:
            return self.sums
        require_room(self.x.shape[1], self.x.shape[1], self.y.shape[1])
        return Sums.of(backend, self.x, self.y)

    def trimmed(self, backend: Backend) -> "Statistics":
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
    features: Rows, y: Rows, coding: TargetCoding, before: Statistics | None = None
) -> Statistics:
    """The statistics of these features and targets, on top of those from `before`."""
    seen = before.count if before else 0
    require_room(seen + features.count, features.width, coding.outputs)
    merge = partial(_merge, None if features.distributed else features.backend)
    new = features.fold(partial(_of_chunk, coding, seen), merge, y)
    return before.merge(new, features.backend) if before else new


def _merge(backend: Backend | None, a: Statistics, b: Statistics) -> Statistics:
    return a.merge(b, backend or Backend())


def _of_chunk(coding: TargetCoding, seen: int, chunk: Chunk) -> Statistics:
    y = coding.matrix(chunk.beside[0], chunk.first_row)
    return Statistics.of(chunk.backend, chunk.values, y, seen + chunk.first_row)
