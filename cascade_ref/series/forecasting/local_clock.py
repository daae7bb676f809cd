"""Steps on the local clock, on which the day keeps its shape when the clocks change."""

from dataclasses import dataclass

import numpy as np

from .calendar import Clock
from .history import History
from .ticks import DAY

CLEARLY = 1.05  # how much better UTC must explain the day's shape, as it does for sunshine


@dataclass(frozen=True)
class LocalSteps:
    """A skipped hour repeats the one before it, and of an hour shown twice the first counts."""

    sources: np.ndarray  # for each local step of the history and the forecast, its real step
    count: int  # of those that are the history's
    picks: np.ndarray  # for each real step of the forecast, its place among the local ones

    @classmethod
    def of(cls, history: History, times: np.ndarray) -> "LocalSteps":
        """`times` are those of the history and the forecast."""
        count = len(history.values)
        places = np.arange(len(times)) + _shifts(history, times)
        reached = np.maximum.accumulate(places)
        last = int(reached[count - 1])
        local = np.arange(max(reached[-1], last + 1) + 1)
        past = np.searchsorted(reached[:count], local[: last + 1], side="right") - 1
        ahead = np.minimum(np.searchsorted(reached, local[last + 1 :]), len(times) - 1)
        first = np.searchsorted(reached, reached[past])  # of the steps that share a local time
        picks = np.maximum(places[count:] - last, 1) - 1
        return cls(np.concatenate([first, ahead]), last + 1, picks)

    @property
    def horizon(self) -> int:
        return len(self.sources) - self.count


def _shifts(history: History, times: np.ndarray) -> np.ndarray:
    """The steps by which the local clock has gone forward since the first time."""
    still = np.zeros(len(times), np.int64)
    if history.zone is None or not isinstance(history.calendar, Clock):
        return still
    step, offsets = history.calendar.step, history.zone.offsets(times)
    shifts, rest = np.divmod(offsets - offsets[0], step)
    if rest.any() or DAY % step or not shifts.any():
        return still
    by_utc, by_clock = (_daily_shape(history.values, own, DAY // step) for own in (still, shifts))
    return still if by_utc > CLEARLY * by_clock else shifts


def _daily_shape(values: np.ndarray, shifts: np.ndarray, period: int) -> float:
    """The share of the channels' changes that the time of day explains."""
    slots, total = (np.arange(len(values)) + shifts[: len(values)])[1:] % period, 0.0
    for changes in np.diff(np.where(np.isfinite(values), values, np.nan), axis=0).T:
        known = ~np.isnan(changes)
        sums, counts = np.bincount(slots[known], changes[known]), np.bincount(slots[known])
        total += np.sum(sums**2 / np.maximum(counts, 1)) / (np.nansum(changes**2) or 1)
    return total
