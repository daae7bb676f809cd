"""The linear head, and the loss at its outputs."""

from typing import Literal, TypeAlias

from .arrays import Array, array_namespace, device

Task: TypeAlias = Literal["classification", "regression"]


def head(features: Array, weights: Array) -> Array:
    """(samples, features) and (outputs, features) to (samples, outputs), before the bias."""
    return features @ weights.T


def log_softmax(outputs: Array) -> Array:
    """log p[k] = output[k] − log Σ exp(output)"""
    xp = array_namespace(outputs)
    shifted = outputs - xp.max(outputs, axis=1, keepdims=True)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis=1, keepdims=True))


def one_hot(labels: Array, classes: int) -> Array:
    """(samples,) class indices to float32 (samples, classes)."""
    xp = array_namespace(labels)
    every = xp.arange(classes, dtype=labels.dtype, device=device(labels))
    return xp.astype(labels[:, None] == every, xp.float32)


def output_gradient(
    outputs: Array, targets: Array, task: Task, class_weights: Array | None
) -> Array:
    """Each sample's share of the batch's mean gradient.

    Regression: prediction − target, with no factor of 2 and no mean over the outputs.
    Classification: weight[label] · (softmax − one-hot).
    """
    xp = array_namespace(outputs)
    if task == "regression":
        return (outputs - targets) / outputs.shape[0]
    gradient = xp.exp(log_softmax(outputs)) - one_hot(targets, outputs.shape[1])
    if class_weights is not None:
        gradient = xp.take(class_weights, targets)[:, None] * gradient
    return gradient / outputs.shape[0]


def losses(outputs: Array, targets: Array, task: Task) -> Array:
    """Each sample's mean squared error, or its unweighted cross-entropy."""
    xp = array_namespace(outputs)
    if task == "regression":
        return xp.mean(xp.square(outputs - targets), axis=1)
    return -xp.sum(log_softmax(outputs) * one_hot(targets, outputs.shape[1]), axis=1)
