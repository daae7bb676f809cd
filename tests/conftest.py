import importlib
import os

import numpy as np
import pytest

from cascade_ref.backends import why_unavailable


@pytest.fixture(params=["cupy"] if os.environ.get("REQUIRE_GPU") else ["numpy", "numba"])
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
