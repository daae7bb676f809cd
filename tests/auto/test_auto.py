import pickle

import numpy as np
import pandas as pd
import pytest

from cascade_ref import Cascade, CascadeConfig, ExtrapolationWarning


@pytest.mark.parametrize("method", ["ridge", "cnn"])
@pytest.mark.parametrize("target", [1, 2])
def test_the_chosen_config_reproduces_the_model(curved, method, target):
    X, y = curved[0], curved[target]
    model = Cascade(settings={"readout": {"method": method, "epochs": 3}}).fit(X, y)
    again = Cascade(CascadeConfig.from_json(model.config.to_json())).fit(X, y)
    np.testing.assert_array_equal(again.readout.weights, model.readout.weights)
    np.testing.assert_array_equal(again.predict(X), model.predict(X))


def test_fixed_settings_are_kept(curved):
    settings = {
        "dim": 7,
        "T": 9,
        "exciter": {"input_scaling": 0.7},
        "readout": {"ridge_penalty": 2},
    }
    model = Cascade(settings=settings).fit(*curved[:2])
    c = model.config
    assert (c.dim, c.T, c.exciter.input_scaling, c.stages) == (7, 9, 0.7, "cascade")
    assert model.readout.trained.ridge_penalty == 2


def test_a_bad_setting_is_refused_before_any_data():
    with pytest.raises(ValueError, match="did you mean history_depth"):
        Cascade(settings={"reservoir": {"history": 2}})


def test_the_stages_do_what_the_bypass_arm_cannot(curved):
    X, y, _ = curved
    cascade, bypass = (
        Cascade(settings=s).fit(X[:110], y[:110]) for s in ({}, {"stages": "bypass"})
    )
    assert list(bypass.probe(X)) == ["input", "features"]
    assert cascade.score(X[110:], y[110:]) > 0.8 > 0.5 > bypass.score(X[110:], y[110:])
    assert min(stage.variation for stage in cascade.probe(X).values()) > 0.01


def test_threads_and_backends_agree(curved, backend):
    X, _, labels = curved
    one, two = (Cascade(backend=backend, threads=n).fit(X, labels) for n in (1, 2))
    np.testing.assert_array_equal(one.predict_proba(X), two.predict_proba(X))
    other = Cascade().fit(X, labels)
    np.testing.assert_allclose(other.predict_proba(X), one.predict_proba(X), atol=2e-3)


def test_a_saved_or_pickled_model_predicts_the_same(curved, tmp_path):
    frame = pd.DataFrame(curved[0], columns=list("abcde"))
    model = Cascade().fit(frame, pd.Series(curved[2]))
    model.save(tmp_path / "m.npz")
    for copy in (Cascade.load(tmp_path / "m.npz"), pickle.loads(pickle.dumps(model))):
        assert copy.config == model.config
        shuffled = frame[list("edcba")]
        np.testing.assert_array_equal(copy.predict_proba(shuffled), model.predict_proba(frame))


def test_a_row_alone_is_predicted_as_in_a_batch(curved):
    X, y, _ = curved
    model = Cascade().fit(X, y)
    np.testing.assert_allclose(
        [model.predict(row) for row in X[:9]], model.predict(X)[:9], atol=1e-4
    )
    assert model.predict(X[:0]).shape == (0,)


@pytest.mark.parametrize("unit", [1e-200, 1e100])
def test_units_do_not_matter(curved, unit):
    X, y, _ = curved
    assert Cascade().fit(X * unit, y).score(X * unit, y) > 0.95


def test_a_column_that_never_varied_is_ignored(curved):
    X, y, _ = curved
    model = Cascade().fit(np.c_[X, np.full(150, 0.1)], y)
    first, second = (model.predict(np.c_[X, np.full(150, value)]) for value in (0.1, 1e9))
    np.testing.assert_array_equal(first, second)


def test_every_column_counts_when_they_outnumber_the_vertices(rng):
    X = rng.normal(size=(20, 100))
    model = Cascade(settings={"dim": 5, "stages": "bypass"}).fit(X, X[:, 0])
    moved = model.transform(X[0] + np.eye(100)) - model.transform(X[0])
    assert np.abs(moved).max(axis=1).min() > 0.05


def test_identical_rows_are_refused():
    with pytest.raises(ValueError, match="all but identical"):
        Cascade().fit(np.ones((20, 3)), np.arange(20) % 2)


def test_the_first_batch_may_lack_a_class(curved):
    X, _, labels = curved
    first = labels != "mid"
    model = Cascade().partial_fit(X[first], labels[first], classes=["low", "mid", "high"])
    assert "mid" not in model.predict(X)
    assert model.partial_fit(X[~first], labels[~first]).score(X[~first], labels[~first]) > 0.5


def test_a_line_is_followed_past_the_training_range_and_a_curve_is_not():
    X = np.linspace(-1, 1, 80)[:, None]
    for curve in (0 * X[:, 0], np.cos(9 * X[:, 0])):
        with pytest.warns(ExtrapolationWarning, match="column 0"):
            found = Cascade().fit(X, 3 * X[:, 0] + curve).predict([[5.0]])
        assert found == pytest.approx(15 + curve[-1], rel=0.01)


@pytest.mark.parametrize(
    ("settings", "rows"), [({"dim": 16}, 10**6), ({"readout": {"method": "cnn"}}, 10**11)]
)
def test_a_fit_that_cannot_be_held_is_refused_before_x_is_read(settings, rows, monkeypatch):
    monkeypatch.setattr("os.sysconf", lambda name: 2**17)  # 16 GiB
    X, y = np.broadcast_to(np.nan, (rows, 3)), np.broadcast_to(1.0, rows)
    with pytest.raises(ValueError, match=r"would need [\d,.]+ GB"):
        Cascade(settings=settings).fit(X, y)
