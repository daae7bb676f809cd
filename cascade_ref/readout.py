"""The trained stage, usable on its own: a hypercube CNN, or a ridge fit in the same form."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from . import checks, lazy, ridge, ridge_statistics, scoring, training
from .backend import Backend
from .backends import BackendChoice
from .config import ReadoutConfig
from .network import Network
from .rows import Rows, as_fields, as_rows, numeric_array
from .spec.arrays import Array, array_namespace
from .spec.head import log_softmax
from .spec.layers import HEAD, Architecture, Conv
from .targets import Coding, Labels, Values, choose_coding, paired_targets, with_task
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
    statistics: ridge_statistics.Statistics | None = None
    ridge_penalty: float | None = None
    placed: Backend | None = None  # where the network's arrays are, if they have left the host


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
        return trained.network.weights(trained.placed or Backend())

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
        rows, y, config, coding = self._prepare(old, X, y, None)
        if config.method == "ridge":
            self.trained = self._fit_ridge(old, rows, config, coding, y)
            return self
        backend, network, scored = self.backend, self._start(old, config), None
        if validation is not None:
            held, held_y = self._pair(*validation)
            scored = self._examples(held, held_y, coding)
        examples = self._examples(rows, y, coding)
        history = training.train(backend, config, network, examples, scored, callback)
        self.trained = Trained(config, coding, network, history, placed=backend)
        return self

    @serial_blas()
    def partial_fit(
        self, X: Any, y: Any, *, classes: Any = None, learning_rate: float | None = None
    ) -> Self:
        """Go on training. A CNN makes one pass over X in order; ridge adds X to all it has seen.

        If the first call does not show every class, it must name them in `classes`.
        """
        old = self.trained
        rows, y, config, coding = self._prepare(old, X, y, classes)
        if config.method == "ridge":
            self.trained = self._fit_ridge(old, rows, config, coding, y)
            return self
        rate = config.lr_max if learning_rate is None else learning_rate
        rate = checks.number("learning_rate", rate, 0, above=True)
        network, examples = self._start(old, config), self._examples(rows, y, coding)
        training.train_once(self.backend, config, network, examples, rate)
        self.trained = Trained(config, coding, network, placed=self.backend)
        return self

    def outputs(self, X: Any) -> Array:
        """The network's own float32 outputs: logits, or coded values."""
        return self._collect(self._rows(X), lambda outputs: outputs)

    def predict(self, X: Any) -> Array:
        """Labels, or values shaped like the y that it was trained on."""
        coding, rows = self._fitted().coding, self._rows(X)
        if isinstance(coding, Labels) and coding.classes.dtype.kind == "U":
            rows = replace(rows, on_device=False)  # no device holds text
        xp, place = (self.backend.xp, self.backend.asarray) if rows.on_device else (np, np.asarray)

        def decode(outputs: Array) -> Array:
            if isinstance(coding, Labels):
                return xp.take(place(coding.classes), xp.argmax(outputs, axis=1))
            if coding.offset is not None:
                outputs = xp.astype(outputs, xp.float64) * place(coding.scale)
                outputs += place(coding.offset)
            return outputs[:, 0] if coding.flat else outputs

        return self._collect(rows, decode)

    def predict_proba(self, X: Any) -> Array:
        """Each class's probability, in the order of `classes`."""
        if not isinstance(self._fitted().coding, Labels):
            raise ValueError("predict_proba needs a classifier, but this model does regression")
        return self._collect(self._rows(X), lambda o: array_namespace(o).exp(log_softmax(o)))

    @serial_blas()
    def score(self, X: Any, y: Any) -> float:
        """Accuracy, or R² averaged over the outputs."""
        coding, (rows, y) = self._fitted().coding, self._pair(X, y)
        return scoring.score(coding, self._outputs(rows), y, self.backend)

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
        if lazy.is_lazy(X):
            raise ValueError("a Readout takes no Dask arrays; use a Cascade with stages='bypass'")
        backend, size = self.backend, self.input_channels << self.dim
        if getattr(X, "ndim", 2) == 3 and X.shape[1:] == (self.input_channels, 1 << self.dim):
            xp, X = (backend.xp, backend.asarray(X)) if backend.owns(X) else (np, X)
            X = xp.reshape(X, (X.shape[0], size))
        rows = as_fields(as_rows(X, backend), backend)
        if rows.width > size:
            raise ValueError(f"X has {rows.width} values a sample, but the readout takes {size}")

        def pad(fields: Array) -> Array:
            shape = fields.shape[0], size - rows.width
            zeros = backend.xp.zeros(shape, dtype=fields.dtype, device=fields.device)
            return backend.join([fields, zeros], 1)

        return rows if rows.width == size else rows.map(pad, size, backend)

    def _pair(self, X: Any, y: Any) -> tuple[Rows, Any]:
        rows = self._rows(X)
        return rows, paired_targets(rows, y, self.backend)

    def _prepare(
        self, old: Trained | None, X: Any, y: Any, classes: Any
    ) -> tuple[Rows, Any, ReadoutConfig, Coding]:
        rows, y = self._pair(X, y)
        if old:
            return rows, y, old.config, old.coding
        config = with_task(self._config, y, classes)
        return rows, y, *choose_coding(config, y, classes, self.encode_targets)

    def _examples(self, rows: Rows, y: Any, coding: Coding) -> Examples:
        refuse_lazy_cnn(rows, y)
        return Examples.gather(self.backend, rows, coding.encode(y))

    def _start(self, old: Trained | None, config: ReadoutConfig) -> Network:
        if old:
            return old.network.on(self.backend)
        return Network.initial(self.architecture_for(config), config.seed).on(self.backend)

    def _fit_ridge(
        self, old: Trained | None, rows: Rows, config: ReadoutConfig, coding: Coding, y: Any
    ) -> Trained:
        if old and old.statistics is None:
            raise ValueError(
                "this ridge model was saved without its training sums, so it cannot go on "
                "training: fit it again, and save it with resumable=True"
            )
        before = old.statistics if old else None
        statistics = ridge_statistics.gather(self.backend, rows, y, coding, before)
        solution = ridge.solve(self.backend, config, statistics)
        network = solution.network(self.architecture_for(config))
        return Trained(config, coding, network, [], statistics, solution.penalty)

    def _outputs(self, rows: Rows) -> Rows:
        trained, backend = self._fitted(), self.backend
        if trained.placed != backend:
            trained.network, trained.placed = trained.network.on(backend), backend
        network, outputs = trained.network, trained.coding.outputs
        rows = replace(rows, chunk=min(rows.chunk, network.chunk_rows(backend)))
        if self.encode_targets and trained.ridge_penalty is not None:
            return rows.map(_precise_head(network, backend), outputs, backend)
        return rows.map(lambda x: network.outputs(backend, x), outputs, backend)

    @serial_blas()
    def _collect(self, rows: Rows, decode: Callable[[Array], Array]) -> Array:
        """The decoded outputs. Only one chunk of raw ones exists at a time."""
        backend, outputs = self.backend, self._outputs(rows)
        place = backend.asarray if rows.on_device else backend.to_host
        like = decode(place(np.zeros((1, outputs.width), np.float32)))
        if not rows.on_device:
            checks.require_memory(rows.count * like.nbytes, "the result")
        xp, shape = backend.xp if rows.on_device else np, (rows.count, *like.shape[1:])
        result = xp.empty(shape, dtype=like.dtype, device=like.device)
        for part, values in outputs.chunks():
            result[part, ...] = decode(place(values))
        return rows.finish(result)


def _precise_head(network: Network, backend: Backend) -> Callable[[Array], Array]:
    """A ridge head, summed in float64.

    A table's features are small changes on large constants. In float32, the order of the sum
    would show in the result, and a row's prediction would depend on the rows around it.
    """
    xp, p = backend.xp, network.parameters
    weights, bias = (xp.astype(p[HEAD, name], xp.float64) for name in ("weights", "bias"))

    def head(x: Array) -> Array:
        return xp.astype(xp.astype(x, xp.float64) @ weights.T + bias, xp.float32)

    return lambda x: backend.map_rows(head, x, backend.network_rows(x.shape[0], x.shape[1]))


def refuse_lazy_cnn(*sources: Any) -> None:
    if any(lazy.array_of(source) is not None for source in sources):
        raise ValueError(
            "a CNN trains on samples that are all in memory, so it takes no Dask arrays: use "
            "readout.method='ridge', call partial_fit on each computed block, or compute them whole"
        )
