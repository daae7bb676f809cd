"""The reservoir run through time. docs/series.md is the guide."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..base import publish
from .dynamics.stream import Stream
from .forecasting.backtest import Backtest, TooShortToBacktest
from .forecasting.forecaster import Forecaster
from .forecasting.grid import ABSENT, REPEATS, Placing
from .forecasting.history import History
from .forecasting.labels import Key, Labelling
from .forecasting.many import name_of
from .forecasting.table import SeriesTable
from .running import Runner

if TYPE_CHECKING:
    from .classes.classifier import SeriesClassifier
    from .classes.transformer import SeriesTransformer
    from .dynamics.regressor import SeriesRegressor

__all__ = [
    "Backtest",
    "Forecaster",
    "SeriesClassifier",
    "SeriesRegressor",
    "SeriesTransformer",
    "Stream",
]
# These import scikit-learn, which takes longer than a forecast does.
_ON_DEMAND = {
    "SeriesClassifier": ".classes.classifier",
    "SeriesRegressor": ".dynamics.regressor",
    "SeriesTransformer": ".classes.transformer",
}

publish(globals() | {"__all__": [name for name in __all__ if name not in _ON_DEMAND]})


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(_ON_DEMAND[name], __name__), name)
    publish(globals() | {"__all__": [name]})
    return globals()[name]
