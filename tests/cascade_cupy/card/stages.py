"""Frozen stages with random weights, which need no calibration, and running them."""

from dataclasses import replace

import numpy as np

from cascade_ref.backends import Backend
from cascade_ref.spec.exciter import Exciter
from cascade_ref.spec.reservoir import Reservoir


def uniform(rng, *shape):
    return rng.uniform(-1, 1, shape).astype(np.float32)


def exciter(rng, dim, subcube):
    # Weights this large keep the signal alive even with no taps off the face.
    return Exciter(uniform(rng, 1 << dim, dim) * (2 / dim**0.5), 0.7, subcube)


def reservoir(rng, dim, depth, passes, leak=0.8):
    size = 1 << dim
    recurrent = uniform(rng, size, depth, dim) / (dim * depth) ** 0.5
    inputs, bias, line = uniform(rng, size, dim) / 3, uniform(rng, size), uniform(rng, depth, size)
    return Reservoir(recurrent, inputs, bias, line, leak, passes)


def by_numpy(stage, x):
    return by_backend(Backend(), stage, x)


def by_backend(backend, stage, x):
    put = backend.memory.asarray
    moved = {name: put(v) for name, v in vars(stage).items() if isinstance(v, np.ndarray)}
    build = backend.kernels.transit if isinstance(stage, Exciter) else backend.kernels.orbit
    return backend.memory.to_host(build(replace(stage, **moved))(put(x)))


def assert_close(got, wanted, tolerance=1e-5):
    """Within `tolerance` of the largest wanted value, with no NaN."""
    assert got.shape == wanted.shape
    assert np.abs(got - wanted).max(initial=0) <= tolerance * np.abs(wanted).max(initial=0)
