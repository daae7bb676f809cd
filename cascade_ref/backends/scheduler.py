"""How work is cut up, and who runs the pieces.

A piece's size depends on the shapes alone, never on the number of threads, which is why results are
bit-identical on any number of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from . import threads
from .threads import Item, Result

CHUNK_VALUES = 1 << 22  # rows are read, checked and mapped this many values at a time
ROW_GROUP = 16  # a chunk is a whole number of these, which fills the widest vectors
CALL_VALUES = 1 << 16  # a NumPy call on this many values hides its overhead and the GIL
CACHE_VALUES = 1 << 18  # a megabyte, about one core's second-level cache
MOST_WORKING_VALUES = 1 << 24  # in one shard of a frozen stage


def slices(count: int, size: int) -> list[slice]:
    """0 … count in steps of `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


@dataclass(frozen=True)
class Scheduler:
    """For NumPy: a chunk of rows is cut into cache-sized shards, spread over threads."""

    threads: int = 1

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], slow: bool = False
    ) -> list[Result]:
        """Apply a function that may use the backend's arrays to each item: see `threads.run`."""
        return threads.run(function, items, self.threads, slow)

    def chunk_rows(self, width: int) -> int:
        """How many rows of `width` values to bring in at a time."""
        return max(1, self.chunk_values() // width // ROW_GROUP) * ROW_GROUP

    def chunk_values(self) -> int:
        return CHUNK_VALUES

    def gather_rows(self, batch: int, width: int) -> int:
        """How many training rows to gather at a time: a whole number of batches."""
        return batch

    def stage_rows(self, count: int, size: int, footprint: int, work: int) -> int:
        """Rows in a shard of the frozen stages, given a row's size, working values and work."""
        rows = max(32, CALL_VALUES // size)
        return max(1, min(rows, MOST_WORKING_VALUES // footprint))

    def network_rows(self, count: int, width: int) -> int:
        """Rows in a shard of the conv stack, whose widest layer has `width` values a row."""
        shards = -(-count // max(1, CACHE_VALUES // width))
        return -(-count // shards)

    def head_rows(self, outputs: int, width: int) -> int:
        """The rows of weights that one call of the head's product takes."""
        return max(256, 2 * CACHE_VALUES // width)

    def head_block(self, outputs: int, width: int) -> tuple[int, int]:
        """The (rows, columns) of weights that one call of the head's step takes."""
        rows = min(outputs, 128)
        return rows, max(1024, CALL_VALUES // rows // ROW_GROUP * ROW_GROUP)
