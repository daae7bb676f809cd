"""A rolling backtest: the whole fit is repeated on earlier and earlier parts of a history."""

from dataclasses import dataclass, replace

import numpy as np

from ...backends import Backend
from .forecast import Forecast
from .history import History
from .making import Request, make_forecast


class TooShortToBacktest(ValueError):
    """Under half of the history would be left to learn from."""


@dataclass(frozen=True)
class Backtest:
    """Arrays are (windows, horizon, channels), oldest first. `actual` has NaN in its gaps.

    `forecasts` has the Forecaster's own as "cascade"; "naive", which repeats the last season or
    value; and "linear", which is ridge on the lags once the seasons are taken out.
    """

    cuts: np.ndarray  # the steps that each window's fit saw
    actual: np.ndarray
    forecasts: dict[str, np.ndarray]
    lower: np.ndarray
    upper: np.ndarray
    names: tuple[str, ...] = ("the series",)  # of the channels

    @property
    def errors(self) -> dict[str, np.ndarray]:
        """Each forecast's mean absolute error, for each channel."""
        return {name: self._mean(np.abs(f - self.actual)) for name, f in self.forecasts.items()}

    @property
    def bias(self) -> dict[str, np.ndarray]:
        """Each forecast's mean error, for each channel. It is positive if that was too high."""
        return {name: self._mean(f - self.actual) for name, f in self.forecasts.items()}

    @property
    def notes(self) -> list[str]:
        """On each channel for which the naive forecast did better."""
        errors = zip(self.names, self.errors["naive"], self.errors["cascade"], strict=False)
        return [
            f"the naive forecast did better for {name} in the backtest: its mean absolute error "
            f"was {naive:.4g}, against {own:.4g}"
            for name, naive, own in errors
            if naive < own
            and not np.isclose(naive, own, atol=1e-9 * np.nanmax(np.abs(self.actual)))
        ]

    @property
    def coverage(self) -> np.ndarray:
        """The share of each channel's values that fell within the intervals."""
        return self._mean((self.lower <= self.actual) & (self.actual <= self.upper))

    def _mean(self, values: np.ndarray) -> np.ndarray:
        known = ~np.isnan(self.actual + self.lower)
        with np.errstate(invalid="ignore"):  # a channel may have no value in any window
            return np.sum(values, axis=(0, 1), where=known) / known.sum(axis=(0, 1))


def backtest(
    request: Request, windows: int, level: float, backend: Backend, history: History
) -> Backtest:
    history.shortfalls(request.least_values)
    horizon = request.horizon
    if not (cuts := history.cuts(horizon, windows, request.least_values)):
        raise TooShortToBacktest(
            f"{len(history.values)} steps are too few to backtest a horizon of {horizon}"
        )
    made = [make_forecast(backend, history.first(cut), request) for cut in cuts]
    own = [_with_its_inputs(backend, compared.forecast) for compared in made]
    lower, upper = np.stack([forecast.interval(level) for forecast in own], axis=1)
    forecasts = {
        "cascade": np.stack([forecast.mean for forecast in own]),
        "naive": np.stack([compared.naive for compared in made]),
        "linear": np.stack([compared.linear for compared in made]),
    }
    actual = np.stack([history.values[cut : cut + horizon] for cut in cuts])
    names = tuple(map(history.name, range(actual.shape[2])))
    return Backtest(np.array(cuts), actual, forecasts, lower, upper, names)


def _with_its_inputs(backend: Backend, forecast: Forecast) -> Forecast:
    """The history may have gaps in its inputs, which the steps to come may not."""
    response = forecast.response and replace(forecast.response, lacking=None)
    return replace(forecast, response=response).given(lambda: backend, None)
