import numpy as np
import pytest

from cascade_ref.spec.random import mix64, narrow, shuffle, wide
from cascade_ref.spec.twister import MT32, MT64, Stream


def test_check_values_of_the_cpp_standard(xp):
    assert int(Stream(MT32, 5489, xp).words(10_000)[-1]) == 4123659995
    assert int(Stream(MT64, 5489, xp).words(10_000)[-1]) == 9981545732273789042
    assert mix64(0) == 0xE220A8397B1DCDAF


def test_mt32_is_numpys_legacy_stream(xp):
    expected = np.random.RandomState(77).randint(0, 2**32, 2000, dtype=np.uint32)
    np.testing.assert_array_equal(np.from_dlpack(Stream(MT32, 77, xp).words(2000)), expected)


@pytest.mark.parametrize("engine", [MT32, MT64], ids=["32", "64"])
def test_a_stream_is_the_same_in_any_pieces(engine):
    stream = Stream(engine, 2**63 + 9, np)
    pieces = [stream.words(count) for count in (1, 0, 155, 157, 700, 2)]
    whole = Stream(engine, 2**63 + 9, np).words(1015)
    np.testing.assert_array_equal(np.concatenate(pieces), whole)


def test_the_largest_word_stays_below_the_top(xp, monkeypatch):
    stream = Stream(MT32, 1, xp)
    monkeypatch.setattr(stream, "words", lambda _: xp.asarray([2**32 - 1], dtype=xp.uint32))
    assert float(narrow(stream, (1,), 0, 1)[0]) == 1 - 2**-24


def test_wide_draws_follow_their_formula(xp):
    words = Stream(MT64, 3, np).words(6).tolist()
    expected = np.array([2 * word / 2**64 - 1 for word in words], np.float32).reshape(2, 3)
    np.testing.assert_array_equal(np.from_dlpack(wide(Stream(MT64, 3, xp), (2, 3))), expected)


@pytest.mark.parametrize("n", [0, 1, 2, 7, 8, 65_535, 65_536])
def test_a_shuffle_is_a_permutation(xp, n):
    order = shuffle(Stream(MT32, 1, xp), n)
    assert sorted(order) == list(range(n))
    assert n < 7 or order != list(range(n))


@pytest.mark.parametrize("n", [65_535, 65_536])
def test_both_kinds_of_shuffle_are_the_originals(oracle, rng, n):
    """One epoch of single steps there equals the same steps taken in our order."""
    cnn = oracle("hypercube_cnn")
    x, y = rng.normal(size=(n, 8)).astype("f4"), rng.integers(0, 2, n)
    nets = [cnn.HCNN.from_layers([cnn.LayerSpec.conv(1)], dim=3, num_threads=1) for _ in range(2)]
    nets[0].train_epoch(x, y, 64, cnn.TrainParams(shuffle_seed=5))
    order = shuffle(Stream(MT32, 5, np), n)
    nets[1].train_epoch(x[order], y[order], 64, cnn.TrainParams())
    np.testing.assert_array_equal(nets[0].get_weights(), nets[1].get_weights())
