"""Blending the methods by their errors in a backtest, whose errors also size the intervals.

The numbers here were set on the series of the M1 and M3 competitions.
"""

from dataclasses import dataclass

import numpy as np

FOLDS = 4  # the methods are refitted this often in the backtest
HORIZONS, LEAST_SPAN = 20, 200  # it covers whichever is longer, but at most half of the series
FOLD_ORIGINS = 40
TRUST = 1.25  # a weight is error^(−TRUST · √windows), for that many windows that do not overlap
MOST_POWER = 16
LEAST_WINDOWS = 2  # a step with fewer has no spread of its own
INFLATION = 1.08  # the errors that chose the weights are smaller than new ones
BASE_FREEDOM = 4
# The mean of |t| over its deviation, for ν = 2.5, 3, 4, 6, 10 and infinity.
T_SIZES, T_TAILS = (0.539, 0.637, 0.707, 0.75, 0.773, 0.798), (1 / 2.5, 1 / 3, 1 / 4, 1 / 6, 0.1, 0)


def folds(y: np.ndarray, horizon: int) -> list[tuple[int, np.ndarray]]:
    """(cut, origins): learn from y[:cut], and forecast from known values after that."""
    known = np.flatnonzero(~np.isnan(y))
    span = min(len(known) // 2, max(HORIZONS * horizon, LEAST_SPAN))
    parts = np.array_split(known[-span - 1 : -1], min(FOLDS, span))
    return [(int(p[0]) + 1, p[:: -(-len(p) // FOLD_ORIGINS)]) for p in parts]


@dataclass(frozen=True)
class Trials:
    """A channel's backtest."""

    origins: np.ndarray
    misses: dict[str, np.ndarray]  # each method's (origins, horizon); NaN if the truth is unknown
    sparse: bool  # its median is often 0, which absolute errors would favour

    def errors(self) -> dict[str, np.ndarray]:
        """Each method's mean absolute error up to each step ahead; if sparse, its squared error."""
        seen, loss = np.maximum(self._counts().cumsum(), 1), np.square if self.sparse else np.abs
        return {k: np.nansum(loss(m), axis=0).cumsum() / seen for k, m in self.misses.items()}

    def weights(self) -> dict[str, np.ndarray]:
        """Each method's share at each step ahead. A longer backtest is trusted more."""
        errors = np.array(list(self.errors().values())) + np.finfo(float).tiny
        power = np.minimum(TRUST * np.sqrt(self._windows()), MOST_POWER)
        shares = (errors.min(axis=0) / errors) ** power
        return dict(zip(self.misses, shares / shares.sum(axis=0), strict=True))

    def spread(self) -> tuple[np.ndarray, np.ndarray]:
        """At each step ahead, the scale and the degrees of freedom of the blend's error.

        The scale never falls. Beyond the steps that were measured, it grows as a random walk's.
        """
        from scipy.optimize import isotonic_regression

        counts, windows = np.maximum(self._counts(), 1), self._windows()
        misses = blend(self.misses, self.weights())
        squares = np.nansum(np.square(misses), axis=0) / counts
        measured = max(1, int((windows >= LEAST_WINDOWS).sum()))
        rising = isotonic_regression(squares[:measured], weights=counts[:measured]).x
        beyond = rising[-1] * np.arange(measured + 1, len(counts) + 1) / measured
        deviations = np.sqrt(np.concatenate([rising, beyond]))
        tails = _tails(misses[:, :measured] / (deviations[:measured] + np.finfo(float).tiny))
        freedom = 1 / (1 / (BASE_FREEDOM + windows) + tails)
        return INFLATION * deviations * np.sqrt(1 - 2 * tails), freedom

    def _counts(self) -> np.ndarray:
        return np.isfinite(next(iter(self.misses.values()))).sum(axis=0)

    def _windows(self) -> np.ndarray:
        horizon = len(self._counts())
        span = self.origins[-1] - self.origins[0] + 1
        return np.clip(span / np.arange(1, horizon + 1), 1, len(self.origins))


def _tails(errors: np.ndarray) -> float:
    """1 / ν, for Student's t whose mean size is the same share of its deviation as theirs."""
    sizes = np.abs(errors[~np.isnan(errors)])
    if not sizes.any():
        return 0
    return float(np.interp(sizes.mean() / np.sqrt(np.mean(sizes**2)), T_SIZES, T_TAILS))


def blend(values: dict[str, np.ndarray], weights: dict[str, np.ndarray]) -> np.ndarray:
    return np.sum([values[name] * share for name, share in weights.items()], axis=0)
