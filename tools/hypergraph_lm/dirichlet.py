"""The hierarchical Dirichlet mixer.

    p ← (k + c·p) / (n + c),  from uniform up through longer contexts
    c = clip(c₀ / (1 + β·ln(1 + n)·s), 0.1, 5c₀),  s = (1 + Σ IDF) / (context length + 1)

β = 0 is fixed concentration. The update also runs where k = 0: skipping it there is the error
behind the published scores.
"""

from collections.abc import Iterator

import numpy as np

from hypergraph_lm.arrays import VOCAB, Array, lagged
from hypergraph_lm.counts import Match

PUBLISHED_C0, PUBLISHED_BETA = 5.0, 3.0


def evidence(frequency: Array, text: Array, matches: list[Match]) -> list[Array]:
    """ln(1 + n)·s for each order. An unseen byte is as specific as one seen once."""
    idf = np.log(frequency.sum() / frequency.clip(min=1))
    idf /= idf.max()
    total, result = np.ones(len(text)), []
    for order, match in enumerate(matches):
        result.append(np.log1p(match.n) * total / (order + 1))
        total += idf[lagged(text, order + 1)]
    return result


def by_order(matches: list[Match], binding: list[Array], c0: float, beta: float) -> Iterator[Array]:
    """The prediction after order 0, then 1, and so on. `binding` comes from `evidence`."""
    p = np.full(len(binding[0]), 1 / VOCAB)
    for match, strength in zip(matches, binding, strict=True):
        c = np.clip(c0 / (1 + beta * strength), 0.1, 5 * c0)
        p = (match.k + c * p) / (match.n + c)
        yield p
