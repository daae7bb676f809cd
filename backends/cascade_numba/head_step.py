"""The head's step. A large head is bound by memory, so this reads the weights only once."""

import math
from functools import partial

import numpy as np

from cascade_ref.spec.optimiser import Step

from .jit import empty, kernel, matrix, scratch
from .optimiser import apply, scalars
from .product import ROWS, WIDE, product
from .vectors import LANES, Index, Int, Pointer, constant, lesser, loop, tiles

BAND = 12  # rows of weights that stay in cache between their update and their second use


def head_step(
    features: np.ndarray,
    gradient: np.ndarray,
    weights: np.ndarray,
    moments: list[np.ndarray],
    step: Step,
) -> np.ndarray:
    (count, size), outputs = features.shape, len(weights)
    padded = -(-count // ROWS) * ROWS
    at_outputs = np.zeros((padded, outputs), np.float32)
    at_outputs[:count] = gradient
    at_features = empty(count, size)
    memory = scratch((2 * padded + BAND) * size + padded * BAND)
    compiled = _head_step(outputs=outputs, width=math.gcd(size, WIDE), optimiser=step.optimiser)
    state = weights, moments[0], moments[-1]
    compiled(
        (matrix(features), at_outputs, *state, scalars(step), at_features, memory, count, size)
    )
    return at_features


@kernel
def _head_step(
    features: Pointer,
    at_outputs: Pointer,
    w: Pointer,
    m: Pointer,
    v: Pointer,
    step: Pointer,
    at_features: Pointer,
    memory: Pointer,
    count: Index,
    size: Index,
    *,
    outputs: int,
    width: int,
    optimiser: str,
) -> None:
    """The weights' gradient goes from registers straight into their update, and is never stored.

    Working copies are kept in strips one tile wide, so that every product reads them in order.
    To keep memory busy, each turn of a product asks for a cache line that is needed later: the
    next weights during the first product, and the next band's moments during the second.
    """
    lines = -(-width // LANES)
    padded = (count + (ROWS - 1)) // ROWS * ROWS
    x, sums, old = (memory.in_rows(width) + padded * size * i for i in range(3))
    for s in loop(count):
        for f in loop(0, size, width):
            x.store(f * padded + s * width, features.row(s).load(f, width))
    for i in loop(0, padded * size, width):
        sums.store(i, constant(0, width))

    def band(first: Int, rows: int) -> None:
        deltas = (old + size * BAND).in_rows(rows)
        for s in loop(padded):
            deltas.row(s).store(0, at_outputs.row(s).load(first, rows))
        for run in tiles(rows, ROWS):
            for f in loop(0, size, width):
                state = [array.row(first) + f for array in (w, m, v)]
                fetch = partial(_fetch_tile, state[0].row(run[0] + ROWS), lines)
                for o, i, total in product(
                    run, count, deltas, x + f * padded, width, fetch, flipped=True
                ):
                    before = apply(optimiser, step, [a.row(o) for a in state], i, total)
                    (old + f * rows).row(o).store(i, before)
        for f in loop(0, size, width):
            for low in loop(0, padded, ROWS):
                samples, line = [low + i for i in range(ROWS)], f + low * lines // padded * LANES
                fetch = partial(_fetch_column, [a.row(first + BAND) + line for a in (m, v)])
                for sample, i, total in product(
                    samples, rows, deltas, old + f * rows, width, fetch
                ):
                    here = (sums + f * padded).row(sample)
                    here.store(i, here.load(i, total.width) + total)

    for first in loop(0, outputs - outputs % BAND, BAND) if outputs >= BAND else ():
        band(first, BAND)
    if outputs % BAND:
        band(outputs - outputs % BAND, outputs % BAND)
    for s in loop(count):
        for f in loop(0, size, width):
            at_features.row(s).store(f, sums.load(f * padded + s * width, width))


def _fetch_tile(tile: Pointer, lines: int, turn: Index) -> None:
    line = lesser(turn, ROWS * lines - 1)
    tile.row(line // lines).prefetch(line % lines * LANES)


def _fetch_column(tops: list[Pointer], turn: Index) -> None:
    for top in tops:
        top.row(turn).prefetch(0)
