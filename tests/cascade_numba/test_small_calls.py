"""A small array goes straight to the kernels, and must come out as it would through Rows."""

import numpy as np
import pytest

from cascade_ref import Cascade, CascadeConfig

pytestmark = pytest.mark.slow

pytest.importorskip("numba")


@pytest.fixture(scope="module", params=["classification", "regression"])
def model(request):
    config = CascadeConfig(dim=5).replace(readout={"task": request.param, "num_outputs": 3})
    model = Cascade(config, backend="numba")
    model.readout.initialise()
    return model


@pytest.mark.parametrize("dtype", ["f4", ">f4", "f8"])
@pytest.mark.parametrize("shape", [(32,), (1, 32), (0, 32), (21, 32)])
def test_an_array_gives_what_its_list_does(model, rng, shape, dtype):
    x = rng.normal(size=shape).astype(dtype)[..., ::-1]
    for method in (model.transform, model.predict, model.readout.outputs):
        expected = method(x.tolist() or x.astype(int))
        assert type(method(x)) is type(expected)
        np.testing.assert_array_equal(method(x), expected, strict=True)


@pytest.mark.parametrize("value", [np.nan, 1e300])
def test_a_bad_value_is_named(model, value):
    x = np.zeros((3, 32))
    x[2, 5] = value
    for method in (model.predict, model.readout.predict):
        with pytest.raises(ValueError, match="row 2, column 5"):
            method(x)


def test_features_never_share_the_callers_memory():
    x = np.ones((2, 32), "f4")
    model = Cascade(CascadeConfig(dim=5, stages="bypass"), backend="numba")
    assert not np.shares_memory(model.transform(x), x)
