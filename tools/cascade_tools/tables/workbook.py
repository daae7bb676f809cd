"""A workbook's sheet as lines of tab-separated text, with the values that a person sees in it."""
# ruff: noqa: SLF001

import csv
import functools
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.styles.numbers import STRIP_RE
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from cascade_ref.base import PathLike, checks
from cascade_ref.data import spell

from .cells import Format
from .layout import TITLE_LINES, Hints
from .writing import SHEET_ROWS

MOST_CELLS = 50_000_000  # from A1 to the last row and the last column that have a value
MEMORY_PER_BYTE = 4  # of the unpacked XML, where a cell takes 30 bytes or more
PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class Refusal(ValueError):
    """The workbook is sound, but its sheet cannot be taken as a table."""


def read_sheet(path: PathLike, form: Format, hints: Hints) -> list[str]:
    """A line for each row, so that titles and headers are found as in any text file."""
    # openpyxl warns of every style and extension that it skips, and none of them holds a value.
    with Path(path).open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            _require_memory(zipfile.ZipFile(file))
            book = openpyxl.load_workbook(file, read_only=True)
            sheet = _Sheet.of(_chosen_sheet(book, form.sheet, hints), form.last_line)
            return sheet.lines()
        except Refusal as error:
            raise ValueError(f"{path} {error}") from None
        except (zipfile.BadZipFile, LookupError, SyntaxError, ValueError) as error:
            raise ValueError(f"{path} is not a usable Excel workbook: {error}") from error


def _require_memory(archive: zipfile.ZipFile) -> None:
    sizes = [part.file_size for part in archive.infolist() if part.filename.endswith(".xml")]
    try:
        checks.require_memory(MEMORY_PER_BYTE * max(sizes, default=0), "its cells")
    except ValueError as error:
        raise Refusal(f"is too large: {error}") from None


def _chosen_sheet(book: Any, name: str | None, hints: Hints) -> Any:
    found = [sheet for sheet in book.worksheets if sheet.title == name]
    if name is None:
        found = _likely_sheets(book.worksheets, hints)
    if len(found) != 1:
        raise Refusal(f"has the sheets {', '.join(map(repr, book.sheetnames))}: give --sheet NAME")
    return found[0]


def _likely_sheets(sheets: list[Any], hints: Hints) -> list[Any]:
    """Those with the header that the caller expects, or else all that show anything."""
    tops = {s: _Sheet.of(s, TITLE_LINES, whole=False) for s in sheets if s.sheet_state == "visible"}
    expected = [s for s, top in tops.items() if any(map(hints.is_header, map(top.cells, top.rows)))]
    return expected or [s for s, top in tops.items() if top.rows] or sheets[:1]


class _Parser(WorkSheetParser):
    """openpyxl's own. Its public readers fill in every empty cell, and hide merges or formulas."""

    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell: dict[str, Any] = super().parse_cell(element)
        is_empty_text = element.get("t") == "str"  # as from =IF(A1, A1, "")
        if cell["value"] is None and not is_empty_text and element.find(FORMULA_TAG) is not None:
            cell["data_type"] = "f"
        return cell


@dataclass
class _Sheet:
    """Only the cells that have a value. Rows and columns count from 1."""

    rows: dict[int, dict[int, Any]] = field(default_factory=dict)
    percent_from: dict[int, int] = field(default_factory=dict)  # a column, and its first such row
    percent_lead: Counter[int] = field(default_factory=Counter)  # over a column's plain numbers
    merges: list[Any] = field(default_factory=list)
    uncalculated: str | None = None  # the first formula that has no stored value

    @classmethod
    def of(cls, source: Any, last_row: int | None, whole: bool = True) -> "_Sheet":
        """Merges come after all the rows, so only a sheet that is read `whole` has them."""
        sheet, book, last_row = cls(), source.parent, last_row or SHEET_ROWS
        is_percent = functools.cache(functools.partial(_is_percent, source))
        formats = book.epoch, book._date_formats, book._timedelta_formats
        with source._get_source() as xml:
            parser = _Parser(xml, source._shared_strings, True, *formats)
            for number, cells in parser.parse():
                if number > last_row and not whole:
                    break
                for cell in cells if number <= last_row else ():
                    sheet._add(number, cell, is_percent)
        sheet.merges = list(parser.merged_cells.mergeCell) if parser.merged_cells else []
        return sheet

    def cells(self, number: int, width: int = 0) -> list[str]:
        row = self.rows.get(number, {})
        cells = [""] * (width or max(row))
        for column, value in row.items():
            cells[column - 1] = spell(value)
        return cells

    def lines(self) -> list[str]:
        if self.uncalculated:
            raise Refusal(
                f"has a formula with no stored value in cell {self.uncalculated}: "
                "open it in a spreadsheet program, and save it again"
            )
        height, width = max(self.rows, default=0), max(map(max, self.rows.values()), default=0)
        if height * width > MOST_CELLS:
            raise Refusal(
                f"has values as far as row {height:,} and column {width:,}, and a sheet may span "
                f"{MOST_CELLS:,} cells: delete any stray values, or save the table as CSV"
            )
        self._spell_percentages()
        self._fill_merges(height, width)
        empty = "\t" * (width - 1)
        return [
            _tab_separated(self.cells(number, width)) if number in self.rows else empty
            for number in range(1, height + 1)
        ]

    def _add(self, number: int, cell: dict[str, Any], is_percent: Callable[[int], bool]) -> None:
        value, column = cell["value"], cell["column"]
        if cell["data_type"] == "f":
            self.uncalculated = self.uncalculated or f"{get_column_letter(column)}{cell['row']}"
        if value in (None, ""):
            return
        self.rows.setdefault(number, {})[column] = value
        if _is_number(value) and is_percent(cell["style_id"]):
            self.percent_lead[column] += 1
            self.percent_from.setdefault(column, number)
        elif _is_number(value):
            self.percent_lead[column] -= 1

    def _spell_percentages(self) -> None:
        """0.1 as 10%, as in the sheet's CSV. A column has one unit: that of most of its numbers.

        Its first cell is never scaled against its own format, since it may be a name, as 2024 is.
        """
        columns = {column for column in self.percent_from if self.percent_lead[column] >= 0}
        started: set[int] = set()
        for number, row in self.rows.items():
            for column in columns.intersection(row):
                is_scaled = column in started or number == self.percent_from[column]
                if is_scaled and _is_number(row[column]):
                    row[column] = f"{Decimal(str(row[column])).scaleb(2):f}%"
                started.add(column)

    def _fill_merges(self, height: int, width: int) -> None:
        """Each cell of a merge has its value, unless that is a title, which has a row to itself."""
        room = height * width
        for merge in self.merges:
            first = self.rows.get(merge.min_row, {})
            if merge.min_col not in first or (len(first) == 1 and merge.max_col > merge.min_col):
                continue
            columns = range(merge.min_col, min(merge.max_col, width) + 1)
            numbers = range(merge.min_row, min(merge.max_row, height) + 1)
            if (room := room - len(numbers) * len(columns)) < 0:
                raise ValueError("its merged cells overlap")
            filled = dict.fromkeys(columns, first[merge.min_col])
            for number in numbers:
                self.rows.setdefault(number, {}).update(filled)


def _is_number(value: Any) -> bool:
    """Also one that is stored as text, as a paste often leaves it."""
    return type(value) in (int, float) or (type(value) is str and bool(PLAIN.fullmatch(value)))


def _is_percent(source: Any, style: int) -> bool:
    """A % in quotes or after a backslash is only a sign, and does not scale the value."""
    number_format = ReadOnlyCell(source, 1, 1, None, style_id=style).number_format
    return "%" in STRIP_RE.sub("", number_format).replace("\\%", "")


def _tab_separated(cells: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter="\t").writerow(cells)
    return line.getvalue().removesuffix("\r\n")
