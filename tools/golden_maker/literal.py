"""The frozen stages in float64, as the paper states them, with no shortcut.

They measure the rounding in the wheels' results, screen calibration seeds, and stand in for the
transit above dim 12, where the original stops.
"""

import functools
import math

import numpy as np

from .recipe import Config
from .streams import draw

# How far from its threshold each stop decision must be, as a fraction of the radius. This is
# twice what rounding two radii to float32, in opposite directions, can move the test by.
MARGIN = 2.4e-7
SECANT_GAP = 5e-4  # of the target: between nearer misses, a secant step magnifies rounding
UNDERFLOW = 1e-16  # the squares of a shorter line lose digits in float32


class SensitiveSeedError(ValueError):
    """Rounding could make an honest port calibrate to another scale."""


def transit(config: Config, fields: np.ndarray) -> np.ndarray:
    dim, c = config["dim"], config["exciter"]
    draws = draw("mt64", c["seed"], "wide", dim << dim).reshape(-1, dim)
    weights = (draws * _single(c["weight_scaling"])).tolist()
    face = 1 << c["subcube_dim"]
    positions = [*range(face), *range(face - 2, -1, -1)]
    result = np.empty(fields.shape)
    for sample, x in enumerate((fields * _single(c["input_scaling"])).tolist()):
        state = list(x)
        for r in range(1 << dim):
            for p in positions:
                v = r ^ p
                state[v] = math.tanh(sum(w * state[v ^ (1 << j)] for j, w in enumerate(weights[v])))
            result[sample, r] = state[r]
            for p in range(face):
                state[r ^ p] = x[r ^ p]
    return result


def orbit(config: Config, drives: np.ndarray) -> np.ndarray:
    size, depth = 1 << config["dim"], config["reservoir"]["history_depth"]
    ic_seed = _mix64(int(config["ic_seed"]) ^ 0x5343000000000001)
    start = draw("mt64", ic_seed, "narrow", depth * size, -0.5, 0.5).reshape(depth, size)
    moved = np.arange(size) ^ (np.arange(config["T"])[:, None] % size)
    return np.array([_states(config, start, drive[moved])[-1] for drive in drives])


def series(config: Config, inputs: np.ndarray) -> np.ndarray:
    size, depth = 1 << config["dim"], config["reservoir"]["history_depth"]
    drives = inputs.repeat(size // inputs.shape[1], axis=1)
    return np.array(_states(config, np.zeros((depth, size)), drives))


def _states(config: Config, start: np.ndarray, drives: np.ndarray) -> list[np.ndarray]:
    dim, c = config["dim"], config["reservoir"]
    size, leak = 1 << dim, _single(c["leak_rate"])
    recurrent, _ = calibrated(dim, c["history_depth"], c["seed"], c["spectral_radius"])
    inward = _role(c["seed"], 2, size, 1, dim) * _single(c["input_scaling"]) / math.sqrt(dim)
    bias = _role(c["seed"], 4, size) * _single(c["bias_scaling"])
    line, states = start.astype(np.float64), []
    for drive in drives:
        activation = np.tanh(_gather(inward, drive[None]) + _gather(recurrent, line)) + bias
        states.append((1 - leak) * line[0] + leak * activation)
        line = np.vstack([states[-1], line[:-1]])
    return states


@functools.cache
def calibrated(dim: int, depth: int, seed: str, target: float) -> tuple[np.ndarray, float]:
    """The recurrent weights and their realized radius, if no stop decision is a close call."""
    weights = _role(seed, 1, 1 << dim, depth, dim) / math.sqrt(dim * depth)
    line, target = np.zeros((depth, 1 << dim)), float(_single(target))
    line[0] = _role(seed, 5, 1 << dim)
    radius, line = _estimate(weights, line / np.linalg.norm(line))
    before, miss_before, scale = 1.0, radius - target, target / radius
    for tried in range(1, 21):
        radius, line = _estimate(weights * scale, line)
        miss = radius - target
        if _clearly_under(abs(miss) / target, 1e-3) or tried == 20:
            break
        if _clearly_under(abs(miss - miss_before) / target, 1e-12 / target):
            guess = scale * target / max(radius, 1e-6)
        elif abs(miss - miss_before) < SECANT_GAP * target:
            raise SensitiveSeedError("a secant step divides by nearly nothing")
        else:
            guess = scale - miss * (scale - before) / (miss - miss_before)
        before, miss_before, scale = scale, miss, min(max(guess, scale / 4), scale * 4)
    return weights * scale, radius


def _estimate(weights: np.ndarray, line: np.ndarray) -> tuple[float, np.ndarray]:
    radii: list[float] = []
    logs = 0.0
    for step in range(1500):
        line = np.vstack([_gather(weights, line), line[:-1]])
        length = math.sqrt(np.square(line).sum())
        if length <= 1e-30:
            return 0.0, line
        if length < UNDERFLOW:
            raise SensitiveSeedError("the line is too short for float32 to measure")
        line /= length
        if step >= 32:
            logs += math.log(length)
            radii.append(math.exp(logs / (step - 31)))
            if len(radii) > 50 and _clearly_under(abs(radii[-51] / radii[-1] - 1), 1e-4):
                break
    return radii[-1], line


def _clearly_under(value: float, threshold: float) -> bool:
    if abs(value - threshold) < MARGIN:
        raise SensitiveSeedError(f"a stop test compares {value:.5g} with {threshold:g}")
    return value < threshold


def _gather(weights: np.ndarray, line: np.ndarray) -> np.ndarray:
    """Σ_age Σ_j weights[v, age, j] · line[age, v_j]"""
    return np.einsum("vaj,avj->v", weights, line.take(_neighbours(weights.shape[2]), axis=1))


@functools.cache
def _neighbours(dim: int) -> np.ndarray:
    return np.array([np.arange(1 << dim) ^ (1 << j) for j in range(dim)]).T.copy()


def _role(seed: str, role: int, *shape: int) -> np.ndarray:
    values = draw("mt64", _mix64(int(seed) ^ 0x100000001B3 * role), "wide", math.prod(shape))
    return values.reshape(shape).astype(np.float64)


def _mix64(x: int) -> int:
    x += 0x9E3779B97F4A7C15
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        x %= 2**64
        x = (x ^ x >> shift) * factor
    return x


def _single(setting: float) -> np.float64:
    return np.float64(np.float32(setting))
