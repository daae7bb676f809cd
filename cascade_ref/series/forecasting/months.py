"""Calendars of one or two days a month, such as the 1st and the 15th, or the last working day."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from .ticks import DAY, SLACK, WEEK, YEAR, dates_of, rounded_steps, ticks, weekdays

LAST = 30  # days count from 0, and a shorter month takes its last
EVERY_DAY, WORKING_DAYS = "1111111", "1111100"
SHORTEST_MONTH = 28 * DAY
ROLLS: tuple[Literal["forward", "backward"], ...] = ("forward", "backward")


@dataclass(frozen=True)
class MonthDay:
    """A day of the month, moved to the nearest of some weekdays in one direction."""

    day: int
    weekdays: str = EVERY_DAY
    roll: Literal["forward", "backward"] = "forward"

    @classmethod
    def fit(cls, times: np.ndarray) -> "MonthDay":
        """The rule that gives the most of these dates, and of those the simplest."""
        months, dates = dates_of(times, "M"), dates_of(times, "D")
        days = (dates - months).astype(np.int64)
        weekday = weekdays(dates)[-1]
        masks = EVERY_DAY, WORKING_DAYS, "".join("01"[k == int(weekday)] for k in range(7))
        anchors = [int(np.median(days)), *range(days.min(), days.max() + 1)]
        anchors = [LAST, *anchors] if days.max() >= 27 else anchors
        best, most = cls(anchors[0]), 0
        for rule in (cls(day, mask, roll) for mask in masks for day in anchors for roll in ROLLS):
            if (count := int((rule.within(months) == dates).sum())) > most:
                best, most = rule, count
            if most == len(dates):
                break
        return best

    def within(self, months: np.ndarray) -> np.ndarray:
        days = np.minimum(months.astype("M8[D]") + self.day, (months + 1).astype("M8[D]") - 1)
        return np.busday_offset(days, 0, self.roll, self.weekdays)


@dataclass(frozen=True)
class Months:
    """Half-monthly, monthly, quarterly or yearly dates."""

    step: int
    days: tuple[MonthDay, ...]

    @classmethod
    def find(cls, times: np.ndarray) -> "Months | None":
        """For sorted dates that keep to one or two weeks of the month."""
        intervals = np.diff(times)
        if intervals.min() < SHORTEST_MONTH * (0.5 - SLACK):
            return None
        within = times - ticks(dates_of(times, "M"))
        if _is_monthly(times) and intervals.min() > SHORTEST_MONTH * (1 - SLACK):
            step = np.gcd.reduce(np.diff(dates_of(times, "M")).astype(np.int64))
            return cls(int(step), (MonthDay.fit(times),))
        early = within < (within.min() + within.max()) / 2
        halves = times[early], times[~early]
        is_fixed = not (intervals % WEEK).any()  # as a fortnight is
        if not is_fixed and all(len(half) > 1 and _is_monthly(half) for half in halves):
            return cls(1, tuple(map(MonthDay.fit, halves)))
        return None

    def steps(self, times: np.ndarray) -> np.ndarray:
        return rounded_steps(times, YEAR / self.seasons[0])

    def after(self, time: int, count: int) -> np.ndarray:
        first = dates_of(np.array([time]), "M")
        months = first + self.step * np.arange(count + 2)
        grid = ticks(np.stack([day.within(months) for day in self.days], axis=1).ravel())
        return grid[grid > time + YEAR / self.seasons[0] / 2][:count] + time % DAY

    @property
    def seasons(self) -> list[float]:
        return [12 * len(self.days) / self.step]


def _is_monthly(times: np.ndarray) -> bool:
    """Whether the dates keep to one week of the month, as first or last working days do."""
    months = dates_of(times, "M")
    after_start, before_end = times - ticks(months), ticks(months + 1) - times
    spread = min(np.ptp(after_start), np.ptp(before_end))
    return bool(np.diff(months).astype(bool).all() and spread < WEEK)
