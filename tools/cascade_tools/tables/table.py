"""A text table. Its rows stay text until a caller says which columns it wants, and as what."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from cascade_ref.checks import require_memory
from cascade_ref.files import PathLike

from .cells import Format, find_separator, gather_rows, split, trimmed
from .columns import Columns
from .layout import Finder, Hints
from .numbers import is_number, is_text, marks, parse
from .source import read_lines

BLOCK_CELLS = 50_000  # one odd cell sends only its block through the slow parser
SWAP_MARKS = str.maketrans(",.", ".,")
HAS_MARK = re.compile(r"[.,]\d")


def read_table(path: PathLike, form: Format | None = None, hints: Hints | None = None) -> "Table":
    return Table(path, form or Format(), hints or Hints())


class Table:
    def __init__(self, path: PathLike, form: Format, hints: Hints) -> None:
        lines = read_lines(path, form.encoding)[: form.last_line]
        try:
            self.separator = form.separator or find_separator(lines)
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
                f"but the table has {width} columns{self._edge_advice(row)}"
            )
        return cells

    def text(self, column: int) -> list[str]:
        separator, after = self.separator, self._stored - 1 - column
        return [
            row.rsplit(separator, after + 1)[-after - 1].strip()
            if separator != " " and '"' not in row and row.count(separator) == self._stored - 1
            else self.cells(i)[column]
            for i, row in enumerate(self._rows)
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
            cause = "is not a finite number" + self._edge_advice(row) * is_text(cell)
        return ValueError(f"{self.place(row, column)}: {cell[:40]!r} {cause}")

    def _edge_advice(self, row: int) -> str:
        line = self.lines[row]
        if row == 0:
            header = f", or --header {line} if it names the columns" * (not self.columns.names)
            return f"; give --first-line {line + 1} if this line is not data{header}"
        if row >= max(len(self) - 3, len(self) // 2):
            return f"; give --last-line {line - 1} if the data ends above it"
        return ""

    def _fill(self, values: np.ndarray, block: slice, columns: Sequence[int], decimal: str) -> bool:
        """Read a block with NumPy's compiled parser, and say whether it could."""
        rows, separator = self._rows[block], self.separator
        if decimal == ",":
            rows = [row.translate(SWAP_MARKS) for row in rows]
            separator = separator.translate(SWAP_MARKS)
        # Every cell gets a field, so that the parser checks the length of each row.
        wanted = set(columns)
        fields: list[tuple[str, str, tuple[int]]] = []
        for number, run in itertools.groupby(range(self._stored), wanted.__contains__):
            fields.append((f"f{len(fields)}", "f8" if number else "U1", (len(list(run)),)))
        try:
            parsed = np.loadtxt(
                rows,
                np.dtype(fields),
                comments=None,
                delimiter=None if separator == " " else separator,
                quotechar='"',
                ndmin=1,
            )
        except ValueError:
            return False
        spare = self._stored - self.columns.width
        if len(parsed) != len(rows) or (spare and (parsed[fields[-1][0]][:, -spare:] != "").any()):
            return False
        found = np.hstack([parsed[name] for name, kind, _ in fields if kind == "f8"])
        values[block] = found[:, np.searchsorted(sorted(wanted), columns)]
        return True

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
