"""A finished forecast, which is all that a `Forecaster` keeps."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeAlias

import numpy as np

from ...backends import Backend
from ...base import INLINE, Axes, Count, Header, Positive, checks
from .channel import PowerTransform
from .inputs import InputRows
from .labels import Labelling
from .response import Response
from .table import SeriesTable

Curves: TypeAlias = Annotated[np.ndarray, Axes("horizon", "channels")]


@dataclass(frozen=True)
class Forecast:
    """Each channel of the curves is on its own scale, where `centre` is its median."""

    centre: Curves
    spread: Curves
    freedom: Curves
    steps: Annotated[np.ndarray, Axes("horizon", kinds="i")]  # their numbers, or times if `dated`
    dated: bool
    scales: list[PowerTransform]
    labels: Labelling
    seasons: list[list[float]]
    weights: list[dict[str, float]]
    notes: list[str]
    lifts: list[Positive]  # each channel's mean over its median
    left_out: list[Count]  # the channels with no forecast
    effects: list[list[str]]  # for each channel, the groups of known columns that helped
    takes_inputs: bool = False
    response: Annotated[Response | None, INLINE] = None  # which `centre` lacks, if inputs helped

    @staticmethod
    def upgraded(header: Header) -> Header:
        """Before release 0.5, a forecast was its median, and knew no inputs."""
        count = len(header["scales"])
        new = {"lifts": [1] * count, "left_out": [], "effects": [[]] * count}
        return new | {"takes_inputs": False, "response": False} | header

    def given(self, backend: Callable[[], Backend], X: SeriesTable | None) -> "Forecast":
        """With the effects of these inputs in its centre; by default, of those that fit had."""
        if X is not None and not self.takes_inputs:
            raise ValueError("this forecast was fitted with no X, so it takes none")
        if (response := self.response) is None:
            return self
        lacking = response.lacking and f"{response.lacking}: give the inputs of the steps to come"
        if X is not None:
            rows = self._input_rows(X)
            lacking = rows.lacking(response.coder, self.steps)
            response = replace(response, given=rows.coded(response.coder, self.steps))
        if lacking:
            raise ValueError(lacking)
        return replace(self, centre=self.centre + response.effects(backend()), response=None)

    def _input_rows(self, X: SeriesTable) -> InputRows:
        if self.dated and X.dates is not None:
            return X.dated_rows(self.labels.utc)
        if len(X) != len(self.steps):
            raise ValueError(f"X has {len(X)} row(s), and the horizon is {len(self.steps)}")
        return InputRows(X.frame, self.steps, self.dated)

    @property
    def mean(self) -> np.ndarray:
        return self.in_units(self.centre) * self.lifts

    def in_units(self, scaled: np.ndarray) -> np.ndarray:
        values = np.stack([s.undo(x) for s, x in zip(self.scales, scaled.T, strict=True)], axis=1)
        values[:, self.left_out] = np.nan
        return values

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        from scipy.special import stdtrit

        checks.interval_level(level)
        reach = self.spread * stdtrit(self.freedom, (1 + level) / 2)
        return self.in_units(self.centre - reach), self.in_units(self.centre + reach)

    def with_round_units(self) -> "Forecast":
        """The same forecast. Version 1's units were its channels' largest values."""
        centre, spread, scales = self.centre.copy(), self.spread.copy(), []
        for k, scale in enumerate(self.scales):
            share, exponent = math.frexp(scale.unit)
            scales.append(replace(scale, unit=math.ldexp(0.5, exponent)))
            if scale.power == 0:
                centre[:, k] += math.log(2 * share)
            centre[:, k] *= (2 * share) ** scale.power
            spread[:, k] *= (2 * share) ** scale.power
        return replace(self, centre=centre, spread=spread, scales=scales)

    @property
    def labelled_steps(self) -> np.ndarray:
        return self.steps.astype("datetime64[us]" if self.dated else np.int64)

    def dressed(self, values: np.ndarray) -> Any:
        return self.labels.dress(values, self.labelled_steps)

    def check(self) -> None:
        channels = self.centre.shape[1]
        for name in ("scales", "lifts"):
            checks.integer(f"its number of {name}", len(getattr(self, name)), channels, channels)
        checks.integer("a channel that it left out", max(self.left_out, default=0), 0, channels - 1)
