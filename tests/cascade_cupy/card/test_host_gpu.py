"""The host GPU catches planted faults. Without that, its other tests would prove little."""

import cupy
import numpy as np
import pytest

from cascade_cupy import conv, launching, orbit, run, transit
from cascade_ref.base.errors import KernelError
from tests.cascade_cupy.card.stages import assert_close, exciter, reservoir, uniform

BARRIER = "__syncthreads();"
CudaError = cupy.cuda.runtime.CUDARuntimeError


def run_orbit():
    rng = np.random.default_rng(0)
    return orbit.orbit(reservoir(rng, 6, 3, 2), True)(cupy.asarray(uniform(rng, 6, 64))).get()


def run_through_time():
    rng = np.random.default_rng(0)
    advance = run.run(reservoir(rng, 6, 3, 1), True)
    return advance(cupy.asarray(uniform(rng, 3, 2, 64)), cupy.zeros((2, 3, 64)))[0].get()


def run_conv_backward():
    rng = np.random.default_rng(0)
    x, kernel = cupy.asarray(uniform(rng, 20, 1, 8)), cupy.asarray(uniform(rng, 1, 1, 4))
    return conv.conv_backward(x, x, x, kernel, "none", False)[1].get()


def run_transit(dim, subcube):
    rng = np.random.default_rng(0)
    stage = exciter(rng, dim, subcube)
    stage = type(stage)(cupy.asarray(stage.weights), 1.0, subcube)
    return transit.transit(stage)(cupy.asarray(uniform(rng, 1, 1 << dim))).get()


@pytest.mark.parametrize(
    ("job", "after_it"),
    [
        (run_orbit, ""),
        (run_conv_backward, ""),
        (run_through_time, "\n        vertex.step(drive, states, t"),
        (run_through_time, "  // every thread"),
    ],
)
def test_the_removal_of_any_one_barrier(machine, plant, job, after_it):
    def is_steady():
        first, machine.settings.backwards = job(), not machine.settings.backwards
        return np.isfinite(first).all() and np.array_equal(first, job())

    assert is_steady()
    plant(BARRIER + after_it, after_it)
    assert not is_steady()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (BARRIER, f"if (v) {BARRIER}", "only some threads"),
        ("if (first + s < samples) rows", "rows", "reached outside"),
        ("first + s < samples ? rows", "first + s <= samples ? rows", "reached outside"),
        ("drive + N;", "drive + N + 1;", "reached outside"),
        ("(Quad*)shared", "(Quad*)(shared + 1)", "misaligned"),
    ],
    ids=["skipped barrier", "write past array", "read past array", "past shared", "misaligned"],
)
def test_a_fault_in_a_kernel(plant, old, new, message):
    plant(old, new)
    with pytest.raises(CudaError, match=message):
        run_orbit()


def test_a_shuffle_that_a_lane_skips(plant):
    plant("if (group >= groups) return;", "if (group >= groups || start == 3) return;")
    with pytest.raises(CudaError, match="lane that was not there"):
        run_transit(5, 1)


def test_memory_that_was_never_written_is_nan(plant):
    plant("states[v] = splat(table[INITIAL * N + v]);", "")
    assert np.isnan(run_orbit()).all()
    assert np.isnan(cupy.empty(3).get()).all()


@pytest.mark.parametrize(("name", "python_type"), [("int32", int), ("float32", float)])
def test_a_python_scalar(machine, monkeypatch, name, python_type):
    monkeypatch.setattr(orbit, name, python_type)
    with pytest.raises(AssertionError, match=r"was given"):
        run_orbit()


@pytest.mark.parametrize("spoil", [lambda x: x[::-1], lambda x: x.astype(float), cupy.asnumpy])
def test_an_array_that_is_strided_or_double_or_on_the_host(machine, monkeypatch, spoil):
    monkeypatch.setattr(orbit, "dense", spoil)
    with pytest.raises(AssertionError, match="was given ndarray"):
        run_orbit()


def test_shared_memory_that_the_card_lacks_or_the_kernel_did_not_ask_for(
    machine, plant, monkeypatch
):
    plant("", "")
    monkeypatch.setattr(transit, "faces_fit", lambda *_: True)
    machine.settings.shared_bytes = 64 << 10
    with pytest.raises(KernelError, match="this card has no"):
        run_transit(9, 8)
    monkeypatch.setattr(launching, "PLAIN_SHARED_BYTES", 1 << 30)
    with pytest.raises(KernelError, match="did not ask"):
        run_transit(9, 8)


def test_a_stream_that_nobody_waits_for_has_not_run(machine):
    x = cupy.zeros(3, np.float32)
    assert not x.get().any()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x += 1
    assert not x.get().any()
    stream.synchronize()
    assert x.get().all()


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x: xp.tanh(3 * x) + xp.exp(x),
        lambda xp, x: xp.log(abs(x).astype(float)) ** 3,
        lambda xp, x: (1000 * x).astype(np.int64) // 7 % 5,
        lambda xp, x: x.argmax(axis=1) + x.sum(axis=0)[:40],
        lambda xp, x: x[x > 0.5].cumsum(),
        lambda xp, x: x.T[::2] @ x,
    ],
)
def test_cupys_own_kernels_give_numpys_results(rng, function):
    x = uniform(rng, 40, 50)
    assert_close(function(cupy, cupy.asarray(x)).get(), function(np, x))
