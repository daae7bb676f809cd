"""Choosing a config from the data. docs/own-data.md describes the choices."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from ..backends import Backend, threads
from ..config import MAX_DIM, MIN_DIM, CascadeConfig, ReadoutConfig
from ..data.intake import as_rows
from ..data.targets import TargetCoding, choose_coding
from ..data.task import with_task
from ..frozen.stages import FrozenStages
from ..readout.ridge import solution as ridge
from ..readout.ridge.statistics import KEPT_ROWS, Statistics
from ..spec.layers import Conv
from .encoder import TableEncoder, column_scale, standardise
from .survey import SAMPLE_VALUES, Survey

Settings: TypeAlias = Mapping[str, Any]

BASE = CascadeConfig(
    dim=MAX_DIM,
    input="table",
    T=6,
    readout=ReadoutConfig(method="ridge"),
)
MARGIN = 0.003  # a difference in left-out error that is too small to act on
HARD = 0.08  # a left-out error that leaves room for a larger cube to help


@dataclass(frozen=True)
class Gains:
    """How far from linear the stages are. Constants and biases give even terms, such as x · y."""

    transit: float
    interstage: float
    bias: float
    constants: float
    radius: float
    readout: float = 1.0
    spectral_radius: float = 0.9


BYPASS, ROUND_BYPASS = Gains(0, 0, 0, 0, 0), Gains(0, 0, 0, 0, 0.05)
# Its orbit forgets the initial delay line, which would bend it.
NEAR_LINEAR = Gains(0.003, 1, 0, 0, 0, readout=100, spectral_radius=0.3)
LADDER = (
    Gains(0.1, 2.5, 1.5, 0.1, 0.03),
    Gains(0.1, 10, 2, 0.1, 0.03),
    Gains(1, 2, 1.5, 0.4, 0.03),
    Gains(3, 3, 1.5, 0.3, 0),
    Gains(10, 3, 1.5, 0.3, 0),
)
MIDDLE = LADDER[1]
CENTRED = Gains(0.1, 3, 0, 0, 0.03, readout=2)  # gradient descent needs features with no offset


def fixed(settings: Settings) -> CascadeConfig:
    """What is known before the data is seen. It refuses a bad setting."""
    return BASE.replace(**settings)


def planned(count: int, width: int, settings: Settings) -> CascadeConfig:
    """A config of the size that a table of this shape is sure to need."""
    if fixed(settings).input == "field":
        return BASE.replace(**{"dim": max(MIN_DIM, _bits(width)), **settings})
    return _Table(count, width, settings).config(NEAR_LINEAR, 10)


def choose(
    survey: Survey, y: Any, classes: Any, settings: Settings, backend: Backend
) -> CascadeConfig:
    """The config that does best on the sample. What `settings` fixes stays as it is."""
    table = _Table(survey.summary.count, max(1, int(survey.summary.varies.sum())), settings)
    if y is None:
        return unclamped(table.config(MIDDLE, 10), settings)
    z = standardise(survey.x, survey.summary.mean, column_scale(survey.summary))
    readout = with_task(fixed(settings).readout, y, classes, (z, survey.y))
    _, coding = choose_coding(readout, y, classes, encode_targets=True)
    gains, dim, error = _Search(table, survey, readout, coding, backend).best()
    if readout.method == "cnn":
        config = table.cnn_config(gains, error * (1 if readout.task == "regression" else 0.4))
    else:
        config = table.config(gains, dim)
    return config.replace(readout={"task": readout.task})


def unclamped(config: CascadeConfig, settings: Settings) -> CascadeConfig:
    """For when the rows seen so far say little about the range of those to come."""
    return config.replace(table={"clamp": fixed(settings).table.clamp})


def _bits(size: float) -> int:
    """The least dim with `size` vertices."""
    return math.ceil(math.log2(size))


@dataclass(frozen=True)
class _Table:
    count: int
    width: int  # columns that vary
    settings: Settings

    def config(self, gains: Gains, dim: int) -> CascadeConfig:
        """These gains on a cube of `dim`, or larger if the columns need it, under the settings."""
        bypass = fixed(self.settings).stages == "bypass" or not gains.transit
        dim = self._dim(dim, bypass)
        # Past the last training value, a curve can swing anywhere. A line is safe to follow.
        table = {"constants": gains.constants, "radius": gains.radius, "clamp": gains in LADDER}
        chosen = BASE.replace(dim=dim, table=table)
        if bypass:
            return chosen.replace(**{"stages": "bypass", **self.settings})
        return chosen.replace(
            interstage_scale=gains.interstage,
            readout_scale=gains.readout,
            exciter={"input_scaling": gains.transit, "weight_scaling": round(1.5 / dim**0.5, 2)},
            reservoir={"bias_scaling": gains.bias, "spectral_radius": gains.spectral_radius},
        ).replace(**self.settings)

    def cnn_config(self, gains: Gains, noise: float) -> CascadeConfig:
        """A CNN in place of the ridge fit that won. The noisier the table, the more decay."""
        if gains.transit:
            gains = replace(gains, bias=0.3) if gains.transit >= 1 else CENTRED
        config = self.config(gains, 9)
        training = {
            "layers": (Conv(4, "relu"),),
            "epochs": min(max(120_000 // self.count, 15), 60),
            "lr_max": round(0.003 * min(1, (512 / config.N) ** 0.5), 5),
            "weight_decay": float(f"{min(2500 * noise / self.count, 10):.1g}"),
        }
        return config.replace(readout=training).replace(**self.settings)

    def curved_dim(self, hard: bool) -> int:
        """More rows can train more features. A hard table wants some for each pair of columns."""
        wanted = _bits(8 * self.width**2 * max(1, self.count / 2000)) * hard
        return max(10 + (self.count >= 2500), min(wanted, 13 if self.count <= KEPT_ROWS else 12))

    def _dim(self, least: int, bypass: bool) -> int:
        given = fixed(self.settings)
        if "dim" in self.settings:
            return given.dim
        if bypass:  # a vertex for each column, unless the ridge fit's N × N sums grow too large
            dim = max(7, min(_bits(1.06 * self.width), MAX_DIM if self.count <= KEPT_ROWS else 13))
        else:  # eight copies of each column
            dim = max(least, min(_bits(8 * self.width), 13 if self.count <= 1024 else 12))
        return min(max(dim, given.exciter.subcube_dim + 1), MAX_DIM)


@dataclass(frozen=True)
class _Search:
    table: _Table
    survey: Survey
    readout: ReadoutConfig
    coding: TargetCoding
    backend: Backend

    def best(self) -> tuple[Gains, int, float]:
        """The winning gains, the dim for them, and their left-out error."""
        bypass = fixed(self.table.settings).stages == "bypass"
        errors = self._errors([BYPASS, ROUND_BYPASS]) if bypass else self._climb()
        mean = {gains: float(found.mean()) for gains, found in errors.items()}
        linear = BYPASS
        if not bypass and mean[NEAR_LINEAR] <= mean.get(BYPASS, math.inf) + MARGIN:
            linear = NEAR_LINEAR
        curves = [gains for gains in errors if gains not in (BYPASS, NEAR_LINEAR)]
        curved = min(curves, key=mean.__getitem__, default=linear)
        # A few rows' squared errors can favour a curve by luck. Brier scores are bounded.
        sigmas = 1 if self.readout.task == "regression" else 0
        if not ridge.clearly_lower(errors[curved], errors[linear], sigmas):
            return linear, 10, mean[linear]
        hard = HARD < mean[curved] < mean[linear] - MARGIN
        return curved, self.table.curved_dim(hard), mean[curved]

    def _climb(self) -> dict[Gains, np.ndarray]:
        """Try the gentle gains, and go on up the ladder while the sharpest so far is winning."""
        first = 4 if self.table.width <= 6 else 2  # few columns can show detail that is very fine
        free = "stages" not in self.table.settings
        errors = self._errors([NEAR_LINEAR, *LADDER[:first], *[BYPASS] * free])
        for last, gains in itertools.pairwise(LADDER[first - 1 :]):
            if min(errors, key=lambda gains: errors[gains].mean()) == last:
                errors |= self._errors([gains])
        return errors

    def _errors(self, candidates: Sequence[Gains]) -> dict[Gains, np.ndarray]:
        """The sampled rows' left-out errors under a ridge fit, for each that makes a new config."""
        dim = 10 if self.table.count <= 600 else 9
        configs: dict[CascadeConfig, Gains] = {}
        for gains in candidates:
            configs.setdefault(self.table.config(gains, dim), gains)
        size = self.table.config(NEAR_LINEAR, dim).N
        rows = slice(0, min(SAMPLE_VALUES // size, KEPT_ROWS if size <= 1024 else 2048))
        host, y = Backend(), self.coding.matrix(self.survey.y[rows])
        samples = [Statistics.of(host, self._features(config, rows), y, 0) for config in configs]
        solve, slow = functools.partial(ridge.solve, host, self.readout), size > ridge.SLOW_SIZE
        errors = threads.run(
            lambda s: solve(s).errors, samples, self.backend.scheduler.threads, slow
        )
        return dict(zip(configs.values(), errors, strict=True))

    def _features(self, config: CascadeConfig, rows: slice) -> np.ndarray:
        sample = as_rows(self.survey.x[rows], self.backend)
        fields = sample.map(TableEncoder.fit(self.survey, config).fields, config.N)
        return fields.map(FrozenStages(config).transform, config.N).collect()
