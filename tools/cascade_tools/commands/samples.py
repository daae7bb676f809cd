"""A data file, text or .npy, as the samples and targets that a model takes."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cascade_ref.backends import get_backend
from cascade_ref.data.columns import folded, is_number
from cascade_ref.data.intake import as_rows
from cascade_ref.data.rows import Rows
from cascade_ref.spec.head import Task
from cascade_ref.storage.files import PathLike

from ..console import progress_bar
from ..tables import Columns, Format, Hints, is_npy, read_npy, read_table
from .labels import read_target

ID_NAME = re.compile(r"|id|index|row|unnamed: 0|.*[ _.]id")
BLOCK_VALUES = 2**22
SCAN_BYTES = 2**24


@dataclass(frozen=True)
class Samples:
    """Some columns of an array, which may be a memory map larger than memory."""

    values: np.ndarray
    columns: Sequence[int]
    names: tuple[str, ...] | None

    def __len__(self) -> int:
        return len(self.values)

    def rows(self, backend: str, index: np.ndarray | range | None = None) -> Rows:
        """The rows at `index`, fetched only as the model reads them."""
        index = range(len(self)) if index is None else index
        picked = _Picked(self.values, index, np.asarray(self.columns))
        rows = as_rows(self.values, get_backend(backend))
        count, width = len(index), len(self.columns)
        return replace(rows, source=picked, count=count, width=width, columns=self.names)


@dataclass(frozen=True)
class _Picked:
    values: np.ndarray
    index: np.ndarray | range
    columns: np.ndarray

    def __getitem__(self, key: tuple[slice, object]) -> np.ndarray:
        return self.values[np.asarray(self.index[key[0]], np.intp)].take(self.columns, axis=1)


class DataFile:
    """`expected` are names that the header should have, which tells it from the lines around it."""

    def __init__(self, path: PathLike, form: Format, expected: Sequence[str] = ()) -> None:
        self.path, self.form, self.table = path, form, None
        if is_npy(path):
            self.array = np.atleast_2d(read_npy(path))
            self.columns, self.count = Columns(path, self.array.shape[1]), len(self.array)
            return
        wanted = set(map(folded, expected))
        hints = Hints(lambda cells: bool(wanted) and wanted <= set(map(folded, cells)), sure=True)
        self.table = read_table(path, form, hints)
        self.columns, self.count = self.table.columns, len(self.table)

    def features(self, leave_out: Sequence[int], *, skip_ids: bool = False) -> Samples:
        """Every column but those in `leave_out`."""
        kept = sorted(set(range(self.columns.width)) - set(leave_out))
        ids = [j for j in kept if skip_ids and self._is_id(j)]
        kept = [j for j in kept if j not in ids]
        if not kept:
            raise ValueError(f"{self.path} has no columns left to use as features")
        if self.table is None:
            return Samples(self._finite(kept), kept, None)
        if words := sorted(set(kept) - set(self.table.number_columns())):
            raise ValueError(
                f"{self.table.place(0, words[0])}: {self.table.cells(0)[words[0]][:40]!r} is not "
                "a number, and features must be. To leave out the columns that have none, add "
                f"{','.join(map(str, words))} to --drop: they are {self.columns.listing(words)}"
            )
        names = tuple(map(self.columns.name, kept)) if self.columns.names else None
        for name in names or ():
            self.columns.named(name)  # refuses a repeat, which `predict` could not match
        values = self.table.numbers(kept)
        for label in map(self.columns.label, ids):
            print(f"cascade: note: {label} is an ID, so it is not a feature", file=sys.stderr)
        return Samples(values, range(len(kept)), names)

    def matching(self, names: Sequence[str] | None, leave_out: Sequence[int]) -> Samples:
        """A model's columns: by name if both sides have names, else in order."""
        if names is None or self.table is None or self.columns.names is None:
            return replace(self.features(leave_out), names=None)
        found = [self.columns.named(name) for name in names]
        if missing := [name for name, j in zip(names, found, strict=True) if j is None]:
            raise ValueError(
                f"{self.path} lacks {len(missing)} column(s) that the model was trained on: "
                f"{', '.join(map(repr, missing[:10]))}; it has {self.columns.listing()}"
            )
        values = self.table.numbers([j for j in found if j is not None])
        return Samples(values, range(len(names)), None)

    def cells(self, column: int) -> np.ndarray | list[str]:
        return self.table.text(column) if self.table else self.array[:, column]

    def target_file(self, keys: Sequence[str]) -> str | None:
        """The file that --target names, if it does not name columns."""
        if len(keys) != 1 or is_number(keys[0]) or self.columns.named(keys[0]) is not None:
            return None
        return keys[0] if is_npy(keys[0]) or Path(keys[0]).is_file() else None

    def target_columns(self, keys: Sequence[str]) -> list[int]:
        return [] if self.target_file(keys) else self.columns.find_all(keys)

    def targets(self, keys: Sequence[str], task: Task | None) -> tuple[np.ndarray, Task | None]:
        path = self.target_file(keys)
        if path is None:
            return self._targets(self.columns.find_all(keys), task)
        if is_npy(path):
            y = read_npy(path, text=True)
        else:
            other = DataFile(path, Format(decimal=self.form.decimal, encoding=self.form.encoding))
            y, task = other._targets(list(range(other.columns.width)), task)
        if len(y) != self.count:
            raise ValueError(f"{self.path} has {self.count} row(s), but {path} has {len(y)}")
        return y, task

    def _targets(self, columns: list[int], task: Task | None) -> tuple[np.ndarray, Task | None]:
        if len(columns) > 1:
            if task == "classification":
                raise ValueError(f"classification takes one target column, got {len(columns)}")
            y = self.table.numbers(columns) if self.table else self._finite(columns)[:, columns]
            return y, "regression"
        if self.table:
            return read_target(self.table, columns[0], task)
        return np.array(self._finite(columns)[:, columns[0]]), task

    def _finite(self, columns: list[int]) -> np.ndarray:
        """The array, checked before any row is left out, so that a message has the file's place."""
        step = max(1, SCAN_BYTES // self.array[0].nbytes)
        for start in range(0, self.count if self.array.dtype.kind == "f" else 0, step):
            finite = np.isfinite(self.array[start : start + step])
            if not finite.all():
                for row, j in np.argwhere(~finite[:, columns])[:1]:
                    place = f"row {start + row}, column {columns[j]}"
                    raise ValueError(f"{self.path}, {place}: NaN or infinity is not allowed")
        return self.array

    def _is_id(self, column: int) -> bool:
        """Row numbers give away the labels of a sorted table, and say nothing of a new row."""
        names = self.columns.names
        if not (self.table and names and ID_NAME.fullmatch(folded(names[column]))):
            return False
        cells = self.table.text(column)
        whole = all(cell.isdecimal() or not is_number(cell) for cell in cells)
        return whole and len(set(cells)) == len(cells)


def in_blocks(
    label: str, function: Callable[..., Any], samples: Samples, backend: str, width: int
) -> Iterator[Any]:
    """function(rows, progress=…) for each block of samples; it gives `width` values a row."""
    count, step = len(samples), max(1, BLOCK_VALUES // width)
    with progress_bar(label) as progress:
        for start in range(0, count, step):
            rows = samples.rows(backend, range(start, min(start + step, count)))
            yield function(rows, progress=lambda done, _, at=start: progress(at + done, count))
