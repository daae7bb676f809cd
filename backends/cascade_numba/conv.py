"""The conv kernels. The lanes hold vertices, so any batch size fills them."""

from typing import NamedTuple

import numpy as np

from cascade_ref.spec.activation import Activation
from cascade_ref.spec.cube import dimension

from .activation import Store, activating, sloping
from .jit import AVX512, REGISTER, empty, kernel, matrix
from .layout import Layout
from .product import ROWS, WIDE
from .vectors import Index, Int, Pointer, Sum, Vector, constant, loop, tiles

SMALLEST = 8  # vertices in the smallest cube that a conv takes
CORRELATED = 4 if AVX512 else 2  # output channels in a tile of `correlate`, by ROWS taps


class Shape(NamedTuple):
    dim: int
    inputs: int
    outputs: int


def conv(
    x: np.ndarray, weights: np.ndarray, bias: np.ndarray | None, activation: Activation
) -> np.ndarray:
    count, inputs, size = x.shape
    outputs = len(weights)
    y = empty(count, outputs, size)
    bias = np.zeros(outputs, np.float32) if bias is None else bias
    compiled = _conv(shape=Shape(dimension(size), inputs, outputs), activation=activation)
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
    outputs, at_z = len(weights), gradient
    if activation != "none":
        at_z = empty(*y.shape)
        compiled = _slope(activation=activation)
        compiled((matrix(y), matrix(gradient), matrix(at_z), count, outputs * size))
    at_weights, at_bias = empty(*weights.shape), empty(1, outputs)
    compiled = _correlate(shape=Shape(dimension(size), inputs, outputs))
    compiled((matrix(x), matrix(at_z), matrix(at_weights), at_bias, count))
    at_x = conv(at_z, weights.transpose(1, 0, 2), None, "none") if to_input else None
    return at_x, at_weights, at_bias[0]


@kernel
def _conv(
    x: Pointer,
    weights: Pointer,
    bias: Pointer,
    y: Pointer,
    count: Index,
    *,
    shape: Shape,
    activation: Activation,
) -> None:
    convolve(shape, x, weights, bias, activating(y, activation), count)


@kernel
def _slope(
    y: Pointer, at_y: Pointer, at_z: Pointer, count: Index, size: Index, *, activation: Activation
) -> None:
    for s in loop(count):
        for v in loop(0, size, SMALLEST):
            sloping(y, at_z, activation)(s, v, at_y.row(s).load(v, SMALLEST))


@kernel
def _correlate(
    x: Pointer, at_z: Pointer, at_weights: Pointer, at_bias: Pointer, count: Index, *, shape: Shape
) -> None:
    correlate(shape, x, at_z, at_weights, at_bias, count)


def convolve(
    shape: Shape,
    x: Pointer,
    weights: Pointer,
    bias: Pointer | None,
    store: Store,
    count: Index,
    backward: bool = False,
) -> None:
    """Going `backward`, x has the outputs' channels and the result has the inputs'."""
    dim, inputs, outputs = shape
    size, taps = 1 << dim, dim + 1
    next_output, next_input = inputs * taps, taps  # in the weights
    if backward:
        inputs, outputs, next_output, next_input = outputs, inputs, next_input, next_output
    layout = Layout(dim, min(dim, dimension(WIDE)))
    width = layout.width
    for s in loop(count):
        for channels in tiles(outputs, ROWS):
            for u in loop(layout.units):
                sums = [Sum(bias.splat(o, width) if bias else constant(0, width)) for o in channels]
                for i in loop(inputs):
                    own = weights + channels[0] * next_output + i * next_input
                    for j in range(taps):
                        value = _tap(layout, x.row(s) + i * size, u, j)
                        for n, total in enumerate(sums):
                            total.add(own.splat(n * next_output + j, width), value)
                for o, total in zip(channels, sums, strict=True):
                    store(s, o * size + u * width, total.value)


def correlate(
    shape: Shape,
    x: Pointer,
    at_z: Pointer,
    at_weights: Pointer,
    at_bias: Pointer | None,
    count: Index,
) -> None:
    """at_weights[o, i, j] = Σ over samples and vertices of at_z[o, v] · tap j of x[i]."""
    dim, inputs, outputs = shape
    size, layout = 1 << dim, Layout(dim, min(dim, dimension(REGISTER)))
    taps = dim + 2 if at_bias else dim + 1
    runs = [part.tolist() for part in np.array_split(range(taps), -(-taps // ROWS))]
    for channels in tiles(outputs, CORRELATED):
        for i in loop(inputs):
            for run in runs:
                totals = [[Sum(constant(0, layout.width)) for _ in channels] for _ in run]
                for s in loop(count):
                    for u in loop(layout.units):
                        gs = [layout.load(at_z.row(s) + o * size, u) for o in channels]
                        for j, sums in zip(run, totals, strict=True):
                            value = _tap(layout, x.row(s) + i * size, u, j)
                            for total, g in zip(sums, gs, strict=True):
                                total.add(g, value)
                for j, sums in zip(run, totals, strict=True):
                    for o, total in zip(channels, sums, strict=True):
                        if at_bias and j > dim:
                            at_bias.store(o, total.value.total())
                        else:
                            at_weights.store((o * inputs + i) * (dim + 1) + j, total.value.total())


def _tap(layout: Layout, field: Pointer, unit: Int, j: int) -> Vector:
    """Tap j < dim is a neighbour, tap dim the vertex itself, and tap dim + 1 the bias's 1."""
    if j < layout.dim:
        return layout.neighbour(field, unit, j)
    return layout.load(field, unit) if j == layout.dim else constant(1, layout.width)
