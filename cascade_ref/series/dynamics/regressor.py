"""`SeriesRegressor`: an output at every step, from the inputs so far."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from ... import checks
from ...backends import falls_back
from ...backends.blas import serial_blas
from ...config import CascadeConfig
from ...errors import NotFittedError
from ...frozen.stages import FrozenStages
from ..estimator import Estimator
from .intake import as_series, fit_coder, is_many, summarise
from .model import Regressor
from .network import Network, Wiring
from .recordings import Recordings
from .stream import Stream
from .training import series_config, train


class SeriesRegressor(Estimator[Regressor]):
    """An echo state network on the hypercube's reservoir, with a ridge readout.

    `u` and `y` are (time,) or (time, channels), or lists of such series. Each series starts with
    the reservoir at rest. With no `config`, `fit` chooses one by forward validation.
    """

    model_type = Regressor

    def __init__(
        self,
        config: CascadeConfig | None = None,
        *,
        backend: str = "auto",
        threads: int | None = None,
    ) -> None:
        self.config, self.backend, self.threads = config, backend, threads

    @property
    def config_(self) -> CascadeConfig:
        """The config in use. Give it to another model to skip the search."""
        return self._fitted().network.stages.config

    @property
    def validation_error_(self) -> float:
        """RMSE over the targets' deviation, on the last fifth, of a fit to the steps before it."""
        return self._fitted().error

    @falls_back
    @serial_blas()
    def fit(self, u: Any, y: Any) -> Self:
        coder = fit_coder(u)
        model = train(self._backend(), Recordings.of(u, y, coder), self.config)
        flat = np.ndim(y[0] if is_many(u) else y) == 1
        self.model_ = replace(model, flat=flat, coder=coder)
        return self

    @falls_back
    @serial_blas()
    def predict(self, u: Any) -> Any:
        """An output for each step, shaped like the y of `fit`: an array, or a list of them."""
        model = self._fitted()
        results = model.predict(self._backend(), as_series("u", u, model.coder))
        if model.flat:
            results = [result[:, 0] for result in results]
        return results if is_many(u) else results[0]

    @falls_back
    @serial_blas()
    def score(self, u: Any, y: Any) -> float:
        """R² over every step, averaged over the outputs."""
        model = self._fitted()
        data = Recordings.of(u, y, model.coder)
        targets = data.targets
        if targets[0].width != model.weights.shape[1]:
            raise ValueError(f"y has {targets[0].width} output(s), not {model.weights.shape[1]}")
        results = model.predict(self._backend(), data.inputs)
        misses = np.concatenate(results) - np.concatenate([y.read(slice(0, None)) for y in targets])
        return float(1 - np.square(misses / summarise("y", targets).deviation).mean())

    @falls_back
    @serial_blas()
    def states(self, u: Any) -> Any:
        """The float32 (time, N) states, or a list of them. With a config, it needs no fit."""
        series = as_series("u", u, self.model_.coder if hasattr(self, "model_") else None)
        network = self._network(series[0].width)
        N = network.stages.config.N
        checks.require_memory(4 * N * sum(rows.count for rows in series), "the states")
        results = [np.empty((rows.count, N), np.float32) for rows in series]
        for piece in network.run(self._backend(), series):
            results[piece.series][piece.steps] = piece.states
        return results if is_many(u) else results[0]

    @falls_back
    def stream(self) -> Stream:
        """The model at rest, to be given one step at a time."""
        return Stream(self._fitted(), self._backend())

    def _network(self, width: int) -> Network:
        if hasattr(self, "model_"):
            return self.model_.network
        if self.config is None or series_config(self.config).input == "table":
            raise NotFittedError('states needs a fit, or a config whose input is "field"')
        config = series_config(self.config)
        return Network(FrozenStages(config), Wiring.blocks(width, config.N))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags

        return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags())
