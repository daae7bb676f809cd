"""The parts of CUB that are linked into CuPy as machine code, computed by NumPy."""

import cupy
import numpy as np
from cupy.cuda import cub

from .machine import MACHINE

REDUCTIONS = {
    cub.CUPY_CUB_SUM: np.sum,
    cub.CUPY_CUB_PROD: np.prod,
    cub.CUPY_CUB_MIN: np.min,
    cub.CUPY_CUB_MAX: np.max,
    cub.CUPY_CUB_ARGMIN: np.argmin,
    cub.CUPY_CUB_ARGMAX: np.argmax,
}


def install():
    reduction = cub.cub_reduction
    cub.cub_reduction = lambda *arguments: _reduce(reduction, *arguments)
    cub.cub_scan = lambda *_: None  # CuPy then uses a kernel that it compiles
    # Where these do not serve, CuPy would compile one from CUB's headers. test_budgets.py has that.
    cupy._core.set_reduction_accelerators([])


def _reduce(original, array, operation, axis, dtype, out, keepdims):
    """With no driver, the original computes nothing. But it still says whether it takes the job."""
    result = original(array, operation, axis, dtype, out, keepdims)
    if result is not None:
        _launch("cub", _view(result), REDUCTIONS[operation], _view(array), axis=axis)
    return result


def _launch(name, out, function, *arguments, **options):
    def compute():
        with np.errstate(all="ignore"):
            out[...] = np.reshape(function(*arguments, **options), out.shape)

    with MACHINE.lock:
        MACHINE.launch(cupy.cuda.get_current_stream().ptr, name, compute)


def _view(array):
    return MACHINE.view(array.data.ptr, array.dtype, array.shape, array.strides)
