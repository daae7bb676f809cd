"""Launching the convolution and its gradients."""

from typing import get_args

from numpy import int32, int64

from cascade_ref.spec.activation import LEAKY_SLOPE, Activation
from cascade_ref.spec.arrays import Array, array_namespace

from .runtime import Runtime
from .source import THREADS, source

ACTIVATIONS = get_args(Activation)  # in the order of the enum in conv.cu
GRADIENT_BLOCKS = 1024  # enough to fill a large card
MOST_GROUPS = 128  # one thread adds them up


def conv_source(dim: int, activation: Activation) -> str:
    number = ACTIVATIONS.index(activation)
    return source("conv.cu", DIM=dim, ACTIVATION=number, LEAKY_SLOPE=LEAKY_SLOPE)


def conv(
    gpu: Runtime, x: Array, kernel: Array, bias: Array | None, activation: Activation
) -> Array:
    outputs, inputs, taps = kernel.shape
    y = gpu.empty((x.shape[0], outputs, x.shape[2]))
    arrays = gpu.dense(x), gpu.dense(kernel), None if bias is None else gpu.dense(bias), y
    sizes = int32(inputs), int32(outputs), int64(y.size)
    gpu.launch(conv_source(taps - 1, activation), "conv", y.size, *arrays, *sizes)
    return y


def conv_backward(
    gpu: Runtime,
    x: Array,
    y: Array,
    gradient: Array,
    kernel: Array,
    activation: Activation,
    to_input: bool,
) -> tuple[Array | None, Array, Array]:
    code, at_x = conv_source(kernel.shape[2] - 1, activation), None
    at_z = gradient = gpu.dense(gradient)
    if activation != "none":
        at_z = gpu.empty(y.shape)
        gpu.launch(code, "activate_backward", y.size, gpu.dense(y), gradient, at_z, int64(y.size))
    if to_input:
        swapped = array_namespace(kernel).permute_dims(kernel, (1, 0, 2))
        at_x = conv(gpu, at_z, swapped, None, "none")
    return at_x, *_parameter_gradients(gpu, code, gpu.dense(x), at_z, kernel.shape)


def _parameter_gradients(
    gpu: Runtime, code: str, x: Array, at_z: Array, shape: tuple[int, int, int]
) -> tuple[Array, Array]:
    """Summed in two steps whose order depends on the shapes alone, so that training repeats."""
    outputs, inputs, taps = shape
    pairs, count = outputs * inputs, x.shape[0] * x.shape[2]
    groups = max(1, min(MOST_GROUPS, GRADIENT_BLOCKS // pairs, count // (4 * THREADS)))
    parts = gpu.empty((outputs, inputs, groups, taps + 1))
    arguments = x, at_z, parts, int32(inputs), int32(outputs), int32(groups), int64(count)
    threads, shared_bytes = pairs * groups * THREADS, 4 * THREADS * (taps + 1)
    gpu.launch(code, "gradient_parts", threads, *arguments, shared_bytes=shared_bytes)
    at_kernel, at_bias, sums = gpu.empty(shape), gpu.empty((outputs,)), pairs * (taps + 1)
    sizes = int32(inputs), int32(groups), int64(sums)
    gpu.launch(code, "gradient_totals", sums, parts, at_kernel, at_bias, *sizes)
    return at_kernel, at_bias
