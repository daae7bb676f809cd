"""Checks of whole arrays, whose messages name the place of a bad value."""

from typing import Any

import numpy as np

from ..backends import off_gpu
from ..spec.arrays import Array, Namespace, array_namespace


def numeric_array(name: str, values: Any) -> np.ndarray:
    """A host array of real numbers, without a copy if `values` is one already."""
    if hasattr(values, "toarray"):
        raise ValueError(f"{name} is a sparse matrix; make it dense with {name}.toarray()")
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values; fill them in or drop their rows")
    values = off_gpu(values)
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
    if index := first_not_finite(values):
        place = _place((first_row + index[0], *index[1:]), None)
        raise ValueError(f"{name} must be finite, but has NaN or infinity{place}")
    return values


def first_not_finite(values: Array) -> tuple[int, ...]:
    """The index of the first NaN or infinity, or () if there is none."""
    xp = own_namespace(values)
    if not is_float(values) or all_true(finite := xp.isfinite(values)):
        return ()
    return tuple(int(axis[0]) for axis in xp.nonzero(~finite))


def label_array(y: Any, first_row: int = 0) -> np.ndarray:
    """1-D labels, all numbers or all text, none missing."""
    labels = np.asarray(off_gpu(y))
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"y must hold one label per sample, got shape {labels.shape}")
    if labels.dtype.kind in "OT":
        text = [isinstance(label, str) for label in labels]
        if any(text) and not all(text):
            row = text.index(False)
            raise ValueError(f"y mixes text labels with {labels[row]!r} in row {first_row + row}")
        labels = np.array(labels.tolist())
    if labels.dtype.kind in "US":
        return labels.astype(str, copy=False)
    return require_finite("y", numeric_array("y", labels), first_row)


def own_namespace(values: Array) -> Namespace:
    """NumPy's is known without the lookup, which is slow beside the mapping of one small field."""
    return np if isinstance(values, np.ndarray) else array_namespace(values)


def is_float(values: Array) -> bool:
    if isinstance(values, np.ndarray):
        return values.dtype.kind == "f"
    return array_namespace(values).isdtype(values.dtype, "real floating")


def all_true(flags: Array) -> bool:
    """CuPy takes seconds to compile its `all`, but ships with `min` compiled."""
    if isinstance(flags, np.ndarray):
        return bool(flags.all())
    xp = array_namespace(flags)
    return flags.size == 0 or bool(xp.min(xp.astype(flags, xp.int8)))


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
