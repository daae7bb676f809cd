"""What the calendar knows of each step, as columns: holidays and the day of the month."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .ticks import DAY, dates_of, weekdays

NAMED_SHARE = 0.7  # a single holiday's own effect is expected to be smaller than what all share
LEAST_MONTHS = 3


def holiday_calendar(place: str, years: range | None = None) -> Any:
    """For a code such as ES, or ES-MD with a subdivision."""
    import holidays

    country, _, part = str(place).partition("-")
    try:
        code = country.upper() if len(country) <= 3 else country
        return holidays.country_holidays(code, part.upper() or None, years)
    except NotImplementedError as error:
        raise ValueError(
            f"holidays must be a country's code, such as ES, or ES-MD for a part of it: {error}"
        ) from None


@dataclass(frozen=True)
class Days:
    """The local dates of the steps. One that is longer than a day stands for several."""

    dates: np.ndarray  # datetime64[D]
    span: int  # the days in a step, or 1

    @classmethod
    def of(cls, local: np.ndarray) -> "Days":
        return cls(dates_of(local, "D"), max(1, round(np.median(np.diff(local)) / DAY)))

    def of_the_month(self) -> np.ndarray | None:
        """A column for each day of the month, its last day, and its first and last working day."""
        months = self.dates.astype("M8[M]")
        if self.span > 1 or np.ptp(months).astype(int) < LEAST_MONTHS:
            return None
        firsts, lasts = months.astype("M8[D]"), (months + 1).astype("M8[D]") - 1
        working = np.busday_offset(firsts, 0, "forward"), np.busday_offset(lasts, 0, "backward")
        days = [firsts + day for day in range(31)]
        return np.stack([self.dates == day for day in (*days, lasts, *working)], axis=1)

    def holidays(self, place: str) -> tuple[np.ndarray, np.ndarray]:
        """Columns for holidays and the steps beside them; and which steps are holidays or days off.

        A holiday at a weekend changes less than one that takes a working day, so they count apart.
        """
        days = np.arange(self.dates.min() - 2 * self.span, self.dates.max() + 3 * self.span)
        first, last = days[[0, -1]].astype("M8[Y]").astype(int) + 1970
        calendar = holiday_calendar(place, range(first, last + 1))
        names = sorted({name for day in calendar for name in calendar.get_list(day)})
        named = np.zeros((len(days), len(names)))
        for day in calendar:
            if 0 <= (i := (np.datetime64(day) - days[0]).astype(int)) < len(days):
                named[i, [names.index(name) for name in calendar.get_list(day)]] = 1
        weekend = np.isin(weekdays(days), list(calendar.weekend))[:, None]
        pooled: np.ndarray = np.hstack([named.any(axis=1, keepdims=True), NAMED_SHARE * named])
        daily = pooled if self.span > 1 else np.hstack([pooled * ~weekend, pooled[:, :1] * weekend])
        beside: np.ndarray = np.hstack(
            [np.roll(pooled, shift * self.span, axis=0) for shift in (-1, 1)]
        )
        columns = np.hstack([daily, NAMED_SHARE * beside])
        off = np.hstack([daily[:, :1], np.maximum(pooled[:, :1], weekend)])
        return self._totals(columns, days[0]), self._totals(off, days[0])

    def _totals(self, daily: np.ndarray, first: np.datetime64) -> np.ndarray:
        """Over each step's days. A month's date may be its last day, and a week's is its first."""
        starts, ends = self.dates, self.dates + self.span
        if self.span >= 28:
            months, count = self.dates.astype("M8[M]"), round(self.span / 30.4)
            is_last = np.median((self.dates - months).astype(int)) >= 24
            months = months - (count - 1) * int(is_last)
            starts, ends = months.astype("M8[D]"), (months + count).astype("M8[D]")
        totals = np.cumsum(np.vstack([0 * daily[:1], daily]), axis=0)
        return totals[(ends - first).astype(int)] - totals[(starts - first).astype(int)]
