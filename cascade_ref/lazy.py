"""Dask arrays: mapped and summarised block by block, where the blocks live.

Dask is imported only once the caller has handed over one of its arrays.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .backend import Backend, slices
from .rows import Rows, as_rows, numeric_array, require_finite
from .threads import serial_blas

Summary = TypeVar("Summary")
Summarise: TypeAlias = Callable[..., Summary]  # (number of the first row, a chunk of each source)

BLOCK_VALUES = 1 << 25  # a block is split until its result has no more values than this


def is_lazy(data: Any) -> bool:
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(data)


def checked_array(name: str, data: Any) -> Any:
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


@dataclass(frozen=True)
class Blocks:
    """How the Rows of a Dask array read: a chunk is computed only when it is asked for."""

    array: Any

    def __call__(self, part: slice) -> np.ndarray:
        return require_finite("X", numeric_array("X", self.array[part].compute()), part.start)


def array_of(source: Any) -> Any:
    """The Dask array that `source` is or reads unchanged; otherwise None."""
    if isinstance(source, Rows):
        return source.read.array if isinstance(source.read, Blocks) else None
    return source if is_lazy(source) else None


def any_rows(X: Any, backend: Backend) -> Rows:
    """`as_rows`, except that a Dask array stays uncomputed."""
    if not is_lazy(X):
        return as_rows(X, backend)
    if checked_array("X", X).ndim != 2 or X.shape[1] == 0:
        raise ValueError(f"a Dask X must have shape (samples, values), got shape {X.shape}")
    return Rows(X.shape[0], X.shape[1], Blocks(X), backend.chunk_rows(X.shape[1]))


def map_blocks(function: Callable[[Any], np.ndarray], rows: Rows) -> Any:
    """`function` of each block of whole rows, as a Dask array. Each worker gets it once."""
    from dask.delayed import delayed

    empty = function(np.empty((0, rows.width)))  # shows the result's type, and any misuse, now
    X = _whole_rows(array_of(rows), math.prod(empty.shape[1:]))
    return X.map_blocks(
        _apply,
        delayed(function, traverse=False),
        chunks=(X.chunks[0], *empty.shape[1:]),
        drop_axis=1 if empty.ndim == 1 else None,
        meta=empty,
        dtype=empty.dtype,
    )


def _apply(block: Any, function: Callable[[Any], np.ndarray], block_info: Any = None) -> np.ndarray:
    first = block_info[0]["array-location"][0][0]
    return function(require_finite("X", numeric_array("X", block), first))


def _whole_rows(array: Any, width: int) -> Any:
    """`array` in blocks of whole rows, none empty, and none too large once `width` wide."""
    most = max(1, BLOCK_VALUES // max(1, width, math.prod(array.shape[1:])))
    sizes = [part.stop - part.start for size in array.chunks[0] for part in slices(size, most)]
    return array.rechunk((tuple(sizes) or -1, *[-1] * (array.ndim - 1)))


def fold(
    summarise: Summarise[Summary],
    merge: Callable[[Summary, Summary], Summary],
    source: Any,
    *others: Any,
) -> Summary:
    """Summarise each chunk of rows, and merge neighbours until one summary is left.

    `source` is Rows or an array, with at least one row, and `others` are arrays as long. If it is
    a Dask array, the workers do it all, and only the last summary comes back.
    """
    array = array_of(source)
    if array is None:
        return _fold_here(summarise, merge, 0, source, *others)
    from dask.delayed import delayed

    array = _whole_rows(array, sum(math.prod(other.shape[1:]) for other in others))
    ends = np.cumsum([0, *array.chunks[0]]).tolist()
    pieces = zip(*(_pieces(a, ends) for a in (array, *others)), strict=True)
    task = delayed(partial(_fold_block, summarise, merge, isinstance(source, Rows)))
    level = [task(first, *blocks) for first, blocks in zip(ends, pieces, strict=False)]
    while len(level) > 1:
        pairs = [level[part] for part in slices(len(level), 2)]
        level = [delayed(merge)(*pair) if len(pair) == 2 else pair[0] for pair in pairs]
    return level[0].compute()


def _pieces(array: Any, ends: list[int]) -> list[Any]:
    """An array of either kind, cut at `ends`."""
    if not is_lazy(array):
        return np.split(np.asarray(array), ends[1:-1])
    sizes = tuple(np.diff(ends).tolist())
    return list(array.rechunk((sizes, *[-1] * (array.ndim - 1))).to_delayed().ravel())


def _fold_block(
    summarise: Summarise[Summary],
    merge: Callable[[Summary, Summary], Summary],
    samples: bool,
    first: int,
    block: Any,
    *others: Any,
) -> Summary:
    if samples:
        block = require_finite("X", numeric_array("X", block), first)
    with serial_blas():
        return _fold_here(summarise, merge, first, block, *others)


def _fold_here(
    summarise: Summarise[Summary],
    merge: Callable[[Summary, Summary], Summary],
    first: int,
    source: Any,
    *others: Any,
) -> Summary:
    widths = [math.prod(a.shape[1:]) for a in (source, *others) if not isinstance(a, Rows)]
    if not isinstance(source, Rows):
        source = Rows(len(source), widths[0], source.__getitem__, len(source))
    chunk = min(source.chunk, Backend().chunk_rows(max([1, *widths])))
    summaries = (
        summarise(first + part.start, values, *(np.asarray(other[part]) for other in others))
        for part, values in replace(source, chunk=chunk).chunks()
    )
    return reduce(merge, summaries)
