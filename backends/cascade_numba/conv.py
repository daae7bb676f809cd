"""The conv kernels. The lanes hold vertices, so any batch size fills them."""

import numpy as np

from cascade_ref.spec.activation import LEAKY_SLOPE, Activation
from cascade_ref.spec.cube import dimension

from .jit import empty, kernel, matrix
from .layout import Layout
from .vectors import LANES, Index, Int, Pointer, Sum, Vector, constant, loop, tiles

CHANNELS = 6  # output channels held in registers at once


def conv(
    x: np.ndarray, weights: np.ndarray, bias: np.ndarray | None, activation: Activation
) -> np.ndarray:
    count, inputs, size = x.shape
    outputs = len(weights)
    y = empty(count, outputs, size)
    bias = np.zeros(outputs, np.float32) if bias is None else bias
    compiled = _conv(dim=dimension(size), inputs=inputs, outputs=outputs, activation=activation)
    compiled((matrix(x), matrix(weights[None]), matrix(bias[None]), matrix(y), count))
    return y


def conv_backward(
    x: np.ndarray,
    y: np.ndarray,
    gradient: np.ndarray,
    weights: np.ndarray,
    activation: Activation,
    to_input: bool,
) -> tuple[np.ndarray | None, np.ndarray, np.ndarray]:
    count, inputs, size = x.shape
    outputs, dim = len(weights), dimension(size)
    at_z = gradient
    if activation != "none":
        at_z = empty(*y.shape)
        compiled = _slope(activation=activation)
        compiled((matrix(y), matrix(gradient), matrix(at_z), count, outputs * size))
    sums = np.empty((outputs, inputs, dim + 2), np.float32)
    compiled = _correlate(dim=dim, inputs=inputs, outputs=outputs)
    compiled((matrix(x), matrix(at_z), matrix(sums), count))
    at_x = conv(at_z, weights.transpose(1, 0, 2), None, "none") if to_input else None
    return at_x, sums[:, :, :-1], sums[:, 0, -1]


def _tap(dim: int, field: Pointer, unit: Int, j: int, width: int) -> Vector:
    """Tap j < dim is a neighbour, tap dim the vertex itself, and tap dim + 1 the bias's 1."""
    if j < dim:
        return Layout(dim, dimension(width)).neighbour(field, unit, j)
    return field.load(unit * width, width) if j == dim else constant(1, width)


@kernel
def _conv(
    x: Pointer,
    weights: Pointer,
    bias: Pointer,
    y: Pointer,
    count: Index,
    *,
    dim: int,
    inputs: int,
    outputs: int,
    activation: Activation,
) -> None:
    size, taps = 1 << dim, dim + 1
    width = min(LANES, size)
    for s in loop(count):
        for channels in tiles(outputs, CHANNELS):
            for u in loop(size // width):
                sums = [Sum(bias.splat(o, width)) for o in channels]
                for i in loop(inputs):
                    own = weights + (channels[0] * inputs + i) * taps
                    for j in range(taps):
                        value = _tap(dim, x.row(s) + i * size, u, j, width)
                        for n, total in enumerate(sums):
                            total.add(own.splat(n * inputs * taps + j, width), value)
                for o, total in zip(channels, sums, strict=True):
                    y.row(s).store(o * size + u * width, _activate(total.value, activation))


def _activate(z: Vector, activation: Activation) -> Vector:
    if activation == "tanh":
        square = z * z
        return (z * (square + 27) / square.times_plus(9, 27)).clip(1)
    if activation == "none":
        return z
    return z.choose("<", 0, z * LEAKY_SLOPE if activation == "leaky_relu" else 0, z)


@kernel
def _slope(
    y: Pointer,
    gradient: Pointer,
    at_z: Pointer,
    count: Index,
    size: Index,
    *,
    activation: Activation,
) -> None:
    for s in loop(count):
        for v in loop(0, size, 8):  # the smallest cube that a conv takes
            out, g = y.row(s).load(v, 8), gradient.row(s).load(v, 8)
            if activation == "tanh":
                g = g * (1 - out * out)
            else:
                g = out.choose(">", 0, g, g * LEAKY_SLOPE if activation == "leaky_relu" else 0)
            at_z.row(s).store(v, g)


@kernel
def _correlate(
    x: Pointer, at_z: Pointer, sums: Pointer, count: Index, *, dim: int, inputs: int, outputs: int
) -> None:
    """sums[o, i, j] = Σ over samples and vertices of at_z[o, v] · tap j of x[i]."""
    size, taps, width = 1 << dim, dim + 2, 8
    run = -(-taps // -(-taps // 6))  # tiles of two outputs by up to six taps
    for channels in tiles(outputs, 2):
        for i in loop(inputs):
            for first in range(0, taps, run):
                js = range(first, min(first + run, taps))
                totals = [[Sum(constant(0, width)) for _ in channels] for _ in js]
                for s in loop(count):
                    for u in loop(size // width):
                        gs = [at_z.row(s).load(o * size + u * width, width) for o in channels]
                        for j, pair in zip(js, totals, strict=True):
                            value = _tap(dim, x.row(s) + i * size, u, j, width)
                            for total, g in zip(pair, gs, strict=True):
                                total.add(g, value)
                for j, pair in zip(js, totals, strict=True):
                    for o, total in zip(channels, pair, strict=True):
                        sums.row(o).store(i * taps + j, total.value.total())
