import operator
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from cascade_ref import Cascade, CascadeConfig
from cascade_ref.sklearn import SETTINGS, CascadeClassifier, CascadeRegressor, CascadeTransformer

pytestmark = pytest.mark.slow


@parametrize_with_checks([CascadeTransformer(), CascadeClassifier(), CascadeRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_clone_and_fit_leave_parameters_as_they_were(curved):
    settings = {"readout": {"ridge_penalty": 3}, "exciter": CascadeConfig().exciter}
    estimator = CascadeRegressor(settings=settings, n_jobs=-1, random_state=3)
    before = clone(estimator).get_params()
    assert estimator.fit(*curved[:2]).get_params() == before
    assert settings == {"readout": {"ridge_penalty": 3}, "exciter": CascadeConfig().exciter}


def test_every_core_inside_parallel_cross_validation(curved):
    X, _, labels = curved
    serial = cross_val_score(CascadeClassifier(), X, labels, cv=2)
    parallel = cross_val_score(CascadeClassifier(n_jobs=-1), X, labels, cv=2, n_jobs=2)
    np.testing.assert_array_equal(parallel, serial)


def test_a_pipeline_in_a_grid_search(curved):
    grid = {"cascadetransformer__settings": [{"stages": "bypass"}, None]}
    search = GridSearchCV(make_pipeline(CascadeTransformer(), RidgeCV()), grid, cv=2)
    assert search.fit(*curved[:2]).best_index_ == 1
    assert search.best_score_ > 0.5


def test_data_frames_keep_their_names(curved):
    frame = pd.DataFrame(curved[0], columns=list("abcde"), index=np.arange(150) + 7)
    transformer = CascadeTransformer().set_output(transform="pandas").fit(frame)
    features = transformer.transform(frame)
    assert (features.columns[1], features.index[0]) == ("cascadetransformer1", 7)
    with pytest.raises(ValueError, match="feature names"):
        transformer.transform(frame[list("edcba")])


def test_random_state_draws_the_stages(curved):
    a, b, c = (CascadeTransformer(random_state=s).fit_transform(curved[0]) for s in (1, 1, 2))
    np.testing.assert_array_equal(a, b)
    assert np.abs(a - c).mean() > 0.1


def test_a_config_gives_the_features_of_a_cascade(rng):
    X, config = rng.normal(size=(9, 32)), CascadeConfig(dim=5)
    found = CascadeTransformer(config).fit_transform(X)
    np.testing.assert_array_equal(found, Cascade(config).transform(X))


def test_the_regressor_never_takes_values_for_classes(curved):
    X, y = curved[0], (curved[1] > 0).astype(int)
    assert len(np.unique(CascadeRegressor().fit(X, y).predict(X))) > 100


@pytest.mark.parametrize(
    ("method", "others"),
    [("cnn", ["ridge_penalty"]), ("ridge", ["epochs", "batch_size", "lr_max", "weight_decay"])],
)
def test_each_flat_parameter_fixes_its_setting(curved, method, others):
    whole = {"dim": 6, "T": 3, "subcube_dim": 2, "history_depth": 4, "epochs": 5, "batch_size": 7}
    given = {name: 0.3 + i / 100 for i, name in enumerate(SETTINGS)} | whole
    given |= {"stages": "reversed", "method": method, "lr_max": 0.002}
    given = {name: value for name, value in given.items() if name not in others}
    settings = {"dim": 8, "reservoir": {"leak_rate": 1, "seed": 9}}
    estimator = CascadeRegressor(settings=settings, **given).fit(*curved[:2])
    config = estimator.model_.config
    assert {name: operator.attrgetter(SETTINGS[name])(config) for name in given} == given
    assert config.reservoir.seed == 9
    shared = {"config", "settings", "kinds", "backend", "n_jobs", "random_state"}
    assert set(estimator.get_params()) == set(SETTINGS) | shared


def test_a_grid_search_sweeps_flat_parameters(curved):
    grid = {"dim": np.array([5, 8]), "ridge_penalty": [1e6, None]}
    search = GridSearchCV(CascadeRegressor(), grid, cv=2).fit(*curved[:2])
    assert search.best_params_ == {"dim": 8, "ridge_penalty": None}


def test_a_sweep_moves_nothing_else(curved):
    low, high = (CascadeRegressor(spectral_radius=r).fit(*curved[:2]).model_ for r in (0.1, 3))
    assert low.config.replace(reservoir={"spectral_radius": 3}) == high.config


def test_a_pickle_from_before_the_flat_parameters_clones():
    old = CascadeClassifier(settings={"dim": 6})
    for name in [*SETTINGS, "kinds"]:
        delattr(old, name)
    loaded = clone(pickle.loads(pickle.dumps(old)))
    assert loaded.get_params() == CascadeClassifier(settings={"dim": 6}).get_params()


@pytest.mark.parametrize(("make", "target"), [(CascadeRegressor, 1), (CascadeClassifier, 2)])
def test_weights_and_groups_reach_the_cascade(curved, rng, make, target):
    X, y = curved[0], curved[target]
    notes = {"sample_weight": rng.uniform(0, 2, 150), "groups": np.arange(150) // 15}
    found, expected = make().fit(X, y, **notes).model_, Cascade().fit(X, y, **notes)
    np.testing.assert_array_equal(found.readout.weights, expected.readout.weights)
    for note in notes:
        with pytest.raises(ValueError, match=note):
            make().fit(X, y, **{note: notes[note][:9]})


@pytest.mark.parametrize("shape", [(8, 6), (8, 6, 3)])
def test_images_go_through(rng, shape):
    labels = np.arange(80) % 2
    images = rng.normal(size=(2, *shape))[labels] + rng.normal(size=(80, *shape))
    model = CascadeClassifier().fit(images[:60], labels[:60])
    assert model.score(images[60:], labels[60:]) > 0.9
    assert len(CascadeTransformer(dim=7).fit(images).transform(images[:3])) == 3
    with pytest.raises(ValueError, match="shape"):
        model.predict(images[:, :, :5])
