"""Each backend's run through time, against the spec's."""

import numpy as np
import pytest

from cascade_ref import CascadeConfig, ReservoirConfig
from cascade_ref.backends import get_backend
from cascade_ref.frozen.stages import FrozenStages
from cascade_ref.spec import reservoir


@pytest.mark.parametrize(("dim", "depth", "leak", "count"), [(5, 7, 0.5, 19), (6, 1, 1.0, 1)])
def test_a_run_in_two_chunks_is_the_specs(backend, rng, dim, depth, leak, count):
    backend = get_backend(backend)
    config = CascadeConfig(dim=dim, reservoir=ReservoirConfig(history_depth=depth, leak_rate=leak))
    stage = FrozenStages(config).reservoir(backend, np.asarray)
    drives = rng.standard_normal((21, count, config.N), np.float32)
    rest = np.zeros((count, depth, config.N), np.float32)
    advance = backend.kernels.run(stage)
    first, carry = advance(drives[:9], rest)
    second, carry = advance(drives[9:], carry)
    states = np.concatenate([first, second])
    np.testing.assert_allclose(states, reservoir.run(stage, drives, rest)[0], atol=2e-6)
    np.testing.assert_array_equal(states, advance(drives, rest)[0])
    np.testing.assert_array_equal(carry[:, 0], states[-1])
    assert not rest.any()


def test_each_channel_drives_its_own_block_of_vertices():
    assert reservoir.spread(np.array([[5.0, 7.0]]), 4).tolist() == [[5, 5, 7, 7]]
    assert reservoir.spread(np.arange(3), 8).tolist() == [0, 0, 0, 1, 1, 1, 2, 2]
