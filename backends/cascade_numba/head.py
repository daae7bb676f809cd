"""The head's product: samples in the lanes for a large one, and otherwise dot products."""

import math

import numpy as np

from cascade_ref.backends.backend import SMALL_HEAD

from .activation import Store, activating
from .jit import AVX512, REGISTER, empty, kernel, matrix, scratch
from .product import ROWS, groups, product
from .vectors import Index, Int, Pointer, Sum, Vector, constant, loop, tiles

# Tiles that nearly fill the registers: outputs by samples in the lanes, and ROWS by samples.
LANE_ROWS, GROUP = (8, 48) if AVX512 else (6, 16)
DOT_SAMPLES = 4 if AVX512 else 2


def head(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    (count, size), outputs = features.shape, len(weights)
    x, w = matrix(features), matrix(weights)
    whole = count // GROUP * GROUP if outputs > SMALL_HEAD and size % 8 == 0 else 0
    y = np.empty((count, outputs), np.float32)
    if whole:
        columns = empty(outputs, whole)
        _in_lanes(outputs=outputs)((x, w, columns, scratch(GROUP * size), whole, size))
        y[:whole] = columns.T
    if whole < count:
        compiled = _dots(outputs=outputs, width=dot_width(size))
        compiled((x[whole:], w, y[whole:], count - whole, size))
    return y


def dot_width(size: int) -> int:
    return math.gcd(size, REGISTER)


@kernel
def _in_lanes(
    x: Pointer, w: Pointer, y: Pointer, lanes: Pointer, count: Index, size: Index, *, outputs: int
) -> None:
    """Each weight is read once for a whole group of samples. y is (outputs, samples)."""
    lanes = lanes.in_rows(GROUP)
    for first in loop(0, count, GROUP):
        _transpose(x.row(first), lanes, GROUP, size)
        for run in tiles(outputs, LANE_ROWS):
            for o, s, total in product(run, size, w, lanes, GROUP):
                y.row(o).store(first + s, total)


@kernel
def _dots(
    x: Pointer, w: Pointer, y: Pointer, count: Index, size: Index, *, outputs: int, width: int
) -> None:
    dots(outputs, width, x, w, activating(y), count, size)


def dots(
    outputs: int, width: int, x: Pointer, w: Pointer, store: Store, count: Index, size: Int
) -> None:
    for run in tiles(outputs, ROWS):
        for samples in groups(count, DOT_SAMPLES):
            totals = [[Sum(constant(0, width)) for _ in samples] for _ in run]
            for f in loop(0, size, width):
                values = [x.row(s).load(f, width) for s in samples]
                for o, sums in zip(run, totals, strict=True):
                    for total, value in zip(sums, values, strict=True):
                        total.add(w.row(o).load(f, width), value)
            for o, sums in zip(run, totals, strict=True):
                for s, total in zip(samples, sums, strict=True):
                    store(s, o, total.value.total())


def _transpose(source: Pointer, target: Pointer, rows: Int, columns: Int) -> None:
    """Both are multiples of 8."""
    for column in loop(0, columns, 8):
        for row in loop(0, rows, 8):
            block = _transposed([source.row(row + i).load(column, 8) for i in range(8)])
            for i, vector in enumerate(block):
                target.row(column + i).store(row, vector)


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
