import re
import subprocess
import sys
from types import SimpleNamespace

import pytest

from cascade_ref import Cascade
from cascade_ref.base import checks, memory_limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the limits are Linux's")
MB = 10**6
NO_LIMIT = 2**63 - 4096  # as version 1 spells it

UNDER_ULIMIT = """
import resource, numpy
from cascade_ref.base.checks import require_memory
resource.setrlimit(resource.{}, (2 * 10**9, resource.RLIM_INFINITY))
require_memory(10**9, "the first")
held = numpy.empty(10**9, "u1")
require_memory(10**9, "the second")
"""


@pytest.mark.slow
@pytest.mark.parametrize(("limit", "option"), [("RLIMIT_AS", "-v"), ("RLIMIT_DATA", "-d")])
def test_a_process_limit_counts_what_is_in_use(limit, option, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # each thread reserves memory
    command = [sys.executable, "-c", UNDER_ULIMIT.format(limit)]
    error = subprocess.run(command, capture_output=True, text=True).stderr
    assert re.search(rf"the second would need 1.0 GB .*ulimit {option}\) leaves \d+ MB", error)


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Write the files of a system on which this process holds 102 MB."""
    monkeypatch.setattr(memory_limits, "PROCESS", tmp_path)
    monkeypatch.setattr(memory_limits, "CGROUPS", tmp_path)

    def write(files):
        for name, text in {"status": "Name:\t9 kB x\nRssAnon:\t  100000 kB", **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


@pytest.mark.parametrize(
    "files",
    [
        {"cgroup": "0::/", "memory.max": 500 * MB},
        {"cgroup": "0::/job/step", "job/memory.max": 500 * MB, "job/step/memory.max": "max"},
        {"cgroup": "4:memory:/docker/id\n1:cpu:/\n0::/", "memory/memory.limit_in_bytes": 500 * MB},
        {
            "cgroup": "4:memory:/a:b",
            "memory/memory.limit_in_bytes": NO_LIMIT,
            "memory/a:b/memory.limit_in_bytes": 500 * MB,
        },
    ],
    ids=["2, container", "2, a group above", "1, container", "1, own group"],
)
def test_a_cgroup_limit_is_seen(system, files):
    system(files)
    checks.require_memory(390 * MB, "this")
    with pytest.raises(ValueError, match=r"need 400 MB .* container .* leaves 398 MB"):
        checks.require_memory(400 * MB, "this")


@pytest.mark.parametrize("files", [{}, {"cgroup": "0::/", "memory.max": "max"}])
def test_with_no_limit_the_machine_is_the_limit(system, files):
    system(files)
    with pytest.raises(ValueError, match="this machine has"):
        checks.require_memory(2**60, "this")


def test_a_small_job_reads_no_limits(monkeypatch):
    monkeypatch.setattr(checks, "least_room", lambda: pytest.fail("the limits were read"))
    checks.require_memory(MB, "this")


def test_a_label_for_every_row_is_refused_before_the_search(rng, monkeypatch):
    room = SimpleNamespace(size=4 * 10**9, source="there is")
    monkeypatch.setattr(checks, "least_room", lambda: room)
    with pytest.raises(ValueError, match="30,000 classes would need"):
        Cascade().fit(rng.normal(size=(30_000, 3)), [f"c{k}" for k in range(30_000)])
