"""Files and pickles that release 0.2.0 wrote, and what they gave then. Never regenerate them."""

import lzma
import pickle

import joblib
import numpy as np
import pytest

import cascade_ref
from cascade_ref import Cascade
from cascade_ref.series import Forecaster, SeriesClassifier, SeriesRegressor, Stream
from cascade_tools.raman import BaselineModel
from tests.stored.release_0_2.inputs import (
    CASES,
    DATA,
    FIELDS,
    GROUPS,
    HERE,
    IMAGES,
    INPUTS,
    SALES,
    SIDES,
    TABLE,
    VALUES,
    WEIGHTS,
)

with np.load(HERE / "expected.npz") as arrays:
    THEN = dict(arrays)
PICKLED = lzma.decompress((HERE / "objects.pickle.xz").read_bytes())
AXIS, SPECTRA = DATA["axis"], DATA["spectra"][:4]

# name: (its class, what it gave)
MODELS = {
    "table_values": (Cascade, lambda m: m.predict(TABLE)),
    "table_classes": (Cascade, lambda m: m.predict_proba(TABLE)),
    "table_resumable": (Cascade, lambda m: m.predict(TABLE)),
    "images": (Cascade, lambda m: m.predict_proba(IMAGES)),
    "stages_only": (Cascade, lambda m: m.transform(TABLE[:5])),
    "untrained": (Cascade, lambda m: m.transform(FIELDS[:5])),
    "cnn": (Cascade, lambda m: m.predict_proba(FIELDS)),
    "regressor": (SeriesRegressor, lambda m: m.predict(INPUTS)),
    "stream": (Stream, lambda m: [m.step(row) for row in INPUTS[50:60].to_dict("records")]),
    "classifier": (SeriesClassifier, lambda m: m.predict_proba(CASES)),
    "forecaster": (Forecaster, lambda m: m.predict()),
    "band_fit": (BaselineModel, lambda m: m.assess(AXIS, SPECTRA, force=True)[0]),
    "labelled": (BaselineModel, lambda m: m.assess(AXIS[::2], SPECTRA[:, ::2], force=True)[0]),
}


def close(found, name):
    # The classifier's thresholds are states of these very cases, so rounding decides some counts.
    expected, share = THEN[name], 5e-3 if name == "classifier" else 1e-4
    np.testing.assert_allclose(found, expected, rtol=0, atol=share * np.abs(expected).max())


@pytest.fixture
def objects():
    return pickle.loads(PICKLED)


@pytest.mark.parametrize("name", MODELS)
def test_a_file_gives_what_it_gave_and_again_once_saved_anew(name, backend, tmp_path):
    kind, use = MODELS[name]
    kind.load(HERE / f"{name}.npz").save(tmp_path / "again.npz")
    for path in (HERE / f"{name}.npz", tmp_path / "again.npz"):
        close(use(kind.load(path, backend)), name)


@pytest.mark.parametrize("name", MODELS)
def test_a_pickle_gives_what_it_gave_and_again_once_pickled_anew(name, objects):
    kind, use = MODELS[name]
    for model in (pickle.loads(pickle.dumps(objects[name])), objects[name]):
        assert type(model) is kind
        close(use(model), name)


def test_a_cnn_goes_on_from_its_file_and_its_pickles(objects):
    for model in (Cascade.load(HERE / "cnn.npz"), objects["cnn"]):
        assert model.history == objects["history"]
        features = model.transform(FIELDS)
        close(model.partial_fit(FIELDS, SIDES).predict_proba(FIELDS), "cnn_resumed")
    readout = objects["cnn_readout"].partial_fit(features, SIDES)
    close(readout.predict_proba(features), "cnn_resumed")


@pytest.mark.parametrize(("name", "rows"), [("few", slice(120, 125)), ("many", slice(120, 160))])
def test_a_table_goes_on_with_its_weights_and_groups(name, rows, tmp_path):
    Cascade.load(HERE / "table_resumable.npz").save(tmp_path / "again.npz", resumable=True)
    for path in (HERE / "table_resumable.npz", tmp_path / "again.npz"):
        model = Cascade.load(path, "numpy")
        model.partial_fit(
            TABLE[rows], VALUES[rows], sample_weight=WEIGHTS[rows], groups=GROUPS[rows]
        )
        close(model.predict(TABLE), f"table_resumed_{name}")


def test_ridge_goes_on_from_its_sums(tmp_path):
    (tmp_path / "sums.npz").write_bytes(lzma.decompress((HERE / "sums.npz.xz").read_bytes()))
    model = Cascade.load(tmp_path / "sums.npz")
    close(model.predict(FIELDS), "sums")
    model.partial_fit(FIELDS, FIELDS[:, :2], groups=np.arange(40))
    close(model.predict(FIELDS), "sums_resumed")


def test_readouts(objects):
    close(objects["ridge_readout"].predict(FIELDS), "ridge_readout")
    found = objects["table_readout"].predict(THEN["table_features"])
    np.testing.assert_allclose(found, THEN["table_values"][:5], atol=1e-5)
    assert len(objects["untrained_readout"].fit(FIELDS, SIDES).history) == 3


def test_unfitted_models_keep_their_settings(objects):
    model = objects["unfitted"].fit(TABLE, VALUES)
    assert (model.config.dim, str(model.coder.kinds[0])) == (6, "left out: as asked")
    assert len(objects["unfitted_forecaster"].fit(SALES).predict()) == 3


def test_a_models_parts(objects):
    model = objects["table_values"]
    assert objects["coder"] == model.coder and objects["config"] == model.config
    assert objects["stages"].config == model.stages.config
    assert objects["stages"].calibration == model.stages.calibration
    probe = objects["cnn"].probe(FIELDS[:2])
    assert list(objects["probe"]) == list(probe)
    np.testing.assert_allclose(objects["probe"]["orbit"].field, probe["orbit"].field, atol=1e-5)


def test_results(objects):
    forecaster = objects["forecaster"]
    close(forecaster.predict_interval(0.8), "forecaster_interval")
    assert str(forecaster.predict().index[0]) == "2023-01-01 00:00:00+01:00"
    close(objects["backtest"].errors["cascade"], "backtest")
    close(objects["correction"].models[0].assess(AXIS, SPECTRA, force=True)[0], "correction")
    for error in objects["errors"]:
        assert type(error) is getattr(cascade_ref, type(error).__name__)


def test_the_drop_in_class(objects):
    close(objects["compat"].predict(FIELDS[0]), "compat")


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
def test_estimators_in_a_joblib_file():
    estimators = joblib.load(HERE / "estimators.joblib")
    assert estimators["classifier"].predict(TABLE).tolist() == THEN["sklearn_classifier"].tolist()
    close(estimators["regressor"].predict(TABLE), "sklearn_regressor")
    close(estimators["transformer"].transform(TABLE[:5]), "sklearn_transformer")
