"""A table's columns as a history."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cascade_ref.data.columns.coder import read_numbers
from cascade_ref.data.columns.names import names_a_time
from cascade_ref.series.forecasting.history import History, RepeatedDatesError
from cascade_ref.series.forecasting.labels import Labels

from ..tables import Table
from .dates import Dates


def read_history(
    table: Table, columns: Sequence[int], dates: Dates | None, repeats: str | None
) -> History:
    values = read_numbers(table.frame(columns)).astype(np.float64)
    labels = Labels(names=[table.columns.name(j) for j in columns])
    if dates is None:
        _require_rising(table, columns)
        return History(values, labels, notes=("with no dates, the rows are taken as even steps",))
    undated = np.isnat(dates.values)
    if (lost := undated & ~np.isnan(values).all(axis=1)).any():
        raise ValueError(f"{table.place(int(lost.argmax()), dates.columns[0])}: there is no date")
    try:
        labels = replace(labels, utc=dates.utc)
        return History.dated(dates.values[~undated], values[~undated], labels, repeats)
    except RepeatedDatesError as error:
        raise ValueError(f"{table.path}: {error} with --repeats mean, sum or last") from None
    except ValueError as error:
        raise ValueError(f"{table.path}: {error}; or give --date none") from None


def _require_rising(table: Table, taken: Sequence[int]) -> None:
    """A column of plain numbers such as `time` can show that the rows run backwards."""
    for j in table.number_columns():
        if j not in taken and names_a_time(table.columns.name(j)):
            steps = np.diff(table.numbers([j], gaps=True)[:, 0])
            if len(steps) and (steps < 0).all():
                label = table.columns.label(j)
                raise ValueError(f"{table.path}: {label} falls; put the oldest row first")
