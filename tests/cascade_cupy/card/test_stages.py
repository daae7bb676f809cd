"""The transit and the orbit, through their launch code, against NumPy's."""

import cupy
import numpy as np
import pytest

from cascade_cupy import card, transit
from cascade_ref.backends import Kernels
from tests.cascade_cupy.card.stages import (
    assert_close,
    by_backend,
    by_numpy,
    exciter,
    reservoir,
    uniform,
)

TRANSITS = [(5, 1, 3), (5, 5, 7), (7, 5, 3), (8, 7, 1), (9, 8, 1), (9, 9, 2), (16, 2, 3)]
# The reservoir forgets, so a race shows best after few passes. T = 35 at dim 5 wraps past N.
ORBITS = [
    (5, 1, 1, 1),
    (5, 3, 35, 6),
    (10, 2, 3, 5),
    (5, 64, 2, 131),
    (5, 64, 70, 3),
    (5, 1, 1025, 2),
    (11, 8, 3, 9),
    (16, 2, 2, 1),
]


@pytest.mark.parametrize(("dim", "subcube", "samples"), TRANSITS)
def test_transit(gpu, rng, dim, subcube, samples):
    stage, x = exciter(rng, dim, subcube), uniform(rng, samples, 1 << dim)
    assert_close(by_backend(gpu, stage, x), by_numpy(stage, x))


def test_a_thread_that_walks_many_samples_gives_the_same_bits(gpu, rng, monkeypatch):
    stage, x = exciter(rng, 7, 5), uniform(rng, 37, 128)
    one_each = by_backend(gpu, stage, x)
    monkeypatch.setattr(transit, "BUSY_THREADS", 1)
    assert np.array_equal(by_backend(gpu, stage, x), one_each)


@pytest.mark.parametrize(("dim", "depth", "passes", "samples"), ORBITS)
def test_orbit(gpu, rng, dim, depth, passes, samples):
    stage, x = reservoir(rng, dim, depth, passes), uniform(rng, samples, 1 << dim)
    assert_close(by_backend(gpu, stage, x), by_numpy(stage, x))


@pytest.mark.parametrize(
    ("make", "shape", "samples"),
    [
        (exciter, (7, 5), 3),
        (exciter, (8, 7), 2),
        (exciter, (9, 8), 1),
        (reservoir, (5, 3, 2), 6),
        (reservoir, (10, 2, 3), 5),
        (reservoir, (5, 64, 3), 131),
        (reservoir, (11, 8, 2), 9),
    ],
)
def test_thread_order_and_card_limits_change_no_bit(
    gpu, machine, rng, monkeypatch, make, shape, samples
):
    stage, x = make(rng, *shape), uniform(rng, samples, 1 << shape[0])
    wanted = by_backend(gpu, stage, x)
    machine.settings.shared_bytes, machine.settings.backwards = 64 << 10, True
    monkeypatch.setattr(card, "MOST_SCRATCH_BYTES", 1 << 18)
    assert np.array_equal(by_backend(gpu, stage, x), wanted)


def test_faces_go_to_shared_memory_while_the_card_has_room():
    fits = {kb: [k for k in range(6, 10) if transit.faces_fit(k, kb << 10)] for kb in (64, 227)}
    assert fits == {64: [6, 7], 227: [6, 7, 8]}


def launches_of(name, gpu, machine, stage, x):
    """Once the stage has had its trial."""
    by_backend(gpu, stage, x[:0])
    machine.counts.launches.clear()
    assert_close(by_backend(gpu, stage, x), by_numpy(stage, x))
    return machine.counts.launches[name]


def test_little_memory_means_more_rounds(gpu, machine, rng, monkeypatch):
    monkeypatch.setattr(card, "MOST_SCRATCH_BYTES", 1 << 18)
    assert launches_of("walk", gpu, machine, exciter(rng, 9, 9), uniform(rng, 2, 512)) == 8
    assert launches_of("begin", gpu, machine, reservoir(rng, 5, 64, 2), uniform(rng, 32, 32)) == 2


def test_a_long_transit_is_cut_into_launches(gpu, machine, rng, monkeypatch):
    monkeypatch.setattr(transit, "MOST_STEPS", 200 * 256)
    assert launches_of("walk", gpu, machine, exciter(rng, 8, 7), uniform(rng, 3, 256)) == 4


def test_empty_and_strided_batches(gpu, rng):
    stages = exciter(rng, 5, 1), reservoir(rng, 5, 1, 2), reservoir(rng, 5, 64, 2)
    x = uniform(rng, 32, 6)
    for stage in stages:
        assert by_backend(gpu, stage, x.T[:0]).shape == (0, 32)
        assert_close(by_backend(gpu, stage, cupy.asarray(x).T), by_numpy(stage, x.T))


# Fused, fused in more than one launch, and step by step.
@pytest.mark.parametrize(
    ("dim", "depth", "steps", "series"),
    [(6, 1, 9, 13), (10, 2, 5, 1), (5, 3, 1030, 2), (11, 1, 4, 1), (9, 16, 20, 3)],
)
def test_a_run_through_time_in_two_chunks(gpu, rng, dim, depth, steps, series):
    stage, drives = reservoir(rng, dim, depth, 1), uniform(rng, steps, series, 1 << dim)
    advance, rest = gpu.kernels.run(stage), cupy.zeros((series, depth, 1 << dim), np.float32)
    first, carry = advance(cupy.asarray(drives[:3]), rest)
    second, carry = advance(cupy.asarray(drives[3:]), carry)
    states = np.concatenate([first.get(), second.get()])
    assert_close(states, Kernels().run(stage)(drives, rest.get())[0])
    assert np.array_equal(states, advance(cupy.asarray(drives), rest)[0].get())
    assert np.array_equal(carry[:, 0].get(), states[-1])
    assert not rest.get().any()
