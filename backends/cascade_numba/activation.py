"""The readout's activations, applied to each vector as it is stored."""

from collections.abc import Callable
from typing import TypeAlias

from cascade_ref.spec.activation import LEAKY_SLOPE, Activation

from .vectors import Int, Pointer, Vector

Store: TypeAlias = Callable[[Int, Int, Vector], None]  # (sample, offset in its row, values)


def activating(y: Pointer, activation: Activation = "none") -> Store:
    """Takes z, and stores f(z) in y."""

    def store(s: Int, i: Int, z: Vector) -> None:
        if activation == "tanh":
            square = z * z
            z = (z * (square + 27) / square.times_plus(9, 27)).clip(1)
        elif activation != "none":
            z = z.choose("<", 0, _below_zero(z, activation), z)
        y.row(s).store(i, z)

    return store


def sloping(y: Pointer, at_z: Pointer, activation: Activation) -> Store:
    """Takes the gradient at y, and stores the one at z. It may overwrite y."""

    def store(s: Int, i: Int, g: Vector) -> None:
        out = y.row(s).load(i, g.width)
        if activation == "tanh":
            g = g * (1 - out * out)
        elif activation != "none":
            g = out.choose(">", 0, g, _below_zero(g, activation))
        at_z.row(s).store(i, g)

    return store


def _below_zero(x: Vector, rectifier: Activation) -> Vector | float:
    return x * LEAKY_SLOPE if rectifier == "leaky_relu" else 0
