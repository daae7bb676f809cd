"""Launching the head's part of a training step. Its large products are cuBLAS's."""

import cupy
import numpy as np
from numpy import int32, int64

from cascade_ref.base.checks import FLOAT32_MAX
from cascade_ref.spec.arrays import Array
from cascade_ref.spec.optimiser import Optimiser, Step
from cascade_ref.spec.step import Batch

from .launching import dense, empty, launch
from .optimiser import TRAINED, Trainable, optimiser_source, step_struct
from .source import source

WARP = 32
BAND = 16  # outputs to a thread: with their sums, 32 registers


def loss_source() -> str:
    return source("loss.cu", LARGEST_FLOAT=FLOAT32_MAX)


def head_source(outputs: int, optimiser: Optimiser) -> str:
    return optimiser_source("head.cu", optimiser, OUTPUTS=outputs, BAND=min(BAND, outputs))


def output_gradient(features: Array, weights: Array, bias: Array, batch: Batch) -> Array:
    """The spec's, from the features."""
    products = dense(features @ weights.T)
    samples, outputs = products.shape
    if batch.task == "regression":
        count, targets = products.size, [dense(batch.targets)]
    else:
        labels = cupy.ascontiguousarray(batch.targets, np.int64)
        count, targets = samples * WARP, [labels, batch.class_weights]
    sizes = int32(outputs), int32(samples)
    launch(loss_source(), batch.task, count, products, bias, *targets, *sizes)
    return products


def head_step(features: Array, gradient: Array, head: Trainable, step: Step) -> Array:
    """Update the head's weights, and return the gradient at the features from before that."""
    (samples, width), outputs = features.shape, gradient.shape[1]
    bands = -(-outputs // BAND)
    at_features = empty(features.shape) if bands == 1 else gradient @ head.weights
    arrays = dense(features), gradient, at_features if bands == 1 else None
    structs = np.array([head.record()], TRAINED), step_struct(step)
    code, sizes = head_source(outputs, step.optimiser), (int64(width), int32(samples))
    launch(code, "head_step", bands * width, *arrays, *structs, *sizes)
    return at_features
