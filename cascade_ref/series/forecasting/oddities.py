"""Odd values near the end of a channel, such as a closed day or a typing error.

The methods start from the last values, so an odd one there would carry the whole forecast away.
Further back, one does little harm, and shows how wide the intervals must be.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

ODD = 5  # robust deviations from the level before it
NORMAL_QUANTILE = 0.9, 1.645  # this share of a normal's values are within so many deviations
LEAST_STEPS = 20
LEAST_DEVIATION = 0.01  # of the level or spread, for a series with no noise
RECENT, EXAMINED = 12, 1000  # steps; for a long run, more
COMPARABLE = 1 / 3  # of a jump: how large earlier ones must be to show whether it will last


def odd_steps(rest: np.ndarray, size: float, runs: Sequence[int]) -> np.ndarray:
    """Among the last steps of a channel less its seasons. `size` is that of its values.

    `runs` are the numbers of steps that one oddity may last for.
    """
    found = [np.empty(0, np.int64)]
    for run in runs:
        first = max(0, len(rest) - max(EXAMINED, 20 * run))
        if len(rest) >= max(LEAST_STEPS, 8 * run):
            found.append(first + _odd(rest[first:], size, run))
    return np.unique(np.concatenate(found))


def _odd(y: np.ndarray, size: float, run: int) -> np.ndarray:
    """A stretch of up to `run` steps is odd if it jumps, unless such jumps have lasted before."""
    width = 2 * run + 1
    levels = np.median(sliding_window_view(y[:-1], width), axis=1)
    y, share, reach = y[width:], *NORMAL_QUANTILE
    jumps = y - levels
    deviation = max(np.quantile(np.abs(jumps[:-run]), share) / reach, LEAST_DEVIATION * size)
    far = np.flatnonzero(np.abs(jumps) > ODD * deviation)
    stretches = np.split(far, np.flatnonzero(np.diff(far) > run) + 1) if len(far) else []

    def has_lasted(stretch: np.ndarray) -> bool | None:
        if stretch[0] + run >= len(y):
            return None
        top = stretch[np.abs(jumps[stretch]).argmax()]
        after = np.median(y[stretch[0] + run :][:run]) - levels[stretch[0]]
        return bool(np.ptp(stretch) >= run or after / jumps[top] > 0.5)

    odd = [np.empty(0, np.int64)]
    for k, stretch in enumerate(stretches):
        if stretch[-1] >= len(y) - max(RECENT, run):
            lasts, least = has_lasted(stretch), COMPARABLE * np.abs(jumps[stretch]).max()
            if lasts is None:
                earlier = [has_lasted(s) for s in stretches[:k] if np.abs(jumps[s]).max() > least]
                lasts = 2 * sum(map(bool, earlier)) > len(earlier)
            if not lasts:
                odd.append(width + stretch)
    return np.concatenate(odd)
