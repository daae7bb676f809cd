"""The trained stage, usable on its own: a hypercube CNN, or a ridge fit in the same form."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from . import checks, ridge, training
from .backend import Backend
from .backends import BackendChoice
from .config import ReadoutConfig
from .network import Network
from .rows import Rows, as_fields, as_rows, numeric_array
from .scoring import accuracy, r_squared
from .spec.arrays import Array
from .spec.head import log_softmax, one_hot
from .spec.layers import Architecture, Conv
from .targets import Coding, Labels, Values, choose_coding
from .threads import serial_blas
from .training import Callback, Epoch, Examples

MIN_DIM, MAX_DIM = 3, 24


class NotFittedError(ValueError):
    """The model has to be trained first."""


@dataclass
class Trained:
    """All that training produces. It is replaced whole, so a fit that fails changes nothing."""

    config: ReadoutConfig  # with its task and outputs filled in
    coding: Coding
    network: Network
    history: list[Epoch] = field(default_factory=list)
    statistics: ridge.Statistics | None = None
    ridge_penalty: float | None = None
    placed: bool = False  # the network's arrays are on the backend


class Readout:
    """Maps rows of up to input_channels · 2^dim values to classes or values.

    Shorter rows are padded with zeros. With `encode_targets`, labels may be any numbers and
    regression targets are standardised; without it they reach the network as they are.
    """

    def __init__(
        self,
        config: ReadoutConfig | None = None,
        *,
        dim: int,
        input_channels: int = 1,
        encode_targets: bool = False,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> None:
        if not isinstance(config, ReadoutConfig | None):
            checks.refuse("config", "a ReadoutConfig", config)
        self._config = config or ReadoutConfig()
        self.dim = checks.integer("dim", dim, MIN_DIM, MAX_DIM)
        self.input_channels = checks.integer("input_channels", input_channels, 1, 65536)
        self.encode_targets = encode_targets
        self._config.check_fits(self.dim)
        self._choice = BackendChoice(backend, threads)
        self.trained: Trained | None = None

    @property
    def config(self) -> ReadoutConfig:
        """After training, with the task and the number of outputs filled in."""
        return self.trained.config if self.trained else self._config

    @property
    def backend(self) -> Backend:
        return self._choice.get()

    @property
    def architecture(self) -> Architecture:
        return self.architecture_for(self.config)

    @property
    def classes(self) -> np.ndarray | None:
        """The label of each output, or None for regression."""
        coding = self._fitted().coding
        return coding.classes.copy() if isinstance(coding, Labels) else None

    @property
    def history(self) -> list[Epoch]:
        """The epochs of the last `fit`."""
        return list(self._fitted().history)

    @property
    def best_epoch(self) -> int | None:
        """The number of the epoch whose weights were restored, if any were."""
        history = self.history if self.config.restore_best_epoch else []
        return min(history, key=lambda epoch: epoch.rank).number if history else None

    @property
    def weights(self) -> np.ndarray:
        """A copy of every parameter as one float32 vector, in the order of an HCNW file."""
        trained = self._fitted()
        return trained.network.weights(self.backend if trained.placed else Backend())

    def initialise(self, weights: Any = None) -> Self:
        """Take the given flat weights, or the seed's initial ones, and forget any training.

        The config must give the task and the number of outputs.
        """
        config, architecture = self.config, self.architecture
        if weights is None:
            network = Network.initial(architecture, config.seed)
        else:
            network = Network.from_weights(architecture, numeric_array("weights", weights))
        if self.trained:
            coding = self.trained.coding
        elif config.task == "classification":
            coding = Labels(np.arange(architecture.outputs))
        else:
            coding = Values(architecture.outputs, flat=False)
        self.trained = Trained(config, coding, network)
        return self

    @serial_blas()
    def fit(
        self,
        X: Any,
        y: Any,
        *,
        validation: tuple[Any, Any] | None = None,
        callback: Callback | None = None,
        resume: bool = False,
    ) -> Self:
        """Train afresh, or if `resume` from the present weights and optimiser state.

        After each epoch of a CNN, `validation` (X, y) is scored in place of the training set or
        the holdout, and `callback` gets the Epoch.
        """
        old = self.trained if resume else None
        rows, config, coding, targets = self._prepare(old, X, y, None)
        if config.method == "ridge":
            self.trained = self._fit_ridge(old, rows, config, coding, targets)
            return self
        backend, network, scored = self.backend, self._start(old, config), None
        if validation is not None:
            held, held_y = self._pair(*validation)
            scored = Examples.gather(backend, held, coding.encode(held_y))
        examples = Examples.gather(backend, rows, targets)
        history = training.train(backend, config, network, examples, scored, callback)
        self.trained = Trained(config, coding, network, history, placed=True)
        return self

    @serial_blas()
    def partial_fit(
        self, X: Any, y: Any, *, classes: Any = None, learning_rate: float | None = None
    ) -> Self:
        """Go on training. A CNN makes one pass over X in order; ridge adds X to all it has seen.

        If the first call does not show every class, it must name them in `classes`.
        """
        old = self.trained
        rows, config, coding, targets = self._prepare(old, X, y, classes)
        if config.method == "ridge":
            self.trained = self._fit_ridge(old, rows, config, coding, targets)
            return self
        rate = config.lr_max if learning_rate is None else learning_rate
        rate = checks.number("learning_rate", rate, 0, above=True)
        network, examples = self._start(old, config), Examples.gather(self.backend, rows, targets)
        training.train_once(self.backend, config, network, examples, rate)
        self.trained = Trained(config, coding, network, placed=True)
        return self

    def outputs(self, X: Any) -> Array:
        """The network's own float32 outputs: logits, or coded values."""
        rows, outputs = self._outputs(self._fitted(), X)
        return rows.finish(outputs)

    def predict(self, X: Any) -> Array:
        """Labels, or values shaped like the y that it was trained on."""
        trained = self._fitted()
        rows, outputs = self._outputs(trained, X)
        xp, place = (self.backend.xp, self.backend.asarray) if rows.on_device else (np, np.asarray)
        coding = trained.coding
        if isinstance(coding, Labels):
            index = xp.argmax(outputs, axis=1)
            if coding.classes.dtype.kind == "U":  # no device holds text
                xp, place, index = np, np.asarray, self.backend.to_host(index)
            return rows.finish(xp.take(place(coding.classes), index))
        if coding.offset is not None:
            outputs = xp.astype(outputs, xp.float64) * place(coding.scale) + place(coding.offset)
        return rows.finish(outputs[:, 0] if coding.flat else outputs)

    def predict_proba(self, X: Any) -> Array:
        """Each class's probability, in the order of `classes`."""
        trained = self._fitted()
        if not isinstance(trained.coding, Labels):
            raise ValueError("predict_proba needs a classifier, but this model does regression")
        rows, outputs = self._outputs(trained, X)
        xp = self.backend.xp if rows.on_device else np
        return rows.finish(xp.exp(log_softmax(outputs)))

    def score(self, X: Any, y: Any) -> float:
        """Accuracy, or R² averaged over the outputs."""
        trained, backend = self._fitted(), self.backend
        rows, y = self._pair(X, y)
        with serial_blas():
            outputs = self._lazy_outputs(trained, rows)
            chunks = ((part, backend.to_host(values)) for part, values in outputs.chunks())
            if isinstance(trained.coding, Labels):
                return accuracy(chunks, trained.coding.positions(y))
            return r_squared(chunks, trained.coding.encode(y))

    def architecture_for(self, config: ReadoutConfig) -> Architecture:
        """A ridge fit is a head behind an identity kernel, which makes it an ordinary CNN."""
        if config.task is None or config.num_outputs is None:
            raise NotFittedError("set readout.task and readout.num_outputs, or call fit, first")
        layers = config.layers if config.method == "cnn" else (Conv(self.input_channels, "none"),)
        return Architecture(self.dim, self.input_channels, layers, config.num_outputs)

    def _fitted(self) -> Trained:
        if self.trained is None:
            raise NotFittedError("this model is not trained: call fit first")
        return self.trained

    def _rows(self, X: Any) -> Rows:
        """The user's samples as full-length fields. Rows that a Cascade made are fields already."""
        if isinstance(X, Rows):
            return X
        backend, size = self.backend, self.input_channels << self.dim
        if getattr(X, "ndim", 2) == 3 and X.shape[1:] == (self.input_channels, 1 << self.dim):
            X = X.reshape(X.shape[0], size)
        rows = as_fields(as_rows(X, backend), backend)
        if rows.width > size:
            raise ValueError(f"X has {rows.width} values a sample, but the readout takes {size}")

        def pad(fields: Array) -> Array:
            zeros = np.zeros((fields.shape[0], size - rows.width), np.float32)
            return backend.join([fields, backend.asarray(zeros)], 1)

        return rows if rows.width == size else rows.map(pad, size, backend)

    def _pair(self, X: Any, y: Any) -> tuple[Rows, Any]:
        rows = self._rows(X)
        return rows, paired_targets(rows, y, self.backend)

    def _prepare(
        self, old: Trained | None, X: Any, y: Any, classes: Any
    ) -> tuple[Rows, ReadoutConfig, Coding, np.ndarray]:
        rows, y = self._pair(X, y)
        if old:
            config, coding = old.config, old.coding
        else:
            config, coding = choose_coding(self._config, y, classes, self.encode_targets)
        return rows, config, coding, coding.encode(y)

    def _start(self, old: Trained | None, config: ReadoutConfig) -> Network:
        if old:
            return old.network.on(self.backend, copy=True)
        return Network.initial(self.architecture_for(config), config.seed).on(self.backend)

    def _fit_ridge(
        self, old: Trained | None, rows: Rows, config: ReadoutConfig, coding: Coding, y: np.ndarray
    ) -> Trained:
        if old and old.statistics is None:
            raise ValueError(
                "this ridge model was saved without its training sums, so it cannot go on "
                "training: fit it again, and save it with resumable=True"
            )
        backend, statistics = self.backend, old.statistics if old else None
        seen = statistics.count if statistics else 0
        ridge.require_room(seen + rows.count, rows.width, coding.outputs)
        for part, features in rows.chunks():
            targets = one_hot(y[part], coding.outputs) if isinstance(coding, Labels) else y[part]
            new = ridge.Statistics.of(backend, features, targets, seen + part.start)
            statistics = statistics.merge(new, backend) if statistics else new
        assert statistics is not None
        network, penalty = ridge.solve(backend, config, statistics, self.architecture_for(config))
        return Trained(config, coding, network, statistics=statistics, ridge_penalty=penalty)

    def _lazy_outputs(self, trained: Trained, rows: Rows) -> Rows:
        backend = self.backend
        if not trained.placed:
            trained.network, trained.placed = trained.network.on(backend), True
        network = trained.network
        rows = replace(rows, chunk=min(rows.chunk, backend.chunk_rows(network.width // 2)))
        return rows.map(lambda x: network.outputs(backend, x), trained.coding.outputs, backend)

    @serial_blas()
    def _outputs(self, trained: Trained, X: Any) -> tuple[Rows, Array]:
        rows = self._rows(X)
        return rows, self._lazy_outputs(trained, rows).collect(self.backend)


def paired_targets(rows: Rows, y: Any, backend: Backend) -> Any:
    """y on the host, with one entry for each of one or more rows."""
    if y is None:
        raise ValueError("y is required: give a label or a value for each sample")
    y = backend.to_host(backend.asarray(y)) if backend.owns(y) else np.asarray(y)
    if rows.single and y.shape[:1] != (1,):
        y = y[None]
    if y.ndim == 0 or len(y) != rows.count:
        raise ValueError(f"X has {rows.count} samples, but y has shape {y.shape}")
    if rows.count == 0:
        raise ValueError("X has no samples")
    return y
