"""Finding a backend by name. Each one's package is imported only when it is asked for."""

from collections.abc import Callable

from . import checks
from .backend import Backend, VectorBackend
from .threads import cores


class BackendUnavailableError(ValueError):
    """The backend that was asked for cannot run on this machine."""


def _numba(threads: int) -> Backend:
    try:
        from cascade_numba import KERNELS
    except ImportError as error:
        raise BackendUnavailableError(
            f"the numba backend cannot run: {error}. Install it with: pip install numba"
        ) from error
    return VectorBackend("numba", KERNELS, threads)


def _numpy(threads: int) -> Backend:
    return Backend(threads=threads)


# Fastest first: the order in which "auto" tries them.
_LOADERS: dict[str, Callable[[int], Backend]] = {"numba": _numba, "numpy": _numpy}
NAMES = tuple(_LOADERS)


def get_backend(name: str | Backend = "auto", threads: int | None = None) -> Backend:
    """The named backend, on `threads` CPU threads (None: every core)."""
    if isinstance(name, Backend):
        return name
    checks.choice("backend", name, ("auto", *NAMES))
    if name == "auto":
        name = next(name for name in NAMES if why_unavailable(name) is None)
    return _LOADERS[name](threads or cores())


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

    def get(self) -> Backend:
        if self._backend is None:
            self._backend = get_backend(self.name, self.threads)
        return self._backend

    @classmethod
    def restored(cls, name: str | Backend, threads: int | None) -> "BackendChoice":
        """For unpickling: the same choice, or "auto" on a machine where that one cannot run."""
        try:
            return cls(name, threads)
        except BackendUnavailableError:
            return cls("auto", threads)
