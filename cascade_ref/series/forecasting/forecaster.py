"""`Forecaster`: the next steps of a series, with intervals."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from ...backends import Backend, on_backend
from ...base import Archive, Arrays, Header, checks, unpack
from ...data import Progress
from ...interface import Estimator
from .backtest import TooShortToBacktest, backtest
from .days import holiday_calendar
from .entry import MOST_STEPS
from .forecast import Forecast
from .grid import ABSENT, REPEATS, Placing
from .history import History
from .intake import read_history, read_inputs
from .making import MOST_HORIZON, Request, make_forecast
from .many import ManyForecasts, for_each
from .table import SeriesTable


class Forecaster(Estimator[Forecast | ManyForecasts]):
    """A blend of linear methods and the reservoir, weighted by a backtest on the history itself.

    A history is (time,) or (time, channels): an array, or a series or frame that may have dates.
    NaN is a gap, and so is a date with no row unless `absent` is "zero". `repeats` joins the rows
    of one date. `by` names the columns that tell the series of a long frame apart.

    `season` is the steps in a season, a list of them, or 1 for none; by default they are found.
    `holidays` is a country's code. With `closed_loop`, the reservoir forecasts alone.
    """

    FORMAT, VERSION = "cascade-ref series forecast", 3

    def __init__(
        self,
        horizon: int = 1,
        *,
        season: float | Sequence[float] | None = None,
        holidays: str | None = None,
        by: str | Sequence[str] | None = None,
        absent: Literal["gap", "zero"] = "gap",
        repeats: Literal["mean", "sum", "last"] | None = None,
        closed_loop: bool = False,
        backend: str = "auto",
        threads: int | None = None,
    ) -> None:
        self.horizon, self.season, self.holidays = horizon, season, holidays
        self.by, self.absent, self.repeats = by, absent, repeats
        self.closed_loop, self.backend, self.threads = closed_loop, backend, threads

    @on_backend
    def fit(self, history: Any, X: Any = None, *, progress: Progress | None = None) -> Self:
        """`X` has inputs that will be known for the steps to come. `progress` counts series."""
        table, backend = read_history(history, X, self._by()), self.backend_choice.get()
        job = partial(_forecast, self._request(table))
        if self._by():
            parts, failures = for_each(backend, job, table.histories(self._placing()), progress)
            self.model_ = ManyForecasts(self._by(), parts, [*table.notes, *failures])
            count = len(failures)
        else:
            self.model_ = job(backend, table.history(self._placing()))
            count = len(self.model_.left_out)
        if count and history is not table:
            warnings.warn(f"{count} series could not be forecast: see notes_", stacklevel=1)
        return self

    def predict(self, X: Any = None) -> Any:
        """The means of the next `horizon` steps, whose inputs are `X` unless `fit` had them too.

        It is an array; for pandas, a Series or frame on their dates; with `by`, a long frame.
        """
        return self._dressed(self._given(X), lambda forecast: forecast.mean)

    def predict_interval(self, level: float = 0.9, X: Any = None) -> tuple[Any, Any]:
        """(lower, upper), between which each step should fall with probability `level`."""
        given = self._given(X)
        lower = self._dressed(given, lambda forecast: forecast.interval(level)[0])
        return lower, self._dressed(given, lambda forecast: forecast.interval(level)[1])

    @on_backend
    def backtest(
        self,
        history: Any,
        windows: int = 5,
        level: float = 0.9,
        X: Any = None,
        *,
        progress: Progress | None = None,
    ) -> Any:
        """Forecast each of the last `windows` horizons from a new fit to the steps before it.

        It gives a `Backtest`; with `by`, a dict with one for each series that is long enough.
        """
        table, backend = read_history(history, X, self._by()), self.backend_choice.get()
        windows = checks.integer("windows", windows, 1, 999)
        checks.interval_level(level)
        job = partial(backtest, self._request(table), windows, level)
        if self._by():
            histories = table.histories(self._placing())
            return for_each(backend, job, histories, progress, TooShortToBacktest)[0]
        return job(backend, table.history(self._placing()))

    @property
    def steps_(self) -> Any:
        """The forecast's dates as datetime64, or with no dates its step numbers.

        With `by`, this and the next three are dicts, whose keys are tuples of the columns' values.
        """
        return self._each(lambda forecast: forecast.labelled_steps)

    @property
    def seasons_(self) -> Any:
        """Each channel's periods, in steps."""
        return self._each(lambda forecast: forecast.seasons)

    @property
    def weights_(self) -> Any:
        """For each channel, each method's mean share of the forecast."""
        return self._each(lambda forecast: forecast.weights)

    @property
    def effects_(self) -> Any:
        """For each channel, which of the holidays, inputs and days of the month are in use."""
        return self._each(lambda forecast: forecast.effects)

    @property
    def notes_(self) -> list[str]:
        """What was sorted, joined, left out or found missing or odd in the history."""
        model = self._fitted()
        return model.all_notes if isinstance(model, ManyForecasts) else model.notes

    def _each(self, part: Callable[[Forecast], Any]) -> Any:
        if isinstance(model := self._fitted(), ManyForecasts):
            return {key: part(forecast) for key, forecast in model.parts.items()}
        return part(model)

    def _dressed(self, given: list[Forecast], values: Callable[[Forecast], np.ndarray]) -> Any:
        if isinstance(model := self._fitted(), ManyForecasts):
            return model.dressed(list(map(values, given)))
        return model.dressed(values(given[0]))

    def _given(self, X: Any) -> list[Forecast]:
        """Each series' forecast for these inputs."""
        model, backend = self._fitted(), self.backend_choice.get
        if isinstance(model, Forecast):
            return [model.given(backend, None if X is None else read_inputs(X, model.labels, ()))]
        return model.given(backend, X)

    def _pack_model(self, model: Forecast | ManyForecasts) -> Archive:
        return (
            model.to_archive() if isinstance(model, ManyForecasts) else super()._pack_model(model)
        )

    def _unpack_model(self, header: Header, arrays: Arrays) -> Forecast | ManyForecasts:
        if "series" in header:
            return ManyForecasts.from_archive(header, arrays)
        return unpack(Forecast, header, arrays).with_round_units()

    def _by(self) -> list[str]:
        return [] if self.by is None else list(map(str, np.atleast_1d(self.by)))

    def _placing(self) -> Placing:
        repeats = self.repeats and checks.choice("repeats", self.repeats, REPEATS)
        return Placing(repeats, checks.choice("absent", self.absent, ABSENT))

    def _request(self, table: SeriesTable) -> Request:
        closed_loop, periods = checks.flag("closed_loop", self.closed_loop), None
        if closed_loop and (self.holidays is not None or table.inputs is not None):
            raise ValueError("a closed loop takes no holidays or inputs; SeriesRegressor does")
        if self.holidays is not None:
            holiday_calendar(self.holidays)
        if self.season is not None:
            given = np.atleast_1d(self.season).tolist()
            periods = [
                p for p in (checks.number("season", p, 1, MOST_STEPS) for p in given) if p > 1
            ]
            if periods and min(periods) < 2:
                checks.refuse("season", "1 for none, or at least 2 steps", min(periods))
        horizon = checks.integer("horizon", self.horizon, 1, MOST_HORIZON)
        return Request(horizon, periods, self.holidays, closed_loop, tries_loop=not self._by())


def _forecast(request: Request, backend: Backend, history: History) -> Forecast:
    return make_forecast(backend, history, request).forecast
