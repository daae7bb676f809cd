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


@pytest.mark.parametrize("kept", [True, False])
@pytest.mark.parametrize("new", ["level", "level among rare ones", "values"])
def test_what_is_new_in_a_small_batch_is_learnt_or_refused(rng, monkeypatch, kept, new):
    x, is_new = rng.normal(size=1060), (np.arange(1060) >= 1000) & (np.arange(1060) % 4 == 0)
    if new == "values":
        other = np.where(is_new, 1.0, np.nan)
    else:
        other = np.where(is_new, "new", rng.integers(3, size=1060).astype(str) + " a b")
        other[:30] = [f"rare {k}" for k in range(30)] if "rare" in new else other[:30]
    X, y = pd.DataFrame({"x": x, "other": other}), x + 10 * is_new
    monkeypatch.setattr(row_buffer, "MOST_CELLS", 10_000 if kept else 10)
    model = Cascade(settings={"dim": 6, "stages": "bypass"}).fit(X[:1000], y[:1000])
    if kept:
        assert model.partial_fit(X[1000:], y[1000:]).score(X[1000:], y[1000:]) > 0.99
    else:
        with pytest.raises(ValueError, match=r"column 'other' (has new cat|was empty)"):
            model.partial_fit(X[1000:], y[1000:])


@pytest.mark.slow
@pytest.mark.parametrize("form", ["Dask X", "Dask y", "array", "frame"])
def test_a_batch_in_another_form_ends_as_one_fit(rng, form):
    da = pytest.importorskip("dask.array")
    X = pd.DataFrame(rng.normal(size=(600, 3)), columns=list("abc"))
    y, values = (X.a * X.b).to_numpy(), X.to_numpy()
    later = {
        "Dask X": (da.from_array(values[30:]), y[30:]),
        "Dask y": (values[30:], da.from_array(y[30:])),
        "array": (values[30:], y[30:]),
        "frame": (X[30:].iloc[:, ::-1], y[30:]),
    }
    model = Cascade(settings=SMALL).partial_fit(X[:30].assign(id=rng.permutation(30)), y[:30])
    expected = Cascade(settings=SMALL).fit(X, y).predict(X)
    np.testing.assert_allclose(model.partial_fit(*later[form]).predict(X), expected, atol=1e-3)


@pytest.mark.slow
def test_a_pickle_holds_nothing_that_grows_with_the_rows(rng):
    X = rng.normal(size=(3000, 3))
    models = [Cascade(settings=SMALL).fit(X[:n], X[:n, 0]) for n in (300, 3000)]
    for part in (lambda model: model, lambda model: model.readout):
        small, large = (len(pickle.dumps(part(model))) for model in models)
        assert abs(large - small) < 200
    with pytest.raises(ValueError, match="resumable=True"):
        pickle.loads(pickle.dumps(models[0])).partial_fit(X, X[:, 0])
