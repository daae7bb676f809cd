"""The readout's convs and pools on a backend's kernels, for one shard of a batch.

Unlike the spec's, a conv kernel includes the bias and the activation, and the head is left out.
"""

from ..spec.arrays import Array, array_namespace
from ..spec.batch_norm import batch_norm, batch_norm_backward, batch_statistics, statistics
from ..spec.layers import Architecture, Parameters, Pool
from ..spec.network import Record
from .kernels import Kernels
from .tuned.activation import activate, activate_backward


def forward(
    kernels: Kernels, architecture: Architecture, p: Parameters, fields: Array, training: bool
) -> tuple[Array, list[Record]]:
    """The head's features. A record has z only under batch norm."""
    xp, samples = array_namespace(fields), fields.shape[0]
    x = xp.reshape(fields, (samples, architecture.input_channels, -1))
    records = []
    for i, layer in enumerate(architecture.layers):
        z = None
        if isinstance(layer, Pool):
            y = kernels.pool(x, layer.kind)
        elif layer.batch_norm:
            z = kernels.conv(x, p[i, "kernel"], p.get((i, "bias")), "none")
            mean, variance = statistics(z) if training else (p[i, "mean"], p[i, "variance"])
            normal = batch_norm(z, mean, variance, p[i, "gamma"], p[i, "beta"])
            y = activate(normal, layer.activation)
        else:
            y = kernels.conv(x, p[i, "kernel"], p.get((i, "bias")), layer.activation)
        records.append(Record(x, z, y))
        x = y
    return xp.reshape(x, (samples, -1)), records


def backward(
    kernels: Kernels, architecture: Architecture, p: Parameters, records: list[Record], g: Array
) -> Parameters:
    """From the gradient g at the features, each parameter's gradient summed over the samples.

    In a running statistic's place stands the sum over samples of the value it should follow.
    """
    xp = array_namespace(g)
    sums: Parameters = {}
    for i in reversed(range(len(records))):
        layer, (x, z, y) = architecture.layers[i], records[i]
        g = xp.reshape(g, y.shape)
        if isinstance(layer, Pool):
            g = kernels.pool_backward(x, g, layer.kind)
            continue
        activation = layer.activation
        if layer.batch_norm:
            g, activation = activate_backward(y, g, activation), "none"
            g, sums[i, "gamma"], sums[i, "beta"] = batch_norm_backward(z, g, p[i, "gamma"])
            sums[i, "mean"], sums[i, "variance"] = (s * z.shape[0] for s in batch_statistics(z))
        g, sums[i, "kernel"], at_bias = kernels.conv_backward(
            x, y, g, p[i, "kernel"], activation, i > 0
        )
        if layer.bias:
            sums[i, "bias"] = at_bias
    return sums
