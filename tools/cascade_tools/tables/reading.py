"""Opening a table by the suffix of its file."""

from pathlib import Path
from typing import Any

import numpy as np

from cascade_ref.base import PathLike, checks
from cascade_ref.data import Frame, as_frame, parse_numbers

from .cells import Format, find_separator, join_quoted_lines
from .layout import Hints
from .table import Table, TypedTable
from .text import read_lines, read_text
from .text_table import TextTable

PARQUET, WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm")
BYTES_PER_CELL = 8  # of a Parquet file, once it is read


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
        from .workbook import read_sheet  # here, since openpyxl is slow to import

        return TextTable(path, read_sheet(path, form, hints), "\t", form, hints)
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
            parquet = pyarrow.parquet.ParquetFile(file)
            rows, columns = parquet.metadata.num_rows, parquet.metadata.num_columns
            what = f"the {rows:,} rows and {columns:,} columns of {path}"
            checks.require_memory(BYTES_PER_CELL * rows * columns, what)
            table = parquet.read()
    except MemoryError:  # pyarrow's is an ArrowException too
        raise ValueError(f"{path} is too large to read into memory: split it") from None
    except pyarrow.ArrowException as error:
        raise ValueError(f"{path} is not a usable Parquet file: {error}") from error
    if not len(table):
        raise ValueError(f"{path}: there are no rows of data")
    return as_frame(table)
