"""The spec's array code against the same equations, one number at a time."""

import math

import numpy as np
import pytest

from cascade_ref.spec import exciter, reservoir
from cascade_ref.spec.calibration import calibrate


def literal_transit(x, w, scaling, subcube_dim, r):
    state = [value * scaling for value in x]
    size = 1 << subcube_dim
    for p in [*range(size), *range(size - 2, -1, -1)]:
        v = r ^ p
        state[v] = math.tanh(sum(state[v ^ (1 << j)] * weight for j, weight in enumerate(w[v])))
    return state[r]


def literal_orbit(drive, w, u, bias, line, leak, passes):
    size, dim = len(u), len(u[0])
    for c in range(passes):
        registered = [drive[(v ^ c) % size] for v in range(size)]
        state = []
        for v in range(size):
            s = sum(registered[v ^ (1 << j)] * u[v][j] for j in range(dim))
            for age, old in enumerate(line):
                s += sum(old[v ^ (1 << j)] * w[v][age][j] for j in range(dim))
            state.append((1 - leak) * line[0][v] + leak * (math.tanh(s) + bias[v]))
        line = [state, *line[:-1]]
    return line[0]


def lists(array):
    return np.from_dlpack(array).tolist()


@pytest.mark.slow
@pytest.mark.parametrize(("dim", "subcube_dim"), [(5, 1), (5, 5), (6, 4), (13, 3), (16, 2)])
def test_transit_is_the_literal_walk(xp, rng, dim, subcube_dim):
    weights = xp.asarray(exciter.exciter_weights(dim, 9, 0.8))
    x = rng.uniform(-1, 1, (3, 1 << dim)).astype("f4")
    found = np.from_dlpack(
        exciter.transit(exciter.Exciter(weights, 1.5, subcube_dim), xp.asarray(x))
    )
    starts, w = rng.choice(1 << dim, 12, replace=False).tolist(), lists(weights)
    expected = [literal_transit(x[2].tolist(), w, 1.5, subcube_dim, r) for r in starts]
    np.testing.assert_allclose(found[2, starts], expected, atol=2e-6)


@pytest.mark.parametrize(("depth", "passes", "leak"), [(1, 1, 1.0), (4, 2, 0.75), (7, 35, 0.5)])
@pytest.mark.parametrize("samples", [1, 3])
def test_orbit_is_the_literal_loop(xp, rng, samples, depth, passes, leak):
    parts = (
        reservoir.recurrent_weights(5, depth, 3),
        reservoir.input_weights(5, 3, 0.9),
        reservoir.biases(5, 3, 0.3),
        reservoir.initial_delay_line(5, depth, 4),
    )
    drives = rng.uniform(-1, 1, (samples, 32)).astype("f4")
    found = reservoir.orbit(
        reservoir.Reservoir(*map(xp.asarray, parts), leak, passes), xp.asarray(drives)
    )
    expected = literal_orbit(drives[-1].tolist(), *map(lists, parts), leak, passes)
    np.testing.assert_allclose(np.from_dlpack(found)[-1], expected, atol=2e-6)


@pytest.mark.parametrize(("depth", "target"), [(1, 0.7), (3, 1.2)])
def test_calibration_reaches_the_true_spectral_radius(xp, depth, target):
    weights = xp.asarray(reservoir.recurrent_weights(5, depth, 8))
    scale, realized = calibrate(weights, xp.asarray(reservoir.probe_field(5, 8)), target)
    companion = np.eye(32 * depth, k=-32)
    for (v, age, j), weight in np.ndenumerate(np.from_dlpack(weights)):
        companion[v, 32 * age + (v ^ (1 << j))] = weight * scale
    assert realized == pytest.approx(target, rel=1e-3)
    assert np.abs(np.linalg.eigvals(companion)).max() == pytest.approx(target, rel=0.02)
