"""The two Mersenne Twisters of the C++ standard, mt19937 and mt19937_64, and their seeding."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

MASK31, MASK32, MASK64 = (1 << 31) - 1, (1 << 32) - 1, (1 << 64) - 1


@dataclass(frozen=True)
class Engine:
    """A twister's constants, under the standard's names."""

    bits: int
    n: int
    m: int
    a: int
    u: int
    d: int
    s: int
    b: int
    t: int
    c: int
    ell: int
    f: int


# fmt: off
MT32 = Engine(bits=32, n=624, m=397, a=0x9908B0DF, u=11, d=MASK32,
              s=7, b=0x9D2C5680, t=15, c=0xEFC60000, ell=18, f=1812433253)
MT64 = Engine(bits=64, n=312, m=156, a=0xB5026F5AA96619E9, u=29, d=0x5555555555555555,
              s=17, b=0x71D67FFFEDA60000, t=37, c=0xFFF7EEE000000000, ell=43, f=6364136223846793005)
# fmt: on

Words: TypeAlias = Callable[[Engine, int, int], np.ndarray]  # `first_words`, or its equal


def first_words(engine: Engine, seed: int, count: int) -> np.ndarray:
    """The start of a stream, as an array on the host."""
    return np.fromiter(stream(engine, seed), f"uint{engine.bits}", count)


def stream(e: Engine, seed: int) -> Iterator[int]:
    """The words of a seeded twister. x holds the last n terms of its recurrence."""
    x = deque(seeded_state(e, seed), maxlen=e.n)
    while True:
        y = (x[0] & ~MASK31) | (x[1] & MASK31)
        z = x[e.m] ^ (y >> 1) ^ (e.a if y % 2 == 1 else 0)
        x.append(z)
        z = z ^ ((z >> e.u) & e.d)
        z = z ^ ((z << e.s) & e.b)
        z = z ^ ((z << e.t) & e.c)
        yield z ^ (z >> e.ell)


def seeded_state(e: Engine, seed: int) -> list[int]:
    """The first n terms. A seed that is too large for a word goes through a seed sequence."""
    if seed >= 1 << e.bits:
        return _seed_sequence(seed & MASK32, seed >> 32, e.n)
    x = [seed]
    for i in range(1, e.n):
        x.append((e.f * (x[-1] ^ (x[-1] >> (e.bits - 2))) + i) % (1 << e.bits))
    return x


def _seed_sequence(low: int, high: int, n: int) -> list[int]:
    """The standard's seed_seq{low, high}, generating n ≥ 623 words."""
    added = [2, low, high] + [0] * (n - 3)  # the count of values, then each one
    p = (n - 11) // 2
    q = p + 11
    x = [0x8B8B8B8B] * n
    for k in range(n):
        r = x[k] ^ x[(k + p) % n] ^ x[k - 1]
        r = 1664525 * (r ^ (r >> 27)) & MASK32
        x[(k + p) % n] = (x[(k + p) % n] + r) & MASK32
        x[k] = (r + k + added[k]) & MASK32
        x[(k + q) % n] = (x[(k + q) % n] + x[k]) & MASK32
    for k in range(n):
        r = (x[k] + x[(k + p) % n] + x[k - 1]) & MASK32
        r = 1566083941 * (r ^ (r >> 27)) & MASK32
        x[(k + p) % n] = x[(k + p) % n] ^ r
        x[k] = (r - k) & MASK32
        x[(k + q) % n] = x[(k + q) % n] ^ x[k]
    return x
