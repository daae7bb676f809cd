"""The inputs and targets of one series or of a list of them, and the parts that a fit takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...data import ColumnCoder, Rows
from .intake import as_series, is_many, window

PIECES = 3  # a long series is sampled at its start, its middle and its end
MOST_WASHOUT = 100  # steps, and at most a tenth of a series


@dataclass(frozen=True)
class Recordings:
    inputs: list[Rows]
    targets: list[Rows]

    @classmethod
    def of(cls, u: Any, y: Any, coder: ColumnCoder | None = None) -> "Recordings":
        inputs = as_series("u", u, coder)
        targets = as_series("y", list(map(_own_series, y)) if is_many(u) else y)
        if len(inputs) != len(targets):
            raise ValueError(f"u has {len(inputs)} series, but y has {len(targets)}")
        for i, (a, b) in enumerate(zip(inputs, targets, strict=True)):
            if a.count != b.count:
                which = f"[{i}]" if is_many(u) else ""
                raise ValueError(
                    f"u{which} has {a.count} steps, but y{which} has {b.count}: "
                    "time is the first axis, and every step needs a target"
                )
        return cls(inputs, targets)

    @property
    def lengths(self) -> list[int]:
        return [rows.count for rows in self.inputs]

    @property
    def washout(self) -> int:
        """The steps after a start, in which the reservoir may still remember being at rest."""
        return min(MOST_WASHOUT, int(np.median(self.lengths)) // 10)

    def restarted(self, later: int) -> "Recordings":
        """The same steps after the washouts, but with a new start before the last `later` ones."""
        washout, inputs, targets = self.washout, list(self.inputs), list(self.targets)
        for i in reversed(range(len(inputs))):
            usable = max(0, inputs[i].count - washout)
            if 0 < later < usable:
                for side in (inputs, targets):
                    rows, cut = side[i], side[i].count - later
                    side[i : i + 1] = window(rows, 0, cut), window(rows, cut - washout, rows.count)
            later -= usable
        return Recordings(inputs, targets)

    def cut(self, windows: Sequence[tuple[int, slice]]) -> "Recordings":
        """These (series, steps) as series of their own, in memory."""
        inputs = [self.inputs[i].read(part) for i, part in windows]
        return Recordings.of(inputs, [self.targets[i].read(part) for i, part in windows])

    def sample(self, steps: int) -> "Recordings":
        """About `steps` steps, from evenly spread places. A smaller set is its own sample."""
        lengths = self.lengths
        if sum(lengths) <= steps:
            return self
        size = min(steps // PIECES, max(lengths))
        count = round(steps / np.average(np.minimum(lengths, size), weights=lengths))
        ends = np.cumsum(lengths)
        windows = {}
        for step in np.linspace(0, ends[-1] - 1, count).astype(int).tolist():
            i = int(np.searchsorted(ends, step, side="right"))
            start = max(0, int(step - ends[i] + lengths[i]) - size + 1)
            windows[i, start] = i, slice(start, start + size)
        return self.cut(list(windows.values()))


def _own_series(y: Any) -> Any:
    """One of the targets of a list of series, which a plain list would not show."""
    if np.isscalar(y):
        raise ValueError(
            "u is a list of series, so y must be a list of series too. For one label a series, "
            "use SeriesClassifier; for one series, give u as an array"
        )
    return np.asarray(y) if isinstance(y, list | tuple) else y
