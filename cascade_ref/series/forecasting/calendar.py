"""The even grid that a series' dates lie on: each date's step, the dates to come, the seasons."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

SECOND = 1_000_000  # times are microseconds since 1970
HOUR = 3600 * SECOND
DAY = 24 * HOUR
WEEK = 7 * DAY
YEAR = 365.25 * DAY
SHORTEST_MONTH = 28 * DAY
SLACK = 0.25  # of a step: how early or late a date may be, as when a holiday moves a weekly one
MOST_UNEVEN = 0.1  # the share of intervals that may be further off than that
USUAL = 0.25  # an interval that occurs this often is the step; with none, the clock jitters
LEAST_CLOSED = 0.1  # of a week or day; fewer empty slots may be gaps that happen to coincide
LEAST_CYCLES = 3  # weeks or days in which a slot was always empty, before it counts as closed


class Calendar(Protocol):
    def steps(self, times: np.ndarray) -> np.ndarray:
        """Whole numbers that rise by one from each date of the grid to the next."""

    def after(self, time: int, count: int) -> np.ndarray:
        """The next dates of the grid."""

    @property
    def seasons(self) -> list[float]:
        """The steps in each of the day, the week and the year."""


@dataclass(frozen=True)
class Months:
    """Monthly, quarterly or yearly dates."""

    step: int
    day: int  # of the month, from 0; a shorter month takes its last

    def steps(self, times: np.ndarray) -> np.ndarray:
        return _rounded_steps(_months(times), self.step)

    def after(self, time: int, count: int) -> np.ndarray:
        months = _months(np.array([time])) + self.step * np.arange(1, count + 1)
        last_days = _month_starts(months + 1) - DAY
        return np.minimum(_month_starts(months) + self.day * DAY, last_days) + time % DAY

    @property
    def seasons(self) -> list[float]:
        return [12 / self.step]


@dataclass(frozen=True)
class Clock:
    """Dates a fixed time apart."""

    step: int

    def steps(self, times: np.ndarray) -> np.ndarray:
        return _rounded_steps(times, self.step)

    def after(self, time: int, count: int) -> np.ndarray:
        return time + self.step * np.arange(1, count + 1)

    @property
    def seasons(self) -> list[float]:
        return [length / self.step for length in (HOUR, DAY, WEEK, YEAR)]


@dataclass(frozen=True)
class OpenHours:
    """The same slots of every week or day, such as working days."""

    cycle: int
    slots: np.ndarray  # their times within the cycle, sorted

    def steps(self, times: np.ndarray) -> np.ndarray:
        cycles, within = np.divmod(times, self.cycle)
        return cycles * len(self.slots) + np.searchsorted(self.slots, within)

    def after(self, time: int, count: int) -> np.ndarray:
        steps = self.steps(np.array([time])) + np.arange(1, count + 1)
        cycles, slot = np.divmod(steps, len(self.slots))
        return cycles * self.cycle + self.slots[slot]

    @property
    def seasons(self) -> list[float]:
        count = len(self.slots)
        return [count / len(np.unique(self.slots // DAY)), count, count * YEAR / self.cycle]


def find_calendar(times: np.ndarray) -> Calendar:
    """For two or more sorted, distinct times."""
    intervals = np.diff(times)
    if intervals.min() > SHORTEST_MONTH * (1 - SLACK) and _is_monthly(times):
        return Months(_usual(np.diff(_months(times))), _day_of_month(times))
    step = _usual(intervals)
    if hours := _open_hours(times, step):
        return hours
    uneven = np.abs(intervals / step - np.maximum(1, np.rint(intervals / step))) > SLACK
    if uneven.mean() > MOST_UNEVEN:
        first, second = (show(time) for time in times[np.argmax(uneven) :][:2])
        raise ValueError(
            f"the dates are not evenly spaced: most are {np.timedelta64(step, 'us').item()} apart, "
            f"but {first} is followed by {second}. Total or average them by day, week or month"
        )
    return Clock(step)


def show(time: int) -> str:
    return str(np.datetime64(int(time), "us").item()).removesuffix(" 00:00:00")


def _usual(intervals: np.ndarray) -> int:
    values, counts = np.unique(intervals, return_counts=True)
    if counts.max() > max(1, USUAL * len(intervals)):
        return int(values[counts.argmax()])
    middle = int(np.quantile(intervals, 0.5, method="lower"))
    unit = next((unit for unit in (HOUR, 60 * SECOND, SECOND) if middle > unit * (1 - SLACK)), 1)
    rounded = round(middle / unit) * unit
    return rounded if abs(rounded - middle) < MOST_UNEVEN * middle else middle


def _rounded_steps(ticks: np.ndarray, step: int) -> np.ndarray:
    """Each interval is rounded alone, so that a clock's drift does not add up."""
    return np.cumsum(np.rint(np.diff(ticks, prepend=ticks[0]) / step).astype(np.int64))


def _months(times: np.ndarray) -> np.ndarray:
    return times.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)


def _month_starts(months: np.ndarray) -> np.ndarray:
    return months.astype("datetime64[M]").astype("datetime64[us]").astype(np.int64)


def _is_monthly(times: np.ndarray) -> bool:
    """Whether the dates keep to one week of the month, as first or last working days do."""
    months = _months(times)
    return bool(np.diff(months).all() and np.ptp(times - _month_starts(months)) < WEEK)


def _day_of_month(times: np.ndarray) -> int:
    months = _months(times)
    if np.mean(_months(times + DAY) != months) > 0.5:
        return 30
    return int(np.median((times - _month_starts(months)) // DAY))


def _open_hours(times: np.ndarray, step: int) -> OpenHours | None:
    for cycle in (WEEK, DAY):
        if cycle % step == 0 and np.ptp(times) >= LEAST_CYCLES * cycle:
            slots, counts = np.unique(times % cycle, return_counts=True)
            is_closed = len(slots) <= (1 - LEAST_CLOSED) * (cycle // step)
            if is_closed and np.median(counts) >= LEAST_CYCLES:
                return OpenHours(cycle, slots)
    return None
