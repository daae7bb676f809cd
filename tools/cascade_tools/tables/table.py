"""What every table file offers, and the files whose cells come with types."""

import abc
import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from cascade_ref.base import PathLike, checks
from cascade_ref.data import Frame, Origin, is_number, parse_numbers, spell

from .columns import Columns

SPREAD_ROWS = 25  # enough to find a number in a column of numbers


class Table(Origin, abc.ABC):
    """A file's table. Cells stay as they are until a caller says which it wants, and as what."""

    preamble: Sequence[str] = ()  # the lines above the rows
    empty_lines: Sequence[int] = ()  # those of its rows that have nothing but separators
    remedies: ClassVar[Mapping[str, str]] = {
        "width": "; --drop leaves columns out",
        "classification": "give --task classification",
        "regression": "give --task regression",
        "groups": "give --group",
        "dates": "--last-line leaves out a footer, --date names the column of dates, "
        "and --date none takes the rows in order",
        "repeats": "If they are several series, give --by the columns that tell them apart; "
        "or join them with --repeats mean, sum or last",
        "absent": "give --absent zero",
        "zone": "give --zone, as in --zone Europe/Berlin",
        "day first": "Which is it? Give --day-first or --month-first",
    }

    def __init__(self, path: PathLike, columns: Columns) -> None:
        super().__init__(str(path))
        self.path, self.columns = path, columns

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def cells(self, row: int) -> list[str]:
        """A row, as text."""

    @abc.abstractmethod
    def text(self, column: int) -> list[str]:
        """A column, as text."""

    @abc.abstractmethod
    def frame(self, columns: Sequence[int]) -> Frame:
        """These columns for the library, whose messages then name the file and the line."""

    def unparsed(self) -> Frame:
        """Every column, with its cells as they are stored."""
        return self.frame(range(self.columns.width))

    def copied(self, column: int) -> np.ndarray:
        """A column to write out again unchanged."""
        return np.array(self.text(column), object)

    def number_columns(self) -> list[int]:
        """The columns that have a number in any of some rows spread over the table."""
        spread = np.unique(np.linspace(0, len(self) - 1, SPREAD_ROWS).astype(int))
        rows = [self.cells(i) for i in spread]
        return [j for j in range(self.columns.width) if any(is_number(row[j]) for row in rows)]

    def numbers(self, columns: Sequence[int], *, gaps: bool = False) -> np.ndarray:
        """(rows, columns) float64. A cell with no finite number is an error, or if `gaps` NaN."""
        checks.require_memory(8 * len(self) * len(columns), f"the numbers of {self.path}")
        frame = self.frame(columns)
        if frame.is_array:
            values = np.require(frame.array(), np.float64, ["C", "W"])
        else:
            values = np.stack([self._parsed(frame.cells(j)) for j in range(frame.width)], axis=1)
        bad = ~np.isfinite(values)
        if not gaps and bad.any():
            row, j = np.unravel_index(np.argmax(bad), bad.shape)
            raise self.bad_cell(int(row), columns[int(j)])
        values[bad] = np.nan
        return values

    def place(self, row: int, column: int) -> str:
        return f"{self.path}, {self.row(row)}, {self.columns.label(column)}"

    def bad_cell(self, row: int, column: int) -> ValueError:
        """The error for a cell that should be a finite number."""
        cell = self.cells(row)[column]
        cause = f"{cell[:40]!r} is not a finite number" if cell else "the cell is empty"
        return ValueError(f"{self.place(row, column)}: {cause}{self.advice(row, cell)}")

    def override(self, column: str | int, kind: str) -> str:
        return f"--kind {shlex.quote(f'{column}={kind}')}"

    def setting(self, settings: Mapping[str, Any]) -> str:
        return f"give --config a file that holds {json.dumps(settings)}"

    def _parsed(self, cells: np.ndarray) -> np.ndarray:
        if cells.dtype.kind in "biuf":
            return cells.astype(np.float64)
        return parse_numbers(list(map(spell, cells)), self.decimal or ".")


class TypedTable(Table):
    """A .npy or Parquet file. Its rows count from 0."""

    def __init__(self, path: PathLike, frame: Frame) -> None:
        super().__init__(path, Columns(path, frame.width, frame.names))
        self._frame = replace(frame, origin=self)

    def __len__(self) -> int:
        return len(self._frame)

    def cells(self, row: int) -> list[str]:
        one = self._frame.take(slice(row, row + 1))
        return [spell(one.cells(j)[0]) for j in range(one.width)]

    def text(self, column: int) -> list[str]:
        return list(map(spell, self._frame.cells(column)))

    def frame(self, columns: Sequence[int]) -> Frame:
        return self._frame.select(columns)

    def copied(self, column: int) -> np.ndarray:
        cells = self._frame.cells(column)
        is_plain = cells.dtype.kind in "biu" or (
            cells.dtype.kind == "f" and np.isfinite(cells).all()
        )
        return cells if is_plain else super().copied(column)
