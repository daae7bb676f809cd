"""Finding the seasons of a series, and the shape of each.

The series, less its trend, is cut into whole cycles, and each cycle into harmonics. A harmonic is
real so far as it is the same in every cycle. A period need not be a whole number of steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# What an undated series is tried for: quarters, days, months, hours, half hours and weeks.
COMMON_PERIODS = (4, 5, 7, 12, 24, 48, 365.25 / 7, 96, 144, 168, 288, 336, 365.25)
# The evidence, in nats, that a period needs. One that was picked from many needs more. These and
# the numbers below were set on the M1 and M3 competitions' series.
EXPECTED, COMMON, FOUND = 3.0, 7.0, 14.0
HARMONIC_COST = 1.5  # nats; a harmonic of noise brings 1 on average
ALWAYS_KEPT = 6  # harmonics: all those of a monthly season
ROUNDING = 1e-14  # of the variance
MOST_SEASONS = 3
ECHOES = 3  # peaks of the autocorrelation that are tried as periods
DIVISOR_SHARE = 0.6  # a period's divisor is the season, if it has this much of the evidence
RECENT_CYCLES, RECENT_STEPS = 12, 600  # a shape is that of the last cycles; for a short one, more
NEARLY = 0.01  # of a cycle: twice 365 days, 52 weeks or 260 working days are two years
FEW_CYCLES, POOLED, OWN_SHARE = 6, 5, 0.6  # with few cycles, nearby harmonics pool their noise


def whole_cycles(count: int, period: float) -> int:
    return int(count / period + NEARLY)


def has_room(count: int, period: float) -> bool:
    """Whether a season can be found in `count` steps. Once it is known, one cycle will do."""
    return period >= 2 and whole_cycles(count, period) >= 2


def find_seasons(y: np.ndarray, expected: Sequence[float] | None) -> list[float]:
    """The periods in y, strongest first. `expected` are its calendar's, if it has one."""
    needed = dict.fromkeys(_echoes(y), FOUND)
    if expected is None:
        needed |= dict.fromkeys(COMMON_PERIODS, COMMON)
    else:
        needed |= dict.fromkeys(expected, EXPECTED)
    # A smooth series jumps where its cycles are cut, which would pass for many harmonics.
    if np.diff(y, 2).var() < np.diff(y).var():
        y = np.diff(y, prepend=2 * y[0] - y[1])
    found: list[float] = []
    rounding = ROUNDING * y.var()
    while len(found) < MOST_SEASONS and y.var() > rounding:
        periods = [p for p in needed if has_room(len(y), p) and _is_new(p, found)]
        margins = {p: _Harmonics.of(y, p).evidence().max() - needed[p] for p in periods}
        best = max(margins, key=margins.__getitem__, default=None)
        if best is None or margins[best] <= 0:
            break
        best = min(
            p for p in periods if best % p == 0 and margins[p] >= DIVISOR_SHARE * margins[best]
        )
        found.append(float(best))
        y = y - _Harmonics.of(y, best).shape(len(y))
    return found


def seasonal_part(y: np.ndarray, periods: Sequence[float], count: int) -> np.ndarray:
    """The sum of y's seasons at steps 0 … count − 1, which may go on past its end."""
    total = np.zeros(count)
    for period in sorted(periods):
        if whole_cycles(len(y), period):
            cycles = RECENT_CYCLES
            if period not in (4, 12):  # the year drifts, where a week's or a day's shape holds
                cycles = max(cycles, int(RECENT_STEPS / period))
            total += _Harmonics.of(y - total[: len(y)], period, cycles).shape(count)
    return total


def main_period(periods: Sequence[float], count: int) -> int:
    """The longest period that `count` steps show and that keeps in step with the shorter ones."""
    shown = sorted(p for p in periods if whole_cycles(count, p))
    return round(max((p for p in shown if p % shown[0] == 0), default=1))


@dataclass(frozen=True)
class _Harmonics:
    period: float
    start: float  # the step at which the first cycle begins
    mean: np.ndarray  # over the cycles, of harmonics 1, 2, …
    ratio: np.ndarray  # of the mean's power to its noise: an F statistic
    freedom: float  # half of the noise's degrees of freedom

    @classmethod
    def of(cls, y: np.ndarray, period: float, most_cycles: int | None = None) -> "_Harmonics":
        from scipy.ndimage import uniform_filter1d

        count = min(whole_cycles(len(y), period), most_cycles or len(y))
        points = int(np.ceil(period))
        start = len(y) - count * period
        at = start + np.arange(count * points) * (period / points)
        cycles = np.interp(
            at, np.arange(len(y)), y - (_trend if count > 1 else _line)(y, round(period))
        )
        harmonics = np.fft.rfft(cycles.reshape(count, points))[:, 1:]
        mean, pooled = harmonics.mean(axis=0), min(POOLED, points // 2) if count < FEW_CYCLES else 1
        if count > 1:
            noise = harmonics.var(axis=0, ddof=1)
            noise = np.maximum(uniform_filter1d(noise, pooled), OWN_SHARE * noise)
            freedom = (count - 1) * (pooled + 1) / 2
        else:  # the noise is taken to be white, and most harmonics to hold nothing else
            noise, freedom = np.median(np.abs(mean) ** 2) / np.log(2), len(mean) / 2
        rounding = ROUNDING * points * y.var() + np.finfo(float).tiny
        ratio = count * np.abs(mean) ** 2 / (noise + rounding)
        return cls(period, start, mean, ratio, freedom)

    def evidence(self) -> np.ndarray:
        """For the first 1, 2, … harmonics: the sum of −log p, less what each costs."""
        return np.cumsum(self.freedom * np.log1p(self.ratio / self.freedom) - HARMONIC_COST)

    def shape(self, count: int) -> np.ndarray:
        """The season at steps 0 … count − 1. Each harmonic is shrunk by its share of noise."""
        kept = self.mean * (1 - 1 / np.maximum(self.ratio, 1))
        kept[max(int(self.evidence().argmax()) + 1, ALWAYS_KEPT) :] = 0
        points = int(np.ceil(self.period))
        cycle = np.fft.irfft(np.concatenate([[0], kept]), points)
        phases = np.arange(points) * (self.period / points)
        return np.interp(np.arange(count) - self.start, phases, cycle, period=self.period)


def _trend(y: np.ndarray, width: int) -> np.ndarray:
    """The centred mean over `width` steps, carried straight on to both ends."""
    totals = np.cumsum(np.concatenate([[0], y - y[0]]))
    means = (totals[width:] - totals[:-width]) / width + y[0]
    if width % 2 == 0:
        means = (means[1:] + means[:-1]) / 2
    reach, beyond = min(width, len(means) - 1), np.arange(1, width // 2 + 1)
    before = means[0] - (means[reach] - means[0]) / reach * beyond[::-1]
    after = means[-1] + (means[-1] - means[-1 - reach]) / reach * beyond
    return np.concatenate([before, means, after])


def _line(y: np.ndarray, width: int) -> np.ndarray:
    """The trend of under two cycles: the mean change over one, trusted as far as it was seen."""
    slope = np.sum(y[width:] - y[:-width]) / width / (max(len(y) - width, 0) + 1)
    return slope * np.arange(len(y))


def _echoes(y: np.ndarray) -> list[float]:
    """The lags, up to a third of the series, at which its changes most resemble themselves."""
    changes = np.diff(y) - np.diff(y).mean()
    power = np.abs(np.fft.rfft(changes, 2 * len(y))) ** 2
    likeness = np.fft.irfft(power)[: len(y) // 3 + 2]
    lags = np.arange(2, len(likeness) - 1)
    peaks = lags[(likeness[lags] > likeness[lags - 1]) & (likeness[lags] >= likeness[lags + 1])]
    return [float(lag) for lag in peaks[np.argsort(-likeness[peaks])[:ECHOES]]]


def _is_new(period: float, found: Sequence[float]) -> bool:
    """A divisor of a season, or a period within a twentieth of one, is that season again."""
    return all(other % period and abs(period / other - 1) > 0.05 for other in found)
