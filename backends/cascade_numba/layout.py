"""What the lanes hold in the frozen stages: a few vertices of each of a few samples.

Every layout does the same arithmetic in the same order, so a sample's features have the same bits
whichever it goes through, alone or in a batch.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import numpy as np

from cascade_ref.spec.stages import FieldMap

from .jit import REGISTER, empty, matrix, scratch
from .vectors import Index, Int, Pointer, Vector, loop

FEW = 8  # up to this many samples are quicker one by one than in a part-filled group
# A stage in one layout: its kernel, the size of its scratch memory, and its other arguments.
Prepared: TypeAlias = tuple[Callable[..., None], int, list[np.ndarray | int]]


@dataclass(frozen=True)
class Layout:
    """A field is `units` vectors, and each has a run of 2^inner vertices from every sample.

    More samples share each load of a weight. Longer runs keep a field smaller, and so in cache.
    """

    dim: int
    inner: int
    samples: int = 1

    @property
    def run(self) -> int:
        return 1 << self.inner

    @property
    def width(self) -> int:
        """The lanes of a vector, which may span several registers."""
        return self.samples * self.run

    @property
    def units(self) -> int:
        return 1 << (self.dim - self.inner)

    @property
    def floats(self) -> int:
        """The size of one field in scratch memory."""
        return self.units * self.width

    def filling(self, registers: int) -> int:
        """How many units fill that many registers, but at least one."""
        return min(self.units, max(1, registers * REGISTER // self.width))

    def load(self, field: Pointer, unit: Int) -> Vector:
        return field.load(unit * self.width, self.width)

    def store(self, field: Pointer, unit: Int, vector: Vector) -> None:
        field.store(unit * self.width, vector)

    def across(self, vector: Vector, j: int) -> Vector:
        """Flip bit j of each lane's vertex, if that bit picks a lane."""
        if j >= self.inner:
            return vector
        return vector.lanes(lane ^ (1 << j) for lane in range(self.width))

    def neighbour(self, field: Pointer, unit: Int, j: int) -> Vector:
        """field[v_j] for the vertices of a unit."""
        other = (unit * self.width) ^ ((1 << j >> self.inner) * self.width)
        return self.across(field.load(other, self.width), j)

    def weight(self, table: Pointer, i: Int) -> Vector:
        """Entry i of an arranged table, for each lane's vertex."""
        return table.load(i * self.run, self.run).lanes([*range(self.run)] * self.samples)

    def entries(self, table: Pointer, count: Int) -> Pointer:
        """The table from entry `count` on."""
        return table + count * self.run

    def arrange(self, table: np.ndarray) -> np.ndarray:
        """Lay out an (N, entries) table for `weight`, unit by unit."""
        arranged = empty(self.units, table.shape[1], self.run)
        arranged[...] = table.reshape(self.units, -1, table.shape[1]).transpose(0, 2, 1)
        return matrix(arranged)

    def groups(self, count: Index) -> Iterator[Index]:
        """The first row of each group of samples that share the lanes."""
        return loop(0, count, self.samples)

    def read(self, rows: Pointer, field: Pointer) -> None:
        """Bring a group of samples from their rows into a field."""
        for u in loop(self.units):
            for s in range(self.samples):
                field.store(u * self.width + s * self.run, rows.row(s).load(u * self.run, self.run))

    def write(self, field: Pointer, rows: Pointer) -> None:
        for u in loop(self.units):
            for s in range(self.samples):
                rows.row(s).store(u * self.run, field.load(u * self.width + s * self.run, self.run))


def alone(dim: int) -> Layout:
    """The layout of a sample that is left over from the groups."""
    return Layout(dim, inner=4)


def field_map(grouped: Layout, prepare: Callable[[Layout], Prepared]) -> FieldMap:
    """The map of a stage. Whole groups take the given layout, and the rest go one by one."""
    group, size = grouped.samples, 1 << grouped.dim
    for_groups = cache(lambda: prepare(grouped))
    for_one = cache(lambda: prepare(alone(grouped.dim)))

    def run(prepared: Prepared, fields: np.ndarray, out: np.ndarray) -> None:
        kernel, floats, constants = prepared
        kernel((fields, out, len(fields), scratch(floats), *constants))

    def apply(fields: np.ndarray) -> np.ndarray:
        count = len(fields)
        if count % group > FEW:
            padding = np.zeros((-count % group, size), np.float32)
            return apply(np.concatenate([fields, padding]))[:count]
        fields, out = matrix(fields), np.empty((count, size), np.float32)
        whole = count - count % group
        if whole:
            run(for_groups(), fields[:whole], out)
        if whole < count:
            run(for_one(), fields[whole:], out[whole:])
        return out

    return apply
