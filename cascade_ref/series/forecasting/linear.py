"""The linear forecasts of one channel, whose fixed seasons have been taken out.

Each learns from y[:cut], and gives (origins, horizon) forecasts. An origin is the last step that
its forecast sees, and is at least cut − 1. The numbers here were set on the series of the M1 and M3
competitions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, product

import numpy as np

LEVEL_RATES = (0.02, 0.07, 0.15, 0.3, 0.5, 0.75, 1.0)
SLOW_RATES = (0.0, 0.02, 0.05, 0.1, 0.2)
SEASON_RATES = (0.0, 0.1, 0.3)
# (the slope's rate as a share of the level's, the share of the slope that survives a step)
STEADY = ((0.0, 1.0),)
DAMPED = ((0.02, 0.98), (0.1, 0.9), (0.1, 0.98), (0.3, 0.8), (0.3, 0.95), (0.7, 0.8), (0.8, 0.5))
SHARPNESS = 0.25  # rates are weighted by the root of their likelihood, which would have 0.5 here
SMOOTHED_STEPS, SMOOTHED_CYCLES = 1000, 6  # smoothing starts this far back, whichever is further
SHORT_LAGS, MOST_LAGS = 12, 60
PRIOR = 0.3  # the expected size of the first lag's weight; lag k's is 1 / k of it
NOISE_ROUNDS = 3  # the penalty follows the noise, which is known only from a fit
LEAST_NOISE = 1e-12  # of the variance
TINY = np.finfo(float).tiny


@dataclass(frozen=True)
class ForecastTask:
    period: int  # the main one, or 1
    cut: int
    origins: np.ndarray
    horizon: int


def seasonal_naive(y: np.ndarray, task: ForecastTask) -> np.ndarray:
    """The last cycle again; with no season, the last value."""
    return y[task.origins[:, None] + 1 - task.period + np.arange(task.horizon) % task.period]


def level(y: np.ndarray, task: ForecastTask) -> np.ndarray:
    """Means that forget slowly, averaged by how well each fitted. They suit noisy values."""
    first = max(0, task.cut - SMOOTHED_STEPS)
    y, cut, kept = y[first:], task.cut - first, 1 - np.array(SLOW_RATES)
    sums = np.stack([y, np.ones(len(y))])[:, :, None].repeat(len(kept), axis=2)
    for reach in 2 ** np.arange(len(y).bit_length()):  # sums[t] += kept · sums[t − 1], in doublings
        sums[:, reach:] += kept**reach * sums[:, :-reach]
    levels = sums[0] / sums[1]
    errors = np.log(np.square(y[1:cut, None] - levels[: cut - 1]).mean(axis=0) + TINY)
    now = levels[task.origins - first] @ _likelihoods(errors, cut)
    return now[:, None].repeat(task.horizon, axis=1)


def smoothing(ys: Sequence[np.ndarray], tasks: Sequence[ForecastTask]) -> list[list[np.ndarray]]:
    """For each task, two forms of Holt-Winters, each averaged over a grid of rates.

    In the first, the theta method, the slope stays at half of the long-run one. In the second it
    adapts, and is damped. Tasks of one period take their steps together, which is much quicker.
    """
    found = []
    for m, group in groupby(map(_recent, ys, tasks), key=lambda pair: pair[1].period):
        pairs, rates = list(group), _rates(m > 1)
        values = np.zeros((max(len(y) for y, _ in pairs), len(pairs), 1))
        slopes = np.empty((len(pairs), 1))
        for k, (y, task) in enumerate(pairs):
            steps = np.arange(task.cut) - (task.cut - 1) / 2
            values[: len(y), k, 0], slopes[k] = y, steps @ y[: task.cut] / (steps @ steps)
        levels = values[:4].mean(axis=0) - 2.5 * slopes  # their middle is 2.5 after step −1
        states = _smooth(values, m, rates, levels, np.where(rates[3] == 1, slopes / 2, slopes))
        found += [
            _averaged(y, task, rates[3], *(state[:, k] for state in states))
            for k, (y, task) in enumerate(pairs)
        ]
    return found


def _recent(y: np.ndarray, task: ForecastTask) -> tuple[np.ndarray, ForecastTask]:
    skipped = max(0, task.cut - max(SMOOTHED_STEPS, SMOOTHED_CYCLES * task.period))
    return y[skipped:], replace(task, cut=task.cut - skipped, origins=task.origins - skipped)


def _averaged(
    y: np.ndarray,
    task: ForecastTask,
    kept: np.ndarray,
    levels: np.ndarray,
    slopes: np.ndarray,
    seasons: np.ndarray,
) -> list[np.ndarray]:
    """The forecasts of the steady rates and of the damped, weighted by how well each fitted."""
    cut, origins, m = task.cut, task.origins, task.period
    reach = np.cumsum(kept ** np.arange(1, task.horizon + 1)[:, None], axis=0)

    def log_error(ahead: int) -> np.ndarray:
        t = slice(2, cut - ahead)
        fitted = levels[t] + slopes[t] * reach[ahead - 1] + seasons[1 + (ahead - 1) % m :][t]
        return np.log(np.square(y[ahead:, None][t] - fitted).mean(axis=0) + TINY)

    def averaged(errors: np.ndarray) -> np.ndarray:
        weights = _likelihoods(errors, cut)
        season = (seasons @ weights)[origins[:, None] + 1 + np.arange(task.horizon) % m]
        return (levels[origins] @ weights)[:, None] + (slopes[origins] * weights) @ reach.T + season

    errors = (log_error(1) + log_error(max(1, min(task.horizon, cut // 4) // 2))) / 2
    return [averaged(np.where(used, errors, np.inf)) for used in (kept == 1, kept < 1)]


def _likelihoods(log_errors: np.ndarray, count: int) -> np.ndarray:
    weights = np.exp(-SHARPNESS * count * (log_errors - log_errors.min()))
    return weights / weights.sum()


@cache
def _rates(seasonal: bool) -> np.ndarray:
    """(4, grid): the rates of the level, the slope and the season, and what the slope keeps."""
    grid = product(LEVEL_RATES, STEADY + DAMPED, SEASON_RATES if seasonal else [0.0])
    return np.array([(a, a * b, g * (1 - 0.7 * a), kept) for a, (b, kept), g in grid]).T.copy()


def _smooth(
    y: np.ndarray, period: int, rates: np.ndarray, level: np.ndarray, slope: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(steps, tasks, grid) levels and slopes after each step, and the season that each meets."""
    level_rate, slope_rate, season_rate, kept = rates[:, None].repeat(len(slope), axis=1)
    levels, slopes = np.empty((2, len(y), *slope.shape))
    seasons = np.zeros((len(y) + period, *slope.shape))
    for t, value in enumerate(y):
        slope = slope * kept
        level = level + slope
        error = value - level - seasons[t]
        level = np.add(level, level_rate * error, out=levels[t])
        slope = np.add(slope, slope_rate * error, out=slopes[t])
        np.add(seasons[t], season_rate * error, out=seasons[t + period])
    return levels, slopes, seasons


def autoregression(y: np.ndarray, task: ForecastTask) -> np.ndarray:
    """Ridge on lags, fed its own forecasts. It returns to the mean."""
    m, lags = task.period, _lags(task)
    # A lag matters less the further it is from now, or from one cycle ago.
    sizes = PRIOR / np.minimum(lags, np.abs(lags - m) + 2)
    t = np.arange(lags[-1], task.cut)
    x = y[t[:, None] - lags] * sizes
    means, noise = x.mean(axis=0), y[t].var() + TINY
    least = LEAST_NOISE * (noise + len(t) * x.var())
    x, target = x - means, y[t] - y[t].mean()
    # Not GramSums, whose threads and placing on a backend cost more than so few lags do.
    xx, xy, ridge = x.T @ x, x.T @ target, np.eye(len(lags))
    for _ in range(NOISE_ROUNDS):
        weights = np.linalg.solve(xx + max(noise, least) * ridge, xy)
        misses = target - x @ weights
        noise = misses @ misses / len(t) * (1 + len(lags) / len(t))
    level, weights = y[t].mean() - means @ weights, weights * sizes
    known = lags[-1]
    paths = np.empty((len(task.origins), known + task.horizon))
    paths[:, :known] = y[task.origins[:, None] + np.arange(1 - known, 1)]
    # A fit that grows without end is held within the range seen so far, widened once each way.
    low, high = (f.accumulate(y)[task.origins] for f in (np.minimum, np.maximum))
    low, high = 2 * low - high, 2 * high - low
    for k in range(known, known + task.horizon):
        paths[:, k] = np.minimum(np.maximum(paths[:, k - lags] @ weights + level, low), high)
    return paths[:, known:]


def autoregression_of_changes(y: np.ndarray, task: ForecastTask) -> np.ndarray:
    """The same on the changes from step to step. It keeps to the long-run slope."""
    shifted = ForecastTask(task.period, task.cut - 1, task.origins - 1, task.horizon)
    return y[task.origins, None] + autoregression(np.diff(y), shifted).cumsum(axis=1)


def _lags(task: ForecastTask) -> np.ndarray:
    m = task.period
    lags = np.arange(1, max(1, min(max(m + 1, SHORT_LAGS), MOST_LAGS, task.cut // 4)) + 1)
    if m >= MOST_LAGS and task.cut > 3 * m:
        return np.union1d(lags, [m - 1, m, m + 1])
    return lags
