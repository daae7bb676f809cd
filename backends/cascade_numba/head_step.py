"""The head's step. A large head is bound by memory, so this reads the weights only once."""

import math

import numpy as np

from cascade_ref.spec.optimiser import Step

from .jit import empty, kernel, matrix, scratch
from .optimiser import apply, scalars
from .vectors import LANES, Index, Int, Pointer, Sum, constant, loop, tiles

TILE = 6  # rows of a product held in registers at once
BAND = 48  # rows of weights that stay in cache between their update and their second use


def head_step(
    features: np.ndarray,
    gradient: np.ndarray,
    weights: np.ndarray,
    moments: list[np.ndarray],
    step: Step,
) -> np.ndarray:
    (count, size), outputs = features.shape, len(weights)
    padded = -(-count // TILE) * TILE
    at_outputs = np.zeros((padded, outputs), np.float32)
    at_outputs[:count] = gradient
    at_features = empty(count, size)
    memory = scratch((2 * padded + BAND) * size + padded * BAND)
    compiled = _head_step(outputs=outputs, width=math.gcd(size, LANES), optimiser=step.optimiser)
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

    Working copies are kept in strips one vector wide, so that every product reads them in order.
    """
    padded = (count + (TILE - 1)) // TILE * TILE
    x, sums, old = memory, memory + padded * size, memory + padded * size * 2
    deltas = old + size * BAND
    for s in loop(count):
        for f in loop(0, size, width):
            x.store(f * padded + s * width, features.row(s).load(f, width))
    for i in loop(0, padded * size, width):
        sums.store(i, constant(0, width))

    def band(first: Int, rows: int) -> None:
        for s in loop(padded):
            deltas.store(s * rows, at_outputs.row(s).load(first, rows))
        for run in tiles(rows, TILE):
            for f in loop(0, size, width):
                if outputs > BAND:
                    for o in run:
                        for array in (w, m, v):
                            array.row(first + o + TILE).prefetch(f)
                totals = [Sum(constant(0, width)) for _ in run]
                for s in loop(count):
                    value = x.load(f * padded + s * width, width)
                    for total, o in zip(totals, run, strict=True):
                        total.add(deltas.splat(s * rows + o, width), value)
                for total, o in zip(totals, run, strict=True):
                    state = [array.row(first + o) for array in (w, m, v)]
                    old.store(f * rows + o * width, apply(optimiser, step, state, f, total.value))
        for f in loop(0, size, width):
            for s in loop(0, padded, TILE):
                here = sums + f * padded + s * width
                totals = [Sum(here.load(i * width, width)) for i in range(TILE)]
                for o in loop(rows):
                    value = old.load(f * rows + o * width, width)
                    for i, total in enumerate(totals):
                        total.add(deltas.splat((s + i) * rows + o, width), value)
                for i, total in enumerate(totals):
                    here.store(i * width, total.value)

    for first in loop(0, outputs - outputs % BAND, BAND) if outputs >= BAND else ():
        band(first, BAND)
    if outputs % BAND:
        band(outputs - outputs % BAND, outputs % BAND)
    for s in loop(count):
        for f in loop(0, size, width):
            at_features.row(s).store(f, sums.load(f * padded + s * width, width))
