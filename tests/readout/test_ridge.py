import numpy as np
import pytest
from sklearn.linear_model import Ridge, RidgeCV

from cascade_ref import Cascade, CascadeConfig, Readout, ReadoutConfig
from cascade_ref.backends import Backend
from cascade_ref.data.sampling import Sample, random_order
from cascade_ref.linear import solution as ridge
from cascade_ref.linear.statistics import KEPT_ROWS, Statistics

RIDGE = ReadoutConfig(method="ridge", task="regression")


def problem(rng, rows, outputs=3, width=32):
    X = (rng.normal(size=(rows, width)) + 5).astype(np.float32)
    y = X @ rng.normal(size=(width, outputs)) + 3 * rng.normal(size=(rows, outputs))
    return X, y.astype(np.float32)


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "dim"), [(20, 5), (33, 5), (KEPT_ROWS + 100, 5), (1100, 10)])
def test_it_is_ridge_regression(rng, backend, rows, dim):
    X, y = problem(rng, rows, width=1 << dim)
    readout = Readout(RIDGE.replace(ridge_penalty=7), dim=dim, backend=backend).fit(X, y)
    expected = Ridge(alpha=7).fit(X.astype(float), y).predict(X)
    np.testing.assert_allclose(readout.predict(X), expected, atol=1e-3)


@pytest.mark.parametrize("rows", [12, 50])
@pytest.mark.parametrize("penalty", [1e-6, 10])
def test_left_out_errors_are_those_of_refitting(rng, rows, penalty):
    X, y = (a.astype(float) for a in problem(rng, rows))
    config = RIDGE.replace(ridge_penalty=penalty)
    found = ridge.solve(Backend(), config, Statistics(Sample.of(X, y))).errors
    for i in (0, 5):
        fit = Ridge(alpha=penalty).fit(np.delete(X, i, 0), np.delete(y, i, 0))
        assert found[i] == pytest.approx(np.square(fit.predict(X[i : i + 1]) - y[i]).mean(), 1e-4)


@pytest.mark.parametrize("outputs", [3, 40])
def test_the_penalty_is_near_the_best(rng, outputs):
    X, y = problem(rng, 80, outputs)
    best = RidgeCV(np.logspace(-3, 4, 60)).fit(X, y).alpha_
    assert best / 2 < Readout(RIDGE, dim=5).fit(X, y).model_.ridge_penalty < best * 2


def test_batches_add_up_across_a_save(rng, tmp_path):
    X, y = problem(rng, 2 * KEPT_ROWS)
    config = CascadeConfig(dim=5, stages="bypass", readout=RIDGE)
    model = Cascade(config).partial_fit(X[:10], y[:10]).partial_fit(X[10:5000], y[10:5000])
    model.save(tmp_path / "m.npz", resumable=True)
    model = Cascade.load(tmp_path / "m.npz").partial_fit(X[5000:], y[5000:])
    np.testing.assert_allclose(model.predict(X), Cascade(config).fit(X, y).predict(X), atol=1e-4)


def test_a_class_weight_multiplies_its_odds(curved):
    X, y = curved[0], curved[1] > 0
    plain = Cascade().fit(X, y)
    weighted = Cascade(plain.config.replace(readout={"class_weights": (1, 4)})).fit(X, y)
    before, after = (np.diff(np.log(m.predict_proba(X[:20]))) for m in (plain, weighted))
    np.testing.assert_allclose(after - before, np.log(4), atol=1e-3)


def test_the_weights_are_an_ordinary_cnn(curved):
    X, _, labels = curved
    model = Cascade().fit(X, labels)
    cnn = model.config.readout.replace(method="cnn", layers=model.readout.architecture.layers)
    readout = Readout(cnn, dim=model.config.dim).initialise(model.readout.weights)
    found = readout.predict_proba(model.transform(X))
    np.testing.assert_allclose(found, model.predict_proba(X), atol=1e-3)


def test_a_class_that_a_plain_sample_would_miss_is_still_learnt(rng):
    X = rng.normal(size=(3 * KEPT_ROWS, 8)).astype(np.float32)
    y = (X[:, 0] > 0).astype(int)
    rare = random_order(np.arange(len(X)), None)[-9:]
    X[:, 7], X[rare, 7], y[rare] = 0, 5, 2
    readout = Readout(ReadoutConfig(method="ridge"), dim=3).fit(X, y)
    assert (readout.predict(X[rare]) == 2).all()


@pytest.mark.parametrize(
    ("rows", "width", "rough"), [(24, 32, False), (60, 32, False), (1100, 300, True)]
)
def test_a_weighted_groups_errors_are_those_of_refitting_without_it(rng, rows, width, rough):
    X, y = problem(rng, rows, width=width)
    weights, groups = rng.uniform(0.5, 3, rows), np.arange(rows) // 3
    kept = Sample(np.arange(rows), X, y, weights, np.where(groups % 2, groups, -1))
    found = ridge.solve(Backend(), RIDGE.replace(ridge_penalty=5), Statistics(kept), rough).errors
    for row, out in ((4, groups == 1), (0, np.arange(rows) == 0)):
        fit = Ridge(alpha=5).fit(X[~out].astype(float), y[~out], weights[~out])
        expected = np.square(fit.predict(X[row : row + 1]) - y[row]).mean()
        assert found[row] == pytest.approx(expected * weights[row] / weights.mean(), 2e-3)


@pytest.mark.slow
def test_a_large_table_has_the_same_bits_on_any_threads_and_bears_dependent_columns(rng):
    level = rng.integers(0, 3, 5000)
    X = np.c_[rng.normal(size=(5000, 2)), np.eye(3)[level]]
    y = X[:, 0] * X[:, 1] + level
    one, two = (Cascade(threads=n).fit(X, y) for n in (1, 2))
    assert one.config.N >= ridge.ROUGH_WIDTH and one.score(X, y) > 0.999
    np.testing.assert_array_equal(one.readout.weights, two.readout.weights)
