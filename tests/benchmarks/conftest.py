"""Benchmarks record times and never assert on them. tools/benchmark.py turns them into the docs."""

import operator
import time
import tracemalloc

import numpy as np
import pytest

from cascade_ref.backends import NAMES, why_unavailable
from cascade_ref.backends.threads import cores
from cascade_ref.compat.keywords import paths_of

BACKENDS = [name for name in NAMES if name != "spec" and why_unavailable(name) is None]
SECONDS = 0.8  # spent on the rounds of one benchmark, unless its least number take longer


@pytest.fixture(params=["C++", *BACKENDS])
def contender(request):
    return request.param


@pytest.fixture
def fastest():
    return BACKENDS[0]


@pytest.fixture
def measure(benchmark):
    """Time a job, then check its result. `per` is the number of units in one call.

    It gets at least `rounds` rounds, and more to fill `seconds`. A long job passes `rounds=0`: its
    first run is the one that is timed.
    """

    def run(
        table,
        job,
        contender,
        function,
        check,
        per=1,
        memory=False,
        rounds=3,
        seconds=SECONDS,
        **notes,
    ):
        benchmark.group = f"{table}: {job}"
        if rounds:
            function()  # compiling is no part of the time or the peak
        if memory:
            tracemalloc.start()
        if not rounds:
            result = benchmark.pedantic(function)
        elif memory or seconds:
            start = time.perf_counter()
            function()
            rounds = max(rounds, min(5000, int(seconds / (time.perf_counter() - start))))
        if memory:
            notes["peak_mb"] = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
        if rounds:
            result = benchmark.pedantic(function, rounds=rounds)
        check(result)
        benchmark.extra_info.update(table=table, job=job, contender=contender, per=per, **notes)

    return run


@pytest.fixture(scope="session")
def twin(oracle):
    """twin(config, backend) is the original's class, or our drop-in, with a config's settings."""
    from cascade_ref import Conv, Pool, compat

    def make(config, contender="C++"):
        paths = paths_of(compat.Cascade.__init__.__kwdefaults__)
        keywords = {key: operator.attrgetter(path)(config) for key, path in paths.items()}
        keywords = {key: value for key, value in keywords.items() if value is not None}
        layers = config.readout.layers
        keywords |= {
            "readout_num_layers": sum(isinstance(layer, Conv) for layer in layers),
            "readout_conv_channels": layers[0].channels,
            "readout_activation": layers[0].activation,
            "readout_use_pooling": Pool() in layers,
            "collect_threads": cores(),  # the original's default leaves a core idle
            "readout_num_threads": cores(),
        }
        if contender == "C++":
            return oracle("hypercube_cascade").Cascade(config.dim, **keywords)
        return compat.Cascade(config.dim, **keywords, backend=contender)

    return make


@pytest.fixture
def examples(rng):
    """examples(config, count) is random fields, and targets of the config's kind."""

    def make(config, count):
        fields = rng.uniform(-1, 1, (count, config.N)).astype("f4")
        outputs = config.readout.num_outputs or 1
        if config.readout.task == "classification":
            return fields, fields[:, :outputs].argmax(axis=1)
        return fields, fields[:, :outputs] / 2

    return make


@pytest.fixture
def agrees():
    """agrees(expected) is a check that holds a result to a share of the largest expected value."""

    def make(expected, share=1e-5):
        atol = share * np.abs(expected).max()
        return lambda found: np.testing.assert_allclose(found, expected, rtol=0, atol=atol)

    return make
