"""The readout's four activations. Each slope is written in terms of the output y."""

from typing import Literal, TypeAlias

from .arrays import Array, array_namespace

Activation: TypeAlias = Literal["none", "relu", "leaky_relu", "tanh"]
LEAKY_SLOPE = 0.01


def activate(z: Array, activation: Activation) -> Array:
    """y = f(z). The one called "tanh" is the rational z (27 + z²) / (27 + 9z²), clipped to ±1."""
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
    """The gradient at z. "tanh" uses 1 − y², the slope of the true tanh, as the original does."""
    xp = array_namespace(y)
    if activation == "relu":
        return gradient * xp.astype(y > 0, y.dtype)
    if activation == "leaky_relu":
        return gradient * xp.maximum(xp.astype(y > 0, y.dtype), LEAKY_SLOPE)
    if activation == "tanh":
        return gradient * (1 - y * y)
    return gradient
