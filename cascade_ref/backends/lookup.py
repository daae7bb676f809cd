"""Finding a backend by name. Each one's package is imported only when it is asked for.

A backend of one's own is a `Backend` that its package names in the entry point group GROUP.
"""

import importlib
import os
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from functools import cache, partial, wraps
from typing import Any, TypeVar, cast

import numpy as np

from ..base import BackendUnavailableError, KernelError, checks
from . import literal
from .backend import Backend
from .blas import serial_blas
from .scheduler import Scheduler
from .threads import cores

NAMES = ("cupy", "numba", "numpy", "spec")  # fastest first: "auto" takes the first that can run
GROUP = "cascade_ref.backends"

Result = TypeVar("Result")
Method = TypeVar("Method", bound=Callable[..., Any])

_failed: set[str] = set()  # backends whose kernels have failed in this process
_can_start_again = ContextVar("can_start_again", default=False)  # an outer call can


def get_backend(name: str | Backend = "auto", threads: int | None = None) -> Backend:
    """The named backend, on `threads` CPU threads (None: every core)."""
    if isinstance(name, Backend):
        return (name.with_threads(threads) if threads else name).current()
    _keep_freed_memory()
    if name != "auto":
        return _create(name, threads or cores()).current()
    return replace(get_backend(next(filter(_suits_auto, NAMES)), threads), automatic=True)


def own_backends() -> dict[str, Any]:
    """The entry point of each registered backend, by name. "auto" never takes one."""
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=GROUP)}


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
    instead = "NumPy" if name == "numba" else "the CPU"
    warnings.warn(f"moving from the {name} backend to {instead}, because {error}", stacklevel=4)


def why_unavailable(name: str) -> str | None:
    """Why the named backend cannot run and how to install it, or None if it can."""
    try:
        _create(name, 1)
    except BackendUnavailableError as error:
        return str(error)
    return None


def has_its_name(backend: Backend) -> bool:
    """Whether its name would bring back a backend with the same kernels."""
    named = None if why_unavailable(backend.name) else _create(backend.name, 1)
    return named is not None and (type(named), named.kernels) == (type(backend), backend.kernels)


def _create(name: str, threads: int) -> Backend:
    if name == "numpy":
        return Backend(scheduler=Scheduler(threads))
    if name == "spec":
        return literal.create_backend(threads)
    try:
        if name not in NAMES:
            return _own_backend(str(name)).with_threads(threads)
        module = importlib.import_module(f"cascade_{name}.backend")
    except ImportError as error:
        advice = f". Install it with: pip install {name}" if name in NAMES else ""
        raise BackendUnavailableError(f"the {name} backend cannot run: {error}{advice}") from error
    return module.create_backend(threads)


@cache
def _own_backend(name: str) -> Backend:
    if name not in (own := own_backends()):
        raise BackendUnavailableError(
            f"backend must be one of {', '.join(map(repr, ('auto', *NAMES, *own)))}, got {name!r}; "
            f"any other must come from an installed package, in the entry point group {GROUP!r}"
        )
    if not isinstance(backend := own[name].load(), Backend):
        checks.refuse(f"the entry point {name!r}", "a Backend", backend)
    return replace(backend, name=name)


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
        is_on_cpu = self._backend is not None and self._backend.name != "cupy"
        if is_on_cpu or self.name != "auto" or _can_start_again.get():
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
        """For unpickling. Ours all give the same results, so "auto" can stand in for any."""
        try:
            return cls(name, threads)
        except BackendUnavailableError:
            if name not in NAMES:
                raise
            return cls("auto", threads)

    @classmethod
    def for_worker(cls, backend: Backend) -> "BackendChoice":
        """The same backend in another process, on one thread."""
        return cls(cls(backend, None).portable_name, 1)

    @property
    def portable_name(self) -> str:
        """The name that gives this backend in another process. With none, it cannot be stored."""
        if not isinstance(given := self.name, Backend):
            return given
        if not has_its_name(given):
            raise ValueError(
                f"the name {given.name!r} would not bring back this model's backend, so the model "
                "cannot be saved, pickled or sent to a worker. Register the backend under a name "
                f"of its own, in the entry point group {GROUP!r}"
            )
        return "auto" if given.automatic else given.name

    def to_stored(self) -> dict[str, str]:
        """What a file says of it: only a backend of one's own, whose results may be its own too."""
        return {} if (name := self.portable_name) in ("auto", *NAMES) else {"backend": name}

    @staticmethod
    def for_stored(header: dict[str, Any], asked: str | Backend) -> Any:
        """The backend for a file with this header."""
        return header.get("backend", "auto") if asked == "auto" else asked

    def __reduce__(self) -> tuple[Any, ...]:
        return BackendChoice.restored, (self.portable_name, self.threads)

    def __copy__(self) -> "BackendChoice":
        return self


def falls_back(method: Method) -> Method:
    """Put a method through the `run` of its object's `backend_choice`."""

    @wraps(method)
    def call(self: Any, *arguments: Any, **options: Any) -> Any:
        return self.backend_choice.run(partial(method, self, *arguments, **options))

    return cast(Method, call)


def on_backend(method: Method) -> Method:
    """`falls_back`, with BLAS held to one thread: for all but the quickest methods."""
    return falls_back(serial_blas()(method))
