from math import log

import numpy as np
import pytest

from hypergraph_lm import dirichlet
from hypergraph_lm.counts import Counts, pack

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("beta", [0, 3, 1000])
def test_equals_the_formula_worked_by_hand(beta):
    counts, probe = Counts(np.frombuffer(b"abacabab", np.uint8)), np.frombuffer(b"ab", np.uint8)
    matches = counts.match(pack(probe, probe))
    binding = dirichlet.evidence(counts.frequency, probe, matches)
    prob = list(dirichlet.by_order(matches, binding, 5, beta))[1][1]

    p = 1 / 256
    for k, n, s in [(3, 8, 1), (3, 4, (1 + log(8 / 4) / log(8)) / 2)]:  # P(b), then P(b | a)
        c = max(5 / (1 + beta * log(1 + n) * s), 0.1)
        p = (k + c * p) / (n + c)
    assert prob == pytest.approx(p)
