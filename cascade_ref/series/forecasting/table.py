"""A user's rows with their dates, before they are put on a grid of steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...data.columns.cells import spell
from ...data.columns.coder import read_numbers
from ...data.columns.dates import Dates
from ...data.columns.frames import Frame
from ...data.columns.numbers import is_gap
from .calendar import find_calendar
from .grid import DatedSteps, Placing, RepeatedDates
from .history import History
from .inputs import InputRows
from .labels import Key, Labelling
from .ticks import ticks


@dataclass(frozen=True)
class SeriesTable:
    """One series or, if it has `keys`, many in long form."""

    columns: Frame | np.ndarray  # an array has been read, and is (rows, channels)
    dates: Dates | None = None
    labels: Labelling = field(default_factory=Labelling)
    keys: Frame | None = None  # the columns that tell its series apart
    inputs: "SeriesTable | None" = None  # with no dates of their own, they go row by row
    notes: tuple[str, ...] = ()
    _read: dict[Placing, dict[Key, History | str]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def frame(self) -> Frame:
        return self.columns if isinstance(self.columns, Frame) else Frame.of_array(self.columns)

    def take(self, rows: np.ndarray) -> "SeriesTable":
        """These rows as one series, with no inputs."""
        columns = self.columns.take(rows) if isinstance(self.columns, Frame) else self.columns[rows]
        dates = self.dates and replace(self.dates, values=self.dates.values[rows])
        return SeriesTable(columns, dates, self.labels)

    def groups(self) -> dict[Key, np.ndarray]:
        """The rows of each series, in the order in which the series first appear."""
        assert self.keys is not None
        found: dict[Key, list[int]] = {}
        columns = (_plain(self.keys.cells(j)) for j in range(self.keys.width))
        for row, key in enumerate(zip(*columns, strict=True)):
            found.setdefault(key, []).append(row)
        return {key: np.array(rows) for key, rows in found.items()}

    def histories(self, placing: Placing) -> dict[Key, History | str]:
        """Each series, or why it cannot be read. Absent dates are zeros to the table's end."""
        if placing not in self._read:
            self._read[placing] = self._histories(placing)
        return self._read[placing]

    def _histories(self, placing: Placing) -> dict[Key, History | str]:
        groups, inputs, until = self.groups(), self.inputs, None
        own_inputs = inputs.groups() if inputs is not None and inputs.keys is not None else None
        if placing.absent == "zero" and self.dates is not None:
            placing, until = self._shared_calendar(placing)
        found: dict[Key, History | str] = {}
        for key, rows in groups.items():
            if set(key) == {""} and not _filled(self.frame.take(rows)).any():
                continue  # blank lines
            one = self.take(rows)
            if inputs is not None:
                own = rows if own_inputs is None else own_inputs.get(key, rows[:0])
                part = inputs.take(own)
                one = replace(one, inputs=replace(part, columns=part.frame.copied()))
            try:
                found[key] = one.history(placing, until)
            except ValueError as error:
                found[key] = str(error)
        return found

    def history(self, placing: Placing, until: int | None = None) -> History:
        """With dates or inputs, the last rows that have no value are the forecast's first steps."""
        values = read_numbers(self.columns) if isinstance(self.columns, Frame) else self.columns
        values = values.astype(np.float64)
        if self.dates is not None:
            history = self._dated(values, placing, until)
        elif placing.absent == "zero":
            raise ValueError(f"{self.frame.origin.name} has no dates, so none is absent")
        else:
            history = History(values, self.labels, notes=self.notes)
        if self.inputs is not None and len(history.values):
            history = replace(history, inputs=self._input_rows(self.inputs, history))
        known = np.flatnonzero(~np.isnan(history.values).all(axis=1))
        if (self.dates is None and self.inputs is None) or not len(known):
            return history
        count = int(known[-1]) + 1
        return replace(history.first(count), open_steps=len(history.values) - count)

    def _dated(self, values: np.ndarray, placing: Placing, until: int | None) -> History:
        assert self.dates is not None
        origin, zone = self.frame.origin, self.dates.zone
        undated = np.isnat(self.dates.values)
        if (lost := undated & ~np.isnan(values).all(axis=1)).any():
            row = origin.row(int(self.frame.rows[int(lost.argmax())]))
            raise ValueError(f"{origin.name}, {row}: there is no date")
        times, values = ticks(self.dates.values[~undated]), values[~undated]
        if until is not None and len(times) and until > times.min() and until not in times:
            times, values = np.append(times, until), np.vstack([values, np.zeros(values.shape[1])])
        try:
            grid = DatedSteps.of(times, values, zone, placing)
        except ValueError as error:
            remedy = origin.remedies["repeats" if isinstance(error, RepeatedDates) else "dates"]
            raise ValueError(f"{origin.name}: {error}. {remedy}") from None
        notes = [*self.notes, *grid.notes]
        if grid.absent and (values[~np.isnan(values)] >= 0).all():
            notes.append(
                f"{grid.absent} date(s) have no row, and are taken as unknown; if nothing "
                f"happened on them, {origin.remedies['absent']}"
            )
        if zone and zone.seen and np.ptp(zone.seen[1]):
            notes.append(
                "the clock changed in the history, and is taken not to change again; "
                f"if it will, {origin.remedies['zone']}"
            )
        labels = replace(self.labels, utc=zone is not None)
        return History(grid.values, labels, grid.calendar, grid.times, tuple(notes), zone)

    def _shared_calendar(self, placing: Placing) -> tuple[Placing, int | None]:
        """A rare item's own dates do not show its calendar, nor when the log ends."""
        assert self.dates is not None
        dated = np.flatnonzero(~np.isnat(self.dates.values))
        times = ticks(self.dates.values[dated])
        if len(distinct := np.unique(times)) < 2:
            return placing, None
        calendar, _ = find_calendar(distinct, self.dates.zone, always_open=True)
        filled = _filled(self.frame.take(dated))
        return replace(placing, calendar=calendar), int(times[filled].max(initial=times.min()))

    def _input_rows(self, inputs: "SeriesTable", history: History) -> InputRows:
        """Rows that go beyond the history's, in a table with no dates, are the steps to come."""
        if self.dates is not None and inputs.dates is not None:
            return inputs.dated_rows(self.dates.zone is not None)
        if (more := len(inputs) - len(self)) < 0:
            raise ValueError(f"X has {len(inputs)} row(s), and the history has {len(self)}")
        if self.dates is None:
            return InputRows(inputs.frame, np.arange(len(inputs)), dated=False)
        dates = np.concatenate([self.dates.values, history.future(more).astype("datetime64[us]")])
        own = replace(inputs, dates=replace(self.dates, values=dates))
        return own.dated_rows(self.dates.zone is not None)

    def dated_rows(self, utc: bool) -> InputRows:
        """As the inputs of a history whose times are in UTC, or are not."""
        assert self.dates is not None
        dated = np.flatnonzero(~np.isnat(self.dates.values))
        if len(dated) > 1 and utc != (self.dates.zone is not None):
            raise ValueError("the times of X and of the history must both have a zone, or neither")
        return InputRows(self.frame.take(dated), ticks(self.dates.values[dated]), dated=True)


def _filled(frame: Frame) -> np.ndarray:
    """Which rows have a cell that is not a gap."""
    return np.any([[not is_gap(spell(c)) for c in frame.cells(j)] for j in range(frame.width)], 0)


def _plain(cells: np.ndarray) -> Sequence[Any]:
    """Values that JSON can hold."""
    values = (cell.item() if isinstance(cell, np.number | np.bool_) else cell for cell in cells)
    return [
        v if type(v) in (str, int, bool) or (type(v) is float and np.isfinite(v)) else spell(v)
        for v in values
    ]
