"""Pickles that release 0.1.0 wrote, and what they gave then. Never regenerate them."""

import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def then():
    with np.load(HERE / "expected-pickles.npz") as arrays:
        return dict(arrays)


@pytest.fixture
def models():
    return pickle.loads((HERE / "models-1.pickle").read_bytes())


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * np.abs(expected).max())


def test_a_table_model_predicts_and_goes_on_training(models, then):
    model, rows = models["table"], then["rows"]
    assert model.columns == ("a", "b", "c")
    close(model.predict(rows), then["table"])
    model.partial_fit(rows[:9] + 1, (rows[:, 0] * rows[:, 1])[:9])
    close(model.predict(rows), then["table_resumed"])


def test_a_cnn_with_its_config_history_and_probe(models, then):
    close(models["cnn"].predict_proba(then["fields"]), then["cnn"])
    assert models["history"] == models["cnn"].history
    assert models["config"].readout.layers == models["cnn"].config.readout.layers
    close(models["probe"]["orbit"].field, models["cnn"].probe(then["fields"][:2])["orbit"].field)


def test_an_unfitted_model_keeps_its_settings(models, then):
    assert models["unfitted"].fit(then["rows"], then["table"]).config.dim == 5


def test_readouts_and_the_drop_in_class(models, then):
    close(models["readout"].outputs(then["fields"]), then["readout"])
    close(models["regression_readout"].predict(then["fields"]), then["regression_readout"])
    close(models["compat"].predict(then["fields"][0]), then["compat"])


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
def test_estimators_in_a_joblib_file(then):
    from sklearn.base import clone

    estimators = joblib.load(HERE / "estimators-1.joblib")
    close(estimators["classifier"].predict_proba(then["rows"]), then["classifier"])
    close(estimators["regressor"].predict(then["fields"]), then["regressor"])
    close(estimators["transformer"].transform(then["rows"]), then["transformer"])
    assert clone(estimators["classifier"]).settings["dim"] == 5
