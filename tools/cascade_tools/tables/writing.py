"""Results, written a block at a time: whole or not at all, and never over an input."""

import contextlib
import csv
import io
import itertools
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from cascade_ref.base import PathLike, removed_after, replacing, require_writable
from cascade_ref.data import is_number

from .reading import PARQUET, import_parquet, suffix

Blocks: TypeAlias = Iterable[Sequence[np.ndarray]]  # each is some arrays, to go side by side

FORMULA = re.compile(r"\s*[=+\-@]\s*\S")
BATCH_CELLS = 100_000  # turned into Python objects at a time
SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384  # Excel's limits
UNWRITTEN = re.compile(r"\.(xls[mb]?|ods|feather|arrow|npz|h5|hdf5|pkl|mat|gz|zip|bz2|xz|zst)")


def refuse_overwriting(outputs: Sequence[PathLike | None], inputs: Sequence[PathLike]) -> None:
    paths = [Path(path) for path in outputs if path]
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError(f"two outputs cannot both go to {paths[-1]}")
    for output, source in itertools.product(paths, map(Path, inputs)):
        if output.is_file() and source.exists() and output.samefile(source):
            raise ValueError(f"the output {output} is also an input: choose another name")
    for path in filter(Path.is_file, paths):
        require_writable(path)  # now, so that a file that is in use costs no work


def free_paths(paths: Callable[[str], list[Path]]) -> list[Path]:
    """For names that we choose: `paths` of the first ending, of "", "-2", …, that takes no file."""
    endings = itertools.chain([""], (f"-{n}" for n in itertools.count(2)))
    return next(found for found in map(paths, endings) if not any(map(os.path.lexists, found)))


def require_room(path: PathLike | None, rows: int, columns: int) -> None:
    """Refuse, before any work, a table that this kind of file cannot hold."""
    if UNWRITTEN.fullmatch(suffix(path)):
        raise ValueError(f"cannot write {path}: use .csv, .tsv, .json, .xlsx, .parquet or .npy")
    if suffix(path) == ".xlsx" and (rows >= SHEET_ROWS or columns > SHEET_COLUMNS):
        raise ValueError(f"{path}: Excel cannot hold {rows:,} rows of {columns:,} columns")


def as_text(cell: str) -> str:
    """An apostrophe stops a spreadsheet from running a cell such as =1+1."""
    return f"'{cell}" if FORMULA.match(cell) and not is_number(cell) else cell


@contextlib.contextmanager
def opened(path: PathLike | None) -> Iterator[BinaryIO]:
    """A file that appears once it is complete, or standard output."""
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.flush()
        return
    with replacing(path) as temporary, temporary.open("wb") as file:
        yield file


def write_table(
    file: BinaryIO, path: PathLike | None, header: Sequence[str], blocks: Blocks
) -> str | None:
    """In the format that the path's suffix names, or else CSV. It returns as `write_text` does."""
    if suffix(path) == ".json":
        write_json(file, header, blocks)
    elif suffix(path) == ".xlsx":
        _write_sheet(file, header, blocks)
    elif suffix(path) in PARQUET:
        _write_parquet(file, header, blocks)
    else:
        return write_text(file, path, header, blocks)
    return None


def write_npy(file: BinaryIO, count: int, blocks: Iterable[np.ndarray]) -> None:
    """Plain writes, since a memory map would crash on a full disk."""
    for i, block in enumerate(blocks):
        if i == 0:
            header = {"descr": block.dtype.str, "fortran_order": False}
            np.lib.format.write_array_header_1_0(
                file, header | {"shape": (count, *block.shape[1:])}
            )
        file.write(block.tobytes())


def write_text(
    file: BinaryIO, path: PathLike | None, header: Sequence[str], blocks: Blocks
) -> str | None:
    """UTF-8 CSV, or TSV if the path says so. It returns a cell that got an apostrophe, if any."""
    escaped: dict[str, str] = {}

    def safe(cells: list[str]) -> list[str]:
        found = {cell: as_text(cell) for cell in dict.fromkeys(cells) if as_text(cell) != cell}
        if not escaped:
            escaped.update(found)
        return [found.get(cell, cell) for cell in cells] if found else cells

    def texts(column: np.ndarray) -> list[str]:
        # `astype` gives the shortest digits that read back as the same value.
        return safe(column.tolist()) if column.dtype.kind in "UO" else column.astype(str).tolist()

    rows: list[Sequence[str]] = [safe(list(header))]
    for columns in _batches(blocks):
        rows += zip(*map(texts, columns), strict=True)
        text = io.StringIO()
        separator = "\t" if suffix(path) == ".tsv" else ","
        csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
        file.write(text.getvalue().encode())
        rows = []
    return next(iter(escaped), None)


def write_json(file: BinaryIO, header: Sequence[str], blocks: Blocks) -> None:
    """A list with an object for each row."""
    _require_distinct(header)
    before = "["
    for row in _rows(blocks):
        file.write(f"{before}\n{json.dumps(dict(zip(header, row, strict=True)))}".encode())
        before = ","
    file.write(b"\n]\n")


def _write_sheet(file: BinaryIO, header: Sequence[str], blocks: Blocks) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if ILLEGAL_CHARACTERS_RE.search(value):
            raise ValueError(f"Excel cannot hold the control character in {value[:40]!r}")
        text = WriteOnlyCell(sheet, value)
        text.data_type = "s"  # never a formula
        return text

    sheet.append(list(map(cell, header)))
    # openpyxl gathers the rows in a file of its own, which it would leave there after a signal.
    with removed_after(Path(sheet._writer.out)):  # noqa: SLF001
        with contextlib.closing(sheet):
            for row in _rows(blocks):
                sheet.append(list(map(cell, row)))
        book.save(file)


def _write_parquet(file: BinaryIO, header: Sequence[str], blocks: Blocks) -> None:
    _require_distinct(header)
    pyarrow = import_parquet()
    with contextlib.ExitStack() as stack:
        writer = None
        for arrays in blocks:
            table = pyarrow.table(_columns(arrays), names=list(header))
            writer = writer or stack.enter_context(
                pyarrow.parquet.ParquetWriter(file, table.schema)
            )
            writer.write_table(table)


def _require_distinct(header: Sequence[str]) -> None:
    if len(set(header)) < len(header):
        raise ValueError("two columns of the output have the same name: rename the one you keep")


def _columns(arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [column for array in arrays for column in array.reshape(len(array), -1).T]


def _batches(blocks: Blocks) -> Iterator[list[np.ndarray]]:
    for columns in map(_columns, blocks):
        step = max(1, BATCH_CELLS // len(columns))
        for start in range(0, len(columns[0]), step):
            yield [column[start : start + step] for column in columns]


def _rows(blocks: Blocks) -> Iterator[Sequence[Any]]:
    for columns in _batches(blocks):
        yield from zip(*(column.tolist() for column in columns), strict=True)
