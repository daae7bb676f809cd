"""The training loop of the CNN readout: epochs, scoring, holdout and best-epoch restore."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from ..backends import Backend
from ..backends.tuned.twister import stream
from ..base import checks
from ..base.errors import DivergenceError
from ..config import ReadoutConfig
from ..data import Rows
from ..spec import epochs
from ..spec.arrays import Array, to_float32
from ..spec.head import losses
from ..spec.step import Batch
from .network import Network

DIVERGED = 100  # times the loss before training


@dataclass(frozen=True)
class Epoch:
    """Scores are on the validation set if given, else the holdout if any, else the training set."""

    number: int  # from 1
    learning_rate: float
    loss: float  # mean squared error, or mean cross-entropy
    accuracy: float | None  # None for regression

    @property
    def rank(self) -> tuple[float, float]:
        return epochs.rank(self.loss, self.accuracy)


Callback: TypeAlias = Callable[[Epoch], None]


@dataclass(frozen=True)
class Examples:
    """Features and targets, kept on the backend if it has room and otherwise on the host."""

    features: Array
    targets: Array
    rows: np.ndarray  # which of them belong to this set
    groups: np.ndarray | None = None  # a number for each of them, if a holdout must not split some

    @classmethod
    def gather(cls, source: Rows, targets: np.ndarray) -> "Examples":
        memory, shape = source.backend.memory, (source.count, source.width)
        if memory.has_room(4 * math.prod(shape) + targets.nbytes):
            features, targets = memory.empty(shape), memory.asarray(targets)
        else:
            features = np.empty(shape, np.float32)
        source.collect(out=features)
        return cls(features, targets, np.arange(source.count))

    def subset(self, order: Sequence[int] | np.ndarray | slice) -> "Examples":
        return replace(self, rows=self.rows[order])


def train(
    backend: Backend,
    config: ReadoutConfig,
    network: Network,
    examples: Examples,
    validation: Examples | None,
    callback: Callback | None,
) -> list[Epoch]:
    """Train `network` in place for `config.epochs` epochs."""
    examples, scored = (examples, validation) if validation else _hold_out(config, examples)
    untrained = _untrained_loss(backend, config, network, scored)
    history: list[Epoch] = []
    best, best_parameters = None, network.parameters
    for e in range(config.epochs):
        rate = epochs.cosine_rate(
            e, config.epochs, config.lr_decay_epochs, config.lr_max, config.lr_min_frac
        )
        order = backend.kernels.epoch_order(e, len(examples.rows))
        _run_batches(backend, config, network, examples.subset(order), rate)
        epoch = Epoch(e + 1, rate, *_score(backend, config, network, scored))
        _require_sane(epoch.loss, math.inf, rate)
        history.append(epoch)
        if not config.restore_best_epoch:
            best = epoch
        elif best is None or epoch.rank < best.rank:
            best_parameters = {key: backend.memory.copy(p) for key, p in network.parameters.items()}
            best = epoch
        if callback:
            callback(epoch)
    assert best is not None
    _require_sane(best.loss, untrained, config.lr_max)
    network.parameters = best_parameters
    backend.memory.wait()
    return history


def train_once(
    backend: Backend, config: ReadoutConfig, network: Network, examples: Examples, rate: float
) -> None:
    """One pass over the examples in their own order: streaming steps."""
    before = _untrained_loss(backend, config, network, examples)
    _run_batches(backend, config, network, examples, to_float32(rate))
    _require_sane(_untrained_loss(backend, config, network, examples), before, rate)


def _hold_out(config: ReadoutConfig, examples: Examples) -> tuple[Examples, Examples]:
    """Split into (trained on, scored on). Where there are groups, it is they that are drawn."""
    rule = config.holdout_frac, config.seed, config.restore_best_epoch, stream
    if examples.groups is None:
        trained, scored = epochs.holdout(len(examples.rows), *rule)
        return examples.subset(trained), examples.subset(scored)
    names, group = np.unique(examples.groups[examples.rows], return_inverse=True)
    trained, scored = epochs.holdout(len(names), *rule)
    return examples.subset(np.isin(group, trained)), examples.subset(np.isin(group, scored))


def _run_batches(
    backend: Backend, config: ReadoutConfig, network: Network, examples: Examples, rate: float
) -> None:
    assert config.task is not None
    size = min(config.batch_size, len(examples.rows))
    activations = sum(channels << dim for channels, dim in network.architecture.extents())
    checks.require_memory(12 * size * activations, f"a batch of {size:,} (readout.batch_size)")
    weights = config.class_weights and backend.memory.asarray(
        np.array(config.class_weights, np.float32)
    )
    whole = Batch(examples.features, examples.targets, config.task, weights)
    with np.errstate(all="ignore"):  # an overflow is reported afterwards, as divergence
        network.train(backend, config, whole, examples.rows, size, rate)


def _score(
    backend: Backend, config: ReadoutConfig, network: Network, examples: Examples
) -> tuple[float, float | None]:
    """(loss, accuracy), with one wait for the device."""
    assert config.task is not None
    xp, classify = backend.xp, config.task == "classification"
    whole, totals = Batch(examples.features, examples.targets, config.task), []
    size = backend.scheduler.chunk_rows(network.working_width)
    with np.errstate(all="ignore"):
        for fields, targets, *_ in backend.batches(whole, examples.rows, size):
            outputs = network.outputs(backend, fields)
            scores = [losses(outputs, targets, config.task)]
            if classify:
                scores.append(xp.argmax(outputs, axis=1) == targets)
            # Not sum(dtype=...), for which CuPy would compile a reduction.
            totals.append(xp.stack([xp.sum(xp.astype(s, xp.float64)) for s in scores]))
        means = backend.memory.to_host(xp.stack(totals)).sum(axis=0) / len(examples.rows)
    return float(means[0]), float(means[1]) if classify else None


def _untrained_loss(
    backend: Backend, config: ReadoutConfig, network: Network, examples: Examples
) -> float:
    """The loss on a spread of at most 64 rows, which is enough for a yardstick."""
    spread = examples.subset(slice(None, None, -(-len(examples.rows) // 64)))
    return _score(backend, config, network, spread)[0]


def _require_sane(loss: float, before: float, rate: float) -> None:
    if not math.isfinite(loss) or loss > DIVERGED * max(before, 1.0):
        raise DivergenceError(
            f"training diverged: the loss reached {loss:.3g} at learning rate {rate:.3g}. "
            "Lower the learning rate (readout.lr_max), or scale inputs and targets to about 1"
        )
