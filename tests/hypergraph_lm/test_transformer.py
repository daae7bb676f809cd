import numpy as np
import pytest

torch = pytest.importorskip("torch")

from hypergraph_lm import transformer  # noqa: E402

pytestmark = pytest.mark.slow


def test_orthogonalise_evens_out_singular_values():
    matrix = np.random.default_rng(0).normal(size=(24, 8)) * np.geomspace(1, 30, 8)
    values = torch.linalg.svdvals(transformer.orthogonalise(torch.from_numpy(matrix)))
    assert 0.6 < values.min() <= values.max() < 1.3


def test_training_is_seeded_int8_and_uses_context(tiny_network):
    cycle = np.tile(np.arange(16, dtype=np.uint8), 500)
    weights, again = (transformer.train(cycle, tiny_network, 3) for _ in range(2))
    np.testing.assert_equal(weights, again)
    assert {w.dtype.name for k, w in weights.items() if not k.endswith("scale")} == {"int8"}
    assert sum(w.nbytes for w in weights.values()) < tiny_network.max_bytes

    net = transformer.restore(weights, tiny_network)
    prob, _ = transformer.predict(net, tiny_network.window, cycle[:53], cycle[:53])
    assert prob[1:].min() > 0.5
