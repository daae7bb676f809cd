"""Launching the convolution and its gradients."""

from typing import get_args

from numpy import int32, int64

from cascade_ref.spec.activation import LEAKY_SLOPE, Activation
from cascade_ref.spec.arrays import Array

from .launching import dense, empty, launch
from .source import THREADS, source

ACTIVATIONS = get_args(Activation)  # in the order of the enum in conv.cu
GRADIENT_BLOCKS = 1024  # enough to fill a large card
MOST_GROUPS = 128  # one thread adds them up


def conv_source(dim: int, activation: Activation) -> str:
    number = ACTIVATIONS.index(activation)
    return source("conv.cu", DIM=dim, ACTIVATION=number, LEAKY_SLOPE=LEAKY_SLOPE)


def conv(x: Array, kernel: Array, bias: Array | None, activation: Activation) -> Array:
    outputs, inputs, taps = kernel.shape
    y = empty((x.shape[0], outputs, x.shape[2]))
    arrays = dense(x), dense(kernel), None if bias is None else dense(bias), y
    sizes = int32(inputs), int32(outputs), int64(y.size)
    launch(conv_source(taps - 1, activation), "conv", y.size, *arrays, *sizes)
    return y


def conv_backward(
    x: Array,
    y: Array,
    gradient: Array,
    kernel: Array,
    activation: Activation,
    to_input: bool,
) -> tuple[Array | None, Array, Array]:
    """The gradients at the kernel and the bias have a first axis of parts, still to be summed."""
    code, at_x = conv_source(kernel.shape[2] - 1, activation), None
    at_z = gradient = dense(gradient)
    if activation != "none":
        at_z = empty(y.shape)
        launch(code, "activate_backward", y.size, dense(y), gradient, at_z, int64(y.size))
    if to_input:
        swapped = kernel.transpose(1, 0, 2)
        at_x = conv(at_z, swapped, None, "none")
    return at_x, *_gradient_parts(code, dense(x), at_z, kernel.shape)


def _gradient_parts(
    code: str, x: Array, at_z: Array, shape: tuple[int, int, int]
) -> tuple[Array, Array]:
    """The order of the sums depends on the shapes alone, so that training repeats."""
    outputs, inputs, taps = shape
    pairs, count = outputs * inputs, x.shape[0] * x.shape[2]
    groups = max(1, min(MOST_GROUPS, GRADIENT_BLOCKS // pairs, count // (4 * THREADS)))
    at_kernel, at_bias = empty((groups, *shape)), empty((groups, outputs))
    arrays = x, at_z, at_kernel, at_bias
    sizes = int32(inputs), int32(outputs), int32(groups), int64(count)
    threads, shared_bytes = pairs * groups * THREADS, 4 * THREADS * (taps + 1)
    launch(code, "gradient_parts", threads, *arrays, *sizes, shared_bytes=shared_bytes)
    return at_kernel, at_bias
