"""Convolution on the cube. Activations are (samples, channels, N); kernels (out, in, dim + 1)."""

from .activation import Activation, activate, activate_backward
from .arrays import Array, array_namespace, device
from .cube import dimension, neighbours


def conv(x: Array, kernel: Array, bias: Array | None, activation: Activation) -> Array:
    """y[o, v] = f(Σ_i (Σ_j K[o, i, j] · x[i, v_j] + K[o, i, dim] · x[i, v]) + bias[o])"""
    xp = array_namespace(x)
    z = xp.reshape(kernel, (kernel.shape[0], -1)) @ _taps(x)
    if bias is not None:
        z += bias[:, None]
    return activate(z, activation)


def conv_backward(
    x: Array, y: Array, gradient: Array, kernel: Array, activation: Activation, to_input: bool
) -> tuple[Array | None, Array, Array]:
    """From the gradient at y, those at (x, kernel, bias); the last two are summed over samples.

    v is neighbour j of its own neighbour j, so the gradient at x is the same convolution with
    `in` and `out` swapped. The first layer has no use for it, and passes to_input=False.
    """
    xp = array_namespace(x)
    at_z = activate_backward(y, gradient, activation)
    at_kernel = xp.reshape(xp.sum(at_z @ _taps(x).mT, axis=0), kernel.shape)
    at_x = conv(at_z, xp.permute_dims(kernel, (1, 0, 2)), None, "none") if to_input else None
    return at_x, at_kernel, xp.sum(at_z, axis=(0, 2))


def _taps(x: Array) -> Array:
    """(samples, in · (dim + 1), N): for each channel, its dim neighbours and last itself."""
    xp = array_namespace(x)
    samples, _, size = x.shape
    itself = xp.arange(size, device=device(x))[None, :]
    table = xp.concat([neighbours(dimension(size), xp, device(x)).T, itself])
    return xp.reshape(xp.take(x, xp.reshape(table, (-1,)), axis=2), (samples, -1, size))
