"""Draws and shuffles, as GCC's C++ library makes them from a twister's words."""

from collections.abc import Iterator

from .arrays import Array, array_namespace, to_float32
from .twister import MASK64


def mix64(x: int) -> int:
    """One SplitMix64 step, which turns related seeds into unrelated ones."""
    x = (x + 0x9E3779B97F4A7C15) & MASK64
    x = ((x ^ (x >> 30)) * 0xBF58476D1CE4E5B9) & MASK64
    x = ((x ^ (x >> 27)) * 0x94D049BB133111EB) & MASK64
    return x ^ (x >> 31)


def double_draws(words: Array) -> Array:
    """Uniform on (−1, 1): 2q − 1, worked out in float64 and then rounded to float32."""
    xp = array_namespace(words)
    return xp.astype(2 * _fractions(words, xp.float64) - 1, xp.float32)


def float_draws(words: Array, low: float, high: float) -> Array:
    """Uniform on (low, high): q · (high − low) + low, all in float32."""
    low, high = to_float32(low), to_float32(high)
    return _fractions(words, array_namespace(words).float32) * to_float32(high - low) + low


def _fractions(words: Array, dtype: object) -> Array:
    """q = word / 2^bits. A quotient that rounds up to 1 becomes the largest float below 1."""
    xp = array_namespace(words)
    q = xp.astype(words, dtype) / 2.0 ** xp.iinfo(words.dtype).bits
    return xp.minimum(q, 1 - float(xp.finfo(dtype).eps) / 2)


def shuffle(words: Iterator[int], bits: int, count: int) -> list[int]:
    """A permutation of 0 … count−1: each item i from 1 swaps with a random one at or below it."""
    order = list(range(count))
    for i, j in enumerate(_partners(words, bits, count), start=1):
        order[i], order[j] = order[j], order[i]
    return order


def _partners(words: Iterator[int], bits: int, count: int) -> Iterator[int]:
    """While count² fits in a word, one draw below (i + 1)(i + 2) serves items i and i + 1."""
    i = 1
    while i < count:
        if count * count >= 1 << bits or (i == 1 and count % 2 == 0):
            yield _below(words, bits, i + 1)
            i = i + 1
        else:
            yield from divmod(_below(words, bits, (i + 1) * (i + 2)), i + 2)
            i = i + 2


def _below(words: Iterator[int], bits: int, bound: int) -> int:
    """The high half of word · bound, redrawn while the low half is under 2^bits mod bound."""
    while True:
        high, low = divmod(next(words) * bound, 1 << bits)
        if low >= (1 << bits) % bound:
            return high
