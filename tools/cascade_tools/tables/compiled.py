"""Compiled parsers for a block of clean rows. Each gives None for a block that it cannot read."""

import importlib.util
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

ARROW_FROM = 1_000_000  # cells in the table; below this, importing pyarrow costs more than it saves
SWAP_MARKS = str.maketrans(",.", ".,")


@dataclass(frozen=True)
class Parser:
    separator: str
    decimal: str
    stored: int  # cells in each row
    width: int  # any cells after these must be empty
    columns: Sequence[int]

    def read(self, rows: list[str], total: int) -> np.ndarray | None:
        """(rows, columns) float64, for some of a table's `total` rows."""
        large = total * self.stored >= ARROW_FROM and self.separator != " "
        values = self._arrow(rows) if large and importlib.util.find_spec("pyarrow") else None
        return self._numpy(rows) if values is None else values

    def _numpy(self, rows: list[str]) -> np.ndarray | None:
        separator, wanted = self.separator, set(self.columns)
        if self.decimal == ",":
            rows = [row.translate(SWAP_MARKS) for row in rows]
            separator = separator.translate(SWAP_MARKS)
        # Every cell gets a field, so that the parser checks the length of each row.
        runs = itertools.groupby(range(self.stored), wanted.__contains__)
        fields = [
            (f"f{k}", "f8" if number else "U1", (len(list(run)),))
            for k, (number, run) in enumerate(runs)
        ]
        delimiter = None if separator == " " else separator
        try:
            parsed = np.loadtxt(
                rows, np.dtype(fields), comments=None, delimiter=delimiter, quotechar='"', ndmin=1
            )
        except ValueError:
            return None
        spare = self.stored - self.width
        if len(parsed) != len(rows) or (spare and (parsed[fields[-1][0]][:, -spare:] != "").any()):
            return None
        found = np.hstack([parsed[name] for name, kind, _ in fields if kind == "f8"])
        return found[:, np.searchsorted(sorted(wanted), self.columns)]

    def _arrow(self, rows: list[str]) -> np.ndarray | None:
        import pyarrow
        import pyarrow.csv

        text, names = "\n".join(rows).encode(), [str(j) for j in range(self.stored)]
        types = dict.fromkeys(names[self.width :], pyarrow.null())
        types |= {names[j]: pyarrow.float64() for j in self.columns}
        try:
            table = pyarrow.csv.read_csv(
                pyarrow.py_buffer(text),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(text) + 1, column_names=names
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=[""],
                    decimal_point=self.decimal,
                ),
            ).combine_chunks()
        except ValueError:
            return None
        columns = [table[names[j]].chunk(0) for j in self.columns]
        if len(table) != len(rows) or any(column.null_count for column in columns):
            return None
        return np.array([np.from_dlpack(column) for column in columns]).T
