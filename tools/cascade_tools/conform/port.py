"""Running a case on any executable: `COMMAND INPUT_FOLDER OUTPUT_FOLDER`."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import numpy as np

from .manifest import VERSION, Case, read_numbers
from .verdict import Result, judge, judge_rejection

# The last two are sysexits.h's EX_DATAERR and EX_UNAVAILABLE. No runtime ends a crash with them.
DONE, REJECTED, UNSUPPORTED = 0, 65, 69
TIMEOUT = 60.0  # seconds a case
MAX_HEADER, SHOWN_BYTES = 1 << 16, 400


def check_port(case: Case, command: Sequence[str], timeout: float = TIMEOUT) -> Result:
    """Run one case on an executable, and judge it."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
        given, made = Path(scratch, "in"), Path(scratch, "out")
        write_inputs(case, given)
        made.mkdir()
        status = _run([*command, str(given), str(made)], log, timeout)
        if status == DONE:
            return _judge_files(case, made)
        message = _last_words(log)
    if status == REJECTED:
        return judge_rejection(case, message)
    if status == UNSUPPORTED:
        return Result.of(case, "unsupported")
    if status is None:
        reason = f"timed out after {timeout:g} s"
    else:
        reason = f"crashed with {'signal' if status < 0 else 'exit status'} {abs(status)}"
    return Result.of(case, "failed", f"{reason}: {message}" if message else reason)


def write_inputs(case: Case, folder: Path) -> None:
    """All that a port sees. Even the id stays out, since it tells which cases to reject."""
    folder.mkdir(parents=True, exist_ok=True)
    request = {"version": VERSION, "stage": case.stage, "config": case.config}
    (folder / "case.json").write_text(json.dumps(request, indent=1) + "\n")
    for name, array in case.inputs.items():
        np.save(folder / f"{name}.npy", array)


def _run(command: list[str], log: IO[bytes], timeout: float) -> int | None:
    """The exit status, or None after a time-out. Whatever the port started ends with it."""
    try:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
    except OSError as error:
        raise OSError(f"cannot run the port {command[0]}: {error.strerror}") from error
    try:
        return process.wait(timeout)
    except subprocess.TimeoutExpired:
        return None
    finally:
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()


def _judge_files(case: Case, folder: Path) -> Result:
    try:
        outputs = {
            name: read_numbers(folder / f"{name}.npy", MAX_HEADER + 8 * values.size)
            for name, (values, _) in case.expected.items()
        }
    except ValueError as error:
        return Result.of(case, "failed", str(error))
    return judge(case, outputs)


def _last_words(log: IO[bytes]) -> str:
    """The end of what the port printed, as one printable line."""
    log.seek(max(0, log.seek(0, os.SEEK_END) - SHOWN_BYTES))
    text = log.read(SHOWN_BYTES).decode(errors="replace")
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
