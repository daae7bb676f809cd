"""The rows that `fit` scores on, chosen so that training has seen nothing of them."""

from typing import Literal, NamedTuple

import numpy as np

from cascade_ref.backends import Backend
from cascade_ref.data.columns import ColumnCoder, Frame
from cascade_ref.data.intake import as_rows
from cascade_ref.data.replicates import find_replicates
from cascade_ref.data.sampling import own_groups
from cascade_ref.data.table_intake import coded_rows
from cascade_ref.spec.head import Task

COMPARED_VALUES, MIN_COMPARED_COLUMNS = 1 << 24, 16  # held in memory, to look for replicates


class Split(NamedTuple):
    kept: np.ndarray  # row numbers
    held: np.ndarray
    by: Literal["time", "random"]


def replicate_groups(
    frame: Frame, coder: ColumnCoder | None, y: np.ndarray, task: Task
) -> np.ndarray:
    """A number for each row, which it shares with its repeats and near-repeats."""
    rows = coded_rows(coder, frame, Backend()) if coder else as_rows(frame, Backend())
    # Of a large table only some columns are compared: numbers first, which tell most rows apart.
    shuffled = np.random.default_rng(0).permutation(rows.width).tolist()
    if coder:
        shuffled.sort(key=lambda k: coder.coded[k].role in ("indicator", "gap"))
    compared = sorted(shuffled[: max(MIN_COMPARED_COLUMNS, COMPARED_VALUES // rows.count)])
    x = np.concatenate([values[:, compared] for _, values in rows.chunks()], dtype=np.float64)
    found = find_replicates(x, y, task)
    return np.arange(rows.count) if found is None else own_groups(found)


def split_rows(
    groups: np.ndarray, strata: np.ndarray, share: float, time_order: int, fold: int = 0
) -> Split:
    """Hold out about a `share` of the rows. Each array has a number for each row.

    Random splits with different numbers `fold`, under 1 / share, hold different rows.
    """
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    # Numbered as they first appear, so that repeating the rows does not change the split.
    first, group = np.unique(first[group], return_inverse=True)
    if time_order:
        late_first = np.arange(len(group))[::-time_order]
        last = np.sort(late_first[: round(share * len(group))])
        earlier = np.flatnonzero(~np.isin(group, group[last]))
        # Groups that last throughout, as shops in a panel do, would leave little to train on.
        if 2 * len(earlier) >= len(group) - len(last):
            return Split(earlier, last, "time")
    held = _random_groups(strata[first], share, fold)[group]
    return Split(np.flatnonzero(~held), np.flatnonzero(held), "random")


def _random_groups(strata: np.ndarray, share: float, fold: int) -> np.ndarray:
    """The same on every run: of each class alike, and never a class's only group."""
    order = np.random.default_rng(0).permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    held = np.zeros(len(strata), bool)
    held[order] = np.diff(np.floor((np.arange(len(strata) + 1) + fold) * share + 0.5)) > 0
    return held & (np.bincount(strata)[strata] > 1)
