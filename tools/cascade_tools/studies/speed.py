"""How fast a backend runs the presets on this machine, with the data in its own memory."""

import platform
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from cascade_ref import Cascade, CascadeConfig, Readout
from cascade_ref.backends import Backend, cores
from cascade_ref.spec.arrays import Array

FIRST_SAMPLES = 192  # whole batches of every preset, and whole vectors of the CPU's kernels
GROWTH = 4
MOST_VALUES = 1 << 26  # in the samples of one round: 256 MB, and two of a GPU's largest chunks
ROUNDS = 3

Rounds = Callable[[int], list[float]]  # from a number of samples to the seconds of each round


def feature_rate(config: CascadeConfig, backend: Backend, seconds: float) -> float:
    """Samples a second through the transit and the orbit."""
    model = Cascade(config, backend=backend)

    def rounds(count: int) -> list[float]:
        fields, ends = _fields(config, backend, count), []
        for _ in range(1 + ROUNDS):
            model.transform(fields)
            ends.append(time.perf_counter())
        return np.diff(ends).tolist()

    return _best_rate(rounds, config, backend, seconds)


def training_rate(config: CascadeConfig, backend: Backend, seconds: float) -> float:
    """Samples a second through an epoch of the readout, with its scoring."""
    return _best_rate(partial(_epochs, config, backend), config, backend, seconds)


def _epochs(config: CascadeConfig, backend: Backend, count: int) -> list[float]:
    settings, features = config.readout.replace(epochs=1 + ROUNDS), _fields(config, backend, count)
    assert settings.num_outputs is not None
    if settings.task == "classification":
        targets = np.arange(count) % settings.num_outputs
    else:
        targets = features[:, : settings.num_outputs]
    ends: list[float] = []
    readout = Readout(settings, dim=config.dim, backend=backend)
    readout.fit(features, targets, callback=lambda _: ends.append(time.perf_counter()))
    return np.diff(ends).tolist()


def _fields(config: CascadeConfig, backend: Backend, count: int) -> Array:
    values = np.random.default_rng(0).random((count, config.N), np.float32)
    return backend.memory.asarray(2 * values - 1)


def _best_rate(rounds: Rounds, config: CascadeConfig, backend: Backend, seconds: float) -> float:
    """The best round, once the samples have grown until one takes `seconds`, or memory is short.

    The first round of each size, which compiles and allocates, is not among `rounds`.
    """
    most = min(MOST_VALUES, GROWTH * backend.scheduler.chunk_values()) // config.N
    count = FIRST_SAMPLES
    while (best := min(rounds(count))) < seconds and count * GROWTH <= most:
        count *= GROWTH
    return count / best


def processor() -> str:
    """Its name and its cores."""
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{found[1] if found else platform.processor() or platform.machine()}, {cores()} cores"
