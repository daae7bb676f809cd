"""Batch norm. In training, each sample is normalised by its own statistics over the vertices."""

from .arrays import Array, array_namespace

EPSILON = 1e-5
MOMENTUM = 0.1


def statistics(z: Array) -> tuple[Array, Array]:
    """Mean and biased variance of (samples, channels, N), each (samples, channels)."""
    xp = array_namespace(z)
    return xp.mean(z, axis=2), xp.var(z, axis=2)


def standardise(z: Array, mean: Array, variance: Array) -> Array:
    """ẑ = (z − mean) / √(variance + ε)"""
    return (z - mean[..., None]) / array_namespace(z).sqrt(variance + EPSILON)[..., None]


def batch_norm(z: Array, mean: Array, variance: Array, gamma: Array, beta: Array) -> Array:
    """γ · ẑ + β"""
    return gamma[:, None] * standardise(z, mean, variance) + beta[:, None]


def batch_norm_backward(z: Array, g: Array, gamma: Array) -> tuple[Array, Array, Array]:
    """From the gradient g at γ · ẑ + β, those at (z, γ, β). With means over the vertices,

    at z = γ · (g − mean(g) − ẑ · mean(g · ẑ)) / √(variance + ε)
    """
    xp = array_namespace(z)
    mean, variance = statistics(z)
    z_hat = standardise(z, mean, variance)
    g_z_hat = g * z_hat
    centred = g - xp.mean(g, axis=2)[..., None] - z_hat * xp.mean(g_z_hat, axis=2)[..., None]
    at_z = (gamma / xp.sqrt(variance + EPSILON))[..., None] * centred
    return at_z, xp.sum(g_z_hat, axis=(0, 2)), xp.sum(g, axis=(0, 2))


def batch_statistics(z: Array) -> tuple[Array, Array]:
    """The batch's mean of the samples' means, and of their unbiased variances."""
    xp, N = array_namespace(z), z.shape[2]
    mean, variance = statistics(z)
    return xp.mean(mean, axis=0), xp.mean(variance, axis=0) * (N / (N - 1))


def running(value: Array, batch_value: Array) -> Array:
    """Once a batch, a running statistic moves a tenth of the way to the batch's."""
    return (1 - MOMENTUM) * value + MOMENTUM * batch_value
