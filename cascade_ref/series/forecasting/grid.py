"""Putting dated rows on their calendar: sorting them, joining repeats and leaving gaps."""

from dataclasses import dataclass

import numpy as np

from ...base import checks
from ...data.columns.zones import Zone
from .calendar import MOST_EMPTY, Calendar, find_calendar
from .ticks import show

FEW_REPEATS = 0.01  # of the dates, as when clocks go back; more suggests several series in one
REPEATS = ("mean", "sum", "last")
ABSENT = ("gap", "zero")
BYTES_PER_STEP = 64  # for each channel


class RepeatedDates(ValueError):
    """Many dates have several rows, which disagree."""


@dataclass(frozen=True)
class Placing:
    """How rows become steps."""

    repeats: str | None = None  # how to join the rows of one date. By default few may disagree
    absent: str = "gap"  # what a date with no row is
    calendar: Calendar | None = None  # by default it is found


@dataclass(frozen=True)
class DatedSteps:
    values: np.ndarray  # (steps, channels)
    times: np.ndarray
    calendar: Calendar | None  # one date has none
    absent: int  # the dates that had no row, and are gaps
    notes: list[str]

    @classmethod
    def of(
        cls, times: np.ndarray, values: np.ndarray, zone: Zone | None, placing: Placing
    ) -> "DatedSteps":
        notes, zeros = [], placing.absent == "zero"
        if (np.diff(times) < 0).any():
            order = np.argsort(times, kind="stable")
            times, values = times[order], values[order]
            notes.append("the rows were sorted by date")
        times, values = _joined(times, times, values, placing.repeats, notes)
        if (calendar := placing.calendar) is None:
            if len(times) < 2:
                return cls(values, times, None, 0, notes)
            calendar, strays = find_calendar(times, zone, always_open=zeros)
            if strays.any():
                notes.append(
                    f"{strays.sum()} date(s) lie off the calendar of the others and were left "
                    f"out, first {show(times[strays][0])}"
                )
            times, values = times[~strays], values[~strays]
        times, values = _joined(calendar.steps(times), times, values, placing.repeats, notes)
        steps = calendar.steps(times) - calendar.steps(times[:1])
        if steps[-1] > MOST_EMPTY * len(steps) and not placing.calendar:
            _refuse_a_wrong_date(times, steps, zeros)
        count = int(steps[-1]) + 1
        checks.require_memory(BYTES_PER_STEP * count * values.shape[1], f"{count:,} steps")
        grid = np.full((count, values.shape[1]), 0 if zeros else np.nan, np.float64)
        grid_times = np.concatenate([times[:1], calendar.after(times[0], count - 1)])
        grid[steps], grid_times[steps] = values, times
        return cls(grid, grid_times, calendar, 0 if zeros else count - len(steps), notes)


def _refuse_a_wrong_date(times: np.ndarray, steps: np.ndarray, zeros: bool) -> None:
    """Rare sales leave many long gaps, and a mistyped year leaves one."""
    if not zeros or np.diff(steps).max() > steps[-1] / 2:
        before, after = map(show, times[np.diff(steps).argmax() :][:2])
        raise ValueError(f"nearly all dates are missing: {before} is followed by {after}")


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
        raise RepeatedDates(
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
