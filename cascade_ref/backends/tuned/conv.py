"""The conv, with its bias and activation, as one matrix product for each sample."""

import numpy as np

from ...spec.activation import Activation
from ...spec.cube import dimension
from .activation import activate, activate_backward
from .cube import neighbour_table


def conv(
    x: np.ndarray, kernel: np.ndarray, bias: np.ndarray | None, activation: Activation
) -> np.ndarray:
    z = kernel.reshape(len(kernel), -1) @ _taps(x)
    if bias is not None:
        z += bias[:, None]
    return activate(z, activation)


def conv_backward(
    x: np.ndarray,
    y: np.ndarray,
    gradient: np.ndarray,
    kernel: np.ndarray,
    activation: Activation,
    to_input: bool,
) -> tuple[np.ndarray | None, np.ndarray, np.ndarray]:
    """From the gradient at y, those at (x, kernel, bias). A first layer has no use for x's."""
    at_z = activate_backward(y, gradient, activation)
    at_kernel = (at_z @ _taps(x).mT).sum(axis=0).reshape(kernel.shape)
    at_x = conv(at_z, kernel.transpose(1, 0, 2), None, "none") if to_input else None
    return at_x, at_kernel, at_z.sum(axis=(0, 2))


def _taps(x: np.ndarray) -> np.ndarray:
    """(samples, in · (dim + 1), N): for each channel, its dim neighbours and last itself."""
    samples, _, size = x.shape
    table = np.vstack([neighbour_table(dimension(size)).T, np.arange(size)])
    return x.take(table.ravel(), axis=2).reshape(samples, -1, size)
