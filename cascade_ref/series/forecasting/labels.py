"""Giving a forecast back in the form that its history came in."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timezone
from typing import Any, Literal, TypeAlias

import numpy as np

from ...base import Header

Key: TypeAlias = tuple[str | int | float | bool, ...]  # one of many series


@dataclass(frozen=True)
class Labelling:
    """Plain values, so that they can be stored as JSON."""

    flat: bool = False  # one channel, with no axis for it
    names: list[str | int | bool | None] | None = None
    pandas: bool = False
    start: int = 0  # with no dates, step t is labelled start + stride · t
    stride: int = 1
    period: str | None = None  # of a PeriodIndex
    zone: str | None = None
    utc: bool = False  # whether the dates are UTC's rather than the zone's
    date_columns: list[str] = field(default_factory=list)
    library: str | None = None  # that of the history's frame
    unit: Literal["s", "ms", "us", "ns"] = "us"  # pandas 2 takes dates in two units for different

    @staticmethod
    def upgraded(header: Header) -> Header:
        """Release 0.5 added the last three."""
        return {"date_columns": [], "library": None, "unit": "us"} | header

    @classmethod
    def of(cls, index: Any, names: Sequence[Any], flat: bool) -> "Labelling":
        """`index` is pandas', or None for another library's frame."""
        labels = cls(flat, [n if isinstance(n, str | int | None) else str(n) for n in names])
        if index is None:
            return labels
        labels = replace(labels, pandas=True, unit=getattr(index, "unit", "us"))
        if hasattr(index, "to_timestamp"):
            return replace(labels, period=index.freqstr)
        if getattr(index, "tz", None):
            name = getattr(index.tz, "key", None) or getattr(index.tz, "zone", None)
            return replace(labels, zone=name or str(timezone(index.max().utcoffset())))
        if index.dtype.kind in "iuf" and len(strides := np.unique(np.diff(index))) == 1:
            start, stride = index[0], strides[0]
            if stride > 0 and start % 1 == stride % 1 == 0:
                return replace(labels, start=int(start), stride=int(stride))
        return labels

    def dress(self, values: np.ndarray, steps: np.ndarray) -> Any:
        """(steps, channels) values as an array, a Series or a DataFrame."""
        if not self.pandas:
            return values[:, 0] if self.flat else values
        import pandas

        assert self.names is not None
        if self.flat:
            return pandas.Series(values[:, 0], self.index(steps), name=self.names[0])
        return pandas.DataFrame(values, self.index(steps), self.names)

    def index(self, steps: np.ndarray) -> Any:
        """The steps for pandas, in the history's zone or periods."""
        import pandas

        index = pandas.Index(steps)
        index = index.as_unit(self.unit) if steps.dtype.kind == "M" else index
        if self.period:
            return pandas.PeriodIndex(index, freq=self.period)
        if self.utc:
            return index.tz_localize("UTC").tz_convert(self.zone)
        if self.zone:
            summer = np.ones(len(index), bool)
            return index.tz_localize(self.zone, ambiguous=summer, nonexistent="shift_forward")
        return index
