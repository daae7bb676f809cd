"""A table whose cells are text."""

import contextlib
import functools
import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cascade_ref.base import PathLike, checks
from cascade_ref.data import AmbiguousError, Frame, find_decimal, is_gap, is_number, parse_numbers

from .cells import Format, filled_rows, split, trimmed
from .columns import Columns
from .layout import Finder, Hints
from .table import Table

BLOCK_CELLS, MIN_BLOCK_ROWS = 50_000, 64  # cells split at a time, which then stay in the cache
FOOTER_ROWS = 3  # a bad row this near the end may be a footer
FEW_ROWS = 64  # of a column are taken row by row, and more by splitting the whole file


class TextTable(Table):
    """`lines` has an entry for each line of the file."""

    is_text = True

    def __init__(
        self, path: PathLike, lines: list[str], separator: str, form: Format, hints: Hints
    ) -> None:
        self.separator, self.decimal = separator, form.decimal
        rows, numbers = filled_rows(lines)
        try:
            layout = Finder(rows, numbers, self.separator, form, hints).layout()
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        super().__init__(path, Columns(path, layout.width, layout.names))
        self.preamble, self._stored = rows[: layout.start], layout.stored
        self.lines = numbers[layout.start : layout.stop]  # where each row starts in the file
        if hints.keep_empty_rows:
            above = numbers[layout.start - 1] if layout.start else 0
            below = numbers[layout.stop] if layout.stop < len(rows) else len(lines) + 1
            self._add_empty_rows(lines, max(above + 1, form.first_line or 1), below)
        self._rows = [lines[i] for i in (self.lines - 1).tolist()]

    def __len__(self) -> int:
        return len(self._rows)

    def row(self, number: int) -> str:
        return f"line {self.lines[number]}"

    def cells(self, row: int) -> list[str]:
        cells, width = split(self._rows[row], self.separator), self.columns.width
        if len(cells) < width or any(cells[width:]):
            count = len(cells) if len(cells) < width else len(trimmed(cells))
            found = "1 cell" if count == 1 else f"{count} cells"
            raise ValueError(
                f"{self.path}, {self.row(row)} has {found}, "
                f"but the table has {width} columns{self._edge_advice(row)}"
            )
        return cells[:width]

    def text(self, column: int) -> list[str]:
        return self._texts([column])[0]

    def frame(self, columns: Sequence[int]) -> Frame:
        """Columns of nothing but numbers and gaps are parsed now. The others stay text."""
        checks.require_memory(8 * len(self) * len(columns), f"the cells of {self.path}")
        self.decimal = self.decimal or self._find_decimal(columns)
        values = np.empty((len(self), len(columns)))
        numeric = dict(enumerate(columns))
        for part, block in self._blocks():
            for k, j in list(numeric.items()):
                cells = block[j :: self.columns.width]
                values[part, k] = parsed = parse_numbers(cells, self.decimal or ".")
                unread = {cells[i].strip() for i in np.flatnonzero(np.isnan(parsed)).tolist()}
                # Two spellings of a gap, such as NA and None, may be categories.
                if len(unread) > 1 or not all(map(is_gap, unread)):
                    del numeric[k]
        header = self.columns.names
        names = tuple(header[j] for j in columns) if header else None
        more = {"header": names, "origin": self, "numbered": columns}
        if len(numeric) == len(columns):
            return Frame.of_array(values, **more)
        texts = iter(self._texts([j for k, j in enumerate(columns) if k not in numeric]))
        found = [
            values[:, k] if k in numeric else np.array(next(texts), object)
            for k in range(len(columns))
        ]
        return Frame.of_columns(found, len(self), **more)

    def unparsed(self) -> Frame:
        row, names = functools.lru_cache(FEW_ROWS)(self.cells), self.columns.names
        columns = [_TextColumn(self, j, row) for j in range(self.columns.width)]
        header = tuple(names) if names else None
        return Frame.of_columns(columns, len(self), header=header, origin=self)

    def advice(self, row: int, cell: str) -> str:
        if is_number(cell):
            return f" where the decimal mark is {self.decimal!r} (see --decimal)"
        if not any(map(is_number, self.cells(row))) or (row == 0 and not self.columns.names):
            return self._edge_advice(row)
        return ""

    def _edge_advice(self, row: int) -> str:
        """The end of a message about a row that may be a title or a footer."""
        line = self.lines[row]
        if row == 0:
            header = "" if self.columns.names else f", or --header {line} if it names the columns"
            return f"; give --first-line {line + 1} if this line is not data{header}"
        if row >= max(len(self) - FOOTER_ROWS, len(self) // 2):
            return f"; give --last-line {line - 1} if the data ends above it"
        return ""

    def _add_empty_rows(self, lines: list[str], first: int, stop: int) -> None:
        """A line such as ",," is how a row of gaps is written."""
        skipped = np.setdiff1d(np.arange(first, stop), self.lines, assume_unique=True).tolist()
        empty = [
            number
            for number in skipped
            if lines[number - 1].strip(" ")
            and split(lines[number - 1], self.separator) == [""] * self._stored
        ]
        if empty:
            self.lines, self.empty_lines = np.union1d(self.lines, empty), empty

    def _texts(self, columns: Sequence[int]) -> list[list[str]]:
        texts: list[list[str]] = [[] for _ in columns]
        for _, block in self._blocks():
            for text, j in zip(texts, columns, strict=True):
                # Interned, so that a category's cells take the memory of one.
                text += map(sys.intern, map(str.strip, block[j :: self.columns.width]))
        return texts

    def _blocks(self) -> Iterator[tuple[slice, list[str]]]:
        """The cells of some rows at a time, in one flat list. They may have spaces around them."""
        separator, width = self.separator, self.columns.width
        step = max(MIN_BLOCK_ROWS, BLOCK_CELLS // width)
        for start in range(0, len(self), step):
            part = slice(start, min(start + step, len(self)))
            rows = self._rows[part]
            joined = separator.join(rows)
            even = set(map(str.count, rows, itertools.repeat(separator))) == {width - 1}
            if even and separator != " " and '"' not in joined:
                yield part, joined.split(separator)
            else:
                yield part, [cell for i in range(start, part.stop) for cell in self.cells(i)]

    def _find_decimal(self, columns: Sequence[int]) -> str | None:
        """From these columns, or if they leave it in doubt, from the whole file."""
        sign_of_comma = '"' if self.separator == "," else ","
        if self.separator != ";" and not any(sign_of_comma in row for row in self._rows):
            return "."
        try:
            return self._vote(columns)
        except AmbiguousError as error:
            with contextlib.suppress(AmbiguousError):
                return self._vote(range(self.columns.width))
            places = ((i, j) for i in range(len(self)) for j in columns)
            row, j = next((i, j) for i, j in places if self.cells(i)[j] == error.cell)
            raise ValueError(
                f"{self.place(row, j)}: {error}: give --decimal point or --decimal comma"
            ) from None

    def _vote(self, columns: Sequence[int]) -> str | None:
        rows = map(self.cells, range(len(self)))
        # Among semicolons 1.234 is often a thousand and more. Elsewhere only a comma raises doubt.
        cells = (row[j] for row in rows for j in columns)
        return find_decimal(cells, doubt_points=self.separator == ";")


@dataclass(frozen=True)
class _TextColumn:
    table: TextTable
    column: int
    row: Callable[[int], list[str]]

    def __getitem__(self, index: slice | np.ndarray) -> np.ndarray:
        rows = range(len(self.table))[index] if isinstance(index, slice) else index.tolist()
        if len(rows) <= FEW_ROWS:
            return np.array([self.row(i)[self.column] for i in rows], object)
        return np.array(self.table.text(self.column), object)[index]
