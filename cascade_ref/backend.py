"""A backend: where arrays live, which kernels run on them, and how work is cut up for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import array_api_compat.numpy as host_xp
import numpy as np

from . import threads
from .spec.arrays import Array, Namespace
from .spec.kernels import SPEC, Kernels
from .spec.optimiser import Step

Item = TypeVar("Item")
Result = TypeVar("Result")

CHUNK_VALUES = 1 << 22  # rows are read, checked and mapped this many values at a time
SLOW_WORK = 1 << 32  # multiply-adds that can take a good part of a second


def slices(count: int, size: int) -> list[slice]:
    """0 … count in steps of `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


@dataclass(frozen=True)
class Backend:
    """The spec on NumPy. A chunk of rows is cut into cache-sized shards, spread over threads."""

    name: str = "numpy"
    kernels: Kernels = SPEC
    threads: int = 1
    xp: Namespace = host_xp

    def current(self) -> "Backend":
        """This backend on the device that the calling thread has selected."""
        return self

    def owns(self, data: object) -> bool:
        """Whether `data` is an array on this backend's accelerator. Results then stay there."""
        return False

    def is_local(self, data: object) -> bool:
        """Whether `data` is an array of this backend's own kind, on the device in use."""
        return False

    def empty(self, shape: tuple[int, ...]) -> Array:
        """An unfilled float32 array where the kernels run."""
        return np.empty(shape, np.float32)

    def copy(self, array: Array) -> Array:
        """A float32 array of the host or of this backend, in new memory where the kernels run."""
        new = self.empty(array.shape)
        new[...] = self.asarray(array)
        return new

    def wait(self) -> None:
        """Finish the queued work, so that arrays that are kept can be read on any stream."""

    def asarray(self, array: Array, dtype: Any = None) -> Array:
        """Move a host array, or adopt an owned one. It may share memory with the original."""
        return np.asarray(array, dtype=dtype, order="C")

    def to_host(self, array: Array) -> np.ndarray:
        """Any array of this backend or of the host, as NumPy."""
        return np.asarray(array)

    def holds(self, size: int) -> bool:
        """Whether `size` bytes of training features can stay on an accelerator."""
        return False

    def chunk_rows(self, width: int) -> int:
        """How many rows of `width` values to bring in at a time."""
        return max(16, CHUNK_VALUES // width // 16 * 16)

    def gather_rows(self, batch: int, width: int) -> int:
        """How many training rows to gather at a time: a whole number of batches."""
        return batch

    def stage_rows(self, count: int, size: int, footprint: int, work: int) -> int:
        """Rows per shard of a frozen stage, given one row's field size, working values and work.

        Every NumPy call should be long enough to hide its overhead and the wait for the GIL.
        """
        rows = max(32, (1 << 16) // size)
        return max(1, min(rows, (1 << 24) // footprint))

    def network_rows(self, count: int, width: int) -> int:
        """Rows per shard of the conv stack, whose widest layer has `width` values a row."""
        rows = max(1, (1 << 18) // width)
        return -(-count // -(-count // rows))  # equal shards

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Apply a function that may use this backend's arrays to each item."""
        return self.map_host(function, items)

    def map_host(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Apply a function that uses NumPy arrays alone to each item, on the CPU threads."""
        return threads.run(function, items, self.threads)

    def map_rows(
        self, function: Callable[[Array], Array], x: Array, rows: int, work: int = 0
    ) -> Array:
        """Apply `function` to shards of `rows` rows, each row `work` multiply-adds, and join."""
        shards = [x[part, ...] for part in slices(x.shape[0], rows)]
        return self.join(threads.run(function, shards, self.threads, rows * work > SLOW_WORK))

    def join(self, parts: list[Array], axis: int = 0) -> Array:
        return parts[0] if len(parts) == 1 else self.xp.concat(parts, axis=axis)

    def head(self, features: Array, weights: Array) -> Array:
        """The head's product. Many outputs are shared among the threads."""
        outputs, width = weights.shape
        blocks = [weights[part, :] for part in slices(outputs, max(256, (1 << 19) // width))]
        return self.join(self.map(lambda block: self.kernels.head(features, block), blocks), 1)

    def head_step(
        self, features: Array, gradient: Array, weights: Array, moments: list[Array], step: Step
    ) -> Array:
        """The head's step, in blocks of columns. No block reads what another writes."""
        outputs, width = weights.shape
        rows, columns = self.head_block(outputs, width)

        def block(part: slice) -> Array:
            first, *rest = (
                self.kernels.head_step(
                    features[:, part],
                    gradient[:, band],
                    weights[band, part],
                    [moment[band, part] for moment in moments],
                    step,
                )
                for band in slices(outputs, rows)
            )
            return sum(rest, first)

        return self.join(self.map(block, slices(width, columns)), 1)

    def head_block(self, outputs: int, width: int) -> tuple[int, int]:
        """The (rows, columns) of weights that one call of the head's step takes."""
        rows = min(outputs, 128)
        return rows, max(1024, (1 << 16) // rows // 16 * 16)


@dataclass(frozen=True)
class VectorBackend(Backend):
    """Compiled CPU kernels that take 16 samples at a time and do their own cache blocking."""

    aligned: Callable[..., np.ndarray] = field(kw_only=True)

    def empty(self, shape: tuple[int, ...]) -> Array:
        return self.aligned(*shape)

    def join(self, parts: list[Array], axis: int = 0) -> Array:
        if len(parts) == 1:
            return parts[0]
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        return np.concatenate(parts, axis, self.aligned(*shape), casting="no")

    def stage_rows(self, count: int, size: int, footprint: int, work: int) -> int:
        # At least 50 µs of work, to pay for waking a thread; then sixteen or more shards.
        least, most = (1 << 21) // work + 1, (1 << 28) // work + 1
        rows = max(least, min(most, -(-count // 16)))
        return rows if count < 24 else -(-rows // 16) * 16

    def head_block(self, outputs: int, width: int) -> tuple[int, int]:
        return outputs, max(512, (1 << 15) // outputs // 16 * 16)
