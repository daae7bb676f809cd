"""Finding a backend by name. Each one's package is imported only when it is asked for."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from . import checks
from .backend import Backend, VectorBackend
from .device import CupyBackend
from .threads import cores


class BackendUnavailableError(ValueError):
    """The backend that was asked for cannot run on this machine."""


@cache
def _keep_freed_memory() -> None:
    """Spare every training step the page faults of its temporaries, which can take half its time.

    glibc hands freed memory back to the system until it has seen one large block freed. From then
    on it keeps up to twice that size for reuse. The block itself is never touched.
    """
    np.empty(31 << 20, np.uint8)


@cache
def _working_cupy(process: int) -> Backend:
    """Remembered for each process, because CUDA does not survive a fork."""
    import cascade_cupy

    try:
        gpu = cascade_cupy.find_runtime()
    except cascade_cupy.NoGpuError as error:
        raise BackendUnavailableError(f"the cupy backend cannot run: {error}") from error
    import array_api_compat.cupy as xp

    return CupyBackend("cupy", cascade_cupy.kernels(gpu), xp=xp, gpu=gpu)


def _cupy(threads: int) -> Backend:
    return replace(_working_cupy(os.getpid()), threads=threads)


def _numba(threads: int) -> Backend:
    try:
        from cascade_numba import KERNELS, empty
    except ImportError as error:
        raise BackendUnavailableError(
            f"the numba backend cannot run: {error}. Install it with: pip install numba"
        ) from error
    return VectorBackend("numba", KERNELS, threads, aligned=empty)


def _numpy(threads: int) -> Backend:
    return Backend(threads=threads)


# Fastest first: the order in which "auto" tries them.
_LOADERS: dict[str, Callable[[int], Backend]] = {"cupy": _cupy, "numba": _numba, "numpy": _numpy}
NAMES = tuple(_LOADERS)


def get_backend(name: str | Backend = "auto", threads: int | None = None) -> Backend:
    """The named backend, on `threads` CPU threads (None: every core)."""
    if isinstance(name, Backend):
        return name.current()
    checks.choice("backend", name, ("auto", *NAMES))
    _keep_freed_memory()
    if name == "auto":
        name = next(name for name in NAMES if why_unavailable(name) is None)
    return _LOADERS[name](threads or cores()).current()


def why_unavailable(name: str) -> str | None:
    """Why the named backend cannot run and how to install it, or None if it can."""
    try:
        _LOADERS[name](1)
    except BackendUnavailableError as error:
        return str(error)
    return None


class BackendChoice:
    """What the user asked for. "auto" is settled on first use, so loading a model stays quick."""

    def __init__(self, name: str | Backend, threads: int | None) -> None:
        self.name = name
        self.threads = None if threads is None else checks.integer("threads", threads, 1, 4096)
        self._backend = None if name == "auto" else get_backend(name, threads)
        self._process = os.getpid()

    def get(self) -> Backend:
        """The backend, on the current device. A forked child chooses again."""
        if self._backend is None or self._process != os.getpid():
            self._backend, self._process = get_backend(self.name, self.threads), os.getpid()
        return self._backend.current()

    @classmethod
    def restored(cls, name: str | Backend, threads: int | None) -> "BackendChoice":
        """For unpickling: the same choice, or "auto" on a machine where that one cannot run."""
        try:
            return cls(name, threads)
        except BackendUnavailableError:
            return cls("auto", threads)
