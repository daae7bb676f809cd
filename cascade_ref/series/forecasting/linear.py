"""The linear forecasts of one channel, whose fixed seasons have been taken out.

Each learns from y[:cut], and gives (origins, horizon) forecasts. An origin is the last step that
its forecast sees, and is at least cut − 1. The numbers here were set on the series of the M1 and M3
competitions.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ...backends import Backend
from ...linear.sums import GramSums

LEVEL_RATES = (0.02, 0.07, 0.15, 0.3, 0.5, 0.75, 1.0)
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


@dataclass(frozen=True)
class ForecastTask:
    period: int  # the main one, or 1
    cut: int
    origins: np.ndarray
    horizon: int


def seasonal_naive(y: np.ndarray, task: ForecastTask) -> np.ndarray:
    """The last cycle again; with no season, the last value."""
    return y[task.origins[:, None] + 1 - task.period + np.arange(task.horizon) % task.period]


def smoothing(y: np.ndarray, task: ForecastTask, *, damped: bool) -> np.ndarray:
    """Holt-Winters, averaged over a grid of rates by how well each fitted.

    Its slope either adapts and is damped, or stays at half of the long-run one: the theta method.
    """
    skipped = max(0, task.cut - max(SMOOTHED_STEPS, SMOOTHED_CYCLES * task.period))
    y, cut, origins, m = y[skipped:], task.cut - skipped, task.origins - skipped, task.period
    grid = product(LEVEL_RATES, DAMPED if damped else STEADY, SEASON_RATES if m > 1 else [0.0])
    rates = np.array([(a, a * b, g * (1 - 0.7 * a), kept) for a, (b, kept), g in grid]).T
    slope = np.polyfit(np.arange(cut), y[:cut], 1)[0]
    first_level = y[:4].mean() - 2.5 * slope  # the middle of four steps is 2.5 after step −1
    levels, slopes, seasons = _smooth(y, m, rates, first_level, slope if damped else slope / 2)
    reach = np.cumsum(rates[3] ** np.arange(1, task.horizon + 1)[:, None], axis=0)

    def log_error(ahead: int) -> np.ndarray:
        t = np.arange(2, cut - ahead)
        fitted = levels[t] + slopes[t] * reach[ahead - 1] + seasons[t + 1 + (ahead - 1) % m]
        return np.log(np.square(y[t + ahead, None] - fitted).mean(axis=0) + np.finfo(float).tiny)

    errors = (log_error(1) + log_error(max(1, min(task.horizon, cut // 4) // 2))) / 2
    weights = np.exp(-SHARPNESS * cut * (errors - errors.min()))
    weights /= weights.sum()
    season = (seasons @ weights)[origins[:, None] + 1 + np.arange(task.horizon) % m]
    return (levels[origins] @ weights)[:, None] + (slopes[origins] * weights) @ reach.T + season


def _smooth(
    y: np.ndarray, period: int, rates: np.ndarray, first_level: float, first_slope: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(steps, grid) levels and slopes after each step, and the season that each step meets."""
    level_rate, slope_rate, season_rate, kept = rates
    levels, slopes = np.empty((2, len(y), len(kept)))
    seasons = np.zeros((len(y) + period, len(kept)))
    level, slope = first_level, first_slope
    for t, value in enumerate(y):
        slope = slope * kept
        level = level + slope
        error = value - level - seasons[t]
        levels[t] = level = level + level_rate * error
        slopes[t] = slope = slope + slope_rate * error
        seasons[t + period] = seasons[t] + season_rate * error
    return levels, slopes, seasons


def autoregression(backend: Backend, y: np.ndarray, task: ForecastTask) -> np.ndarray:
    """Ridge on lags, fed its own forecasts. It returns to the mean."""
    m, lags = task.period, _lags(task)
    # A lag matters less the further it is from now, or from one cycle ago.
    sizes = PRIOR / np.minimum(lags, np.abs(lags - m) + 2)
    t = np.arange(lags[-1], task.cut)
    x = y[t[:, None] - lags] * sizes
    sums, noise = GramSums.of(backend, x, y[t, None]), y[t].var() + np.finfo(float).tiny
    least = LEAST_NOISE * (noise + len(t) * x.var())
    for _ in range(NOISE_ROUNDS):
        [(solved, level)] = sums.solve([max(noise, least)])
        weights = solved[:, 0]
        noise = np.var(y[t] - x @ weights) * (1 + len(lags) / len(t))
    known = lags[-1]
    paths = np.empty((len(task.origins), known + task.horizon))
    paths[:, :known] = y[task.origins[:, None] + np.arange(1 - known, 1)]
    # A fit that grows without end is held within the range seen so far, widened once each way.
    low, high = (f.accumulate(y)[task.origins] for f in (np.minimum, np.maximum))
    for k in range(known, known + task.horizon):
        step = paths[:, k - lags] @ (weights * sizes) + level
        paths[:, k] = np.clip(step, 2 * low - high, 2 * high - low)
    return paths[:, known:]


def autoregression_of_changes(backend: Backend, y: np.ndarray, task: ForecastTask) -> np.ndarray:
    """The same on the changes from step to step. It keeps to the long-run slope."""
    shifted = ForecastTask(task.period, task.cut - 1, task.origins - 1, task.horizon)
    return y[task.origins, None] + autoregression(backend, np.diff(y), shifted).cumsum(axis=1)


def _lags(task: ForecastTask) -> np.ndarray:
    m = task.period
    lags = np.arange(1, max(1, min(max(m + 1, SHORT_LAGS), MOST_LAGS, task.cut // 4)) + 1)
    if m >= MOST_LAGS and task.cut > 3 * m:
        return np.union1d(lags, [m - 1, m, m + 1])
    return lags
