"""The boundary for sample arrays: checked once, then read a chunk at a time, never written."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from . import checks
from .backend import Backend, slices
from .spec.arrays import Array, Namespace, array_namespace

Progress: TypeAlias = Callable[[int, int], None]  # (rows done, rows in all)


@dataclass(frozen=True)
class Rows:
    """A lazy (count, width) matrix. Reading a chunk does whatever work its values need."""

    count: int
    width: int
    read: Callable[[slice], Array]
    chunk: int  # rows to read at a time
    on_device: bool = False  # the caller's array was, so results stay there
    single: bool = False  # the caller gave one 1-D sample, so results drop that axis
    columns: tuple[str, ...] | None = None  # a DataFrame's column names
    progress: Progress | None = None

    def map(self, function: Callable[[Array], Array], width: int, backend: Backend) -> "Rows":
        """These rows after `function`, which gives `width` values for each."""
        chunk = min(self.chunk, backend.chunk_rows(width))
        return replace(self, width=width, read=lambda part: function(self.read(part)), chunk=chunk)

    def ordered(self, columns: tuple[str, ...] | None, backend: Backend) -> "Rows":
        """The named columns in the given order, if both sides have names."""
        if columns is None or self.columns in (None, columns):
            return self
        place = {name: i for i, name in enumerate(self.columns or ())}
        if missing := [name for name in columns if name not in place]:
            raise ValueError(f"X lacks the column(s) {missing[:10]} that the model was trained on")
        if len(place) < self.width or len(set(columns)) < len(columns):
            raise ValueError("X repeats a column name, so its columns cannot be matched by name")
        index = [place[name] for name in columns]
        return replace(self.map(lambda x: x[:, index], len(index), backend), columns=columns)

    def chunks(self) -> Iterator[tuple[slice, Array]]:
        for part in slices(self.count, self.chunk):
            yield part, self.read(part)
            if self.progress:
                self.progress(part.stop, self.count)

    def collect(self, backend: Backend, out: Array | None = None) -> Array:
        """Every row in one array: `out`, or a new one of the kind that the caller gave."""
        shape = self.count, self.width
        if out is None:
            if not self.on_device:
                checks.require_memory(4 * self.count * self.width, "the result")
            out = backend.empty(shape) if self.on_device else np.empty(shape, np.float32)
        elif not (isinstance(out, np.ndarray) or backend.is_local(out)):
            checks.refuse("out", "a NumPy array, or a CuPy one on the device in use", type(out))
        elif out.shape != shape or not _is_float(out):
            allowed = f"a float array of shape {shape}"
            raise ValueError(f"out must be {allowed}, got {out.dtype} of shape {out.shape}")
        for part, values in self.chunks():
            out[part, :] = values if backend.owns(out) else backend.to_host(values)
        return out

    def finish(self, result: Array) -> Array:
        return result[0, ...] if self.single else result


def as_rows(X: Any, backend: Backend) -> Rows:
    """Wrap a user's samples. Chunks keep their dtype and place, and are finite."""
    if isinstance(X, Rows):
        return X
    columns = getattr(X, "columns", None)
    named = columns is not None and all(isinstance(name, str) for name in columns)
    on_device = backend.owns(X)
    data = backend.asarray(X) if on_device else numeric_array("X", X)
    if on_device and any(kind in str(data.dtype) for kind in ("complex", "bfloat")):
        raise ValueError(f"X must hold real numbers of a NumPy dtype, got dtype {data.dtype}")
    if data.ndim not in (1, 2) or data.shape[-1] == 0:
        raise ValueError(f"X must have shape (samples, values), got shape {tuple(data.shape)}")
    single = data.ndim == 1
    data = data[None, :] if single else data
    count, width = data.shape
    return Rows(
        count,
        width,
        lambda part: require_finite("X", data[part, :], part.start),
        backend.chunk_rows(width),
        on_device,
        single,
        tuple(X.columns) if named else None,
    )


def as_fields(rows: Rows, backend: Backend) -> Rows:
    """The same rows as float32 arrays of the backend."""

    def read(part: slice) -> Array:
        values = rows.read(part)
        if values.dtype == _own_namespace(values).float32:
            return backend.asarray(values)
        with np.errstate(over="ignore"):
            fields = backend.asarray(values, backend.xp.float32)
        return require_finite("X, as float32,", fields, part.start)

    return replace(rows, read=read)


def numeric_array(name: str, values: Any) -> np.ndarray:
    """A host array of real numbers, without a copy if `values` is one already."""
    if hasattr(values, "toarray"):
        raise ValueError(f"{name} is a sparse matrix; make it dense with {name}.toarray()")
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values; fill them in or drop their rows")
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from error
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind != "O" and array.dtype.kind not in "US":
        raise ValueError(f"{name} must hold real numbers, got dtype {array.dtype}")
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        index, cell = next(item for item in np.ndenumerate(array) if not _is_number(item[1]))
    place = _place(index, getattr(values, "columns", None))
    raise ValueError(f"{name} must hold numbers, but has {str(cell)[:40]!r}{place}")


def require_finite(name: str, values: Array, first_row: int = 0) -> Array:
    if not _is_float(values):
        return values
    xp = _own_namespace(values)
    finite = xp.isfinite(values)
    if not bool(xp.all(finite)):
        row, *rest = (int(axis[0]) for axis in xp.nonzero(~finite))
        place = _place((first_row + row, *rest), None)
        raise ValueError(f"{name} must be finite, but has NaN or infinity{place}")
    return values


def _own_namespace(values: Array) -> Namespace:
    """NumPy's is known without the lookup, which is slow beside the mapping of one small field."""
    return np if isinstance(values, np.ndarray) else array_namespace(values)


def _is_float(values: Array) -> bool:
    if isinstance(values, np.ndarray):
        return values.dtype.kind == "f"
    return array_namespace(values).isdtype(values.dtype, "real floating")


def _is_number(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError, OverflowError):
        return False
    return True


def _place(index: tuple[int, ...], columns: Any) -> str:
    if len(index) == 2:
        return f" in row {index[0]}, column {index[1] if columns is None else columns[index[1]]!r}"
    return f" in row {index[0]}" if index else ""
