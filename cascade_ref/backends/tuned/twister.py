"""The twisters, many words at a time."""

from collections.abc import Iterator

import numpy as np

from ...spec import epochs
from ...spec.twister import MASK31, MT32, Engine, seeded_state

BLOCK_WORDS = 1024  # words that `stream` makes ahead


def first_words(engine: Engine, seed: int, count: int) -> np.ndarray:
    return next(_blocks(engine, seed, count))


def epoch_order(e: int, count: int) -> np.ndarray:
    return np.array(epochs.epoch_order(e, count, stream))


def stream(engine: Engine, seed: int) -> Iterator[int]:
    for block in _blocks(engine, seed, BLOCK_WORDS):
        yield from block.tolist()


def _blocks(e: Engine, seed: int, count: int) -> Iterator[np.ndarray]:
    """The stream, `count` words at a time."""
    state = np.array(seeded_state(e, seed), f"uint{e.bits}")
    if e == MT32:  # NumPy has this one
        generator = np.random.MT19937(0)
        generator.state = {"bit_generator": "MT19937", "state": {"key": state, "pos": e.n}}
        while True:
            yield generator.random_raw(count).astype(np.uint32)
    while True:
        terms = _extended(e, state, count)
        state, z = terms[count:], terms[e.n :]
        z = z ^ ((z >> e.u) & e.d)
        z ^= (z << e.s) & e.b
        z ^= (z << e.t) & e.c
        yield z ^ (z >> e.ell)


def _extended(e: Engine, state: np.ndarray, count: int) -> np.ndarray:
    """`count` more terms. One reads nothing newer than n − m back, so that many go at once."""
    x = np.concatenate([state, np.zeros(count, state.dtype)])
    low, high, a, one = np.array([MASK31, (1 << e.bits) - 1 - MASK31, e.a, 1], x.dtype)
    for k in range(0, count, e.n - e.m):
        end = min(k + e.n - e.m, count)
        y = (x[k:end] & high) | (x[k + 1 : end + 1] & low)
        x[k + e.n : end + e.n] = x[k + e.m : end + e.m] ^ (y >> one) ^ ((y & one) * a)
    return x
