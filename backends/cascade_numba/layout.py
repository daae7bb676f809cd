"""What the 16 lanes hold in the frozen stages: 16 samples, or 16 vertices of one sample.

Both layouts do the same arithmetic in the same order, so a sample's features have the same bits
whichever it goes through, alone or in a batch.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from cascade_ref.spec.stages import FieldMap

from .jit import empty, matrix, scratch
from .vectors import LANES, Index, Int, Pointer, Vector, loop

FEW = 8  # up to this many samples are quicker one by one than in a part-filled vector


@dataclass(frozen=True)
class Layout:
    """A field is `units` vectors. The low `inner` bits of a vertex pick a lane: 0 or 4 of them."""

    dim: int
    inner: int

    @property
    def units(self) -> int:
        return 1 << (self.dim - self.inner)

    @property
    def floats(self) -> int:
        """The size of one field in scratch memory."""
        return self.units * LANES

    def across(self, vector: Vector, j: int) -> Vector:
        """Flip bit j of each lane's vertex, if that bit picks a lane."""
        return (
            vector.lanes(lane ^ (1 << j) for lane in range(vector.width))
            if j < self.inner
            else vector
        )

    def neighbour(self, field: Pointer, unit: Int, j: int, width: int = LANES) -> Vector:
        """field[v_j] for the vertices of a unit."""
        other = (unit * width) ^ ((1 << j >> self.inner) * width)
        return self.across(field.load(other, width), j)

    def weight(self, table: Pointer, i: Int) -> Vector:
        """Entry i of an arranged table, for each lane's vertex."""
        return table.load(i * LANES) if self.inner else table.splat(i)

    def entries(self, table: Pointer, count: Int) -> Pointer:
        """The table from entry `count` on."""
        return table + count * (1 << self.inner)

    def arrange(self, table: np.ndarray) -> np.ndarray:
        """Lay out an (N, entries) table for `weight`, unit by unit."""
        arranged = empty(self.units, table.shape[1], 1 << self.inner)
        arranged[...] = table.reshape(self.units, -1, table.shape[1]).transpose(0, 2, 1)
        return matrix(arranged)

    def groups(self, count: Index) -> Iterator[Index]:
        """The first row of each group of samples that share the lanes."""
        return loop(0, count, 1 if self.inner else LANES)

    def read(self, rows: Pointer, field: Pointer) -> None:
        """Bring a group of samples from their rows into a field."""
        if self.inner:
            return _copy(rows, field, self.floats)
        return into_lanes(rows, field, self.units)

    def write(self, field: Pointer, rows: Pointer) -> None:
        if self.inner:
            return _copy(field, rows, self.floats)
        for v in loop(0, self.units, 8):
            for half in (0, 8):
                block = _transposed([field.load((v + i) * LANES + half, 8) for i in range(8)])
                for i, vector in enumerate(block):
                    rows.row(half + i).store(v, vector)
        return None


def into_lanes(rows: Pointer, target: Pointer, size: Int) -> None:
    """Transpose 16 rows of `size` values, a multiple of 8, into `size` vectors."""
    for v in loop(0, size, 8):
        for half in (0, 8):
            block = _transposed([rows.row(half + i).load(v, 8) for i in range(8)])
            for i, vector in enumerate(block):
                target.store((v + i) * LANES + half, vector)


def _copy(source: Pointer, target: Pointer, floats: int) -> None:
    for i in loop(0, floats, LANES):
        target.store(i, source.load(i))


def _transposed(block: list[Vector]) -> list[Vector]:
    """Transpose 8 × 8 by swapping one bit of the row with the same bit of the lane, thrice."""
    for bit in (1, 2, 4):
        block = [
            block[i & ~bit].lanes(
                ((lane & ~bit | i & bit) + 8 * bool(lane & bit) for lane in range(8)),
                block[i | bit],
            )
            for i in range(8)
        ]
    return block


def field_map(
    dim: int, prepare: Callable[[Layout], tuple[Callable[..., None], int, list[np.ndarray | int]]]
) -> FieldMap:
    """The map of a stage, given `prepare(layout) = (kernel, scratch size, its other arguments)`."""
    prepared = cache(lambda inner: prepare(Layout(dim, inner)))

    def run(inner: int, fields: np.ndarray, out: np.ndarray) -> None:
        kernel, size, constants = prepared(inner)
        kernel((fields, out, len(fields), scratch(size), *constants))

    def apply(fields: np.ndarray) -> np.ndarray:
        count = len(fields)
        if count % LANES > FEW:
            fields = np.concatenate([fields, np.zeros((-count % LANES, 1 << dim), np.float32)])
        fields, out = matrix(fields), np.empty((len(fields), 1 << dim), np.float32)
        whole = len(fields) // LANES * LANES
        if whole:
            run(0, fields[:whole], out[:whole])
        if whole < count:
            run(4, fields[whole:], out[whole:])
        return out[:count]

    return apply
