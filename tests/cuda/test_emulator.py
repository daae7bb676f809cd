"""The emulator catches planted faults. Without that, its other tests would prove little."""

import numpy as np
import pytest

from cascade_cupy import orbit, runtime, transit
from tests.cuda.emulator import LaunchError
from tests.cuda.stages import by_backend, exciter, reservoir, uniform

BARRIER = "__syncthreads();"


def run_orbit(cupy):
    rng = np.random.default_rng(0)
    return by_backend(cupy.backend(), reservoir(rng, 5, 3, 2), uniform(rng, 6, 32))


def run_conv_backward(cupy):
    rng, gpu = np.random.default_rng(0), cupy.backend()
    x, kernel = gpu.asarray(uniform(rng, 20, 1, 8)), gpu.asarray(uniform(rng, 1, 1, 4))
    return gpu.to_host(gpu.kernels.conv_backward(x, x, x, kernel, "none", False)[1])


def is_steady(cupy, run):
    forwards, cupy.backwards = run(cupy), not cupy.backwards
    return np.isfinite(forwards).all() and np.array_equal(forwards, run(cupy))


@pytest.mark.parametrize("run", [run_orbit, run_conv_backward])
def test_a_removed_barrier(cupy, run):
    assert is_steady(cupy, run)
    cupy.edit = lambda source: source.replace(BARRIER, "")
    assert not is_steady(cupy, run)


def test_a_barrier_that_some_threads_skip(cupy):
    cupy.edit = lambda source: source.replace(BARRIER, f"if (v) {BARRIER}")
    with pytest.raises(LaunchError, match="only some threads"):
        run_orbit(cupy)


@pytest.mark.parametrize(
    ("name", "python_type", "arrives_as"),
    [("int32", int, "long long"), ("float32", float, "double")],
)
def test_a_python_scalar(cupy, monkeypatch, name, python_type, arrives_as):
    monkeypatch.setattr(orbit, name, python_type)
    with pytest.raises(LaunchError, match=f"was given .*{arrives_as}"):
        run_orbit(cupy)


def test_a_strided_array(cupy, monkeypatch):
    monkeypatch.setattr(runtime.Runtime, "dense", lambda self, array: array)
    with pytest.raises(LaunchError, match="not contiguous"):
        run_orbit(cupy)


def test_a_write_past_an_array(cupy):
    cupy.edit = lambda source: source.replace("if (first + s < samples) rows", "rows")
    with pytest.raises(LaunchError, match="wrote outside"):
        run_orbit(cupy)


def test_a_write_past_shared_memory(cupy):
    cupy.edit = lambda source: source.replace("drive + N;", "drive + N + 1;")
    with pytest.raises(LaunchError, match="past its shared memory"):
        run_orbit(cupy)


def test_shared_memory_that_the_card_lacks_or_the_kernel_did_not_ask_for(cupy, rng, monkeypatch):
    stage, x = exciter(rng, 9, 8), uniform(rng, 1, 512)
    monkeypatch.setattr(transit, "place_for", lambda *_: transit.Place.SHARED)
    cupy.shared_bytes = 64 << 10
    with pytest.raises(LaunchError, match="this card has no"):
        by_backend(cupy.backend(), stage, x)
    monkeypatch.setattr(runtime, "PLAIN_SHARED_BYTES", 1 << 30)
    with pytest.raises(LaunchError, match="did not ask"):
        by_backend(cupy.backend(), stage, x)
