"""The readout's spec on PyTorch and JAX, and its hand-written gradients against their autograd."""

from functools import partial

import numpy as np
import pytest
from array_api_compat import array_namespace

from cascade_ref.spec import head, network
from cascade_ref.spec.activation import activate
from cascade_ref.spec.layers import RUNNING, Architecture, Conv, Pool, initial_parameters
from cascade_ref.spec.optimiser import Step
from cascade_ref.spec.step import Batch, initial_moments, train_step

pytestmark = pytest.mark.slow

LAYERS = (
    Conv(3, "tanh", batch_norm=True),
    Pool("max"),
    Conv(4, "leaky_relu", bias=False),
    Pool("average"),
    Conv(2, "relu"),
)
ARCHITECTURE = Architecture(5, 2, LAYERS, 6)
TASKS = ["regression", "classification"]


def problem(rng, task, place):
    start = initial_parameters(ARCHITECTURE, 1)
    p = {key: (w + rng.normal(0, 0.1, w.shape)).astype("f4") for key, w in start.items()}
    fields, weights = rng.normal(size=(7, 64)).astype("f4"), None
    targets = rng.normal(size=(7, 6)).astype("f4")
    if task == "classification":
        targets, weights = targets.argmax(axis=1), place(np.linspace(0.5, 2, 6, dtype="f4"))
    return {k: place(w) for k, w in p.items()}, Batch(place(fields), place(targets), task, weights)


def loss(batch, p):
    """The loss whose gradient the original follows."""
    outputs, _ = network.forward(ARCHITECTURE, p, batch.fields, training=True)
    each = head.losses(outputs, batch.targets, batch.task)
    if batch.task == "regression":
        return each.mean() * ARCHITECTURE.outputs / 2
    return (each * batch.class_weights[batch.targets]).mean()


def with_the_tanh_quirk(monkeypatch, constant):
    """Give autograd the original's slope for "tanh", 1 − y², in place of the rational's own."""

    def quirky(z, activation):
        y = activate(z, activation)
        if activation != "tanh":
            return y
        return constant(y) + (z - constant(z)) * constant(1 - y * y)

    monkeypatch.setattr(network, "activate", quirky)


def assert_ours_are(gradients, p, batch):
    outputs, records = network.forward(ARCHITECTURE, p, batch.fields, training=True)
    at_outputs = head.output_gradient(outputs, batch.targets, batch.task, batch.class_weights)
    ours = network.backward(ARCHITECTURE, p, records, at_outputs)
    assert set(ours) == {key for key in p if key[1] not in RUNNING}
    for key, gradient in ours.items():
        np.testing.assert_allclose(gradient, gradients[key], atol=1e-5, err_msg=str(key))


@pytest.mark.parametrize("task", TASKS)
def test_gradients_are_those_of_pytorch(oracle, rng, monkeypatch, task):
    torch = oracle("torch")
    p, batch = problem(rng, task, torch.asarray)
    with_the_tanh_quirk(monkeypatch, torch.Tensor.detach)
    assert_ours_are(torch.func.grad(partial(loss, batch))(p), p, batch)


@pytest.mark.parametrize("task", TASKS)
def test_gradients_are_those_of_jax(oracle, rng, monkeypatch, task):
    jax = oracle("jax")
    p, batch = problem(rng, task, jax.numpy.asarray)
    with_the_tanh_quirk(monkeypatch, jax.lax.stop_gradient)
    gradients = jax.jit(jax.grad(partial(loss, batch)))(p)
    assert_ours_are(gradients, *problem(np.random.default_rng(0), task, np.asarray))


@pytest.mark.parametrize("library", ["torch", "jax"])
@pytest.mark.parametrize(("task", "optimiser"), [("regression", "sgd"), ("classification", "adam")])
def test_two_steps_give_numpys_weights(oracle, library, task, optimiser):
    def two_steps(batch, p):
        moments = initial_moments(p, optimiser)
        for t in (1, 2):
            p, moments = train_step(
                ARCHITECTURE, p, moments, batch, Step(optimiser, 0.01, 0.1, 0.9, t)
            )
        return p

    module = oracle(library)
    place = module.numpy.asarray if library == "jax" else module.asarray
    p, batch = problem(np.random.default_rng(0), task, place)
    run = partial(two_steps, batch)
    found = (module.jit(run) if library == "jax" else run)(p)
    host_p, host_batch = problem(np.random.default_rng(0), task, np.asarray)
    for array in (*host_p.values(), host_batch.fields):
        array.flags.writeable = False
    for key, expected in two_steps(host_batch, host_p).items():
        assert array_namespace(found[key]) is array_namespace(batch.fields)
        if key not in ((0, "bias"), (0, "mean")):  # under batch norm, Adam follows rounding here
            np.testing.assert_allclose(found[key], expected, atol=1e-5, err_msg=str(key))
