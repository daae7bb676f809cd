"""The reservoir run through time. docs/series.md is the guide."""

from .classes.classifier import SeriesClassifier
from .dynamics.regressor import SeriesRegressor
from .dynamics.stream import Stream
from .forecasting.backtest import Backtest
from .forecasting.forecaster import Forecaster

__all__ = ["Backtest", "Forecaster", "SeriesClassifier", "SeriesRegressor", "Stream"]
