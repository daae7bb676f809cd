"""The CPU backend: the spec's hot functions as explicit SIMD, compiled by Numba."""

from cascade_ref.spec.kernels import Kernels

from . import conv, head, head_step, optimiser, orbit, pool, transit
from .jit import empty

__all__ = ["KERNELS", "empty"]

KERNELS = Kernels(
    transit=transit.transit,
    orbit=orbit.orbit,
    conv=conv.conv,
    conv_backward=conv.conv_backward,
    pool=pool.pool,
    pool_backward=pool.pool_backward,
    head=head.head,
    head_step=head_step.head_step,
    update=optimiser.update,
)
