"""Any kind of table behind one face: arrays, lists of rows, and pandas, Polars or pyarrow data."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from .names import match_columns, spell_name

FRAME_LIBRARIES = ("pandas", "polars", "pyarrow")


class Origin:
    """Where a table came from, in the words that messages use. A file overrides these."""

    is_text: bool = False  # every cell is text, so text says nothing of a column's type
    decimal: str | None = None  # the decimal mark of its text, if that is known
    # How its user can settle each kind of doubt, as the end of a message.
    remedies: ClassVar[Mapping[str, str]] = {
        "width": "",
        "classification": 'give settings={"readout": {"task": "classification"}}',
        "regression": 'give settings={"readout": {"task": "regression"}}',
        "groups": "give groups to fit",
        "dates": "Put the dates in the index, or give an array to take the rows in order",
        "repeats": "If they are several series, give `by` the columns that tell them apart; "
        'or join them with repeats="mean", "sum" or "last"',
        "absent": 'give absent="zero"',
        "zone": "convert the dates to their zone",
        "day first": "Convert the column to dates first",
    }

    def __init__(self, name: str = "X", rows: range | np.ndarray | None = None) -> None:
        self.name, self._numbers = name, rows  # where its rows are in a larger table

    def row(self, number: int) -> str:
        return f"row {number if self._numbers is None else self._numbers[number]}"

    def advice(self, row: int, cell: str) -> str:
        """The end of a message about a cell that is not a number."""
        return ""

    def override(self, column: str | int, kind: str) -> str:
        """How its user says that a column is of some kind."""
        return f"kinds={{{column!r}: {kind!r}}}"

    def setting(self, settings: Mapping[str, Any]) -> str:
        """How its user fixes these settings."""
        return f"give settings={settings}"


class _Excerpt(Origin):
    """Some rows of a table, which keep their names there but do not refer to it."""

    def __init__(self, whole: Origin, rows: Iterable[int]) -> None:
        super().__init__(whole.name)
        self.is_text, self.decimal = whole.is_text, whole.decimal
        self._names = [whole.row(int(row)) for row in rows]

    def row(self, number: int) -> str:
        return self._names[number]


@dataclass(frozen=True)
class Frame:
    """Some rows and columns of a table. Nothing is read or copied until cells are asked for."""

    data: Any  # a 2-D array of numbers of any library, or a list of columns that take an index
    rows: range | np.ndarray
    columns: Sequence[int]
    header: tuple[str, ...] | None = None  # the names of all of `data`'s columns
    origin: Origin = field(default_factory=Origin)
    categorical: frozenset[int] = frozenset()  # `data`'s columns whose type says so
    zoned: Mapping[int, str] = field(default_factory=dict)  # and the zones of times, now in UTC
    numbered: Sequence[int] | None = None  # where they are in a file that has others too
    training: bool = False  # the kinds of its columns are not fixed yet
    single: bool = False  # the caller gave one 1-D row

    @classmethod
    def of_array(cls, array: Any, **more: Any) -> "Frame":
        return cls(array, range(array.shape[0]), range(array.shape[1]), **more)

    @classmethod
    def of_rows(cls, array: Any, header: tuple[str, ...] | None = None) -> "Frame":
        """A user's array, of any library. A 1-D one is one row."""
        if array.ndim not in (1, 2) or array.shape[-1] == 0:
            raise ValueError(f"X must have shape (samples, values), got shape {tuple(array.shape)}")
        single, rows = array.ndim == 1, array[None, :] if array.ndim == 1 else array
        if isinstance(rows, np.ndarray) and rows.dtype.kind not in "biuf":
            return cls.of_columns(list(rows.T), len(rows), header=header, single=single)
        return cls.of_array(rows, header=header, single=single)

    @classmethod
    def of_columns(cls, columns: list[Any], count: int, **more: Any) -> "Frame":
        return cls(columns, range(count), range(len(columns)), **more)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def names(self) -> tuple[str, ...] | None:
        header = self.header
        return None if header is None else tuple(header[j] for j in self.columns)

    @property
    def is_array(self) -> bool:
        return not isinstance(self.data, list)

    def take(self, rows: slice | np.ndarray) -> "Frame":
        if isinstance(rows, slice):
            return replace(self, rows=self.rows[rows])
        if isinstance(self.rows, range):
            return replace(self, rows=self.rows.start + self.rows.step * rows)
        return replace(self, rows=self.rows[rows])

    def select(self, columns: Sequence[int]) -> "Frame":
        chosen = [self.columns[j] for j in columns]
        return self if chosen == list(self.columns) else replace(self, columns=chosen)

    def copied(self) -> "Frame":
        """Only these cells, so that it is cheap to send to another process."""
        own = list(enumerate(self.columns))
        return Frame.of_columns(
            [self.cells(k) for k, _ in own],
            len(self),
            header=self.names,
            origin=_Excerpt(self.origin, self.rows),
            categorical=frozenset(k for k, j in own if j in self.categorical),
            zoned={k: self.zoned[j] for k, j in own if j in self.zoned},
        )

    def matching(self, wanted: Sequence[str] | None) -> "Frame | None":
        """A model's columns in its order, or None if they can only be taken by position."""
        found = match_columns(self.names, wanted, self.origin.name)
        return None if found is None else self.select(found)

    def array(self) -> Any:
        """The cells of a frame that `is_array`, in their own dtype and library."""
        block = self.data[self._index(), ...]
        if self.columns == range(self.data.shape[1]):
            return block
        return block[:, np.asarray(self.columns, np.intp)]

    def cells(self, column: int) -> np.ndarray:
        """A column as numbers, datetime64 or objects."""
        j, index = self.columns[column], self._index()
        return np.asarray(self.data[index, j] if self.is_array else self.data[j][index])

    def key(self, column: int) -> str | int:
        """The column's name, or else its number."""
        j = self.columns[column]
        if self.header and self.header[j]:
            return self.header[j]
        return self.numbered[j] if self.numbered else j

    def place(self, row: int, column: int) -> str:
        line = self.origin.row(int(self.rows[row]))
        return f"{self.origin.name}, {line}, column {self.key(column)!r}"

    def _index(self) -> slice | np.ndarray:
        rows = self.rows
        return slice(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows


def is_labelled(X: Any) -> bool:
    """Whether X is a data frame or a series. It imports nothing for a plain array."""
    if isinstance(X, np.ndarray | list) or sys.modules.keys().isdisjoint(FRAME_LIBRARIES):
        return False
    return _narwhals(X) is not X


def as_frame(X: Any) -> Frame:
    """A table on the host. A 1-D X, or one dict, is one row."""
    if isinstance(X, Frame):
        return X
    if isinstance(X, list) and X and isinstance(X[0], Mapping):
        return _of_records(X)
    if isinstance(X, Mapping):
        return replace(_of_records([X]), single=True)
    if not is_labelled(X):
        return _of_rows(X, None)
    table = _narwhals(X)
    if hasattr(table, "schema"):
        return _of_data_frame(table, tuple(map(spell_name, _labels(X, table))))
    import narwhals

    index = narwhals.maybe_get_index(table)
    return _of_rows(table.to_numpy(), None if index is None else tuple(map(spell_name, index)))


def is_categorical(y: Any) -> bool:
    """Whether y is a series, or a data frame of one, whose type says that it holds categories."""
    if not is_labelled(y):
        return False
    table = _narwhals(y)
    dtypes = table.schema.dtypes() if hasattr(table, "schema") else [table.dtype]
    return len(dtypes) == 1 and _is_categorical(dtypes[0])


def _narwhals(X: Any) -> Any:
    import narwhals

    if narwhals.dependencies.is_pandas_dataframe(X) and not X.columns.is_unique:
        X = X.set_axis(range(X.shape[1]), axis=1)  # narwhals refuses repeated names
    elif "pyarrow" in sys.modules and isinstance(X, sys.modules["pyarrow"].RecordBatch):
        X = sys.modules["pyarrow"].table(X)
    elif narwhals.dependencies.is_polars_lazyframe(X):
        raise ValueError("X is a lazy frame; call X.collect()")
    return narwhals.from_native(X, eager_only=True, allow_series=True, pass_through=True)


def _labels(X: Any, table: Any) -> Sequence[Any]:
    return X.columns if table.implementation.is_pandas() else table.columns


def _of_rows(X: Any, header: tuple[str, ...] | None) -> Frame:
    if hasattr(X, "toarray"):
        raise ValueError("X is a sparse matrix; make it dense with X.toarray()")
    if np.ma.is_masked(X):
        X = X.astype(np.float64 if X.dtype.kind in "biuf" else object).filled(np.nan)
    try:
        array = np.asarray(X)
    except (TypeError, ValueError) as error:
        raise ValueError(f"X must be a rectangular table: {error}") from error
    if array.dtype.names and array.ndim == 1:
        columns = [array[name] for name in array.dtype.names]
        return Frame.of_columns(columns, len(array), header=array.dtype.names)
    if array.dtype.kind in "cV":
        raise ValueError(f"X must hold real numbers, got dtype {array.dtype}")
    return Frame.of_rows(array, header)


def _of_records(rows: list[Mapping[Any, Any]]) -> Frame:
    """A key that only some rows have is a gap in the others."""
    keys = dict.fromkeys(key for row in rows for key in row)
    columns = [np.fromiter((row.get(key) for row in rows), object, len(rows)) for key in keys]
    return Frame.of_columns(columns, len(rows), header=tuple(map(spell_name, keys)))


def _of_data_frame(table: Any, header: tuple[str, ...]) -> Frame:
    if not header:
        raise ValueError(f"X must have shape (samples, values), got shape {table.shape}")
    dtypes = table.schema.dtypes()
    if all(dtype.is_integer() or dtype.is_float() for dtype in set(dtypes)):
        array = table.to_numpy()
        if array.dtype.kind in "iuf":
            return Frame.of_array(array, header=header)
    categorical = frozenset(j for j, dtype in enumerate(dtypes) if _is_categorical(dtype))
    zoned = {j: zone for j, t in enumerate(dtypes) if (zone := getattr(t, "time_zone", None))}
    columns = list(map(_Column, table.iter_columns()))
    marks = {"categorical": categorical, "zoned": zoned}
    return Frame.of_columns(columns, len(table), header=header, **marks)


def _is_categorical(dtype: Any) -> bool:
    import narwhals

    return dtype in (narwhals.Categorical, narwhals.Enum)


@dataclass(frozen=True)
class _Column:
    """A narwhals Series, which becomes NumPy a piece at a time."""

    series: Any

    def __getitem__(self, index: slice | np.ndarray) -> np.ndarray:
        import narwhals

        if isinstance(index, slice) and index.step != 1:  # which pyarrow cannot slice by
            index = np.arange(*index.indices(len(self.series)))
        piece = self.series[index]
        if piece.dtype == narwhals.Datetime and piece.dtype.time_zone:
            piece = piece.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        elif _is_categorical(piece.dtype) and piece.null_count():
            return np.array(piece.to_list(), object)  # pyarrow would fill the nulls with a level
        return piece.to_numpy()
