"""The rows that `fit` scores on, chosen so that training has seen nothing of them."""

import numpy as np


def held_out_rows(
    groups: np.ndarray, strata: np.ndarray, share: float, time_order: int
) -> np.ndarray:
    """About a `share` of the rows, as whole groups. Each array has a number for each row."""
    _, first, group, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    if time_order:
        held = _last_groups(group[::time_order], sizes, share)
    else:
        held = _random_groups(strata[first], share)
    return np.flatnonzero(held[group])


def _last_groups(group: np.ndarray, sizes: np.ndarray, share: float) -> np.ndarray:
    """Those that begin last. `group` runs from early to late."""
    begins = np.unique(group, return_index=True)[1]
    order = np.argsort(-begins)
    held = np.zeros(len(sizes), bool)
    held[order] = np.cumsum(sizes[order]) - sizes[order] / 2 <= share * len(group)
    held[order[-1]] = False
    return held


def _random_groups(strata: np.ndarray, share: float) -> np.ndarray:
    """The same on every run: of each class alike, and never a class's only group."""
    order = np.random.default_rng(0).permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    held = np.zeros(len(strata), bool)
    held[order] = np.diff(np.floor(np.arange(len(strata) + 1) * share + 0.5)) > 0
    return held & (np.bincount(strata)[strata] > 1)
