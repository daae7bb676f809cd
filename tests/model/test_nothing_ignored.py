"""An argument or a setting that would change nothing is refused."""

import dask.array as da
import numpy as np
import pytest

from cascade_ref import Cascade, CascadeConfig, Conv, Readout, ReadoutConfig, presets
from cascade_ref.sklearn import CascadeRegressor
from cascade_tools.raman import BaselineModel, correct_all

X = np.random.default_rng(0).normal(size=(40, 32))
Y = X[:, 0]
RIDGE = ReadoutConfig(method="ridge")
CNN_SETTINGS = {
    "layers": [Conv(2)],
    "optimiser": "sgd",
    "epochs": 3,
    "batch_size": 4,
    "lr_max": 0.1,
    "lr_min_frac": 0.5,
    "lr_decay_epochs": 2,
    "weight_decay": 0.1,
    "momentum": 0.5,
    "seed": 1,
    "restore_best_epoch": False,
    "holdout_frac": 0.1,
}


@pytest.mark.parametrize("name", CNN_SETTINGS)
def test_the_cnns_settings_under_ridge(name):
    setting = {name: CNN_SETTINGS[name]}
    ways = [
        lambda: ReadoutConfig(method="ridge", **setting),
        lambda: Cascade(settings={"readout": setting}),
        lambda: presets.SYNTH.replace(readout={"method": "ridge", **setting}),
        lambda: CascadeConfig.from_dict({"readout": {"method": "ridge", **setting}}),
    ]
    for way in ways:
        with pytest.raises(ValueError, match=rf"readout\.{name} does nothing when .* 'ridge'"):
            way()


def test_the_penalty_under_a_cnn_and_an_estimators_parameters():
    with pytest.raises(ValueError, match=r"ridge_penalty does nothing when .* 'cnn'"):
        ReadoutConfig(ridge_penalty=1)
    with pytest.raises(ValueError, match="epochs does nothing"):
        CascadeRegressor(epochs=3).fit(X, Y)


def test_a_preset_can_change_its_method_and_be_stored_and_change_back():
    ridge = presets.SYNTH.replace(readout={"method": "ridge"})
    again = CascadeConfig.from_json(ridge.to_json()).replace(readout={"task": "classification"})
    assert again.replace(readout={"method": "cnn"}) == presets.SYNTH


@pytest.mark.parametrize("make", [lambda: Cascade(backend="numpy"), lambda: Readout(RIDGE, dim=5)])
def test_the_cnns_arguments_under_ridge(make):
    for name, value in {"validation": (X, Y), "callback": print}.items():
        with pytest.raises(ValueError, match=f"{name} does nothing"):
            make().fit(X, Y, **{name: value})
    for model in (make(), make().fit(X, Y)):
        with pytest.raises(ValueError, match="learning_rate does nothing"):
            model.partial_fit(X, Y, learning_rate=0.1)


def test_classes_that_cannot_be_had():
    readout = Readout(RIDGE, dim=5).partial_fit(X, Y > 0, classes=[False, True])
    with pytest.raises(ValueError, match="classes must be among those of the first fit"):
        readout.partial_fit(X, Y > 0, classes=[0, 1, 2])
    with pytest.raises(ValueError, match="the task is regression"):
        Readout(RIDGE.replace(task="regression"), dim=5).partial_fit(X, Y, classes=[0, 1])


def test_progress_on_a_dask_array():
    with pytest.raises(ValueError, match="progress cannot follow"):
        Cascade(CascadeConfig(dim=5)).transform(da.from_array(X), progress=print)


@pytest.mark.parametrize("name", ["stages", "seed", "backend", "threads"])
@pytest.mark.parametrize("call", [BaselineModel.from_spectra, correct_all])
def test_a_band_fit_takes_nothing_that_is_a_cascades(call, name):
    with pytest.raises(TypeError, match=name):
        call(np.arange(32), X, **{name: 1})


@pytest.mark.parametrize("how", ["groups", "weights"])
def test_a_cnns_holdout_splits_no_group_and_no_rows_repeats(how):
    """The targets are noise, so a held row is predicted only if a copy of it was trained on."""
    noise = np.random.default_rng(1).normal(size=40)
    config = ReadoutConfig(layers=[Conv(4)], epochs=60, lr_max=0.02, holdout_frac=0.25)
    readout = Readout(config, dim=5, backend="numpy")
    if how == "groups":
        readout.fit(X.repeat(4, axis=0), noise.repeat(4), groups=np.arange(160) // 4)
    else:
        readout.fit(X, noise, sample_weight=[1, *[4] * 39])
    assert readout.history[-1].loss > 0.5
    assert readout.fit(X.repeat(4, axis=0), noise.repeat(4)).history[-1].loss < 0.2
