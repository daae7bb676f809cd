"""Tests run on the host GPU, each group in a process of its own so that no other test meets it."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HOST_GPU = "tests.cascade_cupy.host_gpu"
GROUPS = {
    "backend": ["tests/cascade_cupy/card"],
}


@pytest.mark.skipif(sys.platform != "linux", reason="the host GPU needs Linux")
@pytest.mark.parametrize("group", GROUPS)
def test_on_the_host_gpu(cuda_checks, group):
    command = [sys.executable, "-m", "pytest", "-q", "-p", f"{HOST_GPU}.plugin", *GROUPS[group]]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr[-5_000:]
    assert f"{HOST_GPU}.plugin" not in sys.modules
