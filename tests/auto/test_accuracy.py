"""No settings, against the better of a linear model and an SVM."""

import numpy as np
import pytest
from sklearn import datasets
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import table_study as study
from cascade_ref import Cascade

pytestmark = pytest.mark.slow

MARGIN = 0.02
ROWS, TRAIN, SEED = 1000, np.arange(250), 7


def columns(rng, width, kind="normal"):
    shape = (ROWS, width)
    if kind == "heavy":
        return np.where(np.arange(width) % 2, rng.standard_t(2, shape), rng.lognormal(0, 1, shape))
    if kind == "sparse":
        return (rng.random(shape) < np.geomspace(0.3, 0.003, width)).astype(float)
    if kind == "factors":
        return rng.normal(size=(ROWS, 8)) @ rng.normal(size=(8, width)) + 2 * rng.normal(size=shape)
    return rng.normal(size=shape)


def linear(width, noise, kind="normal", *, classes=0, outputs=1):
    """Linear values plus noise, or with `classes` the index of the largest of them."""
    rng = np.random.default_rng(SEED)
    X = columns(rng, width, kind)
    y = X @ rng.normal(size=(width, classes or outputs))
    y = (y - y.mean(axis=0)) / y.std(axis=0) + noise * rng.normal(size=y.shape)
    return X, y.argmax(axis=1) if classes else y.squeeze()


def shaped(rule, width, noise=0):
    """Classes if `rule` gives booleans; otherwise its values plus noise."""
    rng = np.random.default_rng(SEED)
    X = columns(rng, width)
    y = rule(X)
    return X, y.astype(int) if y.dtype == bool else y + noise * rng.normal(size=y.shape)


def awkward():
    """Friedman 1 with huge offsets, units far apart, and constant columns."""
    X, y = datasets.make_friedman1(ROWS, noise=1, random_state=SEED)
    return np.c_[X * np.logspace(-3, 6, 10) + 1e9, np.full((ROWS, 20), 7.0)], y + 1e9


KINDS = {
    "one column": lambda: shaped(lambda x: np.sin(4 * x[:, 0]), 1, 0.2),
    "XOR": lambda: shaped(lambda x: x[:, 0] * x[:, 1] > 0, 5),
    "sphere": lambda: shaped(lambda x: (x * x).mean(axis=1) > 1, 30),
    "exactly linear": lambda: linear(30, 0),
    "sharp boundary": lambda: linear(15, 0, classes=2),
    "masked classes": lambda: linear(3, 0, classes=8),
    "wide": lambda: linear(1200, 0.3, "factors"),
    "heavy tails": lambda: linear(8, 0.2, "heavy"),
    "sparse": lambda: linear(80, 0.3, "sparse"),
    "offsets": awkward,
    "three outputs": lambda: linear(9, 0.5, outputs=3),
}


def scores(model, X, y, train):
    """The model's on the other rows, then the linear model's and the SVM's."""
    classify, test = y.dtype.kind != "f", np.setdiff1d(np.arange(len(y)), train)
    svm = study.rbf_svm(classify)
    peers = study.linear(classify), svm if y.ndim == 1 else MultiOutputRegressor(svm)
    arms = model, *(make_pipeline(StandardScaler(), peer) for peer in peers)
    return [arm.fit(X[train], y[train]).score(X[test], y[test]) for arm in arms]


def shortfall(model, X, y, *trains):
    ours, *theirs = np.mean([scores(model, X, y, train) for train in trains], axis=0)
    return max(theirs) - ours


def calibration_error(probabilities, y):
    """The gap between confidence and accuracy, averaged over ten bins of confidence."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == y
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - right)
    return np.abs(gaps).sum() / len(y)


@pytest.mark.parametrize("kind", KINDS)
def test_generated_tables(kind):
    assert shortfall(Cascade(), *KINDS[kind](), TRAIN) <= MARGIN


def test_digits():
    assert shortfall(Cascade(), *datasets.load_digits(return_X_y=True), np.arange(1200)) <= MARGIN


@pytest.mark.parametrize("name", ["iris", "wine", "diabetes"])
def test_public_tables_in_five_folds(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    folds = (KFold if y.dtype.kind == "f" else StratifiedKFold)(5, shuffle=True, random_state=0)
    assert shortfall(Cascade(), X, y, *(train for train, _ in folds.split(X, y))) <= MARGIN


@pytest.mark.parametrize("kind", ["XOR", "offsets"])
def test_the_cnn_learns_too(kind):
    model = Cascade(settings={"readout": {"method": "cnn"}})
    assert shortfall(model, *KINDS[kind](), TRAIN) <= MARGIN
    assert len(model.history) == model.config.readout.epochs


def test_probabilities_are_close_to_the_true_ones(rng):
    X = rng.normal(size=(3400, 4))
    truth = 1 / (1 + np.exp(2 - 2 * X[:, 0] + X[:, 1]))
    y = rng.random(3400) < truth
    found = Cascade().fit(X[:400], y[:400]).predict_proba(X[400:])
    assert calibration_error(found, y[400:]) < 0.04
    assert log_loss(y[400:], found[:, 1]) < log_loss(y[400:], truth[400:]) + 0.02


def test_noise_gives_the_base_rates(rng):
    X, y = rng.normal(size=(300, 10)), rng.random(300) < 0.2
    found = Cascade().fit(X, y).predict_proba(rng.normal(size=(200, 10)))[:, 1]
    assert np.abs(found - y.mean()).mean() < 0.06
