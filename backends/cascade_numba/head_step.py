"""The head's step. A large head is bound by memory, so this reads the weights only once."""

import math
from functools import partial

import numpy as np

from cascade_ref.spec.optimiser import Step

from .activation import Store, activating
from .jit import empty, kernel, matrix, scratch
from .optimiser import Rule, State, apply, scalars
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
    at_features, memory = empty(count, size), scratch(working_size(size, count))
    compiled = _head_step(outputs=outputs, width=math.gcd(size, WIDE), optimiser=step.optimiser)
    state = weights, moments[0], moments[-1]
    arrays = matrix(features), matrix(gradient), state, scalars(step), at_features, memory
    compiled((*arrays, count, size))
    return at_features


def working_size(size: int, count: int) -> int:
    padded = -(-count // ROWS) * ROWS
    return (2 * padded + BAND) * size + padded * BAND


@kernel
def _head_step(
    features: Pointer,
    at_outputs: Pointer,
    state: State,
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
    rule, store = Rule(optimiser, step), activating(at_features)
    sweep(outputs, width, rule, state, features, at_outputs, store, memory, count, size)


def sweep(
    outputs: int,
    width: int,
    rule: Rule,
    state: State,
    features: Pointer,
    at_outputs: Pointer,
    at_features: Store,
    memory: Pointer,
    count: Index,
    size: Index,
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
            deltas.row(s).store(0, at_outputs.row(lesser(s, count - 1)).load(first, rows))
        for run in tiles(rows, ROWS):
            for f in loop(0, size, width):
                fetch = partial(_fetch_tile, state.w.row(first + run[0] + ROWS) + f, lines)
                for o, i, total in product(
                    run, count, deltas, x + f * padded, width, fetch, flipped=True
                ):
                    before = apply(rule, state.at(first + o, f + i), total)
                    (old + f * rows).row(o).store(i, before)
        for f in loop(0, size, width):
            for low in loop(0, padded, ROWS):
                samples, line = [low + i for i in range(ROWS)], f + low * lines // padded * LANES
                fetch = partial(
                    _fetch_column, [a.row(first + BAND) + line for a in (state.m, state.v)]
                )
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
            at_features(s, f, sums.load(f * padded + s * width, width))


def _fetch_tile(tile: Pointer, lines: int, turn: Index) -> None:
    line = lesser(turn, ROWS * lines - 1)
    tile.row(line // lines).prefetch(line % lines * LANES)


def _fetch_column(tops: list[Pointer], turn: Index) -> None:
    for top in tops:
        top.row(turn).prefetch(0)
