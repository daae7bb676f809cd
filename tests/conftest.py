import importlib
import os
import re

import numpy as np
import pytest

from cascade_ref.backends import lookup, why_unavailable

SLOW_MODULE = re.compile(r"^pytestmark = \[?\s*pytest\.mark\.slow", re.MULTILINE)
CPU_BACKENDS = ["numpy", pytest.param("numba", marks=pytest.mark.slow)]


def is_quick(config):
    return config.getoption("markexpr") == "not slow"


def pytest_configure(config):
    """The quick tests compile no kernels, which takes half a minute, so there "auto" is NumPy."""
    if is_quick(config):
        lookup._failed.update(["cupy", "numba"])


def pytest_ignore_collect(collection_path, config):
    """Nor do they import the slow modules, some of which load PyTorch, JAX or CuPy."""
    if is_quick(config) and collection_path.suffix == ".py":
        return bool(SLOW_MODULE.search(collection_path.read_text(encoding="utf-8"))) or None
    return None


@pytest.fixture(params=["cupy"] if os.environ.get("REQUIRE_GPU") else CPU_BACKENDS)
def backend(request):
    """The name of each CPU backend, or in a run for the GPU, of that one."""
    if reason := why_unavailable(request.param):
        pytest.skip(reason)
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def oracle():
    """Import one of the original's wheels. They may be missing anywhere but in CI."""
    return importlib.import_module if os.environ.get("CI") == "true" else pytest.importorskip


@pytest.fixture
def curved():
    """150 rows of 5 columns, values that no line fits, and three text labels."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(150, 5))
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 2]) + 0.1 * rng.normal(size=150)
    return X, y, np.array(["low", "mid", "high"])[np.digitize(y, [-0.5, 0.5])]
