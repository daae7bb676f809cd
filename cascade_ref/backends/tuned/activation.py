"""The activations with no `where`, which is slow, and no `clip`, which waits for a GPU."""

from ...spec import activation as spec
from ...spec.activation import LEAKY_SLOPE, Activation
from ...spec.arrays import Array, array_namespace

RECTIFIERS = {"relu": 0.0, "leaky_relu": LEAKY_SLOPE}  # each one's slope below zero


def activate(z: Array, activation: Activation) -> Array:
    xp = array_namespace(z)
    if activation == "relu":
        return xp.maximum(z, 0.0)
    if activation == "leaky_relu":
        return xp.maximum(z, LEAKY_SLOPE * z)
    if activation == "tanh":
        square = z * z
        return xp.minimum(xp.maximum(z * (27 + square) / (27 + 9 * square), -1.0), 1.0)
    return z


def activate_backward(y: Array, gradient: Array, activation: Activation) -> Array:
    if activation not in RECTIFIERS:
        return spec.activate_backward(y, gradient, activation)
    xp = array_namespace(y)
    return gradient * xp.maximum(xp.astype(y > 0, y.dtype), RECTIFIERS[activation])
