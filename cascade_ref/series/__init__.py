"""The reservoir run through time. docs/series.md is the guide."""

from ..base import publish
from .classes.classifier import SeriesClassifier
from .dynamics.regressor import SeriesRegressor
from .dynamics.stream import Stream
from .forecasting.backtest import Backtest
from .forecasting.forecaster import Forecaster
from .forecasting.history import REPEATS, History
from .running import Runner

__all__ = ["Backtest", "Forecaster", "SeriesClassifier", "SeriesRegressor", "Stream"]

publish(globals())
