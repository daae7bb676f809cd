"""Exact n-gram counts in sorted arrays. A gram of up to 8 bytes is its own uint64 key."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from hypergraph_lm.arrays import VOCAB, Array, lagged

MAX_ORDER = 7  # context bytes; the eighth byte of a key is the successor


def pack(text: Array, targets: Array) -> Array:
    """At each t, the key of text[t - 7 : t] followed by targets[t], newest byte lowest."""
    grams = targets.astype(np.uint64)
    for lag in range(1, MAX_ORDER + 1):
        grams |= lagged(text, lag).astype(np.uint64) << 8 * lag
    return grams


def shorten(grams: Array, order: int) -> Array:
    """Keep the successor and the `order` bytes before it."""
    return grams & np.uint64(VOCAB ** (order + 1) - 1)


def _find(keys: Array, wanted: Array) -> Array:
    """The index of each wanted key in sorted `keys`, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    index = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[index] == wanted, index, -1)


def take(values: Array, index: Array) -> Array:
    """values[index], with 0 where the index is -1."""
    return np.append(values, 0)[index]


class Match(NamedTuple):
    """What one table knows at each position. All are (T,), and 0 where it knows nothing."""

    k: Array  # count of the context followed by the target
    n: Array  # count of the context
    distinct: Array  # different successors of the context
    row: Array  # index into GramTable.contexts, or -1


class GramTable:
    """Sorted grams of one order with their counts. A context's successors lie side by side."""

    def __init__(self, order: int, grams: Array, counts: Array) -> None:
        self.order, self.grams, self.counts = order, grams, counts
        context = grams >> 8
        self.starts = np.flatnonzero(np.r_[True, context[1:] != context[:-1]][: len(grams)])
        self.contexts = context[self.starts]
        self.distinct = np.diff(self.starts, append=len(grams))
        self.totals = self.sum_by_context(counts)

    @classmethod
    def count(cls, grams: Array, order: int) -> "GramTable":
        return cls(order, *np.unique(shorten(grams, order), return_counts=True))

    def sum_by_context(self, values: Array) -> Array:
        """Sum one value a gram into one value a context."""
        return np.add.reduceat(values, self.starts)

    def match(self, grams: Array) -> Match:
        grams = shorten(grams, self.order)
        row = _find(self.contexts, grams >> 8)
        k = take(self.counts, _find(self.grams, grams))
        return Match(k, take(self.totals, row), take(self.distinct, row), row)


class Counts:
    """One table for each context length from 0 to MAX_ORDER."""

    def __init__(self, text: Array) -> None:
        grams = pack(text, text)
        self.tables = [GramTable.count(grams, order) for order in range(MAX_ORDER + 1)]
        self.frequency = np.bincount(text, minlength=VOCAB)

    @cached_property
    def continuations(self) -> list[GramTable]:
        """For orders below MAX_ORDER: how many different bytes came before each gram."""
        return [GramTable.count(longer.grams, longer.order - 1) for longer in self.tables[1:]]

    def match(self, grams: Array) -> list[Match]:
        return [table.match(grams) for table in self.tables]
