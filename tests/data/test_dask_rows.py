"""Memory maps and Dask arrays."""

import os
import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

from cascade_ref import Cascade, CascadeConfig, Readout
from cascade_ref.data.columns.coder import NUMBER_ROWS
from cascade_ref.sklearn import CascadeRegressor

pytestmark = pytest.mark.slow

SMALL = {"dim": 7}


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    http = {
        "dashboard": False,
        "dashboard_address": "127.0.0.1:0",
    }  # a scheduler always serves HTTP
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs=http, **options) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def table(rng):
    X = rng.normal(size=(5000, 4))
    return X, X[:, 0] * X[:, 1] + 0.1 * rng.normal(size=5000)


def never(*arguments, **options):
    raise AssertionError("the array was computed")


def on_workers_alone(array):
    here = os.getpid()

    def check(block):
        assert os.getpid() != here
        return block

    return array.map_blocks(check, meta=array._meta)


@pytest.mark.parametrize("labels", [False, True])
def test_a_cluster_gives_the_single_process_result(cluster, table, labels):
    X, y = table
    y = np.where(y > 0, "up", "down") if labels else np.c_[y, X[:, 2]]
    local = Cascade(settings=SMALL).fit(X, y)
    lazy_x = on_workers_alone(da.from_array(X, chunks=((1700, 0, 300, 3000), 3)))
    lazy_y = da.from_array(y, chunks=1100)
    with dask.config.set(scheduler=cluster):
        model = Cascade(settings=SMALL).fit(lazy_x, lazy_y)
        features, predicted = dask.compute(model.transform(lazy_x), model.predict(lazy_x))
        assert model.score(lazy_x, lazy_y) == pytest.approx(local.score(X, y), abs=1e-6)
        if labels:
            found = model.predict_proba(lazy_x).compute()
            np.testing.assert_allclose(found, local.predict_proba(X), atol=1e-4)
            np.testing.assert_array_equal(predicted, local.predict(X))
        else:
            np.testing.assert_allclose(predicted, local.predict(X), atol=1e-4)
    assert model.config == local.config
    np.testing.assert_allclose(features, local.transform(X), atol=1e-5)


def test_a_fit_brings_back_a_sample_and_never_the_whole(table):
    sizes = []

    def scheduler(graph, keys, **options):
        results = dask.get(graph, keys)
        sizes.extend(len(r) for r in dask.core.flatten(results) if isinstance(r, np.ndarray))
        return results

    with dask.config.set(scheduler=scheduler):
        Cascade(settings=SMALL).fit(*(da.from_array(a, chunks=900) for a in table))
    assert 0 < sum(sizes) < NUMBER_ROWS + 10 < len(table[0])


def test_results_are_lazy_and_keep_the_model_as_it_was(curved):
    X, y, labels = curved
    model = Cascade().fit(X, y)
    expected = model.predict(X)
    with dask.config.set(scheduler=never):
        result = model.predict(da.from_array(X, chunks=40))
        assert model.transform(da.zeros((10**7, 5))).shape == (10**7, model.config.N)
    model.fit(X, labels)
    np.testing.assert_allclose(result.compute(), expected, atol=1e-4)


def test_a_bad_value_is_named_by_its_row_in_the_whole(curved):
    X, y, _ = curved
    model, bad = Cascade().fit(X, y), X.copy()
    bad[123, 2] = np.inf
    bad = da.from_array(bad, chunks=50)
    for call in (lambda: model.predict(bad).compute(), lambda: model.fit(bad, y)):
        with pytest.raises(ValueError, match="row 123, column 2"):
            call()


def test_what_would_compute_the_whole_is_refused():
    X, y = da.ones((64, 32), chunks=16), np.arange(64.0)
    fields = Cascade(CascadeConfig(dim=5))
    calls = {
        "a CNN trains": lambda: fields.fit(X, y),
        "takes no Dask arrays": lambda: Readout(dim=5).fit(X, y),
        "give it to a Cascade": lambda: CascadeRegressor().fit(X, y),
        "compute_chunk_sizes": lambda: fields.transform(X[X[:, 0] > 0]),
        "dask.array.store": lambda: fields.transform(X, out=np.empty((64, 32))),
        "must be a Dask array": lambda: fields.transform(dask.delayed(np.ones)((2, 32))),
        "must equal N": lambda: fields.transform(X[:, :5]),
    }
    with dask.config.set(scheduler=never):
        for message, call in calls.items():
            with pytest.raises(ValueError, match=message):
                call()


def test_memory_maps_stream(tmp_path, rng, monkeypatch):
    monkeypatch.setattr("cascade_ref.backends.scheduler.CHUNK_VALUES", 1 << 16)
    X, y, out = (
        np.lib.format.open_memmap(tmp_path / f"{name}.npy", "w+", np.float32, (100_000, 32))
        for name in ("X", "y", "out")
    )
    X[:] = y[:] = rng.normal(size=X.shape)
    settings = {"input": "table", "table": {"constants": 0}, "readout": {"method": "ridge"}}
    on_the_cpu = {"backend": "numpy", "threads": 1}  # a GPU sizes its own chunks
    model = Cascade(CascadeConfig(dim=5, stages="bypass"), settings=settings, **on_the_cpu)
    classifier = Cascade(model.config, **on_the_cpu).fit(X[:5000], X[:5000].argmax(axis=1))

    def peak(call, count):
        tracemalloc.start()
        try:
            call(slice(count))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    for call in (
        lambda part: model.fit(X[part], y[part]),
        lambda part: model.score(X[part], y[part]),
        lambda part: model.transform(X[part], out=out[part]),
        lambda part: classifier.predict(X[part]),
    ):
        assert peak(call, 100_000) - peak(call, 10_000) < X.nbytes / 10
    assert model.score(X, y) > 0.999
    np.testing.assert_array_equal(out[-20:], model.transform(X[-20:]))
