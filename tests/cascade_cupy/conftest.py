"""The tests in card/ need a GPU: a real one, or the one that test_on_host.py starts them with."""

import os
from importlib import metadata

import pytest

from cascade_ref.backends import why_unavailable

if why_unavailable("cupy") and not os.environ.get("REQUIRE_GPU"):
    collect_ignore = ["card"]


@pytest.fixture(scope="session")
def cuda_checks():
    """The extra of that name. It may be missing anywhere but in CI."""
    try:
        metadata.version("nvidia-cuda-nvrtc")
        found = metadata.version("cupy-cuda13x")
    except metadata.PackageNotFoundError:
        found = None
    if found != "14.3.0":
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop('this test needs: pip install ".[cuda-checks]"')
