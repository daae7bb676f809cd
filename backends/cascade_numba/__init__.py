"""The CPU backend: the spec's hot functions as explicit SIMD, compiled by Numba."""

from cascade_ref.spec.kernels import Kernels

from . import conv, head, optimiser, orbit, pool, transit

KERNELS = Kernels(
    transit=transit.transit,
    orbit=orbit.orbit,
    conv=conv.conv,
    conv_backward=conv.conv_backward,
    pool=pool.pool,
    pool_backward=pool.pool_backward,
    head_step=head.head_step,
    update=optimiser.update,
)
