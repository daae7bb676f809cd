"""The readout's stack of convs and pools, forward and backward, up to the head."""

from typing import NamedTuple

from .activation import activate, activate_backward
from .arrays import Array, array_namespace
from .batch_norm import batch_norm_backward, standardise, statistics
from .kernels import SPEC, Kernels
from .layers import Architecture, Conv, Parameters, Pool


class Record(NamedTuple):
    """What one layer saw on the way forward."""

    x: Array
    y: Array
    z: Array | None = None  # the input of batch norm


def forward(
    architecture: Architecture,
    parameters: Parameters,
    fields: Array,
    training: bool = False,
    kernels: Kernels = SPEC,
) -> tuple[Array, list[Record]]:
    """Map (samples, channels · N) fields to the head's features, flattened [channel][vertex]."""
    xp = array_namespace(fields)
    samples = fields.shape[0]
    x = xp.reshape(fields, (samples, architecture.input_channels, -1))
    records = []
    for i, layer in enumerate(architecture.layers):
        kernel, bias = parameters.get((i, "kernel")), parameters.get((i, "bias"))
        if isinstance(layer, Pool):
            record = Record(x, kernels.pool(x, layer.kind))
        elif not layer.batch_norm:
            record = Record(x, kernels.conv(x, kernel, bias, layer.activation))
        else:
            z = kernels.conv(x, kernel, bias, "none")
            running = parameters[i, "mean"], parameters[i, "variance"]
            standard = standardise(z, *(statistics(z) if training else running))
            scaled = parameters[i, "gamma"][:, None] * standard + parameters[i, "beta"][:, None]
            record = Record(x, activate(scaled, layer.activation), z)
        records.append(record)
        x = record.y
    return xp.reshape(x, (samples, -1)), records


def backward(
    architecture: Architecture,
    parameters: Parameters,
    records: list[Record],
    gradient: Array,
    kernels: Kernels = SPEC,
) -> Parameters:
    """From the gradient at the features, each parameter's gradient summed over the samples.

    In a running statistic's place stands the sum over samples of the value it should follow.
    """
    xp = array_namespace(gradient)
    sums: Parameters = {}
    for i in reversed(range(len(records))):
        layer, (x, y, z) = architecture.layers[i], records[i]
        gradient = xp.reshape(gradient, y.shape)
        if not isinstance(layer, Conv):
            gradient = kernels.pool_backward(x, gradient, layer.kind)
            continue
        activation = layer.activation
        if z is not None:
            gradient, activation = activate_backward(y, gradient, activation), "none"
            gradient, sums[i, "gamma"], sums[i, "beta"] = batch_norm_backward(
                z, gradient, parameters[i, "gamma"]
            )
            mean, variance = statistics(z)
            sums[i, "mean"] = xp.sum(mean, axis=0)
            sums[i, "variance"] = xp.sum(variance, axis=0) * (z.shape[2] / (z.shape[2] - 1))
        gradient, sums[i, "kernel"], at_bias = kernels.conv_backward(
            x, y, gradient, parameters[i, "kernel"], activation, i > 0
        )
        if layer.bias:
            sums[i, "bias"] = at_bias
    return sums
