import io
import pickle

import numpy as np
import pytest

from cascade_ref import Cascade, CascadeConfig

pytestmark = pytest.mark.slow  # for the import of PyTorch

MODEL = Cascade(CascadeConfig(dim=5, T=4).replace(reservoir={"history_depth": 2}), backend="numpy")
X = np.random.default_rng(0).uniform(-1, 1, (7, 32)).astype("f4")


@pytest.fixture
def torch(oracle):
    return oracle("torch")


@pytest.fixture
def make(oracle):
    return oracle("cascade_ref.torch").CascadeFeatures


def test_it_gives_the_features_and_has_nothing_to_train(torch, make):
    layer, fields = make(MODEL), torch.tensor(X, requires_grad=True)
    found = layer(fields)
    np.testing.assert_allclose(found.detach(), MODEL.transform(X), atol=1e-5)
    found.sum().backward()
    assert fields.grad.abs().min() > 0 and list(layer.parameters()) == []
    assert make(MODEL, every_pass=True)(fields).shape == (7, 4, 32)


@pytest.mark.parametrize(
    ("name", "error"), [("float64", 1e-5), ("float16", 5e-3), ("bfloat16", 4e-2)]
)
def test_it_is_cast_with_the_network_around_it(torch, make, name, error):
    dtype = getattr(torch, name)
    network = torch.nn.Sequential(make(MODEL), torch.nn.Linear(32, 3)).to(dtype)
    assert {buffer.dtype for buffer in network.buffers()} == {dtype}
    fields = torch.tensor(X, dtype=dtype)
    assert network(fields).dtype == dtype
    np.testing.assert_allclose(network[0](fields).double(), MODEL.transform(X), atol=error)


@pytest.mark.parametrize("stages", ["cascade", "bypass"])
def test_it_moves(torch, make, stages):
    layer = make(Cascade(MODEL.config.replace(stages=stages), backend="numpy")).to("meta")
    assert layer(torch.tensor(X).to("meta")).device.type == "meta"


def test_it_is_saved_whole_or_as_its_state(torch, make):
    whole, state, fields = io.BytesIO(), io.BytesIO(), torch.tensor(X)
    torch.save(make(MODEL), whole)
    torch.save(make(MODEL).state_dict(), state)
    other = make(Cascade(MODEL.config.replace(reservoir={"seed": 9}), backend="numpy"))
    assert not torch.allclose(other(fields), make(MODEL)(fields))
    other.load_state_dict(torch.load(io.BytesIO(state.getvalue())))
    for layer in (other, torch.load(io.BytesIO(whole.getvalue()), weights_only=False)):
        assert torch.equal(layer(fields), make(MODEL)(fields))


def test_a_table_goes_in_as_its_fields(torch, make, curved):
    model = Cascade(settings={"dim": 6, "T": 2}, backend="numpy").fit(*curved[:2])
    found = make(model)(torch.tensor(model.fields(curved[0])))
    np.testing.assert_allclose(found, model.transform(curved[0]), atol=1e-5)


def test_a_function_follows_its_fields_to_their_device_and_dtype(torch):
    function, fields = pickle.loads(pickle.dumps(MODEL.as_function(torch))), torch.tensor(X)
    assert function(fields.to("meta")).device.type == "meta"
    assert function(fields.bfloat16()).dtype == torch.bfloat16
