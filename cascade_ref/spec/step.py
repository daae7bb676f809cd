"""One whole training step."""

from typing import NamedTuple, TypeAlias

from .arrays import Array, array_namespace
from .batch_norm import batch_statistics, running
from .head import Task, output_gradient
from .layers import DECAYED, RUNNING, Architecture, Key, Parameters
from .network import backward, forward
from .optimiser import MOMENT_COUNT, Optimiser, Step, adam, sgd

Moments: TypeAlias = dict[Key, list[Array]]


class Batch(NamedTuple):
    fields: Array  # (samples, channels · N)
    targets: Array  # (samples, outputs) values, or (samples,) class indices
    task: Task
    class_weights: Array | None = None


def initial_moments(parameters: Parameters, optimiser: Optimiser) -> Moments:
    return {
        key: [array_namespace(w).zeros_like(w) for _ in range(MOMENT_COUNT[optimiser])]
        for key, w in parameters.items()
        if key[1] not in RUNNING
    }


def train_step(
    architecture: Architecture, p: Parameters, moments: Moments, batch: Batch, step: Step
) -> tuple[Parameters, Moments]:
    """The parameters and moments after one batch."""
    outputs, records = forward(architecture, p, batch.fields, training=True)
    at_outputs = output_gradient(outputs, batch.targets, batch.task, batch.class_weights)
    gradients = backward(architecture, p, records, at_outputs)

    update = adam if step.optimiser == "adam" else sgd
    new_p, new_moments = {}, {}
    for (i, name), w in p.items():
        if name in RUNNING:
            mean, variance = batch_statistics(records[i].z)
            new_p[i, name] = running(w, mean if name == "mean" else variance)
        else:
            rule = step if name in DECAYED else step._replace(decay=0.0)
            g = gradients[i, name]
            new_p[i, name], new_moments[i, name] = update(w, moments[i, name], g, rule)
    return new_p, new_moments
