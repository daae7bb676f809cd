"""Convolution on the cube. Activations are (samples, channels, N); kernels (out, in, dim + 1)."""

from .arrays import Array, array_namespace
from .cube import neighbours


def taps(x: Array) -> Array:
    """taps[sample, i, v, j] = x[sample, i, v_j]; the last, j = dim, is x[sample, i, v] itself."""
    return array_namespace(x).concat([neighbours(x), x[..., None]], axis=-1)


def conv(x: Array, kernel: Array) -> Array:
    """z[sample, o, v] = Σ_i Σ_j K[o, i, j] · taps[sample, i, v, j]"""
    xp = array_namespace(x)
    return xp.permute_dims(xp.tensordot(kernel, taps(x), axes=((1, 2), (1, 3))), (1, 0, 2))


def conv_backward(x: Array, kernel: Array, gradient: Array) -> tuple[Array, Array]:
    """From the gradient at z, those at x and at the kernel.

    v is neighbour j of its own neighbour j, so the gradient at x is the same convolution with
    `in` and `out` swapped.
    """
    xp = array_namespace(x)
    at_x = conv(gradient, xp.permute_dims(kernel, (1, 0, 2)))
    at_kernel = xp.tensordot(gradient, taps(x), axes=((0, 2), (0, 2)))
    return at_x, at_kernel
