"""Calibration: find the scale of the recurrent weights that gives a wanted spectral radius."""

import math

from .arrays import Array, array_namespace, device, single
from .cube import star_sums

MAX_STEPS, BURN_IN, WINDOW, SETTLED = 1500, 32, 50, 1e-4
MAX_SCALES, CLOSE_ENOUGH = 20, 1e-3


def calibrate(recurrent: Array, probe: Array, target: float) -> tuple[float, float]:
    """Return (scale, realized radius) for (N, H, dim) weights, by secant steps on the miss.

    The delay line starts as the unit-length probe at age 0, and is never reset: each estimate
    goes on from where the last one stopped.
    """
    xp = array_namespace(recurrent)
    size, depth, _ = recurrent.shape
    line = xp.zeros((depth, size), dtype=recurrent.dtype, device=device(recurrent))
    line[0, :] = probe / _norm(probe)
    target = single(target)

    radius, line = estimate_radius(recurrent, line)
    if radius <= 1e-6:
        return 1.0, radius
    last_scale, last_miss, scale = 1.0, radius - target, single(target / radius)
    for tried in range(1, MAX_SCALES + 1):
        radius, line = estimate_radius(recurrent * scale, line)
        miss = radius - target
        if abs(miss) <= CLOSE_ENOUGH * target or tried == MAX_SCALES:
            break
        if abs(miss - last_miss) < 1e-12:
            guess = scale * target / max(radius, 1e-6)
        else:
            guess = scale - miss * (scale - last_scale) / (miss - last_miss)
        last_scale, last_miss = scale, miss
        scale = single(min(max(guess, scale / 4), scale * 4))
    return scale, radius


def estimate_radius(weights: Array, line: Array) -> tuple[float, Array]:
    """Power iteration on the linear part of a pass. Returns (radius, the line it ended on).

    A step puts Σ_age Σ_j W[v, age, j] · line[age][v_j] at age 0, ages the rest, and scales the
    whole (H, N) line to unit length. The radius is the geometric mean of the lengths after the
    burn-in, and has settled when it is within 1e-4 of its value 50 steps before.
    """
    xp = array_namespace(weights)
    depth, shares = weights.shape[1], star_sums(weights, samples=1)

    def enter(field: Array, pending: Array) -> tuple[Array, Array]:
        """As in the orbit, add a slice's share to the next H sums. Returns (next, later ones)."""
        sums = shares(field[:, None])[:, :, 0].T
        sums[:-1, :] += pending
        return sums[:1, :], sums[1:, :]

    pending = xp.zeros_like(line)[1:, :]
    for age in range(depth - 1, 0, -1):
        _, pending = enter(line[age, :], pending)
    radii: list[float] = []
    log_sum = 0.0
    for step in range(MAX_STEPS):
        newest, pending = enter(line[0, :], pending)
        line = xp.concat([newest, line[:-1, :]])
        length = _norm(line)
        if length <= 1e-30:
            return 0.0, line
        line, pending = line / length, pending / length
        if step >= BURN_IN:
            log_sum += math.log(length)
            radii.append(single(math.exp(log_sum / (len(radii) + 1))))
            if len(radii) > WINDOW and abs(radii[-1] - radii[-1 - WINDOW]) < SETTLED * radii[-1]:
                break
    return radii[-1], line


def _norm(values: Array) -> float:
    xp = array_namespace(values)
    return single(math.sqrt(float(xp.sum(values * values))))
