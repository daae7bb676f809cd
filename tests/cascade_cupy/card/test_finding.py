"""What the user is told when a part is missing."""

import os
import sys

import cupy
import pytest

from cascade_cupy import backend, finding
from cascade_ref import BackendUnavailableError, Cascade
from cascade_ref.backends import get_backend
from tests.cascade_cupy.card.models import CONFIG, examples
from tests.cascade_cupy.card.stages import assert_close

OLD_DRIVER = 35  # cudaErrorInsufficientDriver


@pytest.fixture(autouse=True)
def nothing_found_yet(monkeypatch):
    monkeypatch.setattr(backend, "_working_backend", backend._working_backend.__wrapped__)


def failing(status):
    def call():
        raise cupy.cuda.runtime.CUDARuntimeError(status)

    return call


def assert_unavailable(message):
    with pytest.raises(BackendUnavailableError, match=message):
        Cascade(backend="cupy")
    assert get_backend("auto").name == "numpy"


def test_a_working_card_is_found_and_auto_takes_it():
    found = get_backend("auto", threads=3)
    assert (found.name, found.scheduler.threads) == ("cupy", 3)
    assert found.memory.is_resident(cupy.ones(2))


def test_no_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert_unavailable(r"CuPy is not installed.*\[cuda13\].*\[cuda12\]")


def test_no_driver(monkeypatch):
    monkeypatch.setattr(finding, "DRIVER_LIBRARY", "no-such-driver.so")
    assert_unavailable("no NVIDIA driver")


def test_an_old_driver(monkeypatch):
    monkeypatch.setattr(cupy.cuda.runtime, "getDeviceCount", failing(OLD_DRIVER))
    assert_unavailable("driver does not work with this CuPy")


@pytest.mark.parametrize("count", [lambda: 0, failing(finding.NO_DEVICE)])
def test_no_device(monkeypatch, count):
    monkeypatch.setattr(cupy.cuda.runtime, "getDeviceCount", count)
    assert_unavailable("no CUDA device")


def test_auto_says_why_it_leaves_a_card_that_cannot_compile(plant):
    plant("__global__", "__nowhere__")
    reason = r"(?s).*failed to compile.*sm_75.*\[cuda13\]"
    with pytest.warns(UserWarning, match=reason):
        assert_unavailable(reason)


def test_a_forked_child_moves_to_the_cpu_or_says_why_it_cannot(machine, monkeypatch):
    X, y = examples("values")
    model = Cascade(CONFIG).fit(X, y)
    features, parent = model.transform(X), os.getpid()
    assert model.backend == "cupy"
    monkeypatch.setattr(os, "getpid", lambda: parent + 1)
    machine.counts.launches.clear()
    assert_close(model.transform(X), features)
    assert not machine.counts.launches
    assert_unavailable("fork.*spawn")
    with pytest.raises(ValueError, match=r"forked.*spawn"):
        model.predict(X)
