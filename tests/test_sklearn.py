import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from cascade_ref import Cascade, CascadeConfig
from cascade_ref.sklearn import CascadeClassifier, CascadeRegressor, CascadeTransformer


@parametrize_with_checks([CascadeTransformer(), CascadeClassifier(), CascadeRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_clone_and_fit_leave_parameters_as_they_were(curved):
    settings = {"readout": {"epochs": 3}, "exciter": CascadeConfig().exciter}
    estimator = CascadeRegressor(settings=settings, n_jobs=-1, random_state=3)
    before = clone(estimator).get_params()
    assert estimator.fit(*curved[:2]).get_params() == before
    assert settings == {"readout": {"epochs": 3}, "exciter": CascadeConfig().exciter}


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
