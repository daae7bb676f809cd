"""Holding BLAS to one thread, so that it does not fight our own and its bits never vary."""

import contextlib
import functools
import os
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from typing import Any


class _Holds:
    """Who is holding each library whose limit is the whole process's, and the limit to restore."""

    def __init__(self) -> None:
        self.lock, self.here = threading.Lock(), threading.local()
        self.holders: Counter[str] = Counter()
        self.limits: dict[str, int] = {}

    def take(self, library: Any) -> None:
        with self.lock:
            if self.holders[library.filepath] == 0:
                self.limits[library.filepath] = library.num_threads
                _set_for_process(library, 1)
            self.holders[library.filepath] += 1

    def release(self, library: Any) -> None:
        with self.lock:
            self.holders[library.filepath] -= 1
            if self.holders[library.filepath] == 0:
                _set_for_process(library, self.limits[library.filepath])

    def after_fork(self) -> None:
        """The threads that were holding are gone, and would never release."""
        self.lock, self.here = threading.Lock(), threading.local()
        for library in _libraries("scipy.linalg" in sys.modules) if self.holders.total() else ():
            if self.holders[library.filepath]:
                _set_for_process(library, self.limits[library.filepath])
        self.holders = Counter()


_holds = _Holds()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_holds.after_fork)


@functools.cache
def _libraries(with_scipy: bool) -> list[Any]:
    """SciPy brings a BLAS of its own, so the search is made again once it is imported."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _limit_is_per_thread(library: Any) -> bool:
    return library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"


def _set_for_process(library: Any, count: int) -> None:
    """threadpoolctl ignores all but one "controlling" thread, so that post is left vacant."""
    vacate = getattr(library, "clear_controlling_thread", lambda force: None)
    vacate(force=True)
    library.set_num_threads(count)
    vacate(force=True)


@contextlib.contextmanager
def serial_blas() -> Iterator[None]:
    """One BLAS thread here. A limit of the whole process returns when its last holder leaves."""
    libraries, outer = _libraries("scipy.linalg" in sys.modules), vars(_holds.here).get("libraries")
    if libraries is outer:
        yield
        return
    with contextlib.ExitStack() as undo:
        for library in libraries:
            if _limit_is_per_thread(library):
                undo.callback(library.set_num_threads, library.num_threads)
                library.set_num_threads(1)
            else:
                _holds.take(library)
                undo.callback(_holds.release, library)
        undo.callback(setattr, _holds.here, "libraries", outer)
        _holds.here.libraries = libraries
        yield
