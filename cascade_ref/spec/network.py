"""The whole readout, forward and backward: convs and pools, then the head."""

from typing import NamedTuple

from .activation import activate, activate_backward
from .arrays import Array, array_namespace
from .batch_norm import batch_norm, batch_norm_backward, statistics
from .conv import conv, conv_backward
from .head import head
from .layers import HEAD, Architecture, Parameters, Pool
from .pool import pool, pool_backward


class Record(NamedTuple):
    """What one layer saw on the way forward."""

    x: Array  # its input
    z: Array  # a conv's sums, with their bias
    y: Array  # its output


def forward(
    architecture: Architecture, p: Parameters, fields: Array, training: bool = False
) -> tuple[Array, list[Record]]:
    """Map (samples, channels · N) fields to (samples, outputs), with a record of each layer."""
    xp, samples = array_namespace(fields), fields.shape[0]
    x = xp.reshape(fields, (samples, architecture.input_channels, -1))
    records = []
    for i, layer in enumerate(architecture.layers):
        if isinstance(layer, Pool):
            z, y = None, pool(x, layer.kind)
        else:
            z = conv(x, p[i, "kernel"])
            if layer.bias:
                z = z + p[i, "bias"][:, None]
            y = z
            if layer.batch_norm:
                mean, variance = statistics(z) if training else (p[i, "mean"], p[i, "variance"])
                y = batch_norm(z, mean, variance, p[i, "gamma"], p[i, "beta"])
            y = activate(y, layer.activation)
        records.append(Record(x, z, y))
        x = y
    return head(xp.reshape(x, (samples, -1)), p[HEAD, "weights"]) + p[HEAD, "bias"], records


def backward(
    architecture: Architecture, p: Parameters, records: list[Record], at_outputs: Array
) -> Parameters:
    """The chain rule: from the gradient at the outputs, that at each trained parameter."""
    xp, last = array_namespace(at_outputs), records[-1].y
    at = {
        (HEAD, "weights"): at_outputs.T @ xp.reshape(last, (last.shape[0], -1)),
        (HEAD, "bias"): xp.sum(at_outputs, axis=0),
    }
    g = xp.reshape(at_outputs @ p[HEAD, "weights"], last.shape)
    for i in reversed(range(len(records))):
        layer, (x, z, y) = architecture.layers[i], records[i]
        if isinstance(layer, Pool):
            g = pool_backward(x, g, layer.kind)
        else:
            g = activate_backward(y, g, layer.activation)
            if layer.batch_norm:
                g, at[i, "gamma"], at[i, "beta"] = batch_norm_backward(z, g, p[i, "gamma"])
            if layer.bias:
                at[i, "bias"] = xp.sum(g, axis=(0, 2))
            g, at[i, "kernel"] = conv_backward(x, p[i, "kernel"], g)
    return at
