"""Whole models on the GPU backend, against the same models on NumPy."""

import pickle

import array_api_strict as xp
import numpy as np
import pytest
from cascade_ref.device import DeviceBackend
from cascade_ref.training import DivergenceError

from cascade_ref import Cascade, Readout, ReadoutConfig
from cascade_ref.spec.layers import Conv, Pool
from tests.cuda.models import CONFIG, DEEP, RIDGE, examples
from tests.cuda.stages import assert_close

CASES = {
    "cnn": (CONFIG, "classes"),
    "deep": (DEEP, "classes"),
    "regression": (CONFIG.replace(readout=CONFIG.readout.replace(optimiser="sgd")), "values"),
    "ridge": (RIDGE, "values"),
    "ridge-classes": (RIDGE, "classes"),
    "table": (RIDGE.replace(input="table"), "values"),
}


@pytest.mark.parametrize("case", CASES)
def test_fit_and_predict_with_resident_data(gpu, case):
    config, kind = CASES[case]
    X, y = examples(kind, width=32 if config.input == "field" else 7)
    wanted = Cascade(config, backend="numpy").fit(X, y)
    there, y_there = gpu.asarray(X), gpu.asarray(y)
    model = Cascade(config, backend=gpu).fit(there, y_there)
    for method in ("transform", "predict", *["predict_proba"] * (kind == "classes")):
        got = getattr(model, method)(there)
        assert gpu.is_local(got)
        assert_close(gpu.to_host(got), getattr(wanted, method)(X), 1e-3)
        assert_close(getattr(model, method)(X), gpu.to_host(got))
    assert model.score(there, y_there) == pytest.approx(wanted.score(X, y), abs=1e-3)
    assert model.predict(there[0, :]).shape == y.shape[1:]
    assert gpu.is_local(model.probe(there)["orbit"].field)


def test_a_model_with_no_config(gpu, rng):
    X = rng.normal(size=(40, 3))
    y = np.where(X[:, 0] > 0, "up", "down")
    model = Cascade(backend=gpu).fit(gpu.asarray(X), y)
    assert (model.predict(gpu.asarray(X)) == y).mean() > 0.9


@pytest.mark.parametrize("config", [CONFIG, RIDGE], ids=["cnn", "ridge"])
def test_training_goes_on_and_the_model_leaves_the_gpu(gpu, config, tmp_path):
    X, y = examples("values")
    model, wanted = Cascade(config, backend=gpu), Cascade(config, backend="numpy")
    for part in (slice(0, 25), slice(25, len(X))):
        model.partial_fit(gpu.asarray(X[part]), y[part])
        wanted.partial_fit(X[part], y[part])
    model.save(tmp_path / "model.npz", resumable=True)
    loaded = Cascade.load(tmp_path / "model.npz", backend="numpy")
    assert_close(loaded.predict(X), wanted.predict(X), 1e-3)
    assert_close(Cascade.load(tmp_path / "model.npz", gpu).predict(X), wanted.predict(X), 1e-3)
    state = pickle.dumps(model.__getstate__() | {"backend": None})
    assert b"cupy" not in state
    assert b"array_api_strict" not in state


def test_ridge_on_more_rows_than_it_keeps(gpu):
    X, y = examples("values", count=5000)
    config = RIDGE.replace(stages="bypass")
    got = Cascade(config, backend=gpu).fit(gpu.asarray(X), y).predict(X[:9])
    assert_close(got, Cascade(config, backend="numpy").fit(X, y).predict(X[:9]), 1e-4)


def test_the_readout_alone_with_channels_padding_and_validation(gpu):
    X, y = examples("classes", width=64)
    config = ReadoutConfig(layers=(Conv(3, "relu"), Pool("max")), epochs=2, batch_size=16)
    ours, wanted = (Readout(config, dim=5, input_channels=2, backend=b) for b in (gpu, "numpy"))
    ours.fit(gpu.asarray(X.reshape(-1, 2, 32)), y, validation=(gpu.asarray(X[:9, :50]), y[:9]))
    wanted.fit(X, y, validation=(X[:9, :50], y[:9]))
    assert_close(ours.weights, wanted.weights, 1e-3)
    assert ours.history[-1].loss == pytest.approx(wanted.history[-1].loss, rel=1e-3)


@pytest.mark.parametrize("dtype", [np.float64, np.int16, np.bool_])
def test_any_real_dtype_and_layout_is_read_and_left_alone(gpu, rng, dtype):
    X = rng.integers(0, 3, (32, 5)).astype(dtype)
    there = gpu.asarray(X)
    got = Cascade(CONFIG, backend=gpu).transform(there.T)
    assert_close(gpu.to_host(got), Cascade(CONFIG, backend="numpy").transform(X.T))
    assert np.array_equal(gpu.to_host(there), X)


def test_bad_device_arrays_are_refused(gpu):
    model, (X, _) = Cascade(CONFIG, backend=gpu), examples("values")
    with pytest.raises(ValueError, match="real numbers"):
        model.transform(gpu.asarray(X.astype(np.complex64)))
    X[3, 4] = np.inf
    with pytest.raises(ValueError, match="row 3, column 4"):
        model.transform(gpu.asarray(X))


def test_out_may_be_on_either_side(gpu):
    model, (X, _) = Cascade(CONFIG, backend=gpu), examples("values")
    here, there = np.empty(X.shape, np.float32), gpu.empty(X.shape)
    assert model.transform(gpu.asarray(X), out=here) is here
    assert model.transform(X, out=there) is there
    assert np.array_equal(gpu.to_host(there), here)


def test_divergence_is_reported(gpu):
    config = CONFIG.replace(readout=CONFIG.readout.replace(optimiser="sgd", lr_max=1e12))
    with pytest.raises(DivergenceError):
        Cascade(config, backend=gpu).fit(*examples("values"))


@pytest.mark.parametrize("stages", ["cascade", "reversed"])
def test_the_spec_itself_runs_on_a_strict_device(stages):
    backend = DeviceBackend("strict", xp=xp, device=xp.Device("device1"))
    config, (X, y) = DEEP.replace(stages=stages), examples("classes")
    got = Cascade(config, backend=backend).fit(backend.asarray(X), y).predict_proba(X)
    assert_close(got, Cascade(config, backend="numpy").fit(X, y).predict_proba(X), 1e-3)
