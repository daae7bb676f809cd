"""What every model does in the same way: scikit-learn's conventions, files, pickles and copies."""

import copy
import io
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError as Unfitted
from sklearn.model_selection import GridSearchCV
from sklearn.utils.validation import check_is_fitted

import cascade_ref
from cascade_ref import Cascade, CascadeConfig, NotFittedError, Readout, ReadoutConfig, compat
from cascade_ref.series import Forecaster, SeriesClassifier, SeriesRegressor
from cascade_ref.sklearn import CascadeClassifier
from cascade_tools.raman import BaselineModel, correct_all
from cascade_tools.raman.synthetic import lithium_cobalt_oxide

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (40, 32))
LABELS = np.where(X[:, 0] > 0, "yes", "no")
TABLE = pd.DataFrame({"a": X[:, 0], "town": np.where(X[:, 1] > 0, "Bath", "Hull")})
SMALL = CascadeConfig(dim=5, T=2).replace(readout={"epochs": 2})
QUICK = {"backend": "numpy", "threads": 1}

# name: (the model, the arguments of its fit, those of its predict)
ESTIMATORS = {
    "table": (Cascade(settings={"dim": 5}, kinds={"a": "number"}, **QUICK), (TABLE, LABELS), TABLE),
    "fields": (Cascade(SMALL, **QUICK), (X, X[:, 0]), X),
    "cnn": (Readout(SMALL.readout, dim=4, input_channels=2, **QUICK), (X, LABELS), X),
    "ridge": (Readout(ReadoutConfig(method="ridge"), dim=5, **QUICK), (X, X[:, :2]), X),
    "regressor": (SeriesRegressor(SMALL, **QUICK), (X[:, :2], X[:, 0]), X[:, :2]),
    "classifier": (SeriesClassifier(**QUICK), (X[:8], LABELS[:8]), X[8:12]),
    "forecaster": (Forecaster(3, season=np.array([4]), **QUICK), (X[:, 0],), None),
}


@pytest.fixture(params=ESTIMATORS)
def case(request):
    """A new model, a function that fits one, and a function that gives one's predictions."""
    model, training, queries = ESTIMATORS[request.param]
    arguments = () if queries is None else (queries,)
    return clone(model), lambda m: m.fit(*training), lambda m: m.predict(*arguments)


def modules_named(thing):
    """The modules of ours that its pickle names."""
    found = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            found.add(module)
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(thing))).load()
    return {module for module in found if module.startswith("cascade_")}


def test_scikit_learn_can_tell_whether_it_is_fitted(case):
    model, fit, predict = case
    with pytest.raises(Unfitted):
        check_is_fitted(model)
    with pytest.raises(NotFittedError):
        predict(model)
    assert fit(model) is model
    check_is_fitted(model)
    with pytest.raises(Unfitted):
        check_is_fitted(clone(model))


def test_a_fit_leaves_the_parameters_and_new_ones_leave_the_fit(case):
    model, fit, predict = case
    before = model.get_params()
    expected = predict(fit(model))
    assert all(value is before[name] for name, value in model.get_params().items())
    assert model.set_params(threads=2).backend_choice.threads == 2
    np.testing.assert_array_equal(predict(model), expected)
    with pytest.raises(ValueError, match="a parameter must be one of"):
        model.set_params(thread=2)


def test_a_file_a_pickle_and_a_copy_all_predict_the_same(case, tmp_path):
    model, fit, predict = case
    unfitted = pickle.loads(pickle.dumps(model))
    fit(model).save(tmp_path / "model.npz")
    loaded = type(model).load(tmp_path / "model.npz", **QUICK)
    for other in (loaded, pickle.loads(pickle.dumps(model)), copy.deepcopy(model), fit(unfitted)):
        np.testing.assert_array_equal(predict(other), predict(model))


def test_a_model_pickles_under_its_public_path(case):
    model, fit, _ = case
    public = {"cascade_ref", "cascade_ref.series", "cascade_ref.spec.layers"}
    assert modules_named(model) | modules_named(fit(model)) <= public


@pytest.mark.slow
def test_so_does_everything_that_a_model_hands_out():
    model = Cascade(settings={"dim": 5, "T": 2}, **QUICK).fit(TABLE, LABELS)
    cnn = Cascade(SMALL, **QUICK).fit(X, LABELS)
    parts = [model.config, model.coder, model.stages, model.readout, model.probe(TABLE)]
    parts += [cnn.history, cnn.readout, cnn.as_function(np), model.held_out_score(TABLE, LABELS)]
    parts += [error("why") for error in (NotFittedError, cascade_ref.DivergenceError)]
    assert modules_named(parts) == {"cascade_ref", "cascade_ref.spec.layers"}
    stream = SeriesRegressor(SMALL, **QUICK).fit(X[:, 0], X[:, 1]).stream()
    assert modules_named([stream, Forecaster(2).backtest(X[:, 0], 1)]) == {"cascade_ref.series"}
    estimator = CascadeClassifier(dim=5, backend="numpy").fit(TABLE, LABELS)
    assert modules_named(estimator) == {"cascade_ref", "cascade_ref.sklearn"}
    assert modules_named(compat.Cascade(6, backend="numpy")) == {"cascade_ref.compat"}


@pytest.mark.slow
def test_so_do_baseline_models():
    sample = lithium_cobalt_oxide(128).measure("humps", 8, seed=0)
    found = [correct_all(sample.axis, sample.spectra, series=True)]
    found.append(BaselineModel.from_labelled(sample.axis, sample.spectra, sample.baselines))
    assert modules_named(found) == {"cascade_tools.raman"}


def test_a_new_config_outlives_a_pickle_and_serves_the_next_fit():
    model = Cascade(SMALL, **QUICK).fit(X, LABELS).set_params(config=SMALL.replace(T=3))
    again = pickle.loads(pickle.dumps(model))
    assert (again.config.T, again.fit(X, LABELS).config.T) == (2, 3)


def test_a_cascade_goes_through_a_grid_search(curved):
    grid = {"settings": [{"stages": "bypass"}, {"dim": 8}]}
    assert GridSearchCV(Cascade(**QUICK), grid, cv=2).fit(*curved[:2]).best_index_ == 1


def test_a_copy_trains_apart_from_its_original():
    readout = Readout(ReadoutConfig(method="ridge"), dim=5, **QUICK).fit(X, X[:, 0])
    before = readout.predict(X)
    twin = copy.deepcopy(readout).partial_fit(X, -X[:, 0])
    assert np.abs(twin.predict(X)).max() < 0.01
    np.testing.assert_array_equal(readout.predict(X), before)
