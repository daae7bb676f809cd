"""From an array, a series or a data frame to a `SeriesTable`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from ...data.arrays import numeric_array
from ...data.columns.dates import Dates, find_dates
from ...data.columns.frames import Frame, Origin, as_frame, is_labelled
from ...data.columns.names import spell_name
from ...data.columns.zones import Zone
from .labels import Labelling
from .table import SeriesTable


def read_history(data: Any, X: Any, by: Sequence[str]) -> SeriesTable:
    """A column that X also has is an input, and is not forecast."""
    if isinstance(data, SeriesTable):
        return data
    if not is_labelled(data):
        if by:
            raise ValueError("with `by`, the history must be a data frame")
        table = SeriesTable(*_of_array(data))
    else:
        table = _of_labelled(data, by, _input_names(data, X))
    if X is None:
        return table
    inputs = read_inputs(X, table.labels, by)
    if by and inputs.keys is None and len(inputs) != len(table):
        raise ValueError(f"X must have the history's rows, or its columns {list(by)}")
    return replace(table, inputs=inputs)


def _input_names(data: Any, X: Any) -> Sequence[str]:
    """A series may just have kept the name of a column that it was computed from."""
    if not (is_labelled(X) and hasattr(X, "columns")):
        return ()
    names = (frame := as_frame(X)).names or ()
    if hasattr(data, "columns"):
        return names
    values, columns = np.asarray(data), map(frame.cells, range(frame.width))
    same = (np.mean(own[: len(values)] == values[: len(own)]) > 0.5 for own in columns)
    return list(compress(names, same))


def read_inputs(X: Any, labels: Labelling, by: Sequence[str]) -> SeriesTable:
    """Its dates are in a pandas index, or in the columns that have the history's."""
    if not is_labelled(X):
        return SeriesTable(_columns("X", X, "inputs"))
    frame, index, _ = _opened(X, "X")
    names, dates = list(frame.names or ()), None if index is None else _index_dates(index)
    keys, dated = (
        [names.index(name) for name in wanted] if set(wanted) <= set(names) else []
        for wanted in (by, labels.date_columns)
    )
    if dates is None and dated:
        dates, _ = _column_dates(X, frame, index, [j for j in range(frame.width) if j not in dated])
    if not (kept := [j for j in range(frame.width) if j not in keys + dated]):
        raise ValueError("X has no inputs besides the history's dates and keys")
    return SeriesTable(frame.select(kept), dates, keys=frame.select(keys) if keys else None)


def _of_array(data: Any) -> tuple[np.ndarray, None, Labelling]:
    if np.ma.is_masked(data):
        data = data.astype(np.float64).filled(np.nan)
    return _columns("the history", data, "channels"), None, Labelling(flat=np.ndim(data) == 1)


def _columns(name: str, data: Any, what: str) -> np.ndarray:
    values = numeric_array(name, data)
    if values.ndim not in (1, 2) or 0 in values.shape[1:]:
        raise ValueError(f"{name} must be (time,) or (time, {what}), got {values.shape}")
    return values[:, None] if values.ndim == 1 else values


def _opened(data: Any, name: str) -> tuple[Frame, Any, list[Any]]:
    """Its columns, any pandas index, and the columns' own labels."""
    import narwhals

    table = narwhals.from_native(data, eager_only=True, allow_series=True)
    flat = not hasattr(table, "columns")
    labels = [getattr(data, "name", None)] if flat else list(table.columns)
    native = table.alias(str(labels[0] or "values")).to_frame().to_native() if flat else data
    return replace(as_frame(native), origin=Origin(name)), narwhals.maybe_get_index(table), labels


def _of_labelled(data: Any, by: Sequence[str], inputs: Sequence[str]) -> SeriesTable:
    """Dates are in a pandas index, or else in a frame's columns."""
    frame, index, labels = _opened(data, "the history")
    names = [spell_name(label) for label in labels]
    if absent := [name for name in by if name not in names]:
        advice = "" if index is None else "; if it is in the index, call reset_index() first"
        raise ValueError(f"`by` names {absent[0]!r}, and the history has no such column{advice}")
    keys = [names.index(name) for name in by]
    dates, notes = None if index is None else _index_dates(index), []
    if dates is None and frame.width > 1 + len(keys):
        dates, index = _column_dates(data, frame, index, keys)
    dated = dates.columns if dates else []
    if dated and frame.take(slice(1)).cells(dated[0]).dtype.kind in "iuf":
        notes.append(f"the numbers in {[labels[j] for j in dated]} were taken as dates")
    if not (kept := [j for j in range(frame.width) if j not in keys + dated]):
        raise ValueError("the history has no values besides its dates and keys")
    if not (kept := [j for j in kept if names[j] not in inputs]):
        raise ValueError(f"X holds the history's own values: take {names[-1]!r} out of it")
    flat = not hasattr(data, "columns")
    labelling = replace(
        Labelling.of(None if by and not dates else index, [labels[j] for j in kept], flat),
        date_columns=[names[j] for j in dated],
        library=type(data).__module__.partition(".")[0],
    )
    keyed = frame.select(keys) if keys else None
    return SeriesTable(frame.select(kept), dates, labelling, keyed, notes=tuple(notes))


def _column_dates(
    data: Any, frame: Frame, index: Any, taken: Sequence[int]
) -> tuple[Dates | None, Any]:
    """And the index that labels the forecast: a column's type may have a zone or a period."""
    dates = find_dates(frame, taken)
    if dates is None or index is None:
        return dates, index
    index = sys.modules["pandas"].Index(data.iloc[:, dates.columns[0]])
    if getattr(index, "tz", None) and (own := _index_dates(index)):
        dates = replace(own, columns=dates.columns)
    return dates, index


def _index_dates(index: Any) -> Dates | None:
    """One of plain numbers only labels the rows."""
    if hasattr(index, "to_timestamp"):
        index = index.to_timestamp()
    if getattr(index, "tz", None):
        utc, local = np.asarray(index.tz_convert(None)), np.asarray(index.tz_localize(None))
        return Dates.zoned(utc, Zone.named(str(index.tz)) or Zone.observed(utc, local), [])
    if index.nlevels > 1 or index.dtype.kind not in "MO":
        return None
    frame = Frame.of_columns([np.asarray(index)], len(index), origin=Origin("the index"))
    dates = find_dates(frame)
    return dates and replace(dates, columns=[])
