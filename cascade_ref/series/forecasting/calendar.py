"""The even grid that a series' dates lie on: each date's step, the dates to come, the seasons."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...data.columns.zones import Zone
from .months import Months
from .ticks import DAY, HOUR, SECOND, SLACK, WEEK, YEAR, rounded_steps, show

MOST_UNEVEN = 0.1  # the share of intervals that may be further off than SLACK
MOST_EMPTY = 20  # steps of the grid for each date; more means that some date is wrong
MOST_STRAYS = 0.02  # of the dates, or one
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
        """The steps in each of the day, the week and the year. The year's are last."""


@dataclass(frozen=True)
class Clock:
    """Dates a fixed time apart."""

    step: int

    def steps(self, times: np.ndarray) -> np.ndarray:
        return rounded_steps(times, self.step)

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


@dataclass(frozen=True)
class LocalCalendar:
    """A calendar that is even on a local clock, for times in UTC."""

    calendar: Calendar
    zone: Zone

    def steps(self, times: np.ndarray) -> np.ndarray:
        return self.calendar.steps(self.zone.local(times))

    def after(self, time: int, count: int) -> np.ndarray:
        return self.zone.utc(self.calendar.after(self.zone.local(np.array([time]))[0], count))

    @property
    def seasons(self) -> list[float]:
        return self.calendar.seasons


def find_calendar(
    times: np.ndarray, zone: Zone | None = None, always_open: bool = False
) -> tuple[Calendar, np.ndarray]:
    """For two or more sorted, distinct times: their calendar, and which of them lie off it.

    With a `zone`, they are in UTC. If `always_open`, any dates may be absent, and none is closed.
    """
    local = zone.local(times) if zone else times
    step = _usual(np.diff(times))
    if not always_open and (hours := _open_hours(local, step)):
        strays = ~np.isin(local % hours.cycle, hours.slots)
        return LocalCalendar(hours, zone) if zone else hours, strays
    if zone and (np.diff(times) % step).any() and not (np.diff(local) % step).any():
        return LocalCalendar(Clock(step), zone), np.zeros(len(times), bool)
    extra, strays = _extra_dates(times)
    return Months.find(times[~extra]) or _clock(times[~extra], always_open), strays


def _extra_dates(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A few dates in between two steps; and those of them that are not a step's date again."""
    extra, strays = np.zeros((2, len(times)), bool)
    steps = np.diff(times) / np.median(np.diff(times))
    short = np.flatnonzero(steps < 1 - SLACK)
    if len(short) > 2 * max(1, MOST_STRAYS * len(times)):
        return extra, strays
    # The steps that would lie between each date's neighbours without it.
    without = np.concatenate([[1], steps[:-1] + steps[1:], [1]])
    for i in short.tolist():
        if not extra[i]:
            j = min((i + 1, i), key=lambda j: abs(without[j] - 1))
            extra[j] = without[j] < 1 + SLACK
            strays[j] = extra[j] and steps[max(0, j - 1) : j + 1].min() > SLACK
    if extra.sum() > max(1, MOST_STRAYS * len(times)) or len(times) - extra.sum() < 2:
        extra[:] = strays[:] = False
    return extra, strays


def _clock(times: np.ndarray, always_open: bool) -> Clock:
    intervals = np.diff(times)
    step = _usual(intervals)
    uneven = np.abs(intervals / step - np.maximum(1, np.rint(intervals / step))) > SLACK
    if uneven.mean() <= MOST_UNEVEN:
        return Clock(step)
    shared = int(np.gcd.reduce(intervals))  # as in a log, which has only the days with a sale
    if intervals.mean() <= MOST_EMPTY * shared or (always_open and shared >= HOUR):
        return Clock(shared)
    first, second = (show(time) for time in times[np.argmax(uneven) :][:2])
    raise ValueError(
        f"the dates are not evenly spaced: most are {np.timedelta64(step, 'us').item()} apart, "
        f"but {first} is followed by {second}. Total or average them by day, week or month"
    )


def _usual(intervals: np.ndarray) -> int:
    values, counts = np.unique(intervals, return_counts=True)
    if counts.max() > max(1, USUAL * len(intervals)):
        return int(values[counts.argmax()])
    middle = int(np.quantile(intervals, 0.5, method="lower"))
    unit = next((unit for unit in (HOUR, 60 * SECOND, SECOND) if middle > unit * (1 - SLACK)), 1)
    rounded = round(middle / unit) * unit
    return rounded if abs(rounded - middle) < MOST_UNEVEN * middle else middle


def _open_hours(times: np.ndarray, step: int) -> OpenHours | None:
    for cycle in (WEEK, DAY):
        if step < cycle and cycle % step == 0 and np.ptp(times) >= LEAST_CYCLES * cycle:
            slots, counts = np.unique(times % cycle, return_counts=True)
            rare = counts < SLACK * np.median(np.repeat(counts, counts))
            if counts[rare].sum() <= max(1, MOST_STRAYS * len(times)):
                slots, counts = slots[~rare], counts[~rare]
            is_closed = len(slots) <= (1 - LEAST_CLOSED) * (cycle // step)
            if is_closed and np.median(counts) >= LEAST_CYCLES:
                return OpenHours(cycle, slots)
    return None
