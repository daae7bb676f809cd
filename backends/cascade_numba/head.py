"""The head's product: samples in the lanes for a large one, and otherwise dot products."""

import math

import numpy as np

from .jit import REGISTER, empty, kernel, matrix, scratch
from .vectors import LANES, Index, Pointer, Sum, Vector, constant, loop, tiles

# Tiles that nearly fill the registers: (outputs, vectors of samples), and (outputs, samples).
LANE_TILE, DOT_TILE = ((8, 3), (6, 4)) if REGISTER == 16 else ((6, 1), (6, 2))


def head(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    (count, size), outputs = features.shape, len(weights)
    x, w = matrix(features), matrix(weights)
    group = LANE_TILE[1] * LANES
    whole = count // group * group if outputs > 64 and size % 8 == 0 else 0
    y = np.empty((count, outputs), np.float32)
    if whole:
        columns = empty(outputs, whole)
        _in_lanes(outputs=outputs)((x, w, columns, scratch(group * size), whole, size))
        y[:whole] = columns.T
    if whole < count:
        compiled = _dots(outputs=outputs, width=math.gcd(size, REGISTER))
        compiled((x[whole:], w, y[whole:], count - whole, size))
    return y


@kernel
def _in_lanes(
    x: Pointer, w: Pointer, y: Pointer, lanes: Pointer, count: Index, size: Index, *, outputs: int
) -> None:
    """Each weight is read once for a whole group of samples. y is (outputs, samples)."""
    offsets = range(0, LANE_TILE[1] * LANES, LANES)
    for first in loop(0, count, offsets.stop):
        for i in offsets:
            _into_lanes(x.row(first + i), lanes + size * i, size)
        for run in tiles(outputs, LANE_TILE[0]):
            totals = [[Sum(constant(0)) for _ in offsets] for _ in run]
            for f in loop(size):
                values = [lanes.load(size * i + f * LANES) for i in offsets]
                for o, sums in zip(run, totals, strict=True):
                    for total, value in zip(sums, values, strict=True):
                        total.add(w.row(o).splat(f), value)
            for o, sums in zip(run, totals, strict=True):
                for i, total in zip(offsets, sums, strict=True):
                    y.row(o).store(first + i, total.value)


@kernel
def _dots(
    x: Pointer, w: Pointer, y: Pointer, count: Index, size: Index, *, outputs: int, width: int
) -> None:
    whole = count & -DOT_TILE[1]
    for run in tiles(outputs, DOT_TILE[0]):
        for start, stop, step in ((0, whole, DOT_TILE[1]), (whole, count, 1)):
            for first in loop(start, stop, step):
                totals = [[Sum(constant(0, width)) for _ in range(step)] for _ in run]
                for f in loop(0, size, width):
                    values = [x.row(first + i).load(f, width) for i in range(step)]
                    for o, sums in zip(run, totals, strict=True):
                        for total, value in zip(sums, values, strict=True):
                            total.add(w.row(o).load(f, width), value)
                for o, sums in zip(run, totals, strict=True):
                    for i, total in enumerate(sums):
                        y.row(first + i).store(o, total.value.total())


def _into_lanes(rows: Pointer, target: Pointer, size: Index) -> None:
    """Transpose 16 rows of `size` values, a multiple of 8, into `size` vectors."""
    for v in loop(0, size, 8):
        for half in (0, 8):
            block = _transposed([rows.row(half + i).load(v, 8) for i in range(8)])
            for i, vector in enumerate(block):
                target.store((v + i) * LANES + half, vector)


def _transposed(block: list[Vector]) -> list[Vector]:
    """Transpose 8 × 8 by swapping one bit of the row with the same bit of the lane, thrice."""
    for bit in (1, 2, 4):
        block = [
            block[i & ~bit].lanes(
                ((lane & ~bit | i & bit) + (8 if lane & bit else 0) for lane in range(8)),
                block[i | bit],
            )
            for i in range(8)
        ]
    return block
