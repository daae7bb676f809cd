"""The head's product: samples in the lanes for a large one, and otherwise dot products."""

import math

import numpy as np

from cascade_ref.backends.backend import SMALL_HEAD

from .jit import AVX512, REGISTER, kernel, matrix, scratch
from .product import ROWS, groups, product
from .vectors import Index, Int, Pointer, Sum, Vector, constant, loop, tiles

# Tiles that nearly fill the registers: outputs by samples in the lanes, and ROWS by samples.
LANE_ROWS, GROUP = (8, 48) if AVX512 else (6, 16)
DOT_SAMPLES = 4 if AVX512 else 2
BLOCK = 8  # the side of a square that is transposed in registers


def head(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    (count, size), outputs = features.shape, len(weights)
    y = np.empty((count, whole_blocks(outputs)), np.float32)
    compiled = _head(outputs=outputs, width=dot_width(size), large=outputs > SMALL_HEAD)
    memory = scratch(working_size(outputs, size, count))
    compiled((matrix(features), matrix(weights), y, memory, count, size))
    return y[:, :outputs]


def dot_width(size: int) -> int:
    return math.gcd(size, REGISTER)


def whole_blocks(outputs: int) -> int:
    return -(-outputs // BLOCK) * BLOCK


def working_size(outputs: int, size: int, count: int) -> int:
    """Of `in_lanes`, which a small head never uses."""
    if outputs <= SMALL_HEAD or count < GROUP:
        return 0
    return GROUP * (size + whole_blocks(outputs))


@kernel
def _head(
    x: Pointer,
    w: Pointer,
    y: Pointer,
    memory: Pointer,
    count: Index,
    size: Index,
    *,
    outputs: int,
    width: int,
    large: bool,
) -> None:
    if large:
        in_lanes(outputs, width, x, w, y, memory, count, size)
    else:
        dots(outputs, width, x, w, y, count, size)


def in_lanes(
    outputs: int,
    width: int,
    x: Pointer,
    w: Pointer,
    y: Pointer,
    memory: Pointer,
    count: Index,
    size: Int,
) -> None:
    """Each weight is read once for a whole group of samples. y has room for `whole_blocks`."""
    if width >= BLOCK:
        whole, lanes = count - count % GROUP, memory.in_rows(GROUP)
        for first in loop(0, whole, GROUP):
            _transpose(x.row(first), lanes, GROUP, size)
            for run in tiles(outputs, LANE_ROWS):
                for o, s, total in product(run, size, w, lanes, GROUP):
                    lanes.row(size + o).store(s, total)
            _transpose(lanes.row(size), y.row(first), whole_blocks(outputs), GROUP)
        x, y, count = x.row(whole), y.row(whole), count - whole
    dots(outputs, width, x, w, y, count, size)


def dots(
    outputs: int, width: int, x: Pointer, w: Pointer, y: Pointer, count: Index, size: Int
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
                    y.row(s).store(o, total.value.total())


def _transpose(source: Pointer, target: Pointer, rows: Int, columns: Int) -> None:
    """Both are whole blocks."""
    for column in loop(0, columns, BLOCK):
        for row in loop(0, rows, BLOCK):
            block = _transposed([source.row(row + i).load(column, BLOCK) for i in range(BLOCK)])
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
