"""Running a case on any executable: `COMMAND INPUT_FOLDER OUTPUT_FOLDER`."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from .intermediates import departures
from .manifest import VERSION, Case, read_output, write_arrays
from .verdict import Result, judge, judge_rejection

# The last two are sysexits.h's EX_DATAERR and EX_UNAVAILABLE. No runtime ends a crash with them.
DONE, REJECTED, UNSUPPORTED = 0, 65, 69
TIMEOUT = 60.0  # seconds a case
SHOWN_BYTES = 400


def check_port(
    case: Case, command: Sequence[str], timeout: float = TIMEOUT, keep: Path | None = None
) -> Result:
    """Run one case on an executable, and judge it. `keep` gets its files, and what it printed."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
        given, made = Path(scratch, "in"), Path(scratch, "out")
        write_inputs(case, given)
        made.mkdir()
        start = time.perf_counter()
        status = _run([*command, str(given), str(made)], log, timeout)
        seconds = time.perf_counter() - start
        if keep:
            _keep(made, log, keep)
        if status == DONE:
            result = _judge_files(case, made)
        else:
            result = _judge_status(case, status, _last_words(log), timeout)
        lines = departures(case, made) if result.status == "failed" else ()
    return replace(result, intermediates=lines, seconds=seconds)


def _judge_status(case: Case, status: int | None, message: str, timeout: float) -> Result:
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
    write_arrays(case.inputs, folder)
    request = {"version": VERSION, "stage": case.stage, "config": case.config}
    (folder / "case.json").write_text(json.dumps(request, indent=1) + "\n")


def _run(command: list[str], log: IO[bytes], timeout: float) -> int | None:
    """The exit status, or None after a time-out. Whatever the port started ends with it."""
    try:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
    except OSError as error:
        raise OSError(f"cannot run the port {command[0]}: {error.strerror}") from error
    try:
        # With a time-out of its own, `wait` would poll, and so add up to 50 ms to the port's time.
        waiter = threading.Thread(target=process.wait, daemon=True)
        waiter.start()
        waiter.join(timeout)
        return process.returncode
    finally:
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()


def _judge_files(case: Case, folder: Path) -> Result:
    try:
        outputs = {
            name: read_output(folder / f"{name}.npy", values.size)
            for name, (values, _) in case.expected.items()
        }
    except ValueError as error:
        return Result.of(case, "failed", str(error))
    return judge(case, outputs)


def _keep(made: Path, log: IO[bytes], folder: Path) -> None:
    (folder / "out").mkdir(parents=True, exist_ok=True)
    for path in filter(Path.is_file, made.glob("*")):
        shutil.copyfile(path, folder / "out" / path.name)
    log.seek(0)
    with (folder / "log.txt").open("wb") as file:
        shutil.copyfileobj(log, file)


def _last_words(log: IO[bytes]) -> str:
    """The end of what the port printed, as one printable line."""
    log.seek(max(0, log.seek(0, os.SEEK_END) - SHOWN_BYTES))
    text = log.read(SHOWN_BYTES).decode(errors="replace")
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
