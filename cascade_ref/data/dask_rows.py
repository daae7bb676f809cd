"""The rows of a Dask array: each block becomes ordinary Rows on the worker that holds it.

Dask is imported only once the caller has handed over one of its arrays.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from ..backends import BackendChoice, slices
from ..spec.arrays import Array
from .rows import Check, Decode, Merge, Rows, Summarise, Summary

BLOCK_VALUES = 1 << 25  # a block is split until its result has no more values than this


def is_dask(data: Any) -> bool:
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(data)


def checked_dask_array(name: str, data: Any) -> Any:
    """`data`, if it is a Dask array whose shape is known."""
    import dask.array

    if not isinstance(data, dask.array.Array):
        raise ValueError(
            f"{name} must be a Dask array, not another kind of Dask collection; "
            f"for a DataFrame or a Series, pass {name}.to_dask_array(lengths=True)"
        )
    if math.isnan(data.size):
        raise ValueError(f"{name} has chunks of unknown size; call {name}.compute_chunk_sizes()")
    return data


def empty_block(array: Any) -> Array:
    """An array with no values, of the same library as the blocks."""
    from dask.array.utils import meta_from_array

    return meta_from_array(array)


@dataclass(frozen=True)
class BlockReader:
    """What a worker needs to make Rows of a block. Dask brings the threads."""

    choice: BackendChoice
    device_number: int
    on_device: bool
    steps: tuple[Check, ...]
    width: int
    widest: int

    def rows(self, block: Any, first_row: int) -> Rows:
        backend = self.choice.get()
        rows = Rows(block, backend, len(block), self.width, self.steps, self.widest, first_row)
        return replace(rows, on_device=self.on_device and backend.memory.on_accelerator(block))

    def run(self, task: Callable[..., Any], *arguments: Any) -> Any:
        """On the device that the caller had selected, which a worker's thread knows nothing of."""
        memory = self.choice.get().memory
        with memory.selecting(self.device_number):
            result = self.choice.run(partial(task, *arguments))
            memory.wait()
        return result


@dataclass(frozen=True)
class DaskRows(Rows):
    distributed: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.progress:
            raise ValueError("progress cannot follow a Dask array; Dask has progress bars for that")

    def fold(self, summarise: Summarise[Summary], merge: Merge[Summary], *others: Any) -> Summary:
        """The workers do it all, and only the last summary comes back."""
        from dask.delayed import delayed

        array = _whole_rows(self.source, self.width + sum(other.width for other in others))
        ends = np.cumsum([0, *array.chunks[0]]).tolist()
        blocks = zip(*(_cut(a, ends) for a in (array, *(o.source for o in others))), strict=True)
        job = delayed((summarise, merge, [_reader(r) for r in (self, *others)]), traverse=False)
        task, merged = delayed(_fold_block), delayed(_merge)
        level = [task(job, first, *parts) for first, parts in zip(ends, blocks, strict=False)]
        while len(level) > 1:
            pairs = [level[part] for part in slices(len(level), 2)]
            level = [merged(job, *pair) if len(pair) == 2 else pair[0] for pair in pairs]
        return level[0].compute()

    def collect(self, decode: Decode | None = None, out: Array = None) -> Array:
        """A Dask array, uncomputed. Each worker gets the steps once."""
        from dask.delayed import delayed

        if out is not None:
            raise ValueError("out cannot take a Dask result; write it with dask.array.store")
        reader = _reader(self)
        empty = reader.rows(empty_block(self.source), 0).collect(decode)
        array = _whole_rows(self.source, math.prod(empty.shape[1:]))
        return array.map_blocks(
            _collect_block,
            delayed((reader, decode), traverse=False),
            chunks=(array.chunks[0], *empty.shape[1:]),
            drop_axis=1 if empty.ndim == 1 else None,
            meta=empty,
            dtype=empty.dtype,
        )

    def _fetch(self, part: slice) -> Array:
        return self.source[part].compute()


def _reader(rows: Rows) -> BlockReader:
    choice, device = BackendChoice.for_worker(rows.backend), rows.backend.memory.device_number
    return BlockReader(choice, device, rows.on_device, rows.steps, rows.width, rows.widest)


def _collect_block(block: Any, job: tuple[BlockReader, Decode], block_info: Any = None) -> Array:
    reader, decode = job
    first_row = block_info[0]["array-location"][0][0]
    return reader.run(lambda: reader.rows(block, first_row).collect(decode))


def _fold_block(job: Any, first_row: int, *blocks: Any) -> Any:
    summarise, merge, readers = job

    def fold() -> Any:
        rows, *others = (r.rows(b, first_row) for r, b in zip(readers, blocks, strict=True))
        return rows.fold(summarise, merge, *others)

    return readers[0].run(fold)


def _merge(job: Any, *summaries: Any) -> Any:
    _, merge, readers = job
    return readers[0].run(merge, *summaries)


def _whole_rows(array: Any, width: int) -> Any:
    """`array` in blocks of whole rows, none empty, and none too large once `width` wide."""
    most = max(1, BLOCK_VALUES // max(1, width, math.prod(array.shape[1:])))
    sizes = [part.stop - part.start for size in array.chunks[0] for part in slices(size, most)]
    return array.rechunk((tuple(sizes) or -1, *[-1] * (array.ndim - 1)))


def _cut(array: Any, ends: list[int]) -> list[Any]:
    """An array of either kind, cut at `ends`."""
    if not is_dask(array):
        return np.split(np.asarray(array), ends[1:-1])
    sizes = tuple(np.diff(ends).tolist())
    return list(array.rechunk((sizes, *[-1] * (array.ndim - 1))).to_delayed().ravel())
