"""Any library's array on a CUDA card: telling one, and reading it on the host."""

import importlib
from typing import Any

import numpy as np

DLPACK_CUDA = (2, 13)  # kDLCUDA and kDLCUDAManaged


def on_gpu(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return False
    try:
        return data.__dlpack_device__()[0] in DLPACK_CUDA
    except AttributeError:
        return hasattr(data, "__cuda_array_interface__")
    except (BufferError, TypeError, ValueError):  # NumPy may still read it
        return False


def off_gpu(data: Any) -> Any:
    """A GPU array as a NumPy one, and anything else as it is."""
    if not on_gpu(data):
        return data
    try:
        if not hasattr(data, "__dlpack__"):
            data = importlib.import_module("cupy").asarray(data)
        return np.from_dlpack(data, device="cpu")
    except (BufferError, ImportError, RuntimeError, TypeError) as error:
        raise ValueError(f"this GPU array cannot be copied to the host: {error}") from error
