"""Finding a GPU, or saying which part is missing."""

import ctypes
import importlib
import importlib.util
import os
import sys
from typing import Any

DRIVER_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
NO_DEVICE = 100  # cudaErrorNoDevice
INSTALL = 'pip install ".[cuda13]" (or ".[cuda12]" if nvidia-smi shows CUDA 12)'

_started_in: set[int] = set()  # the process that has started CUDA


class NoGpuError(RuntimeError):
    """CuPy, the driver or the device is missing."""


def is_forked() -> bool:
    """Whether CUDA was started in a process that this one was forked from."""
    return bool(_started_in - {os.getpid()})


def require_gpu() -> None:
    if is_forked():
        raise NoGpuError("CUDA does not survive a fork. Start processes with the 'spawn' method")
    _require_device(_import_cupy())
    _started_in.add(os.getpid())


def _import_cupy() -> Any:
    """Importing CuPy is slow, so the quick checks come first."""
    if importlib.util.find_spec("cupy") is None:
        raise NoGpuError(f"CuPy is not installed. Install it with: {INSTALL}")
    try:
        ctypes.CDLL(DRIVER_LIBRARY)
    except OSError as error:
        raise NoGpuError(
            f"no NVIDIA driver was found ({DRIVER_LIBRARY}). Install one for your card"
        ) from error
    try:
        return importlib.import_module("cupy")
    except ImportError as error:
        raise NoGpuError(f"CuPy fails to import ({error}). Install it with: {INSTALL}") from error


def _require_device(cupy: Any) -> None:
    api = cupy.cuda.runtime
    try:
        if api.getDeviceCount() > 0:
            return
    except api.CUDARuntimeError as error:
        if error.status != NO_DEVICE:
            raise NoGpuError(
                f"the NVIDIA driver does not work with this CuPy ({error}). "
                f"Update the driver, or match CuPy to it with: {INSTALL}"
            ) from error
    raise NoGpuError("no CUDA device is visible. Check nvidia-smi and CUDA_VISIBLE_DEVICES")
