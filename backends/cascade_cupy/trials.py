"""Before a shape's kernels first run on a card, they must match the spec there on a few samples.

A trial has weights and samples of its own, chosen so that rounding stays small: the user's could be
chaotic, or all zero. A shape that would take the CPU more than about a second is tried at a smaller
size, through the same source.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, wraps
from typing import Any, TypeAlias

import cupy
import numpy as np

from cascade_ref.backends.tuned.twister import first_words
from cascade_ref.errors import KernelError
from cascade_ref.spec import exciter, network, reservoir, step
from cascade_ref.spec.arrays import Array
from cascade_ref.spec.head import Task
from cascade_ref.spec.layers import HEAD, Architecture, Parameters, initial_parameters
from cascade_ref.spec.optimiser import MOMENT_COUNT, Optimiser, Step

from . import network as gpu_network
from . import orbit as gpu_orbit
from . import pool as gpu_pool
from . import transit as gpu_transit

Pairs: TypeAlias = Iterator[tuple[Array, np.ndarray]]  # the card's results, and the spec's

SAMPLES = 2
TOLERANCE = 1e-2  # of the largest value: above TF32's rounding, which a user may switch on
FLOOR = 1e-5  # for a gradient that is all rounding, such as that of a bias before batch norm
DRAWS = 2  # rounding can tip a max-pool or a ReLU the other way, but hardly twice running
MOST_WALK_BITS = 20  # dim + subcube_dim
MOST_WEIGHTS = 1 << 23
MOST_CONV_DIM = 16


def trial(name: str) -> Callable[[Callable[..., Pairs]], Callable[..., None]]:
    """Turn `pairs(rng, *shape)` into a check of `shape`, which a card need pass only once."""

    def decorate(pairs: Callable[..., Pairs]) -> Callable[..., None]:
        @wraps(pairs)
        def check(*shape: Any) -> None:
            run_once(cupy.cuda.runtime.getDevice(), name, pairs, shape)

        return check

    return decorate


@cache
def run_once(device: int, name: str, pairs: Callable[..., Pairs], shape: tuple[Any, ...]) -> None:
    try:
        for draw in range(DRAWS):
            found = [_error(*pair) for pair in pairs(np.random.default_rng(draw), *shape)]
            error = np.max(found)
            if error <= TOLERANCE:
                return
    except cupy.cuda.runtime.CUDARuntimeError as fault:
        raise KernelError(f"the GPU's {name} failed on a trial {shape}: {fault}") from fault
    raise KernelError(
        f"the GPU's {name} differs from the CPU's, by {error:.2g} of its size, on a trial {shape}"
    )


def _error(got: Array, wanted: np.ndarray) -> float:
    return np.abs(got.get() - wanted).max() / (np.abs(wanted).max() + FLOOR / TOLERANCE)


def _uniform(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return 2 * rng.random(shape, np.float32) - 1


def _on_card(arrays: Any) -> Any:
    """A stage with its arrays moved."""
    moved = {k: cupy.asarray(v) for k, v in vars(arrays).items() if isinstance(v, np.ndarray)}
    return replace(arrays, **moved)


@trial("matrix product")
def libraries(rng: np.random.Generator) -> Pairs:
    """NVRTC and cuBLAS."""
    x = _uniform(rng, 1, 2, 2)
    square = gpu_pool.pool(cupy.asarray(np.concatenate([x, x[..., ::-1]], axis=2)), "max")[0]
    yield square @ square, x[0] @ x[0]


@trial("transit")
def transit(rng: np.random.Generator, dim: int, subcube_dim: int) -> Pairs:
    subcube_dim = min(subcube_dim, MOST_WALK_BITS // 2)
    dim = min(dim, MOST_WALK_BITS - subcube_dim)
    # Weights of this size keep the signal alive, and a walk forgets its rounding.
    stage = exciter.Exciter(_uniform(rng, 1 << dim, dim) * (1.5 / dim**0.5), 0.7, subcube_dim)
    fields = _uniform(rng, SAMPLES, 1 << dim)
    yield gpu_transit.transit(_on_card(stage))(cupy.asarray(fields)), exciter.transit(stage, fields)


@trial("orbit")
def orbit(rng: np.random.Generator, dim: int, depth: int, fused: bool) -> Pairs:
    stage = _reservoir(rng, dim, depth)
    drives = _uniform(rng, SAMPLES, stage.bias.size)
    got = gpu_orbit.orbit(_on_card(stage), fused)(cupy.asarray(drives))
    yield got, reservoir.orbit(stage, drives)


def _reservoir(rng: np.random.Generator, dim: int, depth: int) -> reservoir.Reservoir:
    size, depth = 1 << dim, min(depth, max(1, MOST_WEIGHTS // (dim << dim)))
    recurrent = _uniform(rng, size, depth, dim) / (dim * depth) ** 0.5
    inputs, line = _uniform(rng, size, dim) / dim**0.5, _uniform(rng, depth, size)
    passes = depth + 2  # so that a new state reaches every age
    return reservoir.Reservoir(recurrent, inputs, _uniform(rng, size), line, 0.8, passes)


@trial("readout")
def outputs(rng: np.random.Generator, architecture: Architecture) -> Pairs:
    architecture, p, fields = _readout(rng, architecture)
    got = gpu_network.outputs(architecture, _uploaded(p), cupy.asarray(fields))
    yield got, network.forward(architecture, p, fields)[0]


@trial("training step")
def train_step(
    rng: np.random.Generator, architecture: Architecture, task: Task, optimiser: Optimiser
) -> Pairs:
    """It compares the changes. Adam's second moment starts at 1, so a tiny gradient stays tiny."""
    architecture, p, fields = _readout(rng, architecture)
    starts = range(MOMENT_COUNT[optimiser])
    moments = {key: [np.full_like(w, start) for start in starts] for key, w in p.items()}
    if task == "regression":
        targets = _uniform(rng, SAMPLES, architecture.outputs)
    else:
        targets = rng.integers(architecture.outputs, size=SAMPLES)
    rule = Step(optimiser, rate=1.0, decay=0.1, momentum=0.5, number=1000)
    batch = step.Batch(fields, targets, task)
    new_p, new_moments = step.train_step(architecture, p, moments, batch, rule)

    got_p, got_moments = _uploaded(p), {k: list(map(cupy.asarray, v)) for k, v in moments.items()}
    batch = step.Batch(cupy.asarray(fields), cupy.asarray(targets), task)
    gpu_network.train_step(architecture, got_p, got_moments, batch, rule)
    for key, before in _uploaded(p).items():
        yield got_p[key] - before, new_p[key] - p[key]
    for key, (first, *_) in new_moments.items():
        yield got_moments[key][0], first


def _readout(
    rng: np.random.Generator, architecture: Architecture
) -> tuple[Architecture, Parameters, np.ndarray]:
    """(the architecture to try, its parameters, fields)."""
    least_dim = len(architecture.layers) + 1  # each layer may be a pool
    small = replace(architecture, dim=min(architecture.dim, max(MOST_CONV_DIM, least_dim)))
    _, width = small.shapes()[HEAD, "weights"]
    small = replace(small, outputs=min(small.outputs, max(2, MOST_WEIGHTS // width)))
    p = initial_parameters(small, 0, first_words)
    p |= {key: _uniform(rng, *w.shape) / 10 for key, w in p.items() if key[1] in ("bias", "beta")}
    return small, p, _uniform(rng, SAMPLES, small.input_channels << small.dim)


def _uploaded(p: Parameters) -> Parameters:
    return {key: cupy.asarray(w) for key, w in p.items()}
