"""Opening a table by the suffix of its file."""

import csv
import io
import itertools
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from cascade_ref.base import PathLike
from cascade_ref.data import Frame, as_frame, parse_numbers, spell

from .cells import Format, find_separator, join_quoted_lines
from .layout import TITLE_LINES, Hints
from .table import Table, TypedTable
from .text import read_lines, read_text
from .text_table import TextTable

PARQUET, WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm")


def read_table(path: PathLike, form: Format | None = None, hints: Hints | None = None) -> Table:
    """A .npy, Parquet or Excel file, or else a text table."""
    form, hints = form or Format(), hints or Hints()
    if is_npy(path):
        array = read_npy(path)
        if array.ndim == 1:
            array = array[None, :] if hints.flat_is_row else array[:, None]
        return TypedTable(path, Frame.of_array(array))
    if suffix(path) in PARQUET:
        return TypedTable(path, _read_parquet(path))
    if suffix(path) in WORKBOOKS:
        rows = _read_sheet(path, form.sheet, hints)[: form.last_line]
        return TextTable(path, rows, "\t", form, hints)
    lines = read_lines(path, form.encoding)[: form.last_line]
    try:
        separator = form.separator or find_separator(lines, form.decimal)
        join_quoted_lines(lines, separator)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return TextTable(path, lines, separator, form, hints)


def suffix(path: PathLike | None) -> str:
    return Path(path or "").suffix.lower()


def is_npy(path: PathLike) -> bool:
    return suffix(path) == ".npy"


def read_npy(path: PathLike, *, text: bool = False) -> np.ndarray:
    """A read-only memory map of a 1-D or 2-D array of real numbers, or if `text` of labels."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} is not a usable .npy file: {error}") from error
    if array.dtype.kind not in ("biufUS" if text else "biuf"):
        raise ValueError(f"{path} must hold real numbers, got dtype {array.dtype}")
    if array.ndim not in (1, 2) or array.size == 0:
        raise ValueError(f"{path} must hold a 1-D or 2-D array of values, got shape {array.shape}")
    return array


def read_line(path: PathLike) -> np.ndarray:
    """The float64 values of a file that is one line of comma-separated numbers."""
    cells = read_text(path).strip().removesuffix(",").split(",")
    values = parse_numbers(cells)
    if not np.isfinite(values).all():
        column = int(np.argmin(np.isfinite(values)))
        raise ValueError(
            f"{path} must be one line of comma-separated finite numbers, "
            f"but column {column} has {cells[column][:40]!r}"
        )
    return values


def import_parquet() -> Any:
    """pyarrow, with its Parquet module."""
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise ValueError("Parquet files need pyarrow: pip install pyarrow") from error
    return pyarrow


def _read_parquet(path: PathLike) -> Frame:
    pyarrow = import_parquet()
    try:
        with Path(path).open("rb") as file:
            table = pyarrow.parquet.ParquetFile(file).read()
    except pyarrow.ArrowException as error:
        raise ValueError(f"{path} is not a usable Parquet file: {error}") from error
    if not len(table):
        raise ValueError(f"{path}: there are no rows of data")
    return as_frame(table)


def _read_sheet(path: PathLike, name: str | None, hints: Hints) -> list[str]:
    """The sheet's rows as tab-separated text, so that titles are found as in any file."""
    import openpyxl

    # openpyxl warns of every style and extension that it skips, and none of them holds a value.
    with Path(path).open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            found = [book[name]] if name in book.sheetnames else []
            if name is None:
                found = _likely_sheets(book.worksheets, hints)
            rows = _sheet_rows(found[0]) if len(found) == 1 else None
        except (zipfile.BadZipFile, LookupError, SyntaxError, ValueError) as error:
            raise ValueError(f"{path} is not a usable Excel workbook: {error}") from error
    if rows is None:
        titles = ", ".join(map(repr, book.sheetnames))
        raise ValueError(f"{path} has the sheets {titles}: give --sheet NAME")
    width = max(map(len, rows), default=0)
    return [_tab_separated(row + [""] * (width - len(row))) for row in rows]


def _likely_sheets(sheets: list[Any], hints: Hints) -> list[Any]:
    """Those with the header that the caller expects, or else all that show anything."""
    tops = {s: _sheet_rows(s, TITLE_LINES) for s in sheets if s.sheet_state == "visible"}
    expected = [sheet for sheet, rows in tops.items() if any(map(hints.is_header, rows))]
    return expected or [sheet for sheet, rows in tops.items() if any(map(any, rows))] or sheets[:1]


def _sheet_rows(sheet: Any, most: int | None = None) -> list[list[str]]:
    sheet.reset_dimensions()  # some programs store wrong ones
    return [list(map(spell, row)) for row in itertools.islice(sheet.values, most)]


def _tab_separated(cells: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter="\t").writerow(cells)
    return line.getvalue().removesuffix("\r\n")
