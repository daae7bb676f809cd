"""The two Mersenne Twisters of the C++ standard, mt19937 and mt19937_64, and their seeding."""

from dataclasses import dataclass

from .arrays import Array, Namespace

MASK32 = (1 << 32) - 1
MASK64 = (1 << 64) - 1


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
MT32 = Engine(32, 624, 397, 0x9908B0DF, 11, MASK32, 7, 0x9D2C5680, 15, 0xEFC60000, 18, 1812433253)
MT64 = Engine(64, 312, 156, 0xB5026F5AA96619E9, 29, 0x5555555555555555, 17, 0x71D67FFFEDA60000,
              37, 0xFFF7EEE000000000, 43, 6364136223846793005)
# fmt: on


class Stream:
    """The words of one seeded twister, in order. A 32-bit engine takes 64-bit seeds too."""

    def __init__(self, engine: Engine, seed: int, xp: Namespace) -> None:
        self.engine, self.xp = engine, xp
        state = _seeded(engine, seed) if seed >> engine.bits == 0 else _seed_seq(seed, engine.n)
        self._state = xp.asarray(state, dtype=xp.uint32 if engine.bits == 32 else xp.uint64)

    def words(self, count: int) -> Array:
        """The next `count` words.

        x[k + n] = x[k + m] ^ (y >> 1) ^ (a if y is odd), where y joins the high bits of x[k] to
        the low 31 bits of x[k + 1]. A word reads nothing newer than n − m places back, so that
        many are made at a time.
        """
        e, xp = self.engine, self.xp
        x = xp.concat([self._state, xp.zeros(count, dtype=self._state.dtype)])
        low, high, a, one = (
            xp.asarray(word, dtype=x.dtype)
            for word in ((1 << 31) - 1, (1 << e.bits) - (1 << 31), e.a, 1)
        )
        for k in range(0, count, e.n - e.m):
            end = min(k + e.n - e.m, count)
            y = (x[k:end] & high) | (x[k + 1 : end + 1] & low)
            x[k + e.n : end + e.n] = x[k + e.m : end + e.m] ^ (y >> one) ^ ((y & one) * a)
        self._state = xp.asarray(x[count:], copy=True)
        return _temper(e, x[e.n :]) if count else x[:0]


def _temper(e: Engine, y: Array) -> Array:
    y = y ^ ((y >> e.u) & e.d)
    y ^= (y << e.s) & e.b
    y ^= (y << e.t) & e.c
    return y ^ (y >> e.ell)


def _seeded(e: Engine, seed: int) -> list[int]:
    """x[i] = f · (x[i−1] ^ (x[i−1] >> (bits − 2))) + i, from x[0] = seed."""
    state, mask, shift, f = [seed], (1 << e.bits) - 1, e.bits - 2, e.f
    for i in range(1, e.n):
        seed = (f * (seed ^ (seed >> shift)) + i) & mask
        state.append(seed)
    return state


def _seed_seq(seed: int, n: int) -> list[int]:
    """The standard's seed_seq{low 32 bits, high 32 bits}, generating n ≥ 623 words."""
    added = [2, seed & MASK32, seed >> 32] + [0] * (n - 3)  # the count of values, then each one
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
        x[(k + p) % n] ^= r
        x[k] = (r - k) & MASK32
        x[(k + q) % n] ^= x[k]
    return x
