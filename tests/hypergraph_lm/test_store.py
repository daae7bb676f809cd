from math import exp, log

import numpy as np
import pytest

from hypergraph_lm import store
from hypergraph_lm.counts import Counts, pack

pytestmark = pytest.mark.slow


def counted(data):
    return Counts(np.frombuffer(data, np.uint8))


def test_binding_energy_worked_by_hand():
    # f(a) = f(b) = 20 and f(c) = f(d) = 10. Both "b" and "ab" leave one bit open.
    built = store.build(counted(b"abcabd" * 10), 10_000)
    for context, expected in [
        (b"b", 7 / 8),
        (b"ab", 7 / 8 / 400 * log(21)),
        (b"abca", (3 / 400 + 3 / 200) / 6 * log(11)),
    ]:
        row = built[f"contexts{len(context)}"].tolist().index(int.from_bytes(context))
        assert built[f"binding{len(context)}"][row] == pytest.approx(expected)
    assert ord("d") not in built["contexts1"]  # followed by something only 9 times


def test_keeps_the_32_commonest_successors():
    data = b"".join(bytes([200, byte]) * byte for byte in range(1, 41))
    built = store.build(counted(data), 10_000)
    assert built["successors1"][-built["sizes1"][-1].item() :].tolist() == list(range(9, 41))


def test_binding_prefers_certain_contexts_and_count_prefers_common_ones():
    counts = counted(b"abac" * 30 + b"ad" * 30)
    room = 55  # 35% of it holds one context
    assert store.build(counts, room, by_count=True)["contexts1"].tolist() == [ord("a")]
    assert store.build(counts, room)["contexts1"].tolist() in ([ord(x)] for x in "bcd")


@pytest.mark.parametrize("budget", [0, 300, 2000])
def test_fits_its_budget(text, budget):
    built = store.build(Counts(text), budget)
    assert 0.7 * budget <= store.size(built) <= budget
    assert store.look_up(built, pack(text, text)).confidence.any() == (budget > 0)


def test_published_mixture():
    lookup = store.Lookup(np.array([[0.2, 0], [0.6, 0]]), np.array([[1.5, 0], [0.5, 0]]))
    weight = 0.3 / (1 + exp(-1))
    expected = [weight * 0.3 + (1 - weight) * 0.1, 0.1]
    np.testing.assert_allclose(lookup.mix_by_confidence(np.array([0.1, 0.1]), 0.3, 1), expected)
