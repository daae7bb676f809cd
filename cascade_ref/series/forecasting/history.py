"""A user's series on an even grid of steps, with NaN in its gaps."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...data.columns.zones import Zone
from .calendar import Calendar
from .inputs import InputRows
from .labels import Labelling
from .ticks import show, ticks

LEAST_VALUES = 8  # half to learn from, and half to measure the error on


@dataclass(frozen=True)
class History:
    values: np.ndarray  # (steps, channels)
    labels: Labelling = field(default_factory=Labelling)
    calendar: Calendar | None = None
    times: np.ndarray | None = None  # of each step, in microseconds
    notes: tuple[str, ...] = ()  # what was done to the rows
    zone: Zone | None = None  # the local clock, if the times are in UTC
    inputs: InputRows | None = None
    open_steps: int = 0  # the rows after these, which had no value

    def shortfalls(self, least: int = LEAST_VALUES) -> dict[int, str]:
        """Why each channel that cannot be forecast cannot be. If none can, that is an error."""
        found = {}
        for j, column in enumerate(self.values.T):
            if np.isinf(column).any():
                place = self.place(int(np.isinf(column).argmax()))
                found[j] = f"{self.name(j)} is not finite: it has infinity at {place}"
            elif (count := int(np.isfinite(column).sum())) < least:
                what = "a forecast" if least == LEAST_VALUES else "the season that was given"
                found[j] = (
                    f"{self.name(j)} is too short: it has {count} value(s), "
                    f"and {what} needs at least {least}"
                )
        if len(found) == self.values.shape[1]:
            raise ValueError(found[0])
        return found

    def remarks(self, channels: list[int]) -> list[str]:
        """All that a user should know of how these channels were taken."""
        remarks = list(self.notes)
        for j in channels:
            column = self.values[:, j]
            if (gaps := np.isnan(column)).any():
                first = self.place(int(gaps.argmax()))
                remarks.append(f"{self.name(j)} is missing at {gaps.sum()} step(s), first {first}")
            if np.nanmin(column) == np.nanmax(column):
                remarks.append(f"{self.name(j)} is constant, and so is its forecast")
        return remarks

    def cuts(self, horizon: int, windows: int, least: int = LEAST_VALUES) -> list[int]:
        """For up to `windows` backtests, a horizon apart, with half of the history or more seen."""
        count, seen = len(self.values), np.isfinite(self.values).cumsum(axis=0).max(axis=1)
        cuts = range(count - horizon, (count - 1) // 2, -horizon)
        return [cut for cut in cuts if seen[cut - 1] >= least][:windows][::-1]

    def first(self, count: int) -> "History":
        times = None if self.times is None else self.times[:count]
        return replace(self, values=self.values[:count], times=times)

    def last(self, count: int) -> "History":
        """For its values and dates. With no dates, its steps are numbered from 0 again."""
        times = None if self.times is None else self.times[-count:]
        return replace(self, values=self.values[-count:], times=times)

    @property
    def steps(self) -> np.ndarray:
        """Each step's date, or with no dates its number."""
        if self.times is None:
            return self.labels.start + self.labels.stride * np.arange(len(self.values))
        return self.times.astype("datetime64[us]")

    def future(self, count: int) -> np.ndarray:
        """The dates of the next steps, or with no dates their numbers."""
        if self.calendar is None or self.times is None:
            return self.steps[-1] + self.labels.stride * np.arange(1, count + 1)
        return self.calendar.after(self.times[-1], count).astype("datetime64[us]")

    def through(self, horizon: int) -> np.ndarray:
        """The times of all the steps and of `horizon` more; with no dates, their places."""
        if self.times is None:
            return np.arange(len(self.values) + horizon)
        return np.concatenate([self.times, ticks(self.future(horizon))])

    def name(self, channel: int) -> str:
        if self.labels.names and self.labels.names[channel] is not None:
            return repr(self.labels.names[channel])
        return "the series" if self.values.shape[1] == 1 else f"channel {channel}"

    def place(self, step: int) -> str:
        if self.times is None:
            return f"step {step}"
        time = self.times[step : step + 1]
        return show((self.zone.local(time) if self.zone else time)[0])
