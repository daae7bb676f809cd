"""A pytest plugin that gives its process two cards, as soon as it is imported."""

import os
import sys
from pathlib import Path

import pytest
from cuda.bindings import cydriver, cyruntime
from nvmath.bindings import cycublas, cycusolverDn

from cascade_cupy import finding

from . import cuda_api, entry_points, libraries
from .machine import MACHINE, Counts, Settings

assert "cupy" not in sys.modules, "CuPy has already taken its entry points"
os.environ.update(
    REQUIRE_GPU="1",  # its tests may not be skipped
    CUPY_CACHE_DIR=str(Path(__file__).parents[3] / ".pytest_cache" / "host_gpu"),
    CUPY_COMPILE_WITH_PTX="1",
    CUPY_ACCELERATORS="cub",
    CUPY_CI="1",  # do not insist on cuBLAS's and cuSOLVER's own files
    CUDA_VISIBLE_DEVICES="",  # keep CuPy's precompiled code off any real card
)
for bindings in (cyruntime, cydriver):
    entry_points.replace(bindings, cuda_api.FUNCTIONS)
for bindings in (cycublas, cycusolverDn):
    entry_points.replace(bindings, libraries.FUNCTIONS)
finding.DRIVER_LIBRARY = None  # this program, which always loads

from . import allocator, arguments, precompiled  # noqa: E402  (these import CuPy)

allocator.install()
arguments.install()
precompiled.install()


@pytest.fixture(autouse=True)
def host_gpu():
    """The Machine, with its settings and counts afresh. No work may be left to fail unseen."""
    MACHINE.settings, MACHINE.counts, MACHINE.device = Settings(), Counts(), 0
    yield MACHINE
    MACHINE.wait_for_all()
