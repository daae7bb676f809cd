import numpy as np
import pytest

from hypergraph_lm import cache

pytestmark = pytest.mark.slow


def test_equals_a_scan_of_the_earlier_text():
    rng = np.random.default_rng(0)
    text = np.tile(rng.choice(np.uint8([0, 7, 255]), 40), 3)
    targets = rng.permutation(text)
    for order, recent in zip(cache.ORDERS, cache.by_order(text, targets), strict=True):
        padded = bytes(order) + text.tobytes()
        for t, target in enumerate(targets):
            visits = [s for s in range(t) if padded[s : s + order] == padded[t : t + order]]
            after = text[visits].tolist()
            gap = t - visits[-1] if visits else 0
            expected = [after.count(target), len(after), len(set(after)), gap]
            assert [field[t] for field in recent] == [*expected, after[-1:] == [target]]
