"""Known inputs, such as prices or the weather: which row belongs to each step, and its numbers."""

from dataclasses import dataclass, replace

import numpy as np

from ...data.columns.cells import spell
from ...data.columns.coder import ColumnCoder, NoUsableColumn, sample_rows
from ...data.columns.frames import Frame
from ...data.columns.numbers import is_gap
from ..dynamics.intake import code
from ..dynamics.recordings import interpolated
from .ticks import SLACK, show

NO_ROW = -1


@dataclass(frozen=True)
class InputRows:
    frame: Frame
    times: np.ndarray  # of each row, as `History.through` gives a step's
    dated: bool

    def rows_at(self, times: np.ndarray) -> np.ndarray:
        """The row nearest to each of the sorted times, or NO_ROW."""
        if not len(self.frame):
            return np.full(len(times), NO_ROW)
        order = np.argsort(self.times, kind="stable")
        own = self.times[order]
        rows = order[np.searchsorted(own[:-1] + np.diff(own) // 2, times)]
        slack = SLACK * np.median(np.diff(times)) if len(times) > 1 else 0
        return np.where(np.abs(self.times[rows] - times) <= slack, rows, NO_ROW)

    def coder(self, times: np.ndarray) -> ColumnCoder | None:
        """Learnt from the rows at these times. None if no column varies there."""
        rows = self.rows_at(times)
        if (absent := rows == NO_ROW).mean() > 0.5:
            raise ValueError(
                f"{self.frame.origin.name} has no row for {absent.sum()} of the history's "
                f"{len(rows)} steps with a value, first {self._place(times[absent][0])}"
            )
        frame = replace(self.frame.take(rows[~absent]), training=True)
        try:
            return ColumnCoder.fit(frame.take(sample_rows(frame, {})))
        except NoUsableColumn:
            return None

    def coded(self, coder: ColumnCoder, times: np.ndarray) -> np.ndarray:
        """(steps, width). A step with no row is interpolated."""
        rows = self.rows_at(times)
        found = code(coder, coder.select(self.frame).take(rows[rows != NO_ROW]))
        values = np.full((len(times), found.shape[1]), np.nan)
        values[rows != NO_ROW] = found
        return interpolated(values, np.zeros(found.shape[1]))

    def lacking(self, coder: ColumnCoder, times: np.ndarray) -> str | None:
        """Why a forecast of these steps cannot be made: no row, or a gap unlike any of training."""
        rows = self.rows_at(times)
        if (absent := rows == NO_ROW).any():
            place = self._place(times[absent][0])
            return f"{self.frame.origin.name} has no row of inputs for {place}"
        frame = coder.select(self.frame).take(rows)
        for k, j in enumerate(coder.used):
            gaps = [is_gap(spell(cell)) for cell in frame.cells(k)]
            if any(gaps) and coder.kinds[j].roles == ["number"]:
                return f"{frame.place(gaps.index(True), k)}: the input is missing"
        return None

    def _place(self, time: int) -> str:
        return show(time) if self.dated else f"step {time}"
