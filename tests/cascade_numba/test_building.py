"""What builds a model must have exactly the bits that it has without Numba."""

import numpy as np
import pytest

from cascade_ref.backends import Kernels
from cascade_ref.spec import epochs, reservoir, twister
from cascade_ref.spec.calibration import calibrate

pytestmark = pytest.mark.slow

KERNELS = pytest.importorskip("cascade_numba.backend").KERNELS


@pytest.mark.parametrize("engine", [twister.MT32, twister.MT64])
@pytest.mark.parametrize("seed", [0, 2**40 + 3])
def test_words(engine, seed):
    expected = twister.first_words(engine, seed, 1500)
    np.testing.assert_array_equal(KERNELS.words(engine, seed, 1500), expected, strict=True)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 101, 65_535, 65_536])
def test_epoch_order(count):
    assert KERNELS.epoch_order(3, count).tolist() == epochs.epoch_order(3, count)


@pytest.mark.parametrize(("dim", "depth"), [(5, 1), (5, 13), (6, 4)])
def test_calibration(dim, depth):
    stage = reservoir.recurrent_weights(dim, depth, 7), reservoir.probe_field(dim, 7), 0.9
    found, expected = (calibrate(*stage, k.power_iteration) for k in (KERNELS, Kernels()))
    assert found == expected
