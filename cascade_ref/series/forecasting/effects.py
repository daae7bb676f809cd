"""What known columns add to a channel: a ridge regression that the level and season do not disturb.

The channel and the columns are each taken less their own recent level and season, so a column gets
credit only for what the other methods could not have forecast. Each group of columns has its own
penalty, chosen by cross-validation over blocks of time, and is left out unless it helps there.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from ...backends import Backend
from ...linear.sums import GramSums, solve_penalised

BLOCKS = 8
LEVEL_STEPS, SEASON_CYCLES = 14, 8  # the least that a recent level and season are means of
PENALTIES = 10.0 ** np.arange(-1, 5.1, 0.5)
LEAST_GAIN = 0.005  # of the squared error
LEAST_ROWS = 2 * BLOCKS


@dataclass(frozen=True)
class Group:
    columns: np.ndarray  # (steps, width), of about unit size
    doubt: float  # the standard errors by which it must help


@dataclass(frozen=True)
class Regression:
    """The filtered rows of a channel and of some groups of columns."""

    backend: Backend
    places: dict[str, np.ndarray]  # of each group, among the columns
    doubts: dict[str, float]
    steps: np.ndarray
    x: np.ndarray
    y: np.ndarray

    @classmethod
    def of(
        cls, backend: Backend, y: np.ndarray, groups: Mapping[str, Group], period: int
    ) -> "Regression":
        """`y` has NaN in its gaps, and the columns may go on past its end."""
        known = ~np.isnan(y)
        table = np.hstack([y[:, None], *(group.columns[: len(y)] for group in groups.values())])
        table, known = _less_recent(table, known, 1, max(period, LEVEL_STEPS))
        if period > 1 and len(y) > 3 * period:
            table, known = _less_recent(table, known, period, SEASON_CYCLES)
        ends = np.cumsum([group.columns.shape[1] for group in groups.values()])
        places = dict(zip(groups, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
        doubts = {name: group.doubt for name, group in groups.items()}
        return cls(
            backend, places, doubts, np.flatnonzero(known), table[known, 1:], table[known, 0]
        )

    def choose(self) -> dict[str, float]:
        """The penalty of each group that helps, given those before it."""
        if len(self.y) < LEAST_ROWS or not self.y.any():
            return {}
        blocks = np.array_split(np.arange(len(self.y)), BLOCKS)
        sums = [self._sums(slice(rows[0], rows[-1] + 1)) for rows in blocks]
        others = [reduce(add, sums[:k] + sums[k + 1 :]) for k in range(BLOCKS)]

        def errors(penalties: dict[str, float]) -> np.ndarray:
            weights = (self._solve(rest, penalties) for rest in others)
            pairs = zip(blocks, weights, strict=True)
            misses = (self.y[rows] - self.x[rows[0] : rows[-1] + 1] @ w for rows, w in pairs)
            return np.array([miss @ miss for miss in misses])

        chosen: dict[str, float] = {}
        before = errors(chosen)
        for name in self.places:
            tried = {penalty: errors(chosen | {name: penalty}) for penalty in PENALTIES}
            best = min(tried, key=lambda penalty: tried[penalty].sum())
            gains = before - tried[best]
            noise = self.doubts[name] * np.sqrt(gains @ gains)
            if gains.sum() > max(noise, LEAST_GAIN * before.sum()):
                chosen[name], before = best, tried[best]
        return chosen

    def weights(self, models: Sequence[dict[str, float]], cuts: Sequence[int]) -> np.ndarray:
        """(models, cuts, columns), each learnt from the steps before one of the rising cuts."""
        found = np.zeros((len(models), len(cuts), self.x.shape[1]))
        sums, done = None, 0
        for k, stop in enumerate(np.searchsorted(self.steps, cuts).tolist()):
            if stop > done:
                more = self._sums(slice(done, stop))
                sums, done = sums + more if sums else more, stop
            if sums:
                found[:, k] = [self._solve(sums, penalties) for penalties in models]
        return found

    def _sums(self, rows: slice) -> GramSums:
        return GramSums.of(self.backend, self.x[rows], self.y[rows, None])

    def _solve(self, sums: GramSums, penalties: dict[str, float]) -> np.ndarray:
        weights = np.zeros(self.x.shape[1])
        if penalties:
            used = np.concatenate([self.places[name] for name in penalties])
            sizes = np.repeat(
                [penalty**-0.5 for penalty in penalties.values()],
                [len(self.places[name]) for name in penalties],
            )
            matrix = sums.xx[np.ix_(used, used)] * np.outer(sizes, sizes)
            weights[used] = sizes * solve_penalised(matrix, sums.xy[used, 0] * sizes, 1)
        return weights


def _less_recent(
    table: np.ndarray, known: np.ndarray, stride: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row less the mean of the known ones among `count` before it, `stride` apart.

    Also which rows are known and had any such.
    """
    rows, width = table.shape
    marked = np.zeros((-(-rows // stride) * stride + stride, width + 1))
    marked[stride : stride + rows][known] = np.hstack([table[known], np.ones((known.sum(), 1))])
    totals = marked.reshape(-1, stride, width + 1).cumsum(axis=0)
    totals[count:] -= totals[:-count].copy()
    recent = totals.reshape(-1, width + 1)[:rows]
    return table - recent[:, :-1] / np.maximum(recent[:, -1:], 1), known & (recent[:, -1] > 0)
