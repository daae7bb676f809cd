"""Faults of the original and of similar libraries. Those of one setting are in test_config."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from cascade_ref import Cascade, CascadeConfig, Conv, DivergenceError, NotFittedError, Pool, presets

CONFIG = CascadeConfig(dim=5).replace(readout={"epochs": 3})
THREE = CONFIG.replace(readout={"task": "classification", "num_outputs": 3})


@pytest.fixture
def x(rng):
    return rng.integers(-3, 4, (96, 32)).astype("f4")


@pytest.fixture
def y(x):
    return x[:, :3].argmax(axis=1)


def python(program, *arguments):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def test_the_default_config_learns(backend, rng):
    labels = np.arange(400) % 4
    fields = rng.normal(0, 0.3, (4, 512))[labels] + rng.normal(0, 0.5, (400, 512))
    model = Cascade(CascadeConfig().replace(readout={"epochs": 8}), backend=backend)
    assert model.fit(fields[:300], labels[:300]).score(fields[300:], labels[300:]) > 0.9


def test_dead_features_are_refused_with_the_gain_to_raise(x, y):
    faint = CONFIG.replace(exciter={"input_scaling": 1e-4, "weight_scaling": 1e-3})
    with pytest.raises(ValueError, match=r"raise .*exciter\.input_scaling"):
        Cascade(faint).fit(x, y)


def test_a_set_that_starts_with_equal_rows_is_not_dead(x, y):
    x[:90] = x[0]
    assert len(Cascade(CONFIG).fit(x, y).history) == 3


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e300])
def test_values_that_are_not_finite_are_refused_by_row(x, bad):
    fields, values = x.astype(float), x[:, 0] + np.float64(0.5)
    fields[41, 7] = values[23] = bad
    with pytest.raises(ValueError, match="row 41"):
        Cascade(CONFIG).transform(fields)
    with pytest.raises(ValueError, match="row 23"):
        Cascade(CONFIG).fit(x, values)


@pytest.mark.parametrize("label", [0.5, 2**32 + 1, -1, 3])
def test_a_class_index_must_be_one(x, y, label):
    with pytest.raises(ValueError, match="row 95"):
        Cascade(THREE).fit(x, [*y[:-1], label])


def test_a_huge_batch_is_one_batch(x, y):
    huge, exact = (
        Cascade(CONFIG.replace(readout={"batch_size": n})).fit(x, y) for n in (10**9, 96)
    )
    np.testing.assert_array_equal(huge.readout.weights, exact.readout.weights)


@pytest.mark.parametrize("optimiser", ["adam", "sgd"])
def test_divergence_names_the_rate_and_changes_nothing(backend, x, optimiser):
    config = CONFIG.replace(readout={"optimiser": optimiser, "task": "regression"})
    with pytest.raises(DivergenceError, match="learning rate"):
        Cascade(config.replace(readout={"lr_max": 30}), backend=backend).fit(x, x[:, 0])
    model = Cascade(config, backend=backend).fit(x, x[:, 0])
    before = model.readout.weights
    with pytest.raises(DivergenceError, match="learning rate"):
        model.partial_fit(x, x[:, 0], learning_rate=1e4)
    np.testing.assert_array_equal(model.readout.weights, before)


@pytest.mark.parametrize("config", [THREE, None])
def test_an_untrained_model_does_not_answer(x, config):
    with pytest.raises(NotFittedError, match="fit"):
        Cascade(config).predict(x)


@pytest.mark.parametrize("shape", [(2, 16), (64,), (1, 1, 32), ()])
def test_other_shapes_are_not_taken_for_fields(shape):
    with pytest.raises(ValueError, match=r"must equal N|shape"):
        Cascade(CONFIG).transform(np.ones(shape))


def test_a_failed_fit_changes_nothing_and_a_second_starts_afresh(x, y):
    def interrupt(epoch):
        raise KeyboardInterrupt

    model = Cascade(CONFIG).fit(x, y)
    before = model.readout.weights
    with pytest.raises(KeyboardInterrupt):
        model.fit(x, x[:, :5], callback=interrupt)
    np.testing.assert_array_equal(model.readout.weights, before)
    np.testing.assert_array_equal(model.fit(x, x[:, :5]).fit(x, y).readout.weights, before)


@pytest.mark.slow
def test_a_file_carries_its_config_to_another_process_and_backend(backend, x, y, tmp_path):
    config = CONFIG.replace(T=5, reservoir={"seed": 2**64 - 1, "history_depth": 2})
    model = Cascade(config, backend=backend).fit(x, y)
    model.save(tmp_path / "model")
    np.save(tmp_path / "x.npy", x)
    program = """
import sys, numpy as np, cascade_ref as c
model, x = c.Cascade.load(sys.argv[1] + "/model", "numpy"), np.load(sys.argv[1] + "/x.npy")
np.savez(sys.argv[1] + "/out", model.predict_proba(x), c.Cascade(model.config, backend=sys.argv[2]).transform(x))
"""  # noqa: E501
    with python(program, tmp_path, backend) as process:
        assert process.wait() == 0
    with np.load(tmp_path / "out.npz") as theirs:
        np.testing.assert_allclose(theirs["arr_0"], model.predict_proba(x), atol=1e-5)
        np.testing.assert_array_equal(theirs["arr_1"], model.transform(x))


def test_load_runs_nothing(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "pickle").write_bytes(pickle.dumps(Trap()))
    np.savez(tmp_path / "objects", header=np.array([Trap()]))
    for name in ("pickle", "objects.npz"):
        with pytest.raises(ValueError, match="not a usable"):
            Cascade.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
@pytest.mark.parametrize(
    "job",
    [
        "c.Cascade(config.replace(readout={'epochs': 10**9}), backend=name).fit(x, x)",
        "c.Cascade(config.replace(T=10**6, dim=12), backend=name).transform(np.ones((64, 4096)))",
    ],
    ids=["training", "one long kernel"],
)
def test_ctrl_c_stops_a_job_that_would_run_for_ages(backend, job):
    program = f"""
import os, signal, sys, threading, numpy as np, cascade_ref as c
signal.signal(signal.SIGINT, signal.default_int_handler)
name, config, x = sys.argv[1], c.CascadeConfig(dim=5), np.eye(32)
c.Cascade(config.replace(dim=12, T=1), backend=name).transform(np.ones((16, 4096)))
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    {job}
except KeyboardInterrupt:
    print("stopped")
"""
    with python(program, backend) as process:
        try:
            assert process.communicate(timeout=20)[0] == "stopped\n"
        finally:
            process.send_signal(signal.SIGKILL)


def test_the_global_random_state_is_untouched(x, y):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    Cascade(CONFIG).fit(x, y)
    Cascade().fit(x, y)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize("stages", ["cascade", "bypass"])
def test_every_kind_of_input_reads_alike_and_is_never_written(backend, x, tmp_path, stages):
    np.save(tmp_path / "x.npy", x)
    x.flags.writeable = False
    model = Cascade(CONFIG.replace(stages=stages), backend=backend)
    expected = model.transform(x)
    kinds = [x.astype(dtype) for dtype in ("f8", "f2", "i1", ">f4", object)]
    kinds += [np.asfortranarray(x), np.repeat(x, 2, axis=1)[:, ::2], x[::-1].copy()[::-1]]
    kinds += [np.load(tmp_path / "x.npy", mmap_mode="r"), x.tolist(), pd.DataFrame(x), x.copy()]
    for kind in kinds:
        found = model.transform(kind)
        np.testing.assert_array_equal(found, expected)
        found[:] = 9
        np.testing.assert_array_equal(np.asarray(kind), x)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["cnn", "ridge"])
def test_results_have_the_same_bits_on_any_number_of_threads(backend, rng, method):
    readout = {"epochs": 1, "batch_size": 150, "layers": [Conv(16), Pool()]}
    config = CascadeConfig(dim=8, T=2).replace(readout=readout).replace(readout={"method": method})
    fields, values = rng.normal(size=(600, 256)), rng.normal(size=(600, 300))
    results = []
    for threads in (1, 2, 5):
        with threadpool_limits(threads):
            before = threadpool_info()
            model = Cascade(config, backend=backend, threads=threads).fit(fields, values)
            results.append(model.readout.weights.tobytes() + model.predict(fields).tobytes())
            assert threadpool_info() == before
    assert len(set(results)) == 1


def test_threads_may_share_a_model(backend, x, y):
    model, many = Cascade(CONFIG, backend=backend).fit(x, y), np.tile(x, (50, 1))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(model.predict_proba, [many] * 8))
    assert {result.tobytes() for result in results} == {model.predict_proba(many).tobytes()}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_transform_fork_transform(backend, x):
    model, many = Cascade(CONFIG, backend=backend, threads=2), np.tile(x, (50, 1))
    expected = model.transform(many)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(model.transform(many), expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.slow
def test_working_memory_does_not_grow_with_the_samples(backend):
    model = Cascade(presets.SYNTH.replace(T=1, stages="orbit"), backend=backend)

    def peak(count):
        fields = np.broadcast_to(np.float32(1), (count, 128))
        out = np.empty_like(fields)
        tracemalloc.start()
        model.transform(fields, out=out)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    model.transform(np.ones((16, 128)))
    assert peak(300_000) < 1.3 * peak(70_000)


def test_a_readout_too_big_for_memory_is_refused_with_its_size(x):
    config = CONFIG.replace(readout={"layers": [Conv(65536), Conv(65536), Conv(65536)] * 20})
    with pytest.raises(ValueError, match=r"would need [\d,.]+ GB"):
        Cascade(config).fit(x, x)


def test_importing_the_library_imports_nothing_heavy():
    with python("import sys, cascade_ref, cascade_tools.cli; print(*sys.modules)") as process:
        loaded = set(process.communicate()[0].split())
    heavy = {"numba", "cupy", "scipy", "sklearn", "pandas", "dask", "matplotlib", "torch"}
    assert "cascade_ref" in loaded and not loaded & heavy
