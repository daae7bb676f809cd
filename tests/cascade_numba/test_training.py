"""The whole readout in one kernel, against the spec."""

from dataclasses import replace

import numpy as np
import pytest

from cascade_ref import Conv, Pool
from cascade_ref.backends import get_backend
from cascade_ref.spec.layers import Architecture, initial_parameters
from cascade_ref.spec.optimiser import Step
from cascade_ref.spec.step import Batch, initial_moments

pytestmark = pytest.mark.slow

training = pytest.importorskip("cascade_numba.training")

WIDE = Architecture(9, 1, (Conv(13, "tanh"), Pool("average"), Conv(5, "leaky_relu")), 7)
LARGE_HEAD = Architecture(8, 1, (Conv(5, "tanh"),), 531)
TINY = Architecture(4, 3, (Pool("max"), Conv(3, "relu", bias=False), Pool("max")), 19)


def trained(backend, architecture, task, optimiser, count, size):
    rng, outputs = np.random.default_rng(0), architecture.outputs
    fields = rng.standard_normal((count + 5, architecture.input_channels << architecture.dim), "f4")
    examples = Batch(fields, rng.standard_normal((len(fields), outputs), "f4"), task)
    if task == "classification":
        weights = rng.random(outputs, "f4")
        examples = Batch(fields, examples.targets.argmax(axis=1), task, weights)
    p = initial_parameters(architecture, 1)
    moments = {k: [m + 0.01 for m in own] for k, own in initial_moments(p, optimiser).items()}
    rows, step = rng.permutation(len(fields))[:count], Step(optimiser, 0.01, 0.3, 0.8, 4)
    backend.train_steps(architecture, p, moments, examples, rows, size, step)
    every_moment = [m for own in moments.values() for m in own]
    return [*p.values(), *every_moment, backend.outputs(architecture, p, fields)]


@pytest.mark.parametrize(
    "case",
    [
        (WIDE, "classification", "adam", 49, 23),
        (TINY, "regression", "sgd", 20, 7),
        (LARGE_HEAD, "regression", "adam", 113, 53),
    ],
)
def test_a_run_of_steps_with_a_short_last_batch(case):
    found, expected = (trained(get_backend(name), *case) for name in ("numba", "spec"))
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_allclose(a, b, rtol=0, atol=1e-5 * np.abs(b).max())


@pytest.mark.parametrize(
    "case", [(WIDE, "classification", "adam", 500, 48), (LARGE_HEAD, "regression", "adam", 300, 80)]
)
@pytest.mark.parametrize(("threads", "run_work"), [(2, 1 << 29), (7, 1 << 29), (3, 1)])
def test_the_bits_depend_on_neither_threads_nor_runs(monkeypatch, threads, run_work, case):
    alone = get_backend("numba", 1)
    expected = trained(alone, *case)
    monkeypatch.setattr(training, "RUN_WORK", run_work)
    found = trained(replace(alone, scheduler=replace(alone.scheduler, threads=threads)), *case)
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_array_equal(a, b)
