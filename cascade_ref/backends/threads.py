"""Spreading work over the cores. A ThreadPoolExecutor would not do: it delays Ctrl-C."""

import contextvars
import functools
import os
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from .blas import serial_blas

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Workers:
    """The process's helper threads. They are daemons, so a long kernel cannot delay an exit."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.jobs: queue.SimpleQueue[tuple[Future[None], Callable[[], None]]] = queue.SimpleQueue()
        self.count = 0

    def start(self, job: Callable[[], None], copies: int) -> list[Future[None]]:
        with self.lock:
            for _ in range(self.count, copies):
                threading.Thread(target=self._serve, name="cascade", daemon=True).start()
                self.count += 1
        futures: list[Future[None]] = [Future() for _ in range(copies)]
        for future in futures:  # the context carries NumPy's error state
            self.jobs.put((future, functools.partial(contextvars.copy_context().run, job)))
        return futures

    def _serve(self) -> None:
        while True:
            self._run(*self.jobs.get())

    @staticmethod
    def _run(future: Future[None], job: Callable[[], None]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                with serial_blas():  # some libraries have a limit for each thread
                    job()
            except BaseException as error:
                future.set_exception(error)
            else:
                future.set_result(None)


_workers = _Workers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.reset)


def run(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int, slow: bool = False
) -> list[Result]:
    """`[function(item) for item in items]` on up to `threads` threads, the caller's among them.

    If items are `slow`, the caller only waits, so that Ctrl-C need not wait for a kernel. If
    several fail, the error is that of the first.
    """
    helpers = min(threads, len(items)) - (not slow)
    if helpers <= 0:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    errors: dict[int, Exception] = {}
    left = list(reversed(range(len(items))))

    def work() -> None:
        try:
            while True:
                try:
                    i = left.pop()
                except IndexError:
                    return
                try:
                    results[i] = function(items[i])
                except Exception as error:
                    errors[i] = error
                    return
        finally:
            left.clear()

    futures = _workers.start(work, helpers)
    try:
        if not slow:
            work()
        for future in futures:
            if slow or not future.cancel():  # a helper that never started has nothing to do
                future.result()
    finally:
        left.clear()
    if errors:
        raise errors.pop(min(errors))
    return results
