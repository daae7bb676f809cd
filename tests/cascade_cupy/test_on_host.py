"""Tests run on the host GPU, each group in a process of its own so that no other test meets it."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PLUGIN = "tests.cascade_cupy.host_gpu.plugin"

# In these, "auto" and the `backend` fixture both give the GPU backend.
GROUPS = {
    "backend": ["cascade_cupy/card"],
    "library": [
        "model/test_cascade.py",
        "readout",
        "compat",
        "stored",
        "data/test_table_intake.py",
    ],
    "the rest": ["test_sklearn.py", "commands", "series", "data/test_dask_rows.py"],
}
LEFT_OUT = [
    # They start processes, which have no host GPU.
    "another_process",
    "ctrl_c",
    "fork",
    "processes_give_what",
    "a_cluster_gives",
    "parallel_cross_validation",
    # They measure the host's memory against the CPU's chunks.
    "memory_does_not_grow",
    # The host GPU would take too long.
    "same_bits_on_any_number_of_threads",
    "follows_lorenz",
    "resonant_spring",
    "recordings_with_gaps",
    "generate_goes_on",
    "has_no_ceiling",
    "gives_other_reservoirs",
    "identify_and_predict",
    "chooses_settings_that_learn",
    "from_rest_are_not_wild",
    "same_model_on_two_threads",
    "trend_is_followed_beyond",
    "readonly_memmap",  # repeats of scikit-learn's longest checks
]


@pytest.mark.skipif(sys.platform != "linux", reason="the host GPU needs Linux")
@pytest.mark.parametrize("group", GROUPS)
def test_on_the_host_gpu(cuda_checks, group):
    command = [sys.executable, "-m", "pytest", "-q", "-p", PLUGIN]
    command += [f"tests/{path}" for path in GROUPS[group]]
    if group != "backend":
        command += ["-k", f"not ({' or '.join(LEFT_OUT)})"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr[-5_000:]
    assert PLUGIN not in sys.modules
