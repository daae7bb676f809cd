"""Draws and shuffles, as GCC's C++ library makes them from a twister's words."""

import math
from collections.abc import Iterator

import numpy as np

from .arrays import Array, single
from .twister import MASK64, Stream


def mix64(x: int) -> int:
    """One SplitMix64 step, which turns related seeds into unrelated ones."""
    x = (x + 0x9E3779B97F4A7C15) & MASK64
    x = ((x ^ (x >> 30)) * 0xBF58476D1CE4E5B9) & MASK64
    x = ((x ^ (x >> 27)) * 0x94D049BB133111EB) & MASK64
    return x ^ (x >> 31)


def wide(stream: Stream, shape: tuple[int, ...]) -> Array:
    """Uniform on (−1, 1): 2u − 1, worked out in float64 and then rounded to float32."""
    xp = stream.xp
    return xp.astype(2 * _unit(stream, shape, xp.float64) - 1, xp.float32)


def narrow(stream: Stream, shape: tuple[int, ...], low: float, high: float) -> Array:
    """Uniform on (low, high): u · (high − low) + low, all in float32."""
    low, high = single(low), single(high)
    return _unit(stream, shape, stream.xp.float32) * single(high - low) + low


def _unit(stream: Stream, shape: tuple[int, ...], dtype: object) -> Array:
    """u = word / 2^bits. A quotient that rounds up to 1 becomes the largest float below 1."""
    xp = stream.xp
    u = xp.astype(stream.words(math.prod(shape)), dtype) / float(1 << stream.engine.bits)
    below_one = xp.asarray(1 - float(xp.finfo(dtype).eps) / 2, dtype=dtype)
    return xp.reshape(xp.minimum(u, below_one), shape)


def shuffle(stream: Stream, n: int) -> list[int]:
    """A permutation of 0 … n−1: item i swaps with a random item at or below it, for i from 1.

    While n² fits in a word, one draw below (i + 1)(i + 2) serves two swaps.
    """
    bits = stream.engine.bits
    paired = n * n < 1 << bits
    words = _integers(stream, n // 2 + 1)
    order = list(range(n))
    first_pair = 2 - n % 2 if paired else n
    for i in range(1, min(first_pair, n)):
        j = _below(words, bits, i + 1)
        order[i], order[j] = order[j], order[i]
    for i in range(first_pair, n, 2):
        j, k = divmod(_below(words, bits, (i + 1) * (i + 2)), i + 2)
        order[i], order[j] = order[j], order[i]
        order[i + 1], order[k] = order[k], order[i + 1]
    return order


def _below(words: Iterator[int], bits: int, bound: int) -> int:
    """The high half of word · bound, redrawn while the low half is under 2^bits mod bound."""
    span = 1 << bits
    while True:
        product = next(words) * bound
        if product & (span - 1) >= span % bound:
            return product >> bits


def _integers(stream: Stream, block: int) -> Iterator[int]:
    """The stream's words as Python integers, since their products overflow any array type."""
    while True:
        yield from np.from_dlpack(stream.words(block)).tolist()
