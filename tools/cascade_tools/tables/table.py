"""A text table. Its rows stay text until a caller says which columns it wants, and as what."""

import re
from collections.abc import Sequence
from itertools import repeat

import numpy as np

from cascade_ref.checks import require_memory
from cascade_ref.files import PathLike

from .cells import Format, find_separator, gather_rows, split, trimmed
from .columns import Columns
from .compiled import Parser
from .layout import Finder, Hints
from .numbers import is_number, marks, parse
from .source import read_lines

BLOCK_CELLS = 400_000  # one odd cell sends only its block through the slow parser
HAS_MARK = re.compile(r"[.,]\d")


def read_table(path: PathLike, form: Format | None = None, hints: Hints | None = None) -> "Table":
    return Table(path, form or Format(), hints or Hints())


class Table:
    def __init__(self, path: PathLike, form: Format, hints: Hints) -> None:
        lines = read_lines(path, form.encoding)[: form.last_line]
        try:
            self.separator = form.separator or find_separator(lines, form.decimal)
            rows, numbers = gather_rows(lines, self.separator)
            layout = Finder(rows, numbers, self.separator, form, hints).layout()
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        self.path, self.decimal = path, form.decimal
        self.columns = Columns(path, layout.width, layout.names)
        self.preamble = rows[: layout.start]
        self.lines = numbers[layout.start : layout.stop]  # where each row starts in the file
        self._rows, self._stored = rows[layout.start : layout.stop], layout.stored

    def __len__(self) -> int:
        return len(self._rows)

    def cells(self, row: int) -> list[str]:
        cells, width = split(self._rows[row], self.separator), self.columns.width
        if len(cells) < width or any(cells[width:]):
            count = len(cells) if len(cells) < width else len(trimmed(cells))
            raise ValueError(
                f"{self.path}, line {self.lines[row]} has {count} cell{'s' * (count != 1)}, "
                f"but the table has {width} columns{self.advice(row)}"
            )
        return cells

    def text(self, column: int) -> list[str]:
        rows, separator, after = self._rows, self.separator, self._stored - column
        even = set(map(str.count, rows, repeat(separator))) == {self._stored - 1}
        if separator == " " or not even:
            return [self.cells(i)[column] for i in range(len(rows))]
        return [
            self.cells(i)[column] if '"' in row else row.rsplit(separator, after)[-after].strip()
            for i, row in enumerate(rows)
        ]

    def number_columns(self) -> list[int]:
        """The columns that have a number in any of some rows spread over the table."""
        spread = np.unique(np.linspace(0, len(self) - 1, 25).astype(int))
        rows = [self.cells(i) for i in spread]
        return [j for j in range(self.columns.width) if any(is_number(row[j]) for row in rows)]

    def numbers(self, columns: Sequence[int], *, gaps: bool = False) -> np.ndarray:
        """(rows, columns) float64. A cell with no finite number is an error, or if `gaps` NaN."""
        require_memory(8 * len(self) * len(columns), f"the numbers of {self.path}")
        values = np.empty((len(self), len(columns)))
        step = max(1, BLOCK_CELLS // self._stored)
        blocks = [slice(i, min(i + step, len(self))) for i in range(0, len(self), step)]
        # Among semicolons 1.234 is often a thousand and more, so there the mark is found first.
        plain = self.decimal is None and self.separator != ";"
        if not (plain and all(self._fill(values, block, columns, ".") for block in blocks)):
            decimal = self.decimal or self._find_decimal(columns)
            for block in blocks:
                if not self._fill(values, block, columns, decimal):
                    rows = map(self.cells, range(block.start, block.stop))
                    values[block] = [[parse(row[j], decimal) for j in columns] for row in rows]
                    if not gaps and not np.isfinite(values[block]).all():
                        values = values[: block.stop]
                        break
        bad = ~np.isfinite(values)
        if not gaps and bad.any():
            row, j = np.unravel_index(np.argmax(bad), bad.shape)
            raise self.bad_cell(int(row), columns[int(j)])
        values[bad] = np.nan
        return values

    def place(self, row: int, column: int) -> str:
        return f"{self.path}, line {self.lines[row]}, {self.columns.label(column)}"

    def bad_cell(self, row: int, column: int) -> ValueError:
        cell = self.cells(row)[column]
        if not cell:
            return ValueError(f"{self.place(row, column)}: the cell is empty, and needs a number")
        if len(marks(cell)) == 1 and self.decimal not in (None, *marks(cell)):
            cause = f"is not a number where the decimal mark is {self.decimal!r} (see --decimal)"
        else:
            cause = "is not a finite number" + self.advice(row) * self._is_wordy(row)
        return ValueError(f"{self.place(row, column)}: {cell[:40]!r} {cause}")

    def advice(self, row: int) -> str:
        """The end of a message about a row that may be a title or a footer."""
        line = self.lines[row]
        if row == 0:
            header = f", or --header {line} if it names the columns" * (not self.columns.names)
            return f"; give --first-line {line + 1} if this line is not data{header}"
        if row >= max(len(self) - 3, len(self) // 2):
            return f"; give --last-line {line - 1} if the data ends above it"
        return ""

    def _is_wordy(self, row: int) -> bool:
        return not any(map(is_number, self.cells(row))) or (row == 0 and not self.columns.names)

    def _fill(self, values: np.ndarray, block: slice, columns: Sequence[int], decimal: str) -> bool:
        """Read a block with a compiled parser, and say whether it could."""
        parser = Parser(self.separator, decimal, self._stored, self.columns.width, columns)
        found = parser.read(self._rows[block], len(self))
        if found is not None:
            values[block] = found
        return found is not None

    def _find_decimal(self, columns: Sequence[int]) -> str:
        """The first cell that is a number under one mark alone settles it for the file."""
        doubt, quoted_only = None, self.separator == ","
        for i, row in enumerate(self._rows):
            if "." not in row and ('"' if quoted_only else ",") not in row:
                continue
            cells = self.cells(i)
            for j in (j for j in columns if HAS_MARK.search(cells[j])):
                if len(found := marks(cells[j])) == 1:
                    self.decimal = found[0]
                    return found[0]
                if found and not doubt and ("," in cells[j] or self.separator == ";"):
                    doubt = f"{self.place(i, j)}: {cells[j]!r}"
        if doubt:
            raise ValueError(
                f"{doubt} could have a decimal mark or a thousands separator: "
                "give --decimal point or --decimal comma"
            )
        return "."
