"""The readout's forward pass and training step, each in a few launches and with no wait."""

from cascade_ref.backends import Kernels, stack
from cascade_ref.spec.arrays import Array
from cascade_ref.spec.batch_norm import running
from cascade_ref.spec.layers import DECAYED, HEAD, RUNNING, Architecture, Key, Parameters
from cascade_ref.spec.optimiser import Step
from cascade_ref.spec.step import Batch, Moments

from . import conv, head, optimiser, pool

LAYERS = Kernels(
    conv=conv.conv,
    conv_backward=conv.conv_backward,
    pool=pool.pool,
    pool_backward=pool.pool_backward,
)


def outputs(architecture: Architecture, p: Parameters, fields: Array) -> Array:
    features, _ = stack.forward(LAYERS, architecture, p, fields, training=False)
    return features @ p[HEAD, "weights"].T + p[HEAD, "bias"]


def train_step(
    architecture: Architecture, p: Parameters, moments: Moments, batch: Batch, step: Step
) -> None:
    """The spec's. The last sums of the small arrays' gradients are left to their one update."""

    def trained(key: Key) -> optimiser.Trainable:
        return optimiser.Trainable(p[key], moments[key], step.decay if key[1] in DECAYED else 0.0)

    features, records = stack.forward(LAYERS, architecture, p, batch.fields, training=True)
    at_outputs = head.output_gradient(features, p[HEAD, "weights"], p[HEAD, "bias"], batch)
    at_features = head.head_step(features, at_outputs, trained((HEAD, "weights")), step)
    updates = [(trained((HEAD, "bias")), at_outputs)]
    for key, sums in stack.backward(LAYERS, architecture, p, records, at_features).items():
        if key[1] in RUNNING:
            p[key] = running(p[key], sums / len(features))
        else:
            updates.append((trained(key), sums))
    optimiser.update(updates, step)
