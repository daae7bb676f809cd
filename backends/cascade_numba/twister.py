"""The twisters' words, and an epoch's shuffle: scalar loops, which Numba compiles as they stand."""

from functools import cache
from typing import Any

import numpy as np
from numba import types

from cascade_ref.spec.twister import MASK31, MASK32, MT32, Engine, seeded_state

from .cache import machine_code

WORDS = types.uint64[::1]


def first_words(e: Engine, seed: int, count: int) -> np.ndarray:
    terms = np.empty(e.n + count, np.uint64)
    terms[: e.n] = seeded_state(e, seed)
    constants = np.array([e.a, e.u, e.d, e.s, e.b, e.t, e.c, e.ell], np.uint64)
    _compiled(_twist, types.void(WORDS, types.intp, types.intp, WORDS))(terms, e.n, e.m, constants)
    return terms[e.n :].astype(f"uint{e.bits}", copy=False)


def epoch_order(e: int, count: int) -> np.ndarray:
    shuffle = _compiled(_shuffle, types.boolean(WORDS, types.int64[::1]))
    needed = count
    while True:
        order = np.arange(count, dtype=np.int64)
        if shuffle(first_words(MT32, e + 1, needed).astype(np.uint64), order):
            return order
        needed *= 2


@cache
def _compiled(function: Any, signature: Any) -> Any:
    return machine_code(function, signature)


def _twist(x: np.ndarray, n: int, m: int, constants: np.ndarray) -> None:
    """Go on from the first n terms to the end of x, then temper the new terms into words."""
    a, u, d, s, b, t, c, ell = constants
    low, one = np.uint64(MASK31), np.uint64(1)
    for k in range(len(x) - n):
        y = (x[k] & ~low) | (x[k + 1] & low)
        x[k + n] = x[k + m] ^ (y >> one) ^ (a if y & one else np.uint64(0))
    for k in range(n, len(x)):
        z = x[k] ^ ((x[k] >> u) & d)
        z ^= (z << s) & b
        z ^= (z << t) & c
        x[k] = z ^ (z >> ell)


def _shuffle(words: np.ndarray, order: np.ndarray) -> bool:
    """The spec's `shuffle` on 32-bit words, in place. False if redraws used up the words."""
    count, i = len(order), 1
    for word in words:
        if i >= count:
            break
        alone = count >= 1 << 16 or (i == 1 and count % 2 == 0)
        bound = i + 1 if alone else (i + 1) * (i + 2)
        product = word * np.uint64(bound)
        draw, low = np.int64(product >> np.uint64(32)), np.int64(product & np.uint64(MASK32))
        if low < (1 << 32) % bound:
            continue
        if not alone:
            j, draw = divmod(draw, i + 2)
            order[i], order[j] = order[j], order[i]
            i += 1
        order[i], order[draw] = order[draw], order[i]
        i += 1
    return i >= count
