"""How much memory this process can have: the least that the machine and any limit allow."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PROCESS, CGROUPS = Path("/proc/self"), Path("/sys/fs/cgroup")


class Room(NamedTuple):
    size: int  # bytes
    source: str  # what sets it, as the words before that size in a message


def least_room() -> Room:
    import psutil

    limits = () if sys.platform == "win32" else _under_limits(_sizes_in_use())
    return min([Room(psutil.virtual_memory().total, "this machine has"), *limits])


def _under_limits(used: dict[str, int]) -> Iterator[Room]:
    import resource  # Windows has none

    process_limits = {"-v": (resource.RLIMIT_AS, "VmSize"), "-d": (resource.RLIMIT_DATA, "VmData")}
    for option, (which, counted) in process_limits.items():
        limit, _ = resource.getrlimit(which)
        if limit != resource.RLIM_INFINITY:
            left = max(0, limit - used.get(counted, 0))
            yield Room(left, f"this process's limit (ulimit {option}) leaves")
    for path in _cgroup_limit_files():
        if (text := _read(path)).isdigit():  # version 2 spells no limit as "max"
            left = max(0, int(text) - used.get("RssAnon", 0))  # cached files can be dropped
            yield Room(left, "the limit on this container or job (its cgroup) leaves")


def _sizes_in_use() -> dict[str, int]:
    """From lines such as "VmSize:  1024 kB"."""
    found = re.findall(r"^(\w+):\s+(\d+) kB$", _read(PROCESS / "status"), re.MULTILINE)
    return {name: 1024 * int(size) for name, size in found}


def _cgroup_limit_files() -> Iterator[Path]:
    """Of this process's group and each above it. A container may show only its own, at the top."""
    for line in _read(PROCESS / "cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:  # version 2
            top, name = CGROUPS, "memory.max"
        elif "memory" in controllers.split(","):
            top, name = CGROUPS / controllers, "memory.limit_in_bytes"
        else:
            continue
        own = Path(group.lstrip("/"))
        yield from (top / folder / name for folder in (own, *own.parents))


def _read(path: Path) -> str:
    """Empty if the system has no such file, or hides it."""
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""
