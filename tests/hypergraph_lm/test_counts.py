from collections import Counter

import numpy as np
import pytest

from hypergraph_lm.counts import MAX_ORDER, Counts, pack

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("order", range(MAX_ORDER + 1))
def test_counts_equal_a_dictionary(order):
    # 127 and 255 differ only in the top bit, which a signed or float key would lose.
    train, probe = np.random.default_rng(0).choice(np.uint8([0, 127, 255]), (2, 2000))

    def grams(text):
        padded = bytes(order) + text.tobytes()
        return [padded[t : t + order + 1] for t in range(len(text))]

    k = Counter(grams(train))
    n, distinct = Counter(g[:-1] for g in grams(train)), Counter(g[:-1] for g in k)
    match = Counts(train).tables[order].match(pack(probe, probe))
    expected = [(k[g], n[g[:-1]], distinct[g[:-1]]) for g in grams(probe)]
    assert list(zip(match.k, match.n, match.distinct, strict=True)) == expected
