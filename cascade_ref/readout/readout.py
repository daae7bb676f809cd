"""The trained stage, usable on its own: a hypercube CNN, or a ridge fit in the same form."""

import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from .. import checks
from ..backends import Backend, BackendChoice, falls_back
from ..backends.blas import serial_blas
from ..config import ReadoutConfig
from ..data.arrays import numeric_array
from ..data.intake import as_fields, as_rows, as_targets, plain_fields
from ..data.replicates import with_replicates
from ..data.rows import Decode, Rows
from ..data.sampling import row_groups, row_notes, row_weights
from ..data.targets import Labels, TargetCoding, Values, choose_coding
from ..data.task import with_task
from ..errors import NotFittedError
from ..spec.arrays import Array, array_namespace
from ..spec.head import log_softmax
from ..spec.layers import HEAD, Architecture, Conv
from . import scoring
from .cnn import training
from .cnn.network import Network
from .cnn.training import Callback, Epoch, Examples
from .ridge import solution, statistics, trend
from .ridge.statistics import Statistics

MIN_DIM, MAX_DIM = 3, 24
MOST_REPEATS = 8  # of the average sample in an epoch; lighter ones are then thinned out


@dataclass
class Trained:
    """All that training produces. It is replaced whole, so a fit that fails changes nothing."""

    config: ReadoutConfig  # with its task and outputs filled in
    coding: TargetCoding
    network: Network
    history: list[Epoch] = field(default_factory=list)
    statistics: Statistics | None = None
    ridge_penalty: float | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no training rows."""
        return vars(self) | {"statistics": None}

    def __deepcopy__(self, memo: Any) -> "Trained":
        return replace(self, network=copy.deepcopy(self.network), history=list(self.history))


class Readout:
    """Maps rows of up to input_channels · 2^dim values to classes or values.

    Shorter rows are padded with zeros. With `encode_targets`, labels may be any numbers and
    regression targets are standardised; without it they reach the network as they are.
    `trend_columns` is for a table's direct vertices: see `trend.continued`.
    """

    trend_columns = 0  # release 0.1.0's pickles have none

    def __init__(
        self,
        config: ReadoutConfig | None = None,
        *,
        dim: int,
        input_channels: int = 1,
        encode_targets: bool = False,
        trend_columns: int = 0,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> None:
        if not isinstance(config, ReadoutConfig | None):
            checks.refuse("config", "a ReadoutConfig", config)
        self._config = config or ReadoutConfig()
        self.dim = checks.integer("dim", dim, MIN_DIM, MAX_DIM)
        self.input_channels = checks.integer("input_channels", input_channels, 1, 65536)
        self.encode_targets = encode_targets
        self.trend_columns = trend_columns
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
        return self._fitted().network.weights()

    def initialise(self, weights: Any = None) -> Self:
        """Take the given flat weights, or the seed's initial ones, and forget any training.

        The config must give the task and the number of outputs.
        """
        config, architecture = self.config, self.architecture
        if weights is None:
            network = Network.initial(self.backend, architecture, config.seed)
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

    @falls_back
    @serial_blas()
    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        validation: tuple[Any, Any] | None = None,
        callback: Callback | None = None,
        resume: bool = False,
    ) -> Self:
        """Train afresh, or if `resume` from the present weights and optimiser state.

        After each epoch of a CNN, `validation` (X, y) is scored in place of the training set or
        the holdout, and `callback` gets the Epoch. Ridge leaves out each of the `groups` whole.
        """
        old = self.trained if resume else None
        rows, y, config, coding = self._prepare(old, X, y, None)
        weights = row_weights(sample_weight, rows)
        if config.method == "ridge":
            self.trained = self._fit_ridge(old, rows, config, coding, y, weights, groups)
            return self
        backend, network, scored = self.backend, self._start(old, config), None
        if validation is not None:
            scored = self._examples(validation[0], validation[1], coding)
        examples = _repeated(self._examples(rows, y, coding), weights)
        history = training.train(backend, config, network, examples, scored, callback)
        self.trained = Trained(config, coding, network, history)
        return self

    @falls_back
    @serial_blas()
    def partial_fit(
        self,
        X: Any,
        y: Any,
        *,
        classes: Any = None,
        learning_rate: float | None = None,
        sample_weight: Any = None,
        groups: Any = None,
    ) -> Self:
        """Go on training. A CNN makes one pass over X in order; ridge adds X to all it has seen.

        If the first call does not show every class, it must name them in `classes`.
        """
        old = self.trained
        rows, y, config, coding = self._prepare(old, X, y, classes)
        weights = row_weights(sample_weight, rows)
        if config.method == "ridge":
            self.trained = self._fit_ridge(old, rows, config, coding, y, weights, groups)
            return self
        rate = config.lr_max if learning_rate is None else learning_rate
        rate = checks.number("learning_rate", rate, 0, above=True)
        network, examples = (
            self._start(old, config),
            _repeated(self._examples(rows, y, coding), weights),
        )
        training.train_once(self.backend, config, network, examples, rate)
        self.trained = Trained(config, coding, network)
        return self

    @falls_back
    def outputs(self, X: Any) -> Array:
        """The network's own float32 outputs: logits, or coded values."""
        return self._collected(X)

    @falls_back
    def predict(self, X: Any) -> Array:
        """Labels, or values shaped like the y that it was trained on."""
        coding = self._fitted().coding
        is_text = isinstance(coding, Labels) and coding.classes.dtype.kind == "U"
        return self._collected(X, coding.decode, on_host=is_text)  # no device holds text

    @falls_back
    def predict_proba(self, X: Any) -> Array:
        """Each class's probability, in the order of `classes`."""
        if not isinstance(self._fitted().coding, Labels):
            raise ValueError("predict_proba needs a classifier, but this model does regression")
        return self._collected(X, _probabilities)

    @falls_back
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, or R² averaged over the outputs."""
        coding, rows = self._fitted().coding, self._rows(X)
        y, notes = (
            as_targets(y, rows),
            row_notes(rows.count, row_weights(sample_weight, rows), None),
        )
        return scoring.score(coding, self._outputs(rows), y, notes)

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
        memory, size = self.backend.memory, self.input_channels << self.dim
        if getattr(X, "ndim", 2) == 3 and X.shape[1:] == (self.input_channels, 1 << self.dim):
            xp, X = (memory.xp, memory.asarray(X)) if memory.on_accelerator(X) else (np, X)
            X = xp.reshape(X, (X.shape[0], size))
        rows = as_fields(as_rows(X, self.backend))
        if rows.width > size:
            raise ValueError(f"X has {rows.width} values a sample, but the readout takes {size}")
        return rows if rows.width == size else rows.map(partial(_padded, size), size)

    def _prepare(
        self, old: Trained | None, X: Any, y: Any, classes: Any
    ) -> tuple[Rows, Rows, ReadoutConfig, TargetCoding]:
        rows = self._rows(X)
        y = as_targets(y, rows)
        require_trainable(self._config, rows, y, rows.width)
        if old:
            return rows, y, old.config, old.coding
        config = with_task(self._config, y, classes)
        return rows, y, *choose_coding(config, y, classes, self.encode_targets)

    def _examples(self, X: Any, y: Any, coding: TargetCoding) -> Examples:
        rows = self._rows(X)
        y = as_targets(y, rows)
        require_trainable(self._config, rows, y, rows.width)
        return Examples.gather(rows, coding.encode(y.source))

    def _start(self, old: Trained | None, config: ReadoutConfig) -> Network:
        if old:
            return old.network.copy_for_training(self.backend.memory, config)
        network = Network.initial(self.backend, self.architecture_for(config), config.seed)
        return network.copy_for_training(self.backend.memory, config)

    def _fit_ridge(
        self,
        old: Trained | None,
        rows: Rows,
        config: ReadoutConfig,
        coding: TargetCoding,
        y: Rows,
        weights: np.ndarray | None,
        groups: Any,
    ) -> Trained:
        if old and old.statistics is None:
            raise ValueError(
                "this ridge model was saved or pickled without its training rows, so it cannot go "
                "on training: fit it again, and use save(path, resumable=True)"
            )
        before = old.statistics if old else None
        notes = row_notes(rows.count, weights, row_groups(groups, rows))
        rough = self.encode_targets and rows.width >= solution.ROUGH_WIDTH
        judged = gathered = statistics.gather(rows, y, notes, coding, before, rough)
        if not self.encode_targets:  # a table's copies have been sought among its columns
            assert config.task is not None
            kept = with_replicates(gathered.kept, gathered.kept.x, config.task)
            judged = replace(gathered, kept=kept)
        solved = solution.solve(self.backend, config, judged, rough)
        if self.trend_columns:
            solved = trend.continued(self.backend, solved, judged.kept, self.trend_columns)
        network = solved.network(self.architecture_for(config))
        return Trained(config, coding, network, [], gathered, solved.penalty)

    def _collected(self, X: Any, decode: Decode | None = None, on_host: bool = False) -> Array:
        network, backend = self._fitted().network, self.backend
        fields = plain_fields(X, backend, self.input_channels << self.dim, network.working_width)
        if fields is None or self._is_precise:
            rows = self._outputs(self._rows(X))
            return (replace(rows, on_device=False) if on_host else rows).collect(decode)
        outputs = network.outputs(backend, fields)
        results = decode(outputs) if decode else outputs
        return results[0, ...] if X.ndim == 1 else results

    @property
    def _is_precise(self) -> bool:
        return self.encode_targets and self._fitted().ridge_penalty is not None

    def _outputs(self, rows: Rows) -> Rows:
        trained = self._fitted()
        network, outputs = trained.network, trained.coding.outputs
        rows = replace(rows, widest=max(rows.widest, network.working_width))
        if self._is_precise:
            return rows.map(partial(_precise_head, network), outputs)
        return rows.map(network.outputs, outputs)


def require_trainable(config: ReadoutConfig, rows: Rows, y: Rows, width: int) -> None:
    """Refuse a fit to `width` features that cannot be done, before any row is read."""
    if config.method == "ridge":
        statistics.require_room(rows.count, width, config.num_outputs or y.width)
    elif rows.distributed or y.distributed:
        raise ValueError(
            "a CNN trains on samples that are all in memory, so it takes no Dask arrays: use "
            "readout.method='ridge', call partial_fit on each computed block, or compute them whole"
        )
    else:
        what = f"keeping {rows.count:,} samples for CNN training"
        checks.require_memory(4 * rows.count * width, what)


def _repeated(examples: Examples, weights: np.ndarray | None) -> Examples:
    """A CNN sees each sample as often as its weight asks."""
    if weights is None:
        return examples
    once = max(weights[weights > 0].min(), weights.mean() / MOST_REPEATS)
    counts = np.diff(np.round(np.cumsum(weights / once)), prepend=0).astype(np.intp)
    return examples.subset(np.repeat(np.arange(len(weights)), counts))


def _padded(size: int, backend: Backend, fields: Array) -> Array:
    shape = fields.shape[0], size - fields.shape[1]
    zeros = backend.xp.zeros(shape, dtype=fields.dtype, device=fields.device)
    return backend.memory.join([fields, zeros], axis=1)


def _probabilities(logits: Array) -> Array:
    return array_namespace(logits).exp(log_softmax(logits))


def _precise_head(network: Network, backend: Backend, features: Array) -> Array:
    """A ridge head, summed in float64.

    A table's features are small changes on large constants. In float32, the order of the sum
    would show in the result, and a row's prediction would depend on the rows around it.
    """
    xp, p = backend.xp, network.placed(backend.memory)
    weights, bias = (xp.astype(p[HEAD, name], xp.float64) for name in ("weights", "bias"))

    def head(x: Array) -> Array:
        return xp.astype(xp.astype(x, xp.float64) @ weights.T + bias, xp.float32)

    return backend.map_rows(head, features, backend.scheduler.network_rows(*features.shape))
