"""The readout's four activations. Each slope is written in terms of the output y."""

from typing import Literal, TypeAlias

from .arrays import Array, array_namespace

Activation: TypeAlias = Literal["none", "relu", "leaky_relu", "tanh"]
LEAKY_SLOPE = 0.01


def activate(z: Array, activation: Activation) -> Array:
    """y = f(z). The one called "tanh" is a rational function, clipped to ±1."""
    xp = array_namespace(z)
    if activation == "relu":
        return xp.where(z > 0, z, 0.0)
    if activation == "leaky_relu":
        return xp.where(z > 0, z, LEAKY_SLOPE * z)
    if activation == "tanh":
        return xp.clip(z * (27 + z * z) / (27 + 9 * z * z), -1.0, 1.0)
    return z


def activate_backward(y: Array, gradient: Array, activation: Activation) -> Array:
    """The gradient at z. "tanh" uses 1 − y², the slope of the true tanh, as the original does."""
    xp = array_namespace(y)
    if activation == "relu":
        return xp.where(y > 0, gradient, 0.0)
    if activation == "leaky_relu":
        return xp.where(y > 0, gradient, LEAKY_SLOPE * gradient)
    if activation == "tanh":
        return gradient * (1 - y * y)
    return gradient
