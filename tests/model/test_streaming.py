import copy
import pickle

import numpy as np
import pandas as pd
import pytest

from cascade_ref import Cascade
from cascade_ref.model import row_buffer

SMALL = {"dim": 8}


@pytest.fixture
def years(rng):
    """One file a year: the year is constant in each, and each brings a new shop."""
    year = np.repeat([0, 1, 2], 200)
    X = pd.DataFrame({"a": rng.normal(size=600), "b": rng.normal(size=600), "year": year})
    X["shop"] = np.where(rng.random(600) < 0.5, "old", np.array(["x", "y", "z"])[year])
    return X, (X.a * X.b + year + 2 * (X.shop == "z") + 0.1 * rng.normal(size=600)).to_numpy()


@pytest.mark.slow
@pytest.mark.parametrize("ends", [[200, 400], [1, 2, 5], [30, 570, 580, 590], [399, 400, 401]])
def test_any_batches_end_as_one_fit(years, ends):
    X, y = years
    model = Cascade(settings=SMALL)
    for rows in np.split(np.arange(600), ends):
        model.partial_fit(X.iloc[rows], y[rows])
    assert model.score(X, y) > Cascade(settings=SMALL).fit(X, y).score(X, y) - 0.02 > 0.9


@pytest.mark.slow
def test_a_first_batch_that_looks_linear_and_lacks_a_class(rng):
    X = rng.normal(size=(500, 2))
    X = X[np.argsort(X[:, 0])]
    y = np.where(X[:, 0] > 1.5, "far", np.where(X[:, 0] * X[:, 1] > 0, "same", "opposite"))
    model, buffer = Cascade(settings=SMALL), np.empty((100, 2))
    for rows in np.split(np.arange(500), 5):
        buffer[:] = X[rows]
        model.partial_fit(buffer, y[rows])
    assert model.score(X, y) > 0.93


def test_it_goes_on_from_a_fit_a_copy_and_a_resumable_file(years, tmp_path):
    X, y = years
    model = Cascade(settings=SMALL).fit(X[:200], y[:200])
    model.save(tmp_path / "m.npz", resumable=True)
    first = model.predict(X[:9])
    expected = Cascade(settings=SMALL).fit(X, y).predict(X)
    for other in (copy.deepcopy(model), Cascade.load(tmp_path / "m.npz")):
        np.testing.assert_allclose(other.partial_fit(X[200:], y[200:]).predict(X), expected, 1e-4)
    copy.deepcopy(model).partial_fit(X[:9], y[:9] + 5)
    np.testing.assert_array_equal(model.predict(X[:9]), first)


@pytest.mark.parametrize(
    ("change", "cause"), [({"year": 9}, "far outside"), ({"shop": "q"}, "new cat")]
)
def test_past_the_limit_it_adds_rows_or_says_why_not(years, monkeypatch, change, cause):
    monkeypatch.setattr(row_buffer, "MOST_CELLS", 500)
    X, y = years
    model = (
        Cascade(settings=SMALL).partial_fit(X[:100], y[:100]).partial_fit(X[100:200], y[100:200])
    )
    assert model.readout.model_.statistics.seen == 200
    before = model.predict(X[:9])
    with pytest.raises(ValueError, match=cause):
        model.partial_fit(X[:50].assign(**change), y[:50])
    np.testing.assert_array_equal(model.predict(X[:9]), before)


@pytest.mark.slow
def test_a_pickle_holds_nothing_that_grows_with_the_rows(rng):
    X = rng.normal(size=(3000, 3))
    models = [Cascade(settings=SMALL).fit(X[:n], X[:n, 0]) for n in (300, 3000)]
    for part in (lambda model: model, lambda model: model.readout):
        small, large = (len(pickle.dumps(part(model))) for model in models)
        assert abs(large - small) < 200
    with pytest.raises(ValueError, match="resumable=True"):
        pickle.loads(pickle.dumps(models[0])).partial_fit(X, X[:, 0])
