from collections import Counter

import numpy as np
import pytest

from hypergraph_lm import kneser_ney
from hypergraph_lm.counts import Counts, pack

pytestmark = pytest.mark.slow


def test_discounts_follow_chen_and_goodman():
    counts = np.repeat([1, 2, 3, 4, 9], [100, 50, 20, 10, 7])  # Y = 1/2
    np.testing.assert_allclose(kneser_ney.discounts(counts), [0, 0.5, 1.4, 2])


def literal(counts, gram):
    if not gram:
        return 1 / 256
    shorter = literal(Counter(g[1:] for g in counts), gram[1:])
    siblings = [k for g, k in counts.items() if g[:-1] == gram[:-1]]
    if not siblings:
        return shorter
    d = kneser_ney.discounts(np.array(list(counts.values())))
    freed = sum(d[min(k, 3)] for k in siblings)
    return (counts[gram] - d[min(counts[gram], 3)] + freed * shorter) / sum(siblings)


def test_equals_the_literal_recursion(text):
    train, probe = text[:1500], text[-40:]
    counts, grams = Counts(train), pack(probe, probe)
    prob = list(kneser_ney.by_order(counts, grams, counts.match(grams)))[3]
    seen, asked = bytes(3) + train.tobytes(), bytes(3) + probe.tobytes()
    top = Counter(seen[t : t + 4] for t in range(len(train)))
    np.testing.assert_allclose(prob, [literal(top, asked[t : t + 4]) for t in range(len(probe))])
