import numpy as np
import pytest

from cascade_ref.spec.random import double_draws, float_draws, mix64, shuffle
from cascade_ref.spec.twister import MT32, MT64, first_words, stream


def test_check_values_of_the_cpp_standard():
    assert first_words(MT32, 5489, 10_000)[-1] == 4123659995
    assert first_words(MT64, 5489, 10_000)[-1] == 9981545732273789042
    assert mix64(0) == 0xE220A8397B1DCDAF


def test_mt32_is_numpys_legacy_stream():
    expected = np.random.RandomState(77).randint(0, 2**32, 2000, dtype=np.uint32)
    np.testing.assert_array_equal(first_words(MT32, 77, 2000), expected)


def test_the_largest_word_stays_below_the_top(xp):
    assert float(float_draws(xp.asarray([2**32 - 1], dtype=xp.uint32), 0, 1)[0]) == 1 - 2**-24


def test_double_draws_follow_their_formula(xp):
    words = first_words(MT64, 3, 6)
    expected = np.array([2 * word / 2**64 - 1 for word in words.tolist()], np.float32)
    np.testing.assert_array_equal(np.from_dlpack(double_draws(xp.asarray(words))), expected)


@pytest.mark.parametrize("n", [0, 1, 2, 7, 8, 65_535, 65_536])
def test_a_shuffle_is_a_permutation(n):
    order = shuffle(stream(MT32, 1), 32, n)
    assert sorted(order) == list(range(n))
    assert n < 7 or order != list(range(n))


@pytest.mark.parametrize("n", [65_535, 65_536])
def test_both_kinds_of_shuffle_are_the_originals(oracle, rng, n):
    """One epoch of single steps there equals the same steps taken in our order."""
    cnn = oracle("hypercube_cnn")
    x, y = rng.normal(size=(n, 8)).astype("f4"), rng.integers(0, 2, n)
    nets = [cnn.HCNN.from_layers([cnn.LayerSpec.conv(1)], dim=3, num_threads=1) for _ in range(2)]
    nets[0].train_epoch(x, y, 64, cnn.TrainParams(shuffle_seed=5))
    order = shuffle(stream(MT32, 5), 32, n)
    nets[1].train_epoch(x[order], y[order], 64, cnn.TrainParams())
    np.testing.assert_array_equal(nets[0].get_weights(), nets[1].get_weights())
