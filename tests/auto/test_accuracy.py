"""No settings, against the better of a linear model and an SVM. The study runs many more."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss

import table_study as study
from cascade_ref import Cascade

KINDS = {
    "one column": lambda n: study.shaped(lambda x: np.sin(4 * x[:, 0]), n, 1, 0.2, random_state=7),
    "XOR": lambda n: study.shaped(lambda x: x[:, 0] * x[:, 1] > 0, n, 5, random_state=7),
    "sphere": lambda n: study.shaped(lambda x: (x * x).mean(axis=1) > 1, n, 30, random_state=7),
    "exactly linear": lambda n: study.linear(n, 30, 0, random_state=7),
    "sharp boundary": lambda n: study.linear(n, 15, 0, classes=2, random_state=7),
    "masked classes": lambda n: study.linear(n, 3, 0, classes=8, random_state=7),
    "wide": lambda n: study.linear(n, 1200, 0.3, "factors", random_state=7),
    "heavy tails": lambda n: study.linear(n, 8, 0.2, "heavy", random_state=7),
    "sparse": lambda n: study.linear(n, 80, 0.3, "sparse", random_state=7),
    "offsets": lambda n: study.awkward(n, random_state=7),
    "three outputs": lambda n: study.linear(n, 9, 0.5, outputs=3, random_state=7),
}


def shortfall(model, X, y, train):
    ours, *theirs = (
        arm.fit(X[:train], y[:train]).score(X[train:], y[train:])
        for arm in (model, *study.peers(y).values())
    )
    return max(theirs) - ours


@pytest.mark.parametrize("kind", KINDS)
def test_generated_tables(kind):
    assert shortfall(Cascade(), *KINDS[kind](1000), 250) <= study.MARGIN


def test_digits():
    assert shortfall(Cascade(), *load_digits(return_X_y=True), 1200) <= study.MARGIN


@pytest.mark.parametrize("name", ["iris", "wine", "diabetes"])
def test_public_tables_in_five_folds(name):
    result = study.compare(*study.tables("public")[name]())
    assert result["cascade"] >= max(result["linear"], result["SVM"]) - study.MARGIN


@pytest.mark.parametrize("kind", ["XOR", "offsets"])
def test_the_cnn_learns_too(kind):
    model = Cascade(settings={"readout": {"method": "cnn"}})
    assert shortfall(model, *KINDS[kind](1000), 250) <= study.MARGIN
    assert len(model.history) == model.config.readout.epochs


def test_probabilities_are_close_to_the_true_ones(rng):
    X = rng.normal(size=(3400, 4))
    truth = 1 / (1 + np.exp(2 - 2 * X[:, 0] + X[:, 1]))
    y = rng.random(3400) < truth
    found = Cascade().fit(X[:400], y[:400]).predict_proba(X[400:])
    assert study.calibration_error(found, y[400:]) < 0.04
    assert log_loss(y[400:], found[:, 1]) < log_loss(y[400:], truth[400:]) + 0.02


def test_noise_gives_the_base_rates(rng):
    X, y = rng.normal(size=(300, 10)), rng.random(300) < 0.2
    found = Cascade().fit(X, y).predict_proba(rng.normal(size=(200, 10)))[:, 1]
    assert np.abs(found - y.mean()).mean() < 0.06
