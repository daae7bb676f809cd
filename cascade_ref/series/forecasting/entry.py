"""One channel, from its first value to its last: each method's backtest and forecast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...backends import Backend
from .blending import Trials, blend, folds
from .channel import LINEAR, Channel, Seasons
from .effects import Group, Regression
from .known import RESERVOIR
from .oddities import odd_steps
from .seasons import main_period

MOST_STEPS = 30_000  # older ones are left out: over three years of hours
RESTLESS = ("naive", "damped", "changes")  # they would follow a sparse channel's noise
PROMISING = 0.9  # of the best linear error, which the scout must get under at some step ahead


@dataclass(frozen=True)
class Brief:
    """What all the channels of a history share."""

    horizon: int
    seasons: Seasons
    groups: Mapping[str, Group]  # for the history's steps and the forecast's
    runs: Sequence[int]  # the steps that an oddity may last for
    plain: bool  # the values are taken as they are, for a closed loop


class Entry:
    """Its `forecasts` lack the effects of the known columns. `readouts` give those."""

    def __init__(self, backend: Backend, column: np.ndarray, brief: Brief) -> None:
        self._prepare(backend, column, brief)
        self.odd = np.empty(0, np.int64)
        if not (brief.plain or self.channel.sparse):
            odd = self.span[0] + odd_steps(self.channel.rest, self.channel.size, brief.runs)
            self.odd = odd[~np.isnan(column[odd])]
        if len(self.odd):
            column = column.copy()
            column[self.odd] = np.nan
            self._prepare(backend, column, brief)
        self.trials = Trials(
            np.concatenate([origins for _, origins in self._parts[:-1]]), {}, self.channel.sparse
        )
        self.forecasts: dict[str, np.ndarray] = {}
        later = np.concatenate([self._scaled, np.full(self.horizon, np.nan)])
        self._truth = later[self.trials.origins[:, None] + 1 + np.arange(self.horizon)]
        for prefix, effects in zip(("", f"{RESERVOIR} "), self._effects, strict=False):
            self._add_linear(prefix, effects)

    def _prepare(self, backend: Backend, column: np.ndarray, brief: Brief) -> None:
        """Find the channel's scale, the effects of the known columns, and then its seasons."""
        known = np.flatnonzero(~np.isnan(column))[-MOST_STEPS:]
        values = column[known[0] : known[-1] + 1]
        self.span = int(known[0]), int(known[-1])
        self.horizon = brief.horizon + len(column) - 1 - self.span[1]  # a gap at the end too
        self._parts = [*folds(values, self.horizon), (len(values), np.array([len(values) - 1]))]
        self.channel = Channel.of(values, brief.plain, brief.seasons)
        self._scaled = self.channel.scale.apply(values)
        self._effects = np.zeros((1, len(self._parts), len(values) + self.horizon))
        self.readouts: dict[str, np.ndarray] = {}  # (2, width) for each group that helps
        if brief.groups:
            self._regress(backend, brief)

    def _regress(self, backend: Backend, brief: Brief) -> None:
        groups = {k: replace(g, columns=g.columns[self.span[0] :]) for k, g in brief.groups.items()}
        usual = brief.seasons.usual(self.channel.periods)
        regression = Regression.of(
            backend, self._scaled, groups, main_period(usual, len(self._scaled))
        )
        if not (chosen := regression.choose()):
            return
        plain = {name: penalty for name, penalty in chosen.items() if name != RESERVOIR}
        weights = regression.weights([plain, chosen], [cut for cut, _ in self._parts])
        self.readouts = {name: weights[:, -1, regression.places[name]] for name in chosen}
        effects = sum(weights[..., regression.places[k]] @ groups[k].columns.T for k in chosen)
        self._effects = np.asarray(effects)[: 1 + (RESERVOIR in chosen)]
        effect = self._effects[0, -1, : len(self._scaled)]
        self.channel = self.channel.less(self._scaled, effect, brief.seasons)

    def _add_linear(self, prefix: str, effects: np.ndarray) -> None:
        made = self.channel.forecasts(self._parts, effects, self.horizon)
        ahead = effects[-1, -self.horizon :]
        for name, paths in zip(LINEAR, made, strict=True):
            if not (self.channel.sparse and name in RESTLESS):
                self.add(prefix + name, paths[:-1], paths[-1] - ahead)
        if not prefix:
            self._ridge = made[[LINEAR.index("lags"), LINEAR.index("changes")], -1].mean(0) - ahead

    def add(self, method: str, tried: np.ndarray, forecast: np.ndarray) -> None:
        self.trials.misses[method], self.forecasts[method] = tried - self._truth, forecast

    def is_promising(self, tried: np.ndarray) -> bool:
        best = np.min(list(self.trials.errors().values()), axis=0)
        own = replace(self.trials, misses={"own": tried - self._truth}).errors()["own"]
        return bool((own < PROMISING * best).any())

    def shares(self) -> dict[str, np.ndarray]:
        """Each method's at each step ahead. Those that use the reservoir count as one."""
        shares: dict[str, np.ndarray] = {}
        for name, share in self.trials.weights().items():
            method = name.split()[0]
            shares[method] = shares.get(method, 0) + share
        return shares

    def curves(self) -> np.ndarray:
        """The centre, spread and freedom, the reservoir's share, and the linear forecast."""
        centre = blend(self.forecasts, self.trials.weights())
        share = self.shares().get(RESERVOIR, np.zeros(self.horizon))
        return np.stack([centre, *self.trials.spread(), share, self._ridge])

    def lift(self) -> float:
        """The mean of the next value over its median: Duan's smearing, of the one-step errors."""
        if self.channel.scale.power == 1:
            return 1.0
        misses = blend(self.trials.misses, self.trials.weights())[:, 0]
        truth, known = self._truth[:, 0], ~np.isnan(misses)
        if not known.any():
            return 1.0
        undo = self.channel.scale.undo
        median = undo(truth[known] + misses[known]).sum()
        return max(1.0, float(undo(truth[known] + misses[known].mean()).sum() / (median or np.inf)))

    def naive(self, column: np.ndarray) -> np.ndarray:
        """The last cycle again, with any odd values, in the data's units."""
        y, measured = self.channel.scale.undo(self.channel.y), column[self.span[0] :]
        period = main_period(self.channel.periods, len(y))
        y = np.concatenate([y, np.resize(y[-period:], len(measured) - len(y))])
        return np.resize(np.where(np.isnan(measured), y, measured)[-period:], self.horizon)
