"""The GPU backend: the spec's hot functions as CUDA kernels, launched through CuPy.

Importing this package does not import CuPy; `find_runtime` does.
"""

from functools import partial

from cascade_ref.backends import Kernels
from cascade_ref.backends.tuned.optimiser import head_step

from . import conv, optimiser, orbit, pool, transit
from .finding import NoGpuError, find_runtime
from .runtime import Runtime

__all__ = ["NoGpuError", "Runtime", "find_runtime", "kernels"]


def kernels(gpu: Runtime) -> Kernels:
    return Kernels(
        transit=partial(transit.transit, gpu),
        orbit=partial(orbit.orbit, gpu),
        conv=partial(conv.conv, gpu),
        conv_backward=partial(conv.conv_backward, gpu),
        pool=partial(pool.pool, gpu),
        pool_backward=partial(pool.pool_backward, gpu),
        head_step=partial(head_step, update=partial(optimiser.update, gpu)),
        update=partial(optimiser.update, gpu),
    )
