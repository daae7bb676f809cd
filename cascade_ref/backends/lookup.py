"""Finding a backend by name. Each one's package is imported only when it is asked for."""

import importlib
import os
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from functools import cache, partial, wraps
from typing import Any, TypeVar, cast

import numpy as np

from .. import checks
from ..errors import BackendUnavailableError, KernelError
from . import literal
from .backend import Backend
from .scheduler import Scheduler
from .threads import cores

NAMES = ("cupy", "numba", "numpy", "spec")  # fastest first: "auto" takes the first that can run

Result = TypeVar("Result")
Method = TypeVar("Method", bound=Callable[..., Any])

_failed: set[str] = set()  # backends whose kernels have failed in this process
_can_start_again = ContextVar("can_start_again", default=False)  # an outer call can


def get_backend(name: str | Backend = "auto", threads: int | None = None) -> Backend:
    """The named backend, on `threads` CPU threads (None: every core)."""
    if isinstance(name, Backend):
        return name.current()
    checks.choice("backend", name, ("auto", *NAMES))
    _keep_freed_memory()
    if name != "auto":
        return _create(name, threads or cores()).current()
    return replace(get_backend(next(filter(_suits_auto, NAMES)), threads), automatic=True)


def _suits_auto(name: str) -> bool:
    """One that is missing is passed over in silence, but not one that is there and fails."""
    try:
        if name not in _failed:
            _create(name, 1)
    except KernelError as error:
        _give_up(name, error)
    except BackendUnavailableError:
        return False
    return name not in _failed


def _give_up(name: str, error: KernelError) -> None:
    _failed.add(name)
    warnings.warn(f"moving from the {name} backend to the CPU, because {error}", stacklevel=4)


def why_unavailable(name: str) -> str | None:
    """Why the named backend cannot run and how to install it, or None if it can."""
    try:
        _create(name, 1)
    except BackendUnavailableError as error:
        return str(error)
    return None


def _create(name: str, threads: int) -> Backend:
    if name == "numpy":
        return Backend(scheduler=Scheduler(threads))
    if name == "spec":
        return literal.create_backend(threads)
    try:
        module = importlib.import_module(f"cascade_{name}.backend")
    except ImportError as error:
        raise BackendUnavailableError(
            f"the {name} backend cannot run: {error}. Install it with: pip install {name}"
        ) from error
    return module.create_backend(threads)


@cache
def _keep_freed_memory() -> None:
    """Spare every training step the page faults of its temporaries, which can take half its time.

    glibc hands freed memory back to the system until it has seen one large block freed. From then
    on it keeps up to twice that size for reuse. The block itself is never touched.
    """
    np.empty(31 << 20, np.uint8)


class BackendChoice:
    """What the user asked for. "auto" is settled on first use, so loading a model stays quick."""

    def __init__(self, name: str | Backend, threads: int | None) -> None:
        self.name = name
        self.threads = None if threads is None else checks.integer("threads", threads, 1, 4096)
        self._backend = None if name == "auto" else get_backend(name, threads)
        self._process = os.getpid()

    def get(self) -> Backend:
        """The backend, on the current device. A forked child chooses again."""
        backend = self._backend
        if (
            backend is None
            or self._process != os.getpid()
            or (self.name == "auto" and backend.name in _failed)
        ):
            backend = self._backend = get_backend(self.name, self.threads)
            self._process = os.getpid()
        return backend.current()

    def run(self, job: Callable[[], Result]) -> Result:
        """`job()`. If a GPU kernel fails under "auto", the whole job starts again on the CPU."""
        if self.name != "auto" or _can_start_again.get():
            return job()
        token = _can_start_again.set(True)
        try:
            return job()
        except KernelError as error:
            _give_up("cupy", error)
        finally:
            _can_start_again.reset(token)
        return job()

    @classmethod
    def restored(cls, name: str | Backend, threads: int | None) -> "BackendChoice":
        """For unpickling: the same choice, or "auto" on a machine where that one cannot run."""
        try:
            return cls(name, threads)
        except BackendUnavailableError:
            return cls("auto", threads)

    @property
    def portable_name(self) -> str:
        """What a pickle stores. A backend given as an object goes by its name, if that is known."""
        if not isinstance(self.name, Backend):
            return self.name
        return self.name.name if self.name.name in NAMES else "auto"

    def __reduce__(self) -> tuple[Any, ...]:
        return BackendChoice.restored, (self.portable_name, self.threads)


def falls_back(method: Method) -> Method:
    """Put a method through `BackendChoice.run`. Its object keeps the choice in `_choice`."""

    @wraps(method)
    def call(self: Any, *arguments: Any, **options: Any) -> Any:
        return self._choice.run(partial(method, self, *arguments, **options))

    return cast(Method, call)
