"""Arrays of every kind and place, and the devices and streams that they come with."""

import threading

import cupy
import cupyx
import dask.array as da
import numpy as np
import pytest

from cascade_ref import Cascade, Readout, pack_images
from cascade_ref.sklearn import CascadeClassifier, CascadeRegressor, CascadeTransformer
from tests.cascade_cupy.card.models import CONFIG, RIDGE, examples
from tests.cascade_cupy.card.stages import assert_close


class ByDLPack:
    """Another library's array, as PyTorch and JAX offer theirs."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class ByInterface:
    """And as Numba does."""

    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


KINDS = [cupy.asarray, ByDLPack, ByInterface]


@pytest.fixture
def two_cards():
    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("this test needs two cards")


@pytest.mark.parametrize("backend", ["cupy", "numpy"])
@pytest.mark.parametrize("kind", KINDS)
def test_any_argument_may_be_on_the_card(kind, backend):
    def there(values):
        return kind(cupy.asarray(values))

    X, y = examples("classes")
    wanted = Cascade(CONFIG, backend=backend).partial_fit(X, y, classes=[0, 1, 2, 3])
    model = Cascade(CONFIG, backend=backend).partial_fit(
        there(X), there(y), classes=there([0, 1, 2, 3])
    )
    got = model.predict_proba(there(X))
    assert isinstance(got, cupy.ndarray if backend == "cupy" else np.ndarray)
    assert np.array_equal(cupy.asnumpy(got), cupy.asnumpy(wanted.predict_proba(cupy.asarray(X))))
    assert model.score(there(X), there(y)) == wanted.score(X, y)
    weights = wanted.readout.weights
    readout = Readout(wanted.readout.config, dim=5, backend=backend).initialise(there(weights))
    assert np.array_equal(readout.weights, weights)
    images = X.reshape(-1, 4, 8)
    assert np.array_equal(pack_images(there(images), dim=5), pack_images(images, dim=5))


@pytest.mark.parametrize(
    ("estimator", "kind"), [(CascadeClassifier, "classes"), (CascadeRegressor, "values")]
)
def test_the_estimators_take_gpu_arrays(estimator, kind):
    X, y = examples(kind)
    there = cupy.asarray(X), cupy.asarray(y)
    wanted, got = estimator(RIDGE).fit(X, y), estimator(RIDGE).fit(*there)
    assert np.array_equal(got.predict(there[0]), wanted.predict(X))
    assert got.score(*there) == wanted.score(X, y)
    features = CascadeTransformer(RIDGE).fit_transform(there[0])
    assert np.array_equal(features, wanted.model_.transform(X))


@pytest.mark.parametrize("dtype", [np.float64, np.int16, np.bool_])
def test_any_real_dtype_and_layout_is_read_and_left_alone(rng, dtype):
    X = rng.integers(0, 3, (32, 5)).astype(dtype)
    there = cupy.asarray(X)
    got = Cascade(CONFIG).transform(there.T)
    assert_close(got.get(), Cascade(CONFIG, backend="numpy").transform(X.T))
    assert np.array_equal(there.get(), X)


def test_bad_gpu_arrays_are_refused():
    model, (X, _) = Cascade(CONFIG), examples("values")
    with pytest.raises(ValueError, match="real numbers"):
        model.transform(cupy.asarray(X, np.complex64))
    with pytest.raises(ValueError, match="out must be"):
        model.transform(X, out=ByDLPack(cupy.asarray(X)))
    X[3, 4] = np.inf
    with pytest.raises(ValueError, match="row 3, column 4"):
        model.transform(cupy.asarray(X))


@pytest.mark.parametrize("backend", ["cupy", "numpy"])
def test_an_array_that_will_not_be_shared_gives_its_own_reason(backend):
    def refuse(**_):
        raise BufferError("use tensor.detach()")

    X = ByDLPack(cupy.zeros(32))
    X.__dlpack__ = refuse
    with pytest.raises(ValueError, match=r"GPU array cannot.*detach"):
        Cascade(CONFIG, backend=backend).transform(X)


def test_a_host_array_that_dlpack_cannot_describe_is_read_by_numpy():
    class Labels(list):
        def __dlpack_device__(self):
            raise TypeError("text has no DLPack type")

    X, y = examples("classes")
    assert Cascade(CONFIG).fit(X, Labels("abc"[k] for k in y)).classes.tolist() == ["a", "b", "c"]


def test_out_may_be_on_either_side():
    model, (X, _) = Cascade(CONFIG), examples("values")
    here, there = np.empty(X.shape, np.float32), cupy.empty(X.shape, np.float32)
    assert model.transform(cupy.asarray(X), out=here) is here
    assert model.transform(X, out=there) is there
    assert np.array_equal(there.get(), here)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_a_library_may_reuse_its_buffer_as_soon_as_the_call_returns(kind):
    model, (X, _) = Cascade(CONFIG), examples("values")
    wanted, buffer = model.transform(X), cupy.asarray(X)
    got = model.transform(kind(buffer))
    with cupy.cuda.Stream(non_blocking=True) as its_own:
        buffer.fill(0)
    its_own.synchronize()
    assert np.array_equal(got.get(), wanted)


def test_pinned_memory_may_be_reused_as_soon_as_the_call_returns():
    model, (X, _) = Cascade(CONFIG), examples("values")
    wanted, pinned, out = (
        model.transform(X),
        cupyx.empty_like_pinned(X),
        cupy.empty(X.shape, X.dtype),
    )
    pinned[...] = X
    model.transform(pinned, out=out)
    pinned[...] = 0
    assert np.array_equal(out.get(), wanted)


@pytest.mark.parametrize("config", [CONFIG, RIDGE], ids=["cnn", "ridge"])
def test_a_model_passes_from_stream_to_stream(config):
    X, y = examples("values")
    wanted = Cascade(config).partial_fit(X, y).partial_fit(X, y).predict(X)
    model = Cascade(config)
    for _ in range(2):
        with cupy.cuda.Stream(non_blocking=True):
            model.partial_fit(cupy.asarray(X) + 0, y)
    with cupy.cuda.Stream(non_blocking=True):
        assert np.array_equal(model.predict(cupy.asarray(X) + 0).get(), wanted)


@pytest.mark.parametrize("config", [CONFIG, RIDGE, RIDGE.replace(input="table")])
def test_a_model_follows_the_current_device(two_cards, config):
    X, y = examples("values", width=32 if config.input == "field" else 7)
    there = cupy.asarray(X)
    model = Cascade(config).fit(there, y)
    wanted = model.predict(X)
    for number in (1, 0):
        with cupy.cuda.Device(number):
            got = model.predict(there[::2])
        assert got.device.id == number
        assert_close(got.get(), wanted[::2])
    with cupy.cuda.Device(1):
        model.partial_fit(there, y)
        with pytest.raises(ValueError, match="device in use"):
            model.transform(X, out=there)


@pytest.mark.parametrize("config", [CONFIG, RIDGE, None], ids=["cnn", "ridge", "automatic"])
def test_only_the_calling_thread_touches_the_card(machine, config):
    X, y = examples("values", width=32 if config else 3)
    Cascade(config, threads=4).fit(X, y).predict(X)
    assert machine.counts.threads == {threading.current_thread()}


@pytest.mark.parametrize("backend", ["cupy", "numpy"])
def test_dask_arrays_of_cupy_blocks(backend):
    X, y = examples("classes")
    lazy_X, lazy_y = (da.from_array(a, 30).map_blocks(cupy.asarray) for a in (X, y))
    model = Cascade(RIDGE, backend=backend).fit(lazy_X, lazy_y)
    wanted = Cascade(RIDGE, backend="numpy").fit(X, y)
    got = model.predict_proba(lazy_X).compute()
    assert isinstance(got, cupy.ndarray if backend == "cupy" else np.ndarray)
    assert_close(cupy.asnumpy(got), wanted.predict_proba(X), 1e-3)
    assert model.score(lazy_X, lazy_y) == wanted.score(X, y)


def test_dasks_threads_use_the_callers_device(gpu, machine):
    X, y = examples("values")
    lazy_X = da.from_array(X, (20, -1))
    machine.counts.devices.clear()
    with cupy.cuda.Device(1):
        predicted = Cascade(RIDGE).fit(lazy_X, y).predict(lazy_X)
    assert_close(predicted.compute(), Cascade(RIDGE, backend="numpy").fit(X, y).predict(X), 1e-3)
    assert machine.counts.devices == {1}


@pytest.mark.parametrize("library", ["torch", "jax.numpy"])
def test_the_arrays_of_pytorch_and_jax_themselves(request, library):
    if "host_gpu" in request.fixturenames:
        pytest.skip("these libraries need a real card")
    xp, model, (X, _) = pytest.importorskip(library), Cascade(CONFIG), examples("values")
    got = model.transform(xp.from_dlpack(cupy.asarray(X)))
    assert np.array_equal(got.get(), model.transform(X))
