"""The readout's kernels, through their launch code, against the spec."""

import cupy
import numpy as np
import pytest

from cascade_cupy import network, optimiser
from cascade_ref.backends import Kernels
from cascade_ref.spec import step as spec
from cascade_ref.spec.layers import Architecture, Conv, Pool
from cascade_ref.spec.optimiser import MOMENT_COUNT, Step
from tests.cascade_cupy.card.stages import assert_close, uniform

NUMPY, CUPY = Kernels(), network.LAYERS
DEEP = (Conv(2, "leaky_relu"), Conv(3, "relu", True, bias=False), Pool("average"))


@pytest.mark.parametrize(
    ("dim", "samples", "activation"),
    [(3, 5, "none"), (5, 7, "relu"), (5, 50, "leaky_relu"), (7, 11, "tanh")],
)
def test_conv_and_its_gradients(rng, dim, samples, activation):
    x, gradient = uniform(rng, samples, 2, 1 << dim), uniform(rng, samples, 3, 1 << dim)
    kernel, bias = uniform(rng, 3, 2, dim + 1), uniform(rng, 3)
    y = NUMPY.conv(x, kernel, bias, activation)
    assert_close(CUPY.conv(*map(cupy.asarray, (x, kernel, bias)), activation).get(), y)
    arrays = x, y, gradient, kernel
    at_x, *parts = CUPY.conv_backward(*map(cupy.asarray, arrays), activation, True)
    got = at_x.get(), *(part.get().sum(axis=0) for part in parts)
    for ours, wanted in zip(got, NUMPY.conv_backward(*arrays, activation, True), strict=True):
        assert_close(ours, wanted)


@pytest.mark.parametrize("kind", ["max", "average"])
def test_pool_and_its_gradient_with_ties(rng, kind):
    x, gradient = np.round(2 * uniform(rng, 5, 3, 32)), uniform(rng, 5, 3, 16)
    assert np.array_equal(CUPY.pool(cupy.asarray(x), kind).get(), NUMPY.pool(x, kind))
    got = CUPY.pool_backward(cupy.asarray(x), cupy.asarray(gradient), kind)
    assert np.array_equal(got.get(), NUMPY.pool_backward(x, gradient, kind))


def test_a_nan_is_not_hidden(rng):
    x, kernel = uniform(rng, 1, 1, 32), uniform(rng, 1, 1, 6)
    x[0, 0, [1, 20]] = np.nan
    pooled = CUPY.pool(cupy.asarray(x), "max").get()
    assert np.array_equal(pooled, NUMPY.pool(x, "max"), equal_nan=True)
    y = CUPY.conv(cupy.asarray(x), cupy.asarray(kernel), None, "relu").get()
    assert np.array_equal(np.isnan(y), np.isnan(NUMPY.conv(x, kernel, None, "relu")))


def assert_steps_match(rng, architecture, task, rule, scale=0.3):
    p = {key: scale * uniform(rng, *shape) for key, shape in architecture.shapes().items()}
    moments = {key: [1 + w * w] * MOMENT_COUNT[rule] for key, w in p.items()}
    weights, samples, outputs = 1 + uniform(rng, architecture.outputs), 7, architecture.outputs
    ours = {key: cupy.asarray(w) for key, w in p.items()}
    our_moments = {key: list(map(cupy.asarray, own)) for key, own in moments.items()}
    for number in (1, 2):
        fields, step = uniform(rng, samples, 2 * 32), Step(rule, 0.05, 0.2, 0.8, number)
        labels = rng.integers(outputs, size=samples)
        targets = uniform(rng, samples, outputs) if task == "regression" else labels
        batch = spec.Batch(cupy.asarray(fields), cupy.asarray(targets), task, cupy.asarray(weights))
        network.train_step(architecture, ours, our_moments, batch, step)
        batch = spec.Batch(fields, targets, task, weights)
        p, moments = spec.train_step(architecture, p, moments, batch, step)
    for key, wanted in p.items():
        assert_close(ours[key].get(), wanted)
    for key, own in moments.items():
        assert_close(cupy.stack(our_moments[key]).get(), np.stack(own))


# One band, one whole band, a last band that is short, and whole bands of more classes than a warp.
@pytest.mark.parametrize(
    ("outputs", "task", "rule"),
    [
        (1, "regression", "sgd"),
        (3, "classification", "adam"),
        (16, "regression", "adam"),
        (20, "regression", "adam"),
        (37, "classification", "sgd"),
        (80, "classification", "adam"),
    ],
)
def test_two_whole_steps(rng, outputs, task, rule):
    assert_steps_match(rng, Architecture(5, 2, DEEP, outputs), task, rule)


def test_more_arrays_than_one_update_takes(rng):
    layers = (Conv(1, "tanh"),) * optimiser.SLOTS
    assert_steps_match(rng, Architecture(5, 2, layers, 3), "classification", "adam")


def test_logits_too_large_for_exp(rng):
    architecture = Architecture(5, 2, (Conv(2, "none"),), 3)
    assert_steps_match(rng, architecture, "classification", "adam", scale=8)
