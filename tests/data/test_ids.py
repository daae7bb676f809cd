import warnings

import numpy as np
import pandas as pd
import pytest

from cascade_ref import Cascade

LINEAR = {"dim": 6, "stages": "bypass"}


@pytest.mark.parametrize("name", ["dose", "rank"])
def test_different_whole_numbers_in_no_order_are_learnt_from(rng, name):
    X = pd.DataFrame({name: rng.permutation(100) + 1, "x": rng.normal(size=100)})
    model = Cascade(settings=LINEAR).fit(X, 3.5 * X[name])
    assert model.predict({name: 90, "x": 0.0}) == pytest.approx(315, abs=1)


@pytest.mark.parametrize("target", [np.sin(np.arange(100) / 9), np.repeat(list("abab"), 25)])
@pytest.mark.parametrize("name", ["dose", "id"])
def test_an_id_that_would_predict_the_target_is_named(rng, name, target):
    X = pd.DataFrame({name: range(100), "x": rng.normal(size=100)})
    order = rng.permutation(100) if name == "id" else np.arange(100)
    with pytest.warns(UserWarning, match=f"would predict the target.*'{name}': 'number'"):
        Cascade(settings=LINEAR).fit(X.iloc[order], target[order])
    with warnings.catch_warnings(action="error"):
        Cascade(settings=LINEAR).fit(X, rng.permutation(target))
        Cascade(settings=LINEAR, kinds={name: "ignore"}).fit(X, target)
