"""Making the backend, if this process has a card that works."""

import os
from dataclasses import replace
from functools import cache

from cascade_ref.backends import Backend
from cascade_ref.base.errors import BackendUnavailableError, KernelError

from .finding import INSTALL, NoGpuError, require_gpu


def create_backend(threads: int) -> Backend:
    backend = _working_backend(os.getpid())
    return replace(backend, scheduler=replace(backend.scheduler, threads=threads))


@cache
def _working_backend(process: int) -> Backend:
    """Remembered for each process, because CUDA does not survive a fork."""
    try:
        require_gpu()
    except NoGpuError as error:
        raise BackendUnavailableError(f"the cupy backend cannot run: {error}") from error
    from . import assembly, trials

    try:
        trials.libraries()
    except (KernelError, MemoryError) as error:
        raise KernelError(
            f"the cupy backend cannot run: {error}. It needs a card of sm_75 or later with memory "
            f"free, and the CUDA libraries that come with: {INSTALL}"
        ) from error
    return assembly.BACKEND
