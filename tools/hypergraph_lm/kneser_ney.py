"""Interpolated modified Kneser-Ney (Chen and Goodman), the n-gram baseline.

    p ← (k − D(k) + p·Σ D(k′)) / n,  from uniform up through longer contexts

The sum runs over the context's successors. Below the top order, k and n count continuations.
"""

from collections.abc import Iterator

import numpy as np

from hypergraph_lm.arrays import VOCAB, Array
from hypergraph_lm.counts import Counts, GramTable, Match, take


def discounts(counts: Array) -> Array:
    """D(0), D(1), D(2) and D(3 or more), from the numbers of grams seen 1 to 4 times."""
    seen = np.bincount(counts.clip(max=5), minlength=6)[1:5].clip(min=1)
    k = np.arange(1, 4)
    estimate = k - (k + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:3]
    # A table with few grams can give a negative estimate, and so a negative probability.
    return np.r_[0, estimate.clip(min=0.1)]


def _interpolate(table: GramTable, match: Match, shorter: Array) -> Array:
    discount = discounts(table.counts)
    freed = take(table.sum_by_context(discount[table.counts.clip(max=3)]), match.row)
    mass = match.k - discount[match.k.clip(max=3)] + freed * shorter
    return np.where(match.n > 0, mass / match.n.clip(min=1), shorter)


def by_order(counts: Counts, grams: Array, matches: list[Match]) -> Iterator[Array]:
    """The prediction of the model whose top order is 0, then 1, and so on."""
    shorter = np.full(len(grams), 1 / VOCAB)
    for table, match in zip(counts.tables, matches, strict=True):
        if table.order:
            below = counts.continuations[table.order - 1]
            shorter = _interpolate(below, below.match(grams), shorter)
        yield _interpolate(table, match, shorter)
