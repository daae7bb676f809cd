import pickle

import numpy as np
import pytest

from cascade_ref import Cascade, CascadeConfig
from cascade_ref.spec.stages import Stages, features

pytestmark = pytest.mark.slow

CONFIG = CascadeConfig(dim=5, T=4, interstage_scale=2, readout_scale=0.5).replace(
    exciter={"subcube_dim": 2}, reservoir={"history_depth": 3, "leak_rate": 0.8}
)


@pytest.fixture
def x(rng):
    return rng.uniform(-1, 1, (7, 32)).astype("f4")


def slope(model, x, direction):
    """Of the first sample's summed features, by central differences in float64."""
    function, step = model.as_function(np), 1e-6 * direction
    return (function(x[0] + step).sum() - function(x[0] - step).sum()) / 2e-6


@pytest.mark.parametrize("stages", ["cascade", "reversed", "transit", "orbit", "bypass"])
@pytest.mark.parametrize("library", ["numpy", "array_api_strict", "torch", "jax.numpy"])
def test_it_gives_the_features_of_transform(oracle, x, library, stages):
    xp, model = oracle(library), Cascade(CONFIG.replace(stages=stages))
    fields = xp.asarray(x)
    found = model.as_function(xp)(fields)
    assert type(found) is type(fields) and found.dtype == xp.float32
    np.testing.assert_allclose(np.from_dlpack(found), model.transform(x), atol=1e-5)


def test_autograd_on_pytorch(oracle, x, rng):
    torch, model, direction = oracle("torch"), Cascade(CONFIG), rng.normal(size=32)
    fields = torch.tensor(x, requires_grad=True)
    model.as_function(torch, device="cpu")(fields).sum().backward()
    assert fields.grad[0].numpy() @ direction == pytest.approx(slope(model, x, direction), 1e-4)


def test_jit_vmap_and_grad_on_jax(oracle, x, rng):
    jax, model, direction = oracle("jax"), Cascade(CONFIG), rng.normal(size=32)
    function = model.as_function(jax.numpy)
    np.testing.assert_allclose(jax.jit(jax.vmap(function))(x), model.transform(x), atol=1e-5)
    gradient = jax.jit(jax.grad(lambda field: function(field).sum()))(x[0])
    assert np.asarray(gradient) @ direction == pytest.approx(slope(model, x, direction), 1e-4)


def test_every_pass_is_a_shorter_orbit(x):
    states = Cascade(CONFIG).as_function(np, every_pass=True)(x)
    assert states.shape == (7, 4, 32)
    for c in range(4):
        shorter = Cascade(CONFIG.replace(T=c + 1, readout_scale=1))
        np.testing.assert_allclose(states[:, c], shorter.transform(x), atol=1e-5)


def test_a_table_goes_through_its_fields(curved):
    X, y, _ = curved
    model = Cascade(settings={"dim": 6}).fit(X, y)
    function = model.as_function(np)
    np.testing.assert_allclose(function(model.fields(X)), model.transform(X), atol=1e-5)
    with pytest.raises(ValueError, match=r"model\.fields"):
        function(X)


def test_misuse_is_named():
    with pytest.raises(ValueError, match="needs an orbit"):
        Cascade(CONFIG.replace(stages="transit")).as_function(np, every_pass=True)
    with pytest.raises(ValueError, match="array library"):
        Cascade(CONFIG).as_function("torch")


@pytest.mark.parametrize("library", ["numpy", "torch", "jax.numpy"])
def test_it_can_be_pickled(oracle, x, library):
    xp = oracle(library)
    function = Cascade(CONFIG).as_function(xp)
    again = pickle.loads(pickle.dumps(function))
    np.testing.assert_array_equal(again(xp.asarray(x)), function(xp.asarray(x)))


@pytest.mark.parametrize("first", ["echo", "transit", "orbit"])
def test_a_step_that_is_unknown_or_has_no_weights_is_no_gain(x, first):
    with pytest.raises(ValueError, match=f"the step '{first}' is unknown, or has no weights"):
        features(Stages((first, "features"), None, None, 1, 2), x)
