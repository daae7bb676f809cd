"""One tile of a matrix product, held in registers."""

from collections.abc import Callable, Iterator, Sequence

from .jit import AVX512, REGISTER
from .vectors import Index, Int, Pointer, Sum, Vector, constant, loop

ROWS, WIDE = 6, 64 if AVX512 else 16  # a tile of this shape fills three quarters of the registers


def product(
    rows: Sequence[Int],
    depth: Int,
    left: Pointer,
    right: Pointer,
    width: int,
    meanwhile: Callable[[Index], None] | None = None,
    flipped: bool = False,
) -> Iterator[tuple[Int, int, Vector]]:
    """Σ_k left[row, k] · right[k, :width] for a run of rows, as (row, column, one register).

    If `flipped`, left is [k, row]. `meanwhile(k)` writes other work for each turn.
    """
    lanes = min(width, REGISTER)
    columns = range(0, width, lanes)
    totals = [[Sum(constant(0, lanes)) for _ in columns] for _ in rows]
    left = left + rows[0] if flipped else left.row(rows[0])
    for k in loop(depth):
        if meanwhile:
            meanwhile(k)
        values = [right.row(k).load(column, lanes) for column in columns]
        for i, sums in enumerate(totals):
            factor = left.row(k).splat(i, lanes) if flipped else left.row(i).splat(k, lanes)
            for total, value in zip(sums, values, strict=True):
                total.add(factor, value)
    for row, sums in zip(rows, totals, strict=True):
        for column, total in zip(columns, sums, strict=True):
            yield row, column, total.value


def groups(count: Index, size: int) -> Iterator[list[Index]]:
    """Cover 0 … count with runs of `size`, and what is left one by one."""
    whole = count // size * size
    for start, stop, step in ((0, whole, size), (whole, count, 1)):
        for first in loop(start, stop, step):
            yield [first + i for i in range(step)]
