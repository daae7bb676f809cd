"""What the user is told when a part is missing."""

import ctypes
import importlib.util
import os
import subprocess
import sys

import array_api_compat
import array_api_strict
import numpy as np
import pytest

from cascade_cupy import finding
from cascade_ref import Cascade, backends
from cascade_ref.backends import BackendUnavailableError, get_backend
from tests.cuda.models import RIDGE, examples
from tests.cuda.stages import assert_close


class CudaError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"status {status}")
        self.status = status


def raising(error):
    def call(*_):
        raise error

    return call


@pytest.fixture
def machine(cupy, monkeypatch):
    """An emulated machine with CuPy, a driver and a card, for a test to take something from."""
    cupy.__spec__ = importlib.util.spec_from_loader("cupy", None)
    cupy.cuda.runtime.CUDARuntimeError = CudaError
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setattr(finding, "DRIVER_LIBRARY", None)  # this program: it always loads
    monkeypatch.setitem(sys.modules, "array_api_compat.cupy", array_api_strict)
    monkeypatch.setitem(vars(array_api_compat), "cupy", array_api_strict)
    monkeypatch.setattr(finding, "_started_in", set())
    # A real GPU may have been found and remembered already.
    monkeypatch.setattr(backends, "_working_cupy", backends._working_cupy.__wrapped__)
    return cupy


def assert_unavailable(message):
    with pytest.raises(BackendUnavailableError, match=message):
        Cascade(backend="cupy")
    assert get_backend("auto").name in ("numba", "numpy")


def test_a_working_card_is_found_and_auto_takes_it(machine):
    backend = get_backend("auto", threads=3)
    assert (backend.name, backend.threads, backend.device) == ("cupy", 3, machine.cuda.Device())
    assert backend.is_local(backend.asarray(np.ones(2)))


def test_no_cupy(machine, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert_unavailable(r"CuPy is not installed.*\[cuda13\].*\[cuda12\]")


def test_no_driver(machine, monkeypatch):
    monkeypatch.setattr(finding, "DRIVER_LIBRARY", "no-such-driver.so")
    assert_unavailable("no NVIDIA driver")


def test_an_old_driver(machine):
    machine.cuda.runtime.getDeviceCount = raising(CudaError(35))
    assert_unavailable("driver does not work with this CuPy.*status 35")


@pytest.mark.parametrize("count", [lambda: 0, raising(CudaError(100))])
def test_no_device(machine, count):
    machine.cuda.runtime.getDeviceCount = count
    assert_unavailable("no CUDA device")


def test_no_toolkit(machine):
    machine.edit = raising(RuntimeError("libnvrtc.so is missing"))
    assert_unavailable(r"libnvrtc.so is missing.*\[cuda13\]")


def test_a_forked_child_moves_to_the_cpu_or_says_why_it_cannot(machine, monkeypatch):
    X, y = examples("values")
    model = Cascade(RIDGE).fit(X, y)
    features, _, parent = model.transform(X), model.predict(X), os.getpid()
    assert model.backend == "cupy"
    monkeypatch.setattr(os, "getpid", lambda: parent + 1)
    monkeypatch.setitem(backends._LOADERS, "numba", backends._numpy)  # nothing to compile
    machine.launches.clear()
    assert_close(model.transform(X), features)
    assert not machine.launches
    assert_unavailable("fork.*spawn")
    with pytest.raises(ValueError, match=r"forked.*spawn"):
        model.predict(X)


def test_without_a_driver_auto_is_silent_and_never_imports_cupy():
    try:
        ctypes.CDLL(finding.DRIVER_LIBRARY)
    except OSError:
        pass
    else:
        pytest.skip("this machine has a driver")
    code = (
        f"import sys; sys.path = {sys.path}; from cascade_ref.backends import why_unavailable; "
        "assert why_unavailable('cupy') and 'cupy' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert done.stdout + done.stderr == b""
