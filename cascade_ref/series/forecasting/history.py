"""A user's series on an even grid of steps, with NaN in its gaps."""

import sys
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...data.arrays import numeric_array
from ...data.columns.coder import read_numbers
from ...data.columns.dates import Dates, find_dates, is_finer_than_days
from ...data.columns.frames import Frame, Origin, as_frame, is_labelled
from .calendar import Calendar, find_calendar, show
from .labels import Labelling

LEAST_VALUES = 8  # half to learn from, and half to measure the error on
MOST_EMPTY = 20  # steps of the grid for each date; more means that some date is wrong
FEW_REPEATS = 0.01  # of the dates, as when clocks go back; more suggests several series in one
REPEATS = ("mean", "sum", "last")


@dataclass(frozen=True)
class History:
    values: np.ndarray  # (steps, channels)
    labels: Labelling = field(default_factory=Labelling)
    calendar: Calendar | None = None
    times: np.ndarray | None = None  # of each step, in microseconds
    notes: tuple[str, ...] = ()  # what was done to the rows

    @classmethod
    def of(cls, data: Any) -> "History":
        """From an array, a list, or a series or frame that may have dates."""
        if isinstance(data, History):
            return data
        if is_labelled(data):
            return _of_labelled(data)
        if np.ma.is_masked(data):
            data = data.astype(np.float64).filled(np.nan)
        values = numeric_array("the history", data)
        if values.ndim not in (1, 2) or 0 in values.shape[1:]:
            raise ValueError(f"the history must be (time,) or (time, channels), got {values.shape}")
        columns = values[:, None] if values.ndim == 1 else values
        return cls(columns.astype(np.float64), Labelling(flat=values.ndim == 1))

    @classmethod
    def of_columns(
        cls, frame: Frame, dates: Dates | None, repeats: str | None = None, labels: Any = None
    ) -> "History":
        """`repeats` says how to join rows of one date. By default only a few may disagree."""
        values = read_numbers(frame).astype(np.float64)
        labels = labels or Labelling(names=list(frame.names or range(frame.width)))
        if dates is None:
            return cls(values, labels)
        undated = np.isnat(dates.values)
        if (lost := undated & ~np.isnan(values).all(axis=1)).any():
            row = frame.origin.row(int(lost.argmax()))
            raise ValueError(f"{frame.origin.name}, {row}: there is no date")
        try:
            times = dates.values[~undated].astype("datetime64[us]").astype(np.int64)
            return cls._on_grid(times, values[~undated], replace(labels, utc=dates.utc), repeats)
        except ValueError as error:
            remedy = frame.origin.remedies["repeats" if isinstance(error, _Repeats) else "dates"]
            raise ValueError(f"{frame.origin.name}: {error}. {remedy}") from None

    @classmethod
    def _on_grid(
        cls, times: np.ndarray, values: np.ndarray, labels: Labelling, repeats: str | None
    ) -> "History":
        notes = []
        if (np.diff(times) < 0).any():
            order = np.argsort(times, kind="stable")
            times, values = times[order], values[order]
            notes.append("the rows were sorted by date")
        times, values = _joined(times, times, values, repeats, notes)
        if len(times) < 2:
            return cls(values, labels)  # which `checked` refuses
        calendar = find_calendar(times)
        times, values = _joined(calendar.steps(times), times, values, repeats, notes)
        steps = calendar.steps(times) - calendar.steps(times[:1])
        if steps[-1] > MOST_EMPTY * len(steps):
            before, after = map(show, times[np.diff(steps).argmax() :][:2])
            raise ValueError(f"nearly all dates are missing: {before} is followed by {after}")
        grid = np.full((steps[-1] + 1, values.shape[1]), np.nan)
        grid_times = np.concatenate([times[:1], calendar.after(times[0], steps[-1])])
        grid[steps], grid_times[steps] = values, times
        return cls(grid, labels, calendar, grid_times, tuple(notes))

    def checked(self) -> "History":
        for j, column in enumerate(self.values.T):
            if np.isinf(column).any():
                place = self.place(int(np.isinf(column).argmax()))
                raise ValueError(f"{self.name(j)} is not finite: it has infinity at {place}")
            if (count := int(np.isfinite(column).sum())) < LEAST_VALUES:
                raise ValueError(
                    f"{self.name(j)} is too short: it has {count} value(s), "
                    f"and a forecast needs at least {LEAST_VALUES}"
                )
        return self

    def remarks(self) -> list[str]:
        """All that a user should know of how the series was taken."""
        remarks = list(self.notes)
        for j, column in enumerate(self.values.T):
            if (gaps := np.isnan(column)).any():
                first = self.place(int(gaps.argmax()))
                remarks.append(f"{self.name(j)} is missing at {gaps.sum()} step(s), first {first}")
            if np.nanmin(column) == np.nanmax(column):
                remarks.append(f"{self.name(j)} is constant, and so is its forecast")
        return remarks

    def cuts(self, horizon: int, windows: int) -> list[int]:
        """For up to `windows` backtests, a horizon apart, with half of the history or more seen."""
        count, seen = len(self.values), np.isfinite(self.values).cumsum(axis=0).min(axis=1)
        cuts = range(count - horizon, (count - 1) // 2, -horizon)
        return [cut for cut in cuts if seen[cut - 1] >= LEAST_VALUES][:windows][::-1]

    def first(self, count: int) -> "History":
        times = None if self.times is None else self.times[:count]
        return replace(self, values=self.values[:count], times=times)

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

    def name(self, channel: int) -> str:
        if self.labels.names and self.labels.names[channel] is not None:
            return repr(self.labels.names[channel])
        return "the series" if self.values.shape[1] == 1 else f"channel {channel}"

    def place(self, step: int) -> str:
        return f"step {step}" if self.times is None else show(self.times[step])


def _joined(
    keys: np.ndarray, times: np.ndarray, values: np.ndarray, how: str | None, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """One row for each of the sorted keys."""
    _, starts, counts = np.unique(keys, return_index=True, return_counts=True)
    if len(starts) == len(keys):
        return times, values
    low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    differ = (low < high).any(axis=1)
    if how is None and differ.sum() > max(1, FEW_REPEATS * len(starts)):
        raise _Repeats(
            f"{differ.sum()} dates are repeated with different values, first "
            f"{show(times[starts][differ][0])}"
        )
    known = ~np.isnan(values)
    if how == "last":
        last = np.maximum.reduceat(np.where(known, np.arange(len(keys))[:, None], 0), starts)
        joined = np.take_along_axis(values, last, axis=0)
    else:
        joined = np.add.reduceat(np.where(known, values, 0), starts)
        if how != "sum":
            joined /= np.maximum(np.add.reduceat(known, starts), 1)
    repeated = times[starts][counts > 1]
    notes.append(
        f"{len(repeated)} date(s) are repeated, first {show(repeated[0])}; "
        f"the {how or 'mean'} of each date's rows was taken"
    )
    return times[starts], np.where(np.isnan(low), np.nan, joined)


class _Repeats(ValueError):
    """Many dates have several rows, which disagree."""


def _of_labelled(data: Any) -> History:
    """Dates are in a pandas index, or else in a frame's columns."""
    import narwhals

    table = narwhals.from_native(data, eager_only=True, allow_series=True)
    index, flat = narwhals.maybe_get_index(table), not hasattr(table, "columns")
    names = [getattr(data, "name", None)] if flat else list(table.columns)
    native = table.alias(str(names[0] or "values")).to_frame().to_native() if flat else data
    frame = replace(as_frame(native), origin=Origin("the history"))
    dates, notes = None if index is None else _index_dates(index), []
    if dates is None and frame.width > 1 and (dates := find_dates(frame)):
        if not (kept := [j for j in range(frame.width) if j not in dates.columns]):
            raise ValueError("the history has dates, but no values")
        if frame.take(slice(1)).cells(dates.columns[0]).dtype.kind in "iuf":
            notes.append(f"the numbers in {[names[j] for j in dates.columns]} were taken as dates")
        frame, names = frame.select(kept), [names[j] for j in kept]
        if index is not None:  # the column's type may have a zone or a period
            index = sys.modules["pandas"].Index(data.iloc[:, dates.columns[0]])
            dates = _index_dates(index) if getattr(index, "tz", None) else dates
    history = History.of_columns(frame, dates, labels=Labelling.of(index, names, flat))
    return replace(history, notes=(*notes, *history.notes))


def _index_dates(index: Any) -> Dates | None:
    """One of plain numbers only labels the rows."""
    if hasattr(index, "to_timestamp"):
        index = index.to_timestamp()
    if getattr(index, "tz", None):
        utc = is_finer_than_days(local := np.asarray(index.tz_localize(None)))
        return Dates(np.asarray(index.tz_convert(None)) if utc else local, [], utc)
    if index.nlevels > 1 or index.dtype.kind not in "MO":
        return None
    return find_dates(Frame.of_columns([np.asarray(index)], len(index), origin=Origin("the index")))
