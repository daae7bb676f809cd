"""Running golden cases on a mutant.

Each trial is a forked process that imports the library afresh. So a constant is mutated wherever
it was copied to, no memoised calibration is left over, and an endless loop can be ended.
"""

import dis
import importlib
import importlib.machinery
import multiprocessing
import resource
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from cascade_tools.conform import Case

from .mutants import LIBRARY, Mutant

RUNNER = "cascade_tools.conform.ours"
SECONDS = 20  # of CPU time for a case; the slowest takes about 3
SPARE_BYTES = 1 << 31


def killer(mutant: Mutant | None, cases: list[Case]) -> Case | None:
    """The first case that the mutant fails, crashes on or never finishes."""
    passed = len(list(_forked(partial(_passes, mutant, cases))))
    return cases[passed] if passed < len(cases) else None


def reason(mutant: Mutant, case: Case) -> str:
    """Why the mutant fails a case."""
    (found,) = _forked(lambda: [_fresh_check(mutant)(case)])
    return found


def reached(case: Case) -> tuple[set[tuple[str, int]], float]:
    """The (file, line)s of the library that a case runs, and its CPU seconds while traced."""
    (found,) = _forked(partial(_traced, case))
    return found


def is_large(case: Case) -> bool:
    """These take most of the time, and are there for their size alone."""
    return not case.rejected and case.config.get("dim", 0) > 9 and case.stage != "packing"


def _passes(mutant: Mutant | None, cases: list[Case]) -> Iterator[str]:
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + SPARE_BYTES, hard))
    signal.setitimer(signal.ITIMER_PROF, SECONDS)  # the signal ends the process
    try:
        check = _fresh_check(mutant)
    except Exception:  # a mutant that cannot be imported passes no case
        return
    for case in cases:
        signal.setitimer(signal.ITIMER_PROF, SECONDS if is_large(case) else SECONDS / 10)
        if check(case):
            return
        yield case.id


def _traced(case: Case) -> Iterator[tuple[set[tuple[str, int]], float]]:
    check, lines, prefix = _fresh_check(None), set(), f"{LIBRARY}/"

    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        if not frame.f_code.co_filename.startswith(prefix):
            return None
        lines.add((frame.f_code.co_filename.removeprefix(prefix), frame.f_lineno))
        return trace

    start = time.process_time()
    sys.settrace(trace)
    check(case)
    sys.settrace(None)
    yield lines, time.process_time() - start


def _fresh_check(mutant: Mutant | None) -> Callable[[Case], str]:
    """A function that gives the reason for a failure, or nothing for a pass."""
    warnings.simplefilter("ignore")
    for name in [name for name in sys.modules if name.startswith(("cascade_ref", RUNNER))]:
        del sys.modules[name]
    if mutant:
        sys.meta_path.insert(0, _Planter(mutant))
    ours = importlib.import_module(RUNNER)
    backend = ours.get_backend("spec", 1)

    def check(case: Case) -> str:
        if not case.rejected:
            return ours.check_backend(case, backend).reason
        try:
            ours.run(case, backend)
        except Exception as error:
            return "" if _is_deliberate(error) else f"crashed with {error!r}"
        return "accepted a case that must be rejected"

    return check


def _is_deliberate(error: Exception) -> bool:
    """The library's own `raise`. An error that NumPy runs into would be a crash in a port."""
    last = error.__traceback__
    assert last is not None
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    raised = dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    return isinstance(error, ValueError) and raised and code.co_filename.startswith(f"{LIBRARY}/")


class _Planter(importlib.machinery.SourceFileLoader):
    """Finds one module, and loads the mutant as it. No bytecode is written."""

    def __init__(self, mutant: Mutant) -> None:
        name = ".".join([LIBRARY.name, *Path(mutant.file).with_suffix("").parts])
        super().__init__(name, str(LIBRARY / mutant.file))
        self.source = mutant.source

    def find_spec(self, fullname: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(fullname, self) if fullname == self.name else None

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.source, self.path, "exec")


def _forked(work: Callable[[], Iterable[Any]]) -> Iterator[Any]:
    """What `work` yields in a child process, until it ends in any way."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def send_all() -> None:
        for item in work():
            sender.send(item)

    child = multiprocessing.get_context("fork").Process(target=send_all)
    child.start()
    sender.close()
    try:
        while True:
            yield receiver.recv()
    except EOFError:
        return
    finally:
        child.kill()
        child.join()
