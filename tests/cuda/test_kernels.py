"""Each kernel, through its launch code, against the spec."""

import numpy as np
import pytest
from cascade_ref.spec.kernels import SPEC

from cascade_cupy import transit
from cascade_ref.spec.optimiser import MOMENT_COUNT, Step
from tests.cuda.fake_cupy import FakeCupy
from tests.cuda.stages import assert_close, by_backend, by_spec, exciter, reservoir, uniform

TRANSITS = [(5, 1, 3), (5, 5, 7), (7, 5, 3), (8, 7, 1), (9, 8, 1), (9, 9, 2), (16, 2, 1)]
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
    assert_close(by_backend(gpu, stage, x), by_spec(stage, x))


@pytest.mark.parametrize(("dim", "depth", "passes", "samples"), ORBITS)
def test_orbit(gpu, rng, dim, depth, passes, samples):
    stage, x = reservoir(rng, dim, depth, passes), uniform(rng, samples, 1 << dim)
    assert_close(by_backend(gpu, stage, x), by_spec(stage, x))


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
def test_thread_order_and_card_limits_change_no_bit(cupy, rng, make, shape, samples):
    stage, x = make(rng, *shape), uniform(rng, samples, 1 << shape[0])
    small = FakeCupy(shared_kb=64, free_bytes=1 << 20, backwards=True)
    assert np.array_equal(
        by_backend(cupy.backend(), stage, x), by_backend(small.backend(), stage, x)
    )


def test_a_face_goes_where_the_card_has_room():
    places = {kb: [transit.place_for(k, kb << 10).name for k in (5, 7, 8, 9)] for kb in (64, 227)}
    assert places[64] == ["REGISTERS", "SHARED", "GLOBAL", "GLOBAL"]
    assert places[227] == ["REGISTERS", "SHARED", "SHARED", "GLOBAL"]


def test_little_memory_means_more_rounds(cupy, rng):
    cupy.free_bytes = 1 << 20
    for stage, size in (exciter(rng, 9, 9), 512), (reservoir(rng, 5, 64, 2), 32):
        x = uniform(rng, 1024 // size, size)
        assert_close(by_backend(cupy.backend(), stage, x), by_spec(stage, x))
    assert cupy.launches["walk"] == 8
    assert cupy.launches["begin"] == 2


def test_a_long_transit_is_cut_into_launches(cupy, rng, monkeypatch):
    monkeypatch.setattr(transit, "MOST_STEPS", 100 * 64)
    stage, x = exciter(rng, 7, 5), uniform(rng, 3, 128)
    assert_close(by_backend(cupy.backend(), stage, x), by_spec(stage, x))
    assert cupy.launches["walk"] == 4


def test_empty_and_strided_batches(gpu, rng):
    stages = exciter(rng, 5, 1), reservoir(rng, 5, 1, 2), reservoir(rng, 5, 64, 2)
    x = uniform(rng, 32, 6)
    for stage in stages:
        assert by_backend(gpu, stage, x.T[:0]).shape == (0, 32)
        assert_close(by_backend(gpu, stage, gpu.asarray(x).T), by_spec(stage, x.T))


@pytest.mark.parametrize(
    ("dim", "samples", "activation"),
    [(3, 5, "none"), (5, 7, "relu"), (5, 50, "leaky_relu"), (7, 11, "tanh")],
)
def test_conv_and_its_gradients(gpu, rng, dim, samples, activation):
    x, gradient = uniform(rng, samples, 2, 1 << dim), uniform(rng, samples, 3, 1 << dim)
    kernel, bias = uniform(rng, 3, 2, dim + 1), uniform(rng, 3)
    y = SPEC.conv(x, kernel, bias, activation)
    got = gpu.kernels.conv(*map(gpu.asarray, (x, kernel, bias)), activation)
    assert_close(gpu.to_host(got), y)
    arrays = x, y, gradient, kernel
    got = gpu.kernels.conv_backward(*map(gpu.asarray, arrays), activation, True)
    for ours, wanted in zip(got, SPEC.conv_backward(*arrays, activation, True), strict=True):
        assert_close(gpu.to_host(ours), wanted)


@pytest.mark.parametrize("kind", ["max", "average"])
def test_pool_and_its_gradient_with_ties(gpu, rng, kind):
    x, gradient = np.round(2 * uniform(rng, 5, 3, 32)), uniform(rng, 5, 3, 16)
    assert np.array_equal(gpu.to_host(gpu.kernels.pool(gpu.asarray(x), kind)), SPEC.pool(x, kind))
    got = gpu.kernels.pool_backward(gpu.asarray(x), gpu.asarray(gradient), kind)
    assert np.array_equal(gpu.to_host(got), SPEC.pool_backward(x, gradient, kind))


def test_a_nan_is_not_hidden(gpu, rng):
    x, kernel = uniform(rng, 1, 1, 32), uniform(rng, 1, 1, 6)
    x[0, 0, [1, 20]] = np.nan
    pooled = gpu.to_host(gpu.kernels.pool(gpu.asarray(x), "max"))
    assert np.array_equal(pooled, SPEC.pool(x, "max"), equal_nan=True)
    y = gpu.to_host(gpu.kernels.conv(gpu.asarray(x), gpu.asarray(kernel), None, "relu"))
    assert np.array_equal(np.isnan(y), np.isnan(SPEC.conv(x, kernel, None, "relu")))


@pytest.mark.parametrize("optimiser", ["adam", "sgd"])
def test_the_heads_step(gpu, rng, optimiser):
    wanted = [uniform(rng, 3, 70), *np.zeros((MOMENT_COUNT[optimiser], 3, 70), np.float32)]
    ours = [gpu.asarray(array) for array in wanted]
    for number in (1, 2, 3):
        step, batch = (
            Step(optimiser, 0.1, 0.2, 0.8, number),
            (uniform(rng, 5, 70), uniform(rng, 5, 3)),
        )
        got = gpu.kernels.head_step(*map(gpu.asarray, batch), ours[0], ours[1:], step)
        assert_close(gpu.to_host(got), SPEC.head_step(*batch, wanted[0], wanted[1:], step))
    for got, array in zip(ours, wanted, strict=True):
        assert_close(gpu.to_host(got), array)
