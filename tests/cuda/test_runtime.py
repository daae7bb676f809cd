"""Waits, transfers, memory, devices and foreign arrays, as the emulated card counts them."""

import threading

import numpy as np
import pytest

from cascade_ref import Cascade, backend, presets, ridge_statistics
from tests.cuda.fake_cupy import DEVICES, FakeCupy
from tests.cuda.models import CONFIG, DEEP, RIDGE, examples
from tests.cuda.stages import assert_close


class Foreign:
    """Another library's array on a GPU: it offers nothing but DLPack."""

    def __init__(self, values, device=0):
        self.__dlpack__ = values.__dlpack__
        self.__dlpack_device__ = lambda: (2, device)


def each_epoch(cupy, monkeypatch, config, X, y):
    """The (waits, uploads, launches of our kernels) of every epoch but the first."""

    def waiting(convert):
        def call(array):
            cupy.waits += 1
            return convert(array)

        return call

    for name in ("__bool__", "__float__", "__int__", "__index__"):
        monkeypatch.setattr(cupy.ndarray, name, waiting(getattr(cupy.ndarray, name)))
    counts = []
    Cascade(config, backend=cupy.backend()).fit(
        X, y, callback=lambda _: counts.append((cupy.waits, cupy.uploads, cupy.launches.total()))
    )
    return np.diff(counts, axis=0).tolist()


def test_an_epoch_has_one_wait_and_seven_kernels_a_step(cupy, monkeypatch):
    config = CONFIG.replace(readout=CONFIG.readout.replace(layers=presets.RAMAN.readout.layers))
    # The uploads are the row numbers to train on and to score. Five steps, and a conv to score.
    assert each_epoch(cupy, monkeypatch, config, *examples("values")) == [[1, 2, 5 * 7 + 1]] * 2


@pytest.mark.parametrize("free_bytes", [1 << 32, 15_000])
def test_one_wait_an_epoch_for_any_stack_resident_or_not(cupy, monkeypatch, free_bytes):
    cupy.free_bytes = free_bytes
    epochs = each_epoch(cupy, monkeypatch, DEEP, *examples("classes"))
    assert [waits for waits, *_ in epochs] == [1, 1]


@pytest.mark.parametrize("config", [CONFIG, RIDGE], ids=["cnn", "ridge"])
def test_a_set_larger_than_device_memory_goes_through_in_chunks(cupy, monkeypatch, config):
    monkeypatch.setattr(ridge_statistics, "KEPT_ROWS", 64)  # ridge needs room for these at once
    X, y = examples("values", count=300)
    small = FakeCupy(free_bytes=X.nbytes - 1)
    whole, chunked = (Cascade(config, backend=c.backend()).fit(X, y) for c in (cupy, small))
    assert np.array_equal(chunked.transform(X), whole.transform(X))
    assert_close(chunked.predict(X), whole.predict(X))
    assert small.launches["walk"] > 10 * cupy.launches["walk"]


def test_free_memory_counts_the_pool_and_its_limit(cupy):
    gpu, cupy.free_bytes = cupy.backend().gpu, 1000
    cupy.pool.free_bytes, cupy.pool.used_bytes = lambda: 200, lambda: 300
    assert gpu.free_bytes() == 1200
    cupy.pool.get_limit = lambda: 700
    assert gpu.free_bytes() == 400


@pytest.mark.parametrize("config", [CONFIG, RIDGE, RIDGE.replace(input="table")])
def test_a_model_follows_the_current_device(cupy, config):
    X, y = examples("values", width=32 if config.input == "field" else 7)
    there = cupy.asarray(X)
    model = Cascade(config, backend=cupy.backend()).fit(there, y)
    wanted = model.predict(X)
    for number in (1, 0):
        cupy.use(number)
        got = model.predict(there)
        assert got.device == DEVICES[number]
        assert np.array_equal(cupy.asnumpy(got), wanted)
    cupy.use(1)
    model.partial_fit(there, y)
    with pytest.raises(ValueError, match="device in use"):
        model.transform(X, out=there)


@pytest.mark.parametrize("config", [CONFIG, RIDGE, None], ids=["cnn", "ridge", "automatic"])
def test_only_the_calling_thread_touches_the_device(cupy, monkeypatch, config):
    monkeypatch.setattr(backend, "SLOW_WORK", 0)
    callers, new = set(), cupy.ndarray._new

    def noting(*arguments, **keywords):
        callers.add(threading.current_thread())
        return new(*arguments, **keywords)

    monkeypatch.setattr(cupy.ndarray, "_new", staticmethod(noting))
    X, y = examples("values")
    Cascade(config, backend=cupy.backend(threads=4)).fit(X, y).predict(X)
    assert callers == {threading.current_thread()}


def test_foreign_gpu_arrays_come_in_through_dlpack(cupy):
    X, y = examples("classes")
    model = Cascade(CONFIG, backend=cupy.backend()).fit(Foreign(X), Foreign(y))
    got = model.predict(Foreign(X, device=1))
    assert got.device == DEVICES[0]
    assert np.array_equal(cupy.asnumpy(got), model.predict(X))
    with pytest.raises(ValueError, match="out must be"):
        model.transform(X, out=Foreign(X))


def test_an_array_that_will_not_be_shared_gives_its_own_reason(cupy):
    def refuse(**_):
        raise BufferError("use tensor.detach()")

    X = Foreign(np.zeros(32))
    X.__dlpack__ = refuse
    with pytest.raises(ValueError, match=r"DLPack.*detach"):
        Cascade(CONFIG, backend=cupy.backend()).transform(X)


def test_a_host_array_that_dlpack_cannot_describe_is_read_by_numpy(cupy):
    class Labels(list):
        def __dlpack_device__(self):
            raise TypeError("text has no DLPack type")

    X, y = examples("classes")
    model = Cascade(RIDGE, backend=cupy.backend()).fit(X, Labels("abc"[k] for k in y))
    assert model.classes.tolist() == ["a", "b", "c"]
