"""Telling the user of a column that is left out as an ID, though it would predict the targets."""

import warnings

import numpy as np

from .columns.coder import ColumnCoder
from .columns.frames import Frame
from .columns.guess import ID, ROW_NUMBERS
from .columns.targets import Targets

LEAST_ROWS, MOST_ROWS = 50, 2048  # among fewer, an ID may follow the targets by chance


def warn_of_useful_ids(frame: Frame, coder: ColumnCoder, y: Targets) -> None:
    """One is useful if, in its order, neighbours' targets differ half as much as strangers' do."""
    rows = np.arange(0, len(frame), -(-len(frame) // MOST_ROWS))
    for j, kind in enumerate(coder.kinds if len(rows) >= LEAST_ROWS else ()):
        if kind in (ID, ROW_NUMBERS) and (ids := frame.take(rows).cells(j)).dtype.kind in "iuf":
            ordered = np.asarray(y.values[rows])[np.argsort(ids)]
            shuffled = np.random.default_rng(0).permutation(ordered)
            if 2 * _roughness(ordered, y) < _roughness(shuffled, y):
                key = frame.key(j)
                advice = f"To learn from it, give {frame.origin.override(key, 'number')}"
                message = f"column {key!r} would predict the target, but is {kind}. {advice}"
                warnings.warn(message, stacklevel=1)


def _roughness(values: np.ndarray, y: Targets) -> float:
    if y.task == "classification":
        return float(np.mean(values[1:] != values[:-1]))
    return float(np.square(np.diff(values.astype(np.float64), axis=0)).mean())
