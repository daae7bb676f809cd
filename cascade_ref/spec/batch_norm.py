"""Batch norm. In training, each sample is normalised by its own statistics over the vertices."""

from .arrays import Array, array_namespace

EPSILON = 1e-5
MOMENTUM = 0.1


def statistics(z: Array) -> tuple[Array, Array]:
    """Mean and biased variance of (samples, channels, N), each (samples, channels)."""
    xp = array_namespace(z)
    return xp.mean(z, axis=2), xp.var(z, axis=2)


def standardise(z: Array, mean: Array, variance: Array) -> Array:
    """ẑ = (z − mean) / √(variance + ε). The layer's output is γ · ẑ + β."""
    return (z - mean[..., None]) / array_namespace(z).sqrt(variance + EPSILON)[..., None]


def batch_norm_backward(z: Array, gradient: Array, gamma: Array) -> tuple[Array, Array, Array]:
    """From the gradient g at γ · ẑ + β, those at (z, γ, β). With means over the vertices,

    at z = γ · (g − mean(g) − ẑ · mean(g · ẑ)) / √(variance + ε)
    """
    xp = array_namespace(z)
    mean, variance = statistics(z)
    standard = standardise(z, mean, variance)
    along = gradient * standard
    at_z = gradient - xp.mean(gradient, axis=2, keepdims=True)
    at_z -= standard * xp.mean(along, axis=2, keepdims=True)
    at_z *= (gamma / xp.sqrt(variance + EPSILON))[..., None]
    return at_z, xp.sum(along, axis=(0, 2)), xp.sum(gradient, axis=(0, 2))


def running(value: Array, batch_mean: Array) -> Array:
    """Once a batch, a running statistic moves a tenth of the way to the batch's mean of it."""
    return (1 - MOMENTUM) * value + MOMENTUM * batch_mean
