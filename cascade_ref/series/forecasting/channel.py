"""One channel of a history, made ready for the linear forecasts: rescaled, and its gaps filled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..dynamics.recordings import without_gaps
from . import linear
from .seasons import find_seasons, main_period, seasonal_part

LINEAR = ("naive", "theta", "damped", "lags", "changes", "level")
MOST_GROWTH = 50  # of a logarithm, which keeps a very long forecast finite
PLAIN_BLOCK = 4  # steps whose spread is compared with their level, if there is no season
SPARSE = 1.32  # steps for each one above 0: Syntetos and Boylan's limit of intermittent demand


@dataclass(frozen=True)
class PowerTransform:
    """(value / unit) ^ power, or its logarithm for power 0, under which the spread is even."""

    unit: float
    power: float
    signed: bool  # whether any value was negative; if not, no forecast is

    @classmethod
    def fit(cls, y: np.ndarray, block: int) -> "PowerTransform":
        """Guerrero's rule: the power under which blocks differ least in their spread."""
        unit = math.ldexp(0.5, math.frexp(np.abs(y).max())[1])  # which gives no value away
        if y.min() < 0:
            return cls(unit, 1, signed=True)
        blocks = y[len(y) % block :].reshape(-1, block) / unit
        blocks = blocks[np.ptp(blocks, axis=1) > 0]
        if len(blocks) < 2:
            return cls(unit, 1, signed=False)

        def unevenness(power: float) -> float:
            spreads = blocks.std(axis=1) / blocks.mean(axis=1) ** (1 - power)
            return float(spreads.std() / spreads.mean())

        powers = (1, 0.5, 0) if y.min() > 0 else (1, 0.5)
        return cls(unit, min(powers, key=unevenness), signed=False)

    def apply(self, values: np.ndarray) -> np.ndarray:
        shares = values / self.unit
        return np.log(shares) if self.power == 0 else shares**self.power

    def undo(self, scaled: np.ndarray) -> np.ndarray:
        if self.power == 0:
            return np.exp(np.minimum(scaled, MOST_GROWTH)) * self.unit
        return (scaled if self.signed else np.maximum(scaled, 0)) ** (1 / self.power) * self.unit


@dataclass(frozen=True)
class Seasons:
    """Unless the periods are `given`, they are found."""

    given: Sequence[float] | None
    expected: Sequence[float] | None  # the calendar's, if there is one

    def of(self, y: np.ndarray) -> list[float]:
        return find_seasons(y, self.expected) if self.given is None else list(self.given)

    def usual(self, periods: Sequence[float]) -> list[float]:
        """Those that are not just an echo of something in the calendar, such as pay day."""
        return [p for p in periods if p in (self.given or self.expected or periods)]


@dataclass(frozen=True)
class Channel:
    scale: PowerTransform
    sparse: bool
    periods: list[float]
    y: np.ndarray  # scaled, with no gaps
    rest: np.ndarray  # that less its seasons, and the effects of known columns

    @classmethod
    def of(cls, values: np.ndarray, plain: bool, seasons: Seasons) -> "Channel":
        """`values` has NaN in its gaps.

        A root or a logarithm would distort the dynamics of a `plain` one, and a sparse one's total.
        """
        rough, known = without_gaps(values), values[~np.isnan(values)]
        if plain or (known.min() == 0 and len(known) > SPARSE * np.count_nonzero(known)):
            scale = replace(PowerTransform.fit(rough, PLAIN_BLOCK), power=1)
            channel = cls._on(scale, values, seasons)
            # Zeros that come with the season, as at night, are not sparse demand.
            if plain or channel.rest.var() >= channel.y.var() / 2:
                return replace(channel, sparse=not plain)
        period = main_period(seasons.of(rough / (np.abs(rough).max() or 1)), len(values))
        return cls._on(
            PowerTransform.fit(rough, period if period > 1 else PLAIN_BLOCK), values, seasons
        )

    @classmethod
    def _on(cls, scale: PowerTransform, values: np.ndarray, seasons: Seasons) -> "Channel":
        y = scale.apply(values)
        return cls(scale, False, [], y, y).less(y, np.zeros(len(y)), seasons)

    def less(self, y: np.ndarray, effect: np.ndarray, seasons: Seasons) -> "Channel":
        """With the seasons that the scaled `y` has besides the `effect`. They fill its gaps."""
        rough = without_gaps(y - effect)
        periods = seasons.of(rough)
        explained = effect + seasonal_part(rough, periods, len(y))
        rest = without_gaps(y - explained)
        return replace(
            self, periods=periods, y=np.where(np.isnan(y), rest + explained, y), rest=rest
        )

    @property
    def size(self) -> float:
        """On its scale, about what a doubling of the values adds."""
        return 1.0 if self.scale.power == 0 else float(np.abs(self.y).mean())

    def forecasts(
        self, parts: Sequence[tuple[int, np.ndarray]], effects: np.ndarray, horizon: int
    ) -> np.ndarray:
        """(methods, origins, horizon) in the order of LINEAR, for the (cut, origins) of each part.

        Each part learns from the steps before its cut, and has its own row of `effects`.
        """
        tasks, rests, naive, explained = [], [], [], []
        for (cut, origins), effect in zip(parts, effects, strict=True):
            count, ahead = origins[-1] + 1, origins[:, None] + 1 + np.arange(horizon)
            y = self.y[:count] - effect[:count]
            season = seasonal_part(y[:cut], self.periods, count + horizon)
            tasks.append(linear.ForecastTask(main_period(self.periods, cut), cut, origins, horizon))
            rests.append(y - season[:count])
            naive.append(linear.seasonal_naive(y, tasks[-1]) + effect[ahead])
            explained.append(season[ahead] + effect[ahead])
        others = linear.autoregression, linear.autoregression_of_changes, linear.level
        paths = [
            [*smoothed, *(method(rest, task) for method in others)]
            for smoothed, rest, task in zip(
                linear.smoothing(rests, tasks), rests, tasks, strict=True
            )
        ]
        seasonal = np.concatenate(paths, axis=1) + np.concatenate(explained)
        return np.concatenate([[np.concatenate(naive)], seasonal])
