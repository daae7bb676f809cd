import os
import shutil

import pytest

from cascade_ref.backends import get_backend, why_unavailable
from tests.cuda.fake_cupy import FakeCupy


@pytest.fixture(scope="session")
def compiler():
    if shutil.which("g++") is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("g++ is not installed")


@pytest.fixture
def cupy(compiler):
    """An emulated card. Tests may change its limits."""
    return FakeCupy()


@pytest.fixture(scope="session")
def real_gpu():
    if reason := why_unavailable("cupy"):
        (pytest.fail if os.environ.get("REQUIRE_GPU") else pytest.skip)(reason)
    return get_backend("cupy")


@pytest.fixture(params=["emulated", "real"])
def gpu(request):
    """The backend on an emulated card, and on a real one if there is one."""
    if request.param == "real":
        return request.getfixturevalue("real_gpu")
    return request.getfixturevalue("cupy").backend()
