"""Fitting an echo state network, in memory that does not grow with the series."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ...backends import Backend
from ...base import checks
from ...config import CascadeConfig, TableConfig
from ...data.column_summary import ColumnSummary
from ...frozen.stages import FrozenStages
from ...linear.forward import SUM_ROWS, ForwardSplit, later_count
from .intake import pieces, summarise
from .model import DynamicModel
from .network import SOURCE_GAIN, EchoStateNetwork, Wiring
from .recordings import Recordings
from .search import FIRST_EXPONENT, ReservoirTrial, search

LEAST_STEPS = 10
SEARCH_STEPS = 6000  # a longer set is sampled for the search, though the final fit sees all of it
EARLY_STEPS, EARLY_STATES = 3000, 256  # what the readout of the first steps learns from
MANY_STARTS = 10  # with fewer series than this, they are cut up to give it more starts
STILL = 1e-6  # a state that deviates less is float32 rounding
MATRICES = 8  # of features × features, that are alive at once


def series_config(config: CascadeConfig) -> CascadeConfig:
    """The config as a run through time uses it: the reservoir alone, with inputs coded linearly."""
    if not isinstance(config, CascadeConfig):
        checks.refuse("config", "a CascadeConfig or None", config)
    table = TableConfig(constants=config.table.constants, radius=0)
    return config.replace(stages="orbit", table=table)


def train(backend: Backend, data: Recordings, config: CascadeConfig | None) -> DynamicModel:
    """With no config, one is searched for."""
    if (steps := sum(data.lengths)) < LEAST_STEPS:
        raise ValueError(f"u has {steps} step(s), and a fit needs at least {LEAST_STEPS}")
    trainer = _Trainer(backend, summarise("u", data.inputs), summarise("y", data.targets))
    sample = data.sample(SEARCH_STEPS)
    if config is None:
        trial = search(backend, partial(trainer.attempt, sample), steps)
        if sample is not data:
            config, exponent = trial.network.stages.config, trial.exponent
            del trial  # its sums are large
            trial = trainer.attempt(data, config, exponent)
    else:
        trial = trainer.attempt(data, series_config(config), FIRST_EXPONENT)
        if trainer.inputs.varies.any():
            _require_lively(trial)
    given = trial.network.stages.config.readout.ridge_penalty
    weights = trial.split.weights(given or trial.split.penalty(trial.exponent))
    early, handover = trainer.early(trial.network, _starts(sample, data.washout), weights)
    weights, early = trainer.in_units(weights), trainer.in_units(early)
    return DynamicModel(trial.network, weights, early, handover, trial.error**0.5)


@dataclass(frozen=True)
class _Trainer:
    """Targets are standardised, so that each output counts equally in a score."""

    backend: Backend
    inputs: ColumnSummary
    targets: ColumnSummary
    wirings: dict[int, Wiring] = field(default_factory=dict)  # a search's differ only by dim

    def attempt(
        self, data: Recordings, config: CascadeConfig, first_exponent: int
    ) -> ReservoirTrial:
        width = config.N + len(self.inputs.mean)
        what = f"a ridge fit of {width:,} states and inputs"
        checks.require_memory(8 * width * (MATRICES * width + 2 * SUM_ROWS), what)
        if config.dim not in self.wirings:
            self.wirings[config.dim] = Wiring.fit(self.inputs, config)
        network = EchoStateNetwork(FrozenStages(config), self.wirings[config.dim])
        count = sum(max(0, length - data.washout) for length in data.lengths)
        # The later steps start from rest too, so a reservoir that is slow to forget scores badly.
        blocks = self._blocks(network, data.restarted(later_count(count)), data.washout)
        split = ForwardSplit.of(self.backend, blocks, count)
        return ReservoirTrial(network, split, *split.best_exponent(first_exponent))

    def early(
        self, network: EchoStateNetwork, starts: Recordings | None, main: np.ndarray
    ) -> tuple[np.ndarray, int]:
        """The readout for the first steps, and the number of them on which it beats `main`."""
        weights = np.zeros_like(main)
        if starts is None:
            return weights, 0
        x, y = map(np.concatenate, zip(*self._blocks(network, starts, 0), strict=True))
        N = network.stages.config.N
        used = np.r_[: min(N, EARLY_STATES), N : x.shape[1]]
        split = ForwardSplit.of(self.backend, [(x[:, used], y)], len(x))
        exponent, _ = split.best_exponent(FIRST_EXPONENT)
        weights[[*used, -1]] = split.weights(split.penalty(exponent))
        mine, its = (np.square(x @ w[:-1] + w[-1] - y).sum(axis=1) for w in (weights, main))
        ages = np.concatenate([np.arange(length) for length in starts.lengths])
        return weights, int(np.argmax(np.cumsum([0, *np.bincount(ages, its - mine)])))

    def in_units(self, weights: np.ndarray) -> np.ndarray:
        scaled = weights * self.targets.deviation
        scaled[-1 - len(self.inputs.mean) : -1] *= SOURCE_GAIN
        scaled[-1] += self.targets.mean
        return scaled

    def _blocks(
        self, network: EchoStateNetwork, data: Recordings, washout: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """(features, standardised targets) of the steps after each series' washout."""
        mean, deviation = self.targets.mean, self.targets.deviation
        for piece in network.run(self.backend, data.inputs):
            if piece.steps.start == 0:
                targets = pieces(data.targets[piece.series], piece.steps.stop)
            kept = slice(max(0, washout - piece.steps.start), None)
            yield piece.features[kept], (next(targets)[kept] - mean) / deviation


def _require_lively(trial: ReservoirTrial) -> None:
    sums, config = trial.split.earlier, trial.network.stages.config
    is_still = np.median(sums.xx.diagonal()[: config.N]) < STILL**2 * sums.count
    if config.input == "field" and is_still:
        raise ValueError(
            "the reservoir's states hardly move, as u is too large or too small for this config: "
            'set input="table" to standardise it, change reservoir.input_scaling, or give no config'
        )


def _starts(data: Recordings, washout: int) -> Recordings | None:
    """Runs of `washout` steps, to be made from rest."""
    if washout == 0:
        return None
    is_cut = len(data.lengths) < MANY_STARTS
    windows = [
        (i, slice(start, start + washout))
        for i, length in enumerate(data.lengths)
        for start in range(0, length, washout if is_cut else max(1, length))
    ]
    return data.cut(windows[:: -(-len(windows) * washout // EARLY_STEPS)])
