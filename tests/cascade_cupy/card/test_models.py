"""Whole models on the GPU backend, against the same models on NumPy."""

import pickle
import re
from pathlib import Path

import cupy
import numpy as np
import pytest

from cascade_cupy import assembly
from cascade_ref import Cascade, Conv, DivergenceError, Pool, Readout, ReadoutConfig
from cascade_ref.backends import Backend
from cascade_ref.linear.sums import GramSums
from tests.cascade_cupy.card.models import CONFIG, DEEP, RIDGE, examples
from tests.cascade_cupy.card.stages import assert_close

CASES = {
    "cnn": (CONFIG, "classes"),
    "deep": (DEEP, "classes"),
    "regression": (CONFIG.replace(readout=CONFIG.readout.replace(optimiser="sgd")), "values"),
    "ridge": (RIDGE, "values"),
    "ridge-classes": (RIDGE, "classes"),
    "table": (RIDGE.replace(input="table"), "values"),
}


@pytest.mark.parametrize("case", CASES)
def test_fit_and_predict_with_resident_data(case):
    config, kind = CASES[case]
    X, y = examples(kind, width=32 if config.input == "field" else 7)
    wanted = Cascade(config, backend="numpy").fit(X, y)
    there, y_there = cupy.asarray(X), cupy.asarray(y)
    model = Cascade(config, backend="cupy").fit(there, y_there)
    for method in ["transform", "predict"] + (["predict_proba"] if kind == "classes" else []):
        got = getattr(model, method)(there).get()
        assert_close(got, getattr(wanted, method)(X), 1e-3)
        assert_close(getattr(model, method)(X), got)
    assert model.score(there, y_there) == pytest.approx(wanted.score(X, y), abs=1e-3)
    assert model.predict(there[0]).shape == y.shape[1:]
    assert isinstance(model.probe(there)["orbit"].field, cupy.ndarray)


def test_a_model_with_no_config_chooses_as_numpy_does(rng):
    X = rng.normal(size=(60, 3))
    y = np.where(X[:, 0] * X[:, 1] > 0, "same", "opposite")
    model, wanted = (
        Cascade(backend="cupy").fit(cupy.asarray(X), y),
        Cascade(backend="numpy").fit(X, y),
    )
    assert model.config == wanted.config
    assert np.array_equal(model.predict(cupy.asarray(X)), wanted.predict(X))


@pytest.mark.parametrize("kinds", [{}, {2: "category"}], ids=["numbers", "a category"])
def test_a_table_on_the_card_with_gaps_in_it_and_in_its_targets(kinds):
    X, y = examples("classes", width=4)
    X[::7, 1], X[:, 2], y = np.nan, np.round(X[:, 2]), np.where(np.arange(len(y)) == 5, np.nan, y)
    config, there = RIDGE.replace(input="table"), cupy.asarray(X)
    with pytest.warns(UserWarning, match="no target"):
        wanted = Cascade(config, kinds=kinds, backend="numpy").fit(X, y)
        model = Cascade(config, kinds=kinds, backend="cupy").fit(there, cupy.asarray(y))
    assert_close(model.predict_proba(there).get(), wanted.predict_proba(X), 1e-3)
    there[3, 0] = np.inf
    with pytest.raises(ValueError, match="row 3"):
        model.predict(there)


@pytest.mark.parametrize("config", [CONFIG, RIDGE], ids=["cnn", "ridge"])
def test_training_goes_on_and_the_model_leaves_the_card(config, tmp_path):
    X, y = examples("values")
    model, wanted = Cascade(config, backend="cupy"), Cascade(config, backend="numpy")
    for part in (slice(0, 25), slice(25, len(X))):
        model.partial_fit(cupy.asarray(X[part]), y[part])
        wanted.partial_fit(X[part], y[part])
    model.save(tmp_path / "model.npz", resumable=True)
    for backend in ("numpy", "cupy"):
        loaded = Cascade.load(tmp_path / "model.npz", backend)
        assert_close(loaded.predict(X), wanted.predict(X), 1e-3)
    assert b"cupy._core" not in pickle.dumps((model, model.readout))


@pytest.mark.parametrize("grouped", [False, True])
def test_ridge_on_more_rows_than_it_keeps(rng, monkeypatch, grouped):
    """In many chunks and two batches, with weights, and with a drift that moves the means."""
    monkeypatch.setattr(assembly, "MOST_CHUNK_VALUES", 2500 * 32)
    X, y = examples("values", count=24_000)
    X += np.linspace(0, 3, len(X), dtype=np.float32)[:, None]
    y, weights = y + rng.normal(size=y.shape), rng.uniform(0.5, 2, len(X))
    models = [Cascade(RIDGE.replace(stages="bypass"), backend=name) for name in ("cupy", "numpy")]
    for part in (slice(12_000), slice(12_000, None)):
        groups = np.arange(len(X))[part] // 6 if grouped else None
        for model, place in zip(models, (cupy.asarray, np.asarray), strict=True):
            there = place(X[part]), place(y[part])
            model.partial_fit(*there, sample_weight=place(weights[part]), groups=groups)
    assert_close(*(model.predict(X[::100]) for model in models), 1e-4)


def test_even_rough_sums_are_made_in_float64(gpu):
    X, y = examples("values", count=500)
    assert_close(GramSums.of(gpu, X, y, rough=True).xx, GramSums.of(Backend(), X, y).xx, 1e-12)


def test_the_readout_alone_with_channels_padding_and_validation():
    X, y = examples("classes", width=64)
    config = ReadoutConfig(layers=(Conv(3, "relu"), Pool("max")), epochs=2, batch_size=16)
    ours, wanted = (Readout(config, dim=5, input_channels=2, backend=b) for b in ("cupy", "numpy"))
    ours.fit(cupy.asarray(X.reshape(-1, 2, 32)), y, validation=(cupy.asarray(X[:9, :50]), y[:9]))
    wanted.fit(X, y, validation=(X[:9, :50], y[:9]))
    assert_close(ours.weights, wanted.weights, 1e-3)
    assert ours.history[-1].loss == pytest.approx(wanted.history[-1].loss, rel=1e-3)


def test_divergence_is_reported():
    config = CONFIG.replace(readout=CONFIG.readout.replace(optimiser="sgd", lr_max=1e12))
    with pytest.raises(DivergenceError):
        Cascade(config, backend="cupy").fit(*examples("values"))


def test_the_stages_as_a_function_of_cupy_arrays():
    model, (X, _) = Cascade(CONFIG), examples("values", count=3)
    assert_close(model.as_function(cupy)(cupy.asarray(X)).get(), model.transform(X))


def test_the_example_in_the_docs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs" / "gpu.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```py\n(.*?)```", page, re.DOTALL)[1], {})
    assert len(Cascade.load("model.npz", "numpy").history) == 10
