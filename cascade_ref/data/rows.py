"""Rows that are read a chunk at a time, and put through the steps that are queued on them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np

from ..backends import Backend, serial_blas, slices
from ..base import checks
from ..spec.arrays import Array
from .arrays import is_float

Summary = TypeVar("Summary")
Progress: TypeAlias = Callable[[int, int], None]  # (rows done, rows in all)
Check: TypeAlias = Callable[[Backend, Array, int], Array]  # (backend, values, their first row)
Decode: TypeAlias = Callable[[Array], Array]
# (backend, the first row's number, the values, those of the same rows of any others)
Summarise: TypeAlias = Callable[..., Summary]
Merge: TypeAlias = Callable[[Summary, Summary], Summary]


@dataclass(frozen=True)
class Rows:
    """The source is never written to. Steps may be sent to other processes, so they must pickle."""

    distributed: ClassVar[bool] = False  # whether the work is done where the rows are stored

    source: Any  # `source[a:b, ...]` gives those rows
    backend: Backend
    count: int
    width: int  # values in a row, after the steps
    steps: tuple[Check, ...] = ()
    widest: int = 1  # and at any step before that
    first_row: int = 0  # of a block, within the whole
    on_device: bool = False  # the caller's array was, so results stay there
    one_sample: bool = False  # the caller gave a 1-D row, so results drop that axis
    progress: Progress | None = None

    def then(self, step: Check, width: int | None = None) -> Self:
        """These rows after a step that may name a row in an error. It gives `width` values."""
        widest = max(self.widest, self.width)
        return replace(self, steps=(*self.steps, step), width=width or self.width, widest=widest)

    def map(self, function: Callable[[Backend, Array], Array], width: int) -> Self:
        """These rows after `function(backend, values)`, which gives `width` values for each."""
        return self.then(partial(_without_row, function), width)

    @property
    def chunk_rows(self) -> int:
        return self.backend.scheduler.chunk_rows(max(self.widest, self.width))

    def read(self, part: slice) -> Array:
        values = self._fetch(part)
        for step in self.steps:
            values = step(self.backend, values, self.first_row + part.start)
        return values

    def chunks(self) -> Iterator[tuple[slice, Array]]:
        for part in slices(self.count, self.chunk_rows):
            yield part, self.read(part)
            if self.progress:
                self.progress(part.stop, self.count)

    @serial_blas()
    def fold(self, summarise: Summarise[Summary], merge: Merge[Summary], *others: Any) -> Summary:
        """Summarise each chunk of one or more rows, and merge neighbours until one is left."""
        rows = replace(self, widest=max([self.widest, *(other.width for other in others)]))

        def summaries() -> Iterator[Summary]:
            for part, values in rows.chunks():
                beside = (other.read(part) for other in others)
                yield summarise(self.backend, self.first_row + part.start, values, *beside)

        return reduce(merge, summaries())

    @serial_blas()
    def collect(self, decode: Decode | None = None, out: Array = None) -> Array:
        """Every row in one array: `out`, or a new one of the kind that the caller gave.

        `decode` turns a float32 chunk, once it is of that kind, into what is kept of it.
        """
        memory = self.backend.memory
        out = self._room(decode) if out is None else self._checked_out(out)
        place = memory.asarray if memory.on_accelerator(out) else memory.to_host
        for part, values in self.chunks():
            out[part, ...] = decode(place(values)) if decode else place(values)
        memory.wait()  # the caller may now reuse the source, whatever stream it works on
        return out[0, ...] if self.one_sample else out

    def _fetch(self, part: slice) -> Array:
        return self.source[part, ...]

    def _room(self, decode: Decode | None) -> Array:
        like = np.zeros((1, self.width), np.float32)
        if self.on_device:
            like = self.backend.memory.asarray(like)
        if decode:
            like = decode(like)
        shape = self.count, *like.shape[1:]
        if self.on_device:
            return self.backend.xp.empty(shape, dtype=like.dtype, device=like.device)
        checks.require_memory(math.prod(shape) * like.itemsize, "the result")
        return np.empty(shape, like.dtype)

    def _checked_out(self, out: Array) -> Array:
        if not (isinstance(out, np.ndarray) or self.backend.memory.is_resident(out)):
            checks.refuse("out", "a NumPy array, or a CuPy one on the device in use", type(out))
        if out.shape != (self.count, self.width) or not is_float(out):
            allowed = f"a float array of shape {self.count, self.width}"
            raise ValueError(f"out must be {allowed}, got {out.dtype} of shape {out.shape}")
        return out


def _without_row(
    function: Callable[[Backend, Array], Array], backend: Backend, values: Array, first_row: int
) -> Array:
    return function(backend, values)
