"""Exact counts of the text being scored, up to but not including each position.

xz and PPMd learn as they go. This gives the hybrid the same right.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hypergraph_lm.arrays import VOCAB, Array, lagged

ORDERS = (1, 2, 3, 4, 5, 6, 8, 12)


class Recent(NamedTuple):
    """What text[:t] says about one context length. All are (T,)."""

    k: Array  # earlier counts of the context followed by the target
    n: Array  # earlier counts of the context
    distinct: Array  # different successors so far
    gap: Array  # bytes since the context last came, or 0
    repeats: Array  # whether the target is what followed it then


def _count_earlier(seen: Array, asked: Array) -> Array:
    """At each t, the number of s < t with seen[s] == asked[t]."""
    length = len(seen)
    events = np.sort(seen * length + np.arange(length))
    first = asked * length
    return np.searchsorted(events, first + np.arange(length)) - np.searchsorted(events, first)


def _recent(context: Array, text: Array, targets: Array) -> Recent:
    # A stable sort puts each context's visits side by side, oldest first.
    visits = np.argsort(context, kind="stable")
    place = np.argsort(visits)
    n = _count_earlier(context, context)
    grams = context * VOCAB + text
    novel = np.r_[0, np.cumsum(_count_earlier(grams, grams)[visits] == 0)]
    last = visits[place - 1]
    return Recent(
        k=_count_earlier(grams, context * VOCAB + targets),
        n=n,
        distinct=novel[place] - novel[place - n],
        gap=np.where(n > 0, np.arange(len(text)) - last, 0),
        repeats=(n > 0) & (text[last] == targets),
    )


def by_order(text: Array, targets: Array) -> Iterator[Recent]:
    """One record for each of ORDERS."""
    context = np.zeros(len(text), dtype=np.int64)
    for order in range(1, max(ORDERS) + 1):
        # Renumbering at each length keeps keys exact however long the context grows.
        context = np.unique(context * VOCAB + lagged(text, order), return_inverse=True)[1]
        if order in ORDERS:
            yield _recent(context, text, targets)
