"""The NumPy kernels against the spec, where the golden files do not reach."""

from itertools import islice

import numpy as np
import pytest

from cascade_ref.backends.tuned import exciter, twister
from cascade_ref.spec import exciter as spec_exciter
from cascade_ref.spec.twister import MT32, MT64, first_words


@pytest.mark.parametrize("engine", [MT32, MT64], ids=["32", "64"])
@pytest.mark.parametrize("seed", [3, 2**63 + 9])
def test_words_in_blocks_are_the_specs(engine, seed):
    expected = first_words(engine, seed, 2500)
    assert list(islice(twister.stream(engine, seed), 2500)) == expected.tolist()
    for count in (0, 1, 156, 2500):
        np.testing.assert_array_equal(twister.first_words(engine, seed, count), expected[:count])


def test_grouping_the_starts_changes_nothing(rng, monkeypatch):
    stage = spec_exciter.Exciter(spec_exciter.exciter_weights(6, 9, 0.8), 1.0, 4)
    x = rng.uniform(-1, 1, (3, 64)).astype("f4")
    monkeypatch.setattr(exciter, "GROUP_VALUES", 3 * 16 * 5)
    np.testing.assert_allclose(exciter.transit(stage)(x), spec_exciter.transit(stage, x), atol=1e-6)
