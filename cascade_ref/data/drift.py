"""Whether targets climb or fall along the rows, as they do when the rows are in time order."""

import numpy as np

DRIFTING = 0.7  # a correlation with the row number that explains half of the variance


def drift(y: np.ndarray) -> int:
    """1 if they climb, −1 if they fall, else 0. Rows that are just sorted by them show none."""
    values = y.reshape(len(y), -1)[:, 0].astype(np.float64)
    steps = np.sign(np.diff(values))
    if abs(steps.sum()) == np.count_nonzero(steps):
        return 0
    correlation = np.corrcoef(np.arange(len(values)), values / np.abs(values).max())[0, 1]
    return int(np.sign(correlation)) if abs(correlation) > DRIFTING else 0
