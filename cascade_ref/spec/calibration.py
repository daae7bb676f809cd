"""Calibration: find the scale of the recurrent weights that gives a wanted spectral radius."""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeAlias

from .arrays import Array, array_namespace, to_float32
from .reservoir import feedback, push

MAX_STEPS, BURN_IN, WINDOW, SETTLED = 1500, 32, 50, 1e-4
MAX_SCALES, CLOSE_ENOUGH = 20, 1e-3
VANISHED = 1e-30  # a line this short has no direction

Iterates: TypeAlias = Iterator[tuple[float, Array]]
Iteration: TypeAlias = Callable[[Array, Array], Iterates]  # `power_iteration`, or its equal


def power_iteration(recurrent: Array, line: Array) -> Iterates:
    """Push the feedback, and scale the whole line to length 1. Yields (its length before, it)."""
    while True:
        line = push(line, feedback(recurrent, line))
        growth = length(line)
        if growth > VANISHED:
            line = line / growth
        yield growth, line


def estimate_radius(iterates: Iterates) -> tuple[float, Array]:
    """The geometric mean of the growth after the burn-in, once it settles; and the last line."""
    radii: list[float] = []
    log_sum = 0.0
    for step, (growth, line) in enumerate(islice(iterates, MAX_STEPS)):
        if growth <= VANISHED:
            return 0.0, line
        if step >= BURN_IN:
            log_sum = log_sum + math.log(growth)
            radii.append(to_float32(math.exp(log_sum / (len(radii) + 1))))
            if len(radii) > WINDOW and abs(radii[-1] - radii[-1 - WINDOW]) < SETTLED * radii[-1]:
                break
    return radii[-1], line


def calibrate(
    recurrent: Array, probe: Array, target: float, iterate: Iteration = power_iteration
) -> tuple[float, float]:
    """Return (scale, realized radius) for (N, H, dim) weights, by secant steps on the miss.

    The delay line starts as the unit-length probe at age 0, and is never reset: each estimate
    goes on from where the last one stopped.
    """
    xp, target = array_namespace(recurrent), to_float32(target)
    line = push(xp.zeros_like(recurrent[:, :, 0].T), probe / length(probe))
    radius, line = estimate_radius(iterate(recurrent, line))
    last_scale, last_miss, scale = 1.0, radius - target, to_float32(target / radius)
    tried = 1
    while True:
        radius, line = estimate_radius(iterate(recurrent * scale, line))
        miss = radius - target
        if abs(miss) <= CLOSE_ENOUGH * target or tried == MAX_SCALES:
            return scale, radius
        if abs(miss - last_miss) < 1e-12:
            guess = scale * target / max(radius, 1e-6)
        else:
            guess = scale - miss * (scale - last_scale) / (miss - last_miss)
        last_scale, last_miss = scale, miss
        scale = to_float32(min(max(guess, scale / 4), scale * 4))
        tried = tried + 1


def length(values: Array) -> float:
    """The Euclidean length of all the values."""
    return to_float32(math.sqrt(float(array_namespace(values).sum(values * values))))
