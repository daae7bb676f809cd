import numpy as np
import pytest

from hypergraph_lm import study
from hypergraph_lm.arrays import bits_per_byte

pytestmark = pytest.mark.slow


def test_every_distribution_sums_to_one(models, text):
    # Familiar text, bytes never seen in training, then a repeat for the cache to find.
    probe = np.r_[text[-20:], 255, 0, 200, text[-20:]].astype(np.uint8)
    columns = [models.predict(probe, np.full_like(probe, byte)) for byte in range(256)]
    for name in columns[0]:
        distribution = np.array([column[name] for column in columns])
        assert distribution.min() > 0, name
        np.testing.assert_allclose(distribution.sum(0), 1, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("cut", [0, 1, 49, 50, 153])
def test_later_bytes_cannot_change_an_earlier_prediction(models, text, cut):
    original = text[-200:]
    changed = np.r_[original[:cut], original[cut:] + 1]
    before, after = models.predict(original, original), models.predict(changed, original)
    for name in before:
        # The byte at `cut` changed too: a prediction must not see the byte it predicts.
        np.testing.assert_array_equal(before[name][: cut + 1], after[name][: cut + 1], name)
    assert not np.allclose(before["hybrid"], after["hybrid"])


def test_every_model_learns_from_text(models, text):
    scores = models.score(study.split(text.tobytes())[2])
    assert max(scores.values()) < 4.5
    assert scores["kneser_ney"] < scores["store"]


def test_a_tuned_model_is_no_worse_than_its_published_setting(models, text):
    tuning = study.split(text.tobytes())[1]
    scores = models.score(tuning)
    for name in ("dirichlet_fixed", "dirichlet_binding"):
        assert scores[name] < scores[f"{name}_published"]


def test_bits_per_byte():
    assert bits_per_byte(np.array([1 / 2, 1 / 8])) == 2
