import numpy as np
import pytest
from sklearn.datasets import load_diabetes, make_blobs
from sklearn.metrics import log_loss

from cascade_ref import Cascade, CascadeConfig
from cascade_ref.data.replicates import find_replicates

X, Y = load_diabetes(return_X_y=True)
TRAIN, NEW = np.arange(300), slice(300, None)
FORMS = {
    "twice": (np.tile(TRAIN, 2), 0),
    "noisy triplicates": (np.repeat(TRAIN, 3), 0.1),
    "bootstrap": (np.random.default_rng(0).choice(300, 900), 0),
    "more than are kept": (np.repeat(TRAIN, 20), 0.02),
}


def copies(form, rng):
    rows, noise = FORMS[form]
    return X[rows] + noise * X.std(axis=0) * rng.normal(size=(len(rows), 10)), rows


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_copies_score_as_the_rows_taken_once(form, rng):
    x, rows = copies(form, rng)
    once = Cascade().fit(X[TRAIN], Y[TRAIN]).score(X[NEW], Y[NEW])
    assert Cascade().fit(x, Y[rows]).score(X[NEW], Y[NEW]) > once - 0.03


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_copies_do_not_make_probabilities_bold(form, rng):
    (x, rows), y = copies(form, rng), Y > 140
    once, copied = (
        log_loss(y[NEW], Cascade().fit(*data).predict_proba(X[NEW]))
        for data in ((X[TRAIN], y[TRAIN]), (x, y[rows]))
    )
    assert copied < once + 0.03


def test_copies_of_fields_are_found_too(rng):
    x, y = rng.normal(size=(60, 64)), rng.normal(size=60)
    config = CascadeConfig(dim=6, stages="bypass").replace(readout={"method": "ridge"})
    model = Cascade(config).fit(np.tile(x, (3, 1)), np.tile(y, 3))
    assert model.predict(rng.normal(size=(200, 64))).std() < 0.3  # y is noise


@pytest.mark.slow
def test_named_groups_are_left_out_whole(rng):
    """Each subject has a level of its own, which says nothing of a new subject."""
    subject = np.repeat(np.arange(12), 50)
    x = rng.normal(size=(12, 20))[subject] + 0.8 * rng.normal(size=(600, 20))
    y = rng.normal(size=12)[subject] + 0.1 * rng.normal(size=600)
    new = 1.3 * rng.normal(size=(300, 20))
    fooled, told = (Cascade().fit(x, y, groups=g).predict(new) for g in (None, subject.astype(str)))
    assert told.std() < fooled.std() / 2


def test_a_few_cells_that_recur_are_no_copies(rng):
    x = rng.integers(0, 2, (400, 2))
    assert find_replicates(x, x[:, 0] ^ x[:, 1], "classification") is None
    assert Cascade().fit(x, x[:, 0] ^ x[:, 1]).score(x, x[:, 0] ^ x[:, 1]) == 1


def test_tight_classes_and_plain_rows_are_no_copies():
    x, y = make_blobs(320, 30, centers=40, random_state=0)
    assert find_replicates(x, y, "classification") is None
    assert find_replicates(X, Y, "regression") is None


def test_the_rows_of_a_small_category_are_no_copies(rng):
    shop, x = np.arange(900) % 50, rng.normal(size=(900, 2))
    table = np.c_[np.eye(50)[shop], x]
    y = 3 * rng.normal(size=50)[shop] + x[:, 0] + 0.3 * rng.normal(size=900)
    assert find_replicates(table[:600], y[:600], "regression") is None
    assert Cascade().fit(table[:600], y[:600]).score(table[600:], y[600:]) > 0.97
