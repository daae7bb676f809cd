"""Choosing a config from the data. docs/own-data.md describes the choices."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from . import ridge
from .backend import Backend
from .config import MAX_DIM, CascadeConfig, ReadoutConfig, ReservoirConfig
from .ridge_statistics import KEPT_ROWS, Statistics
from .rows import as_rows
from .stages import ORDERS, Calibration, FrozenStages
from .survey import SAMPLE_VALUES, Survey
from .table import TableEncoder, column_scale, standardise
from .targets import Coding, choose_coding, with_task

Settings: TypeAlias = Mapping[str, Any]

BASE = CascadeConfig(dim=MAX_DIM, input="table", readout=ReadoutConfig(method="ridge"))
BYPASS_MARGIN = 0.003  # the stages are dropped only if that lowers the error by this much


@dataclass(frozen=True)
class Gains:
    """How far from linear the stages are. Constants and biases give even terms, such as x · y."""

    transit: float
    interstage: float
    bias: float
    constants: float
    radius: float
    bypass: bool = False


BYPASS = Gains(1, 1, 0, 0, 0, bypass=True)
ROUND_BYPASS = Gains(1, 1, 0, 0, 0.05, bypass=True)
NEAR_LINEAR = Gains(0.03, 1, 0.5, 0, 0)
MILD = Gains(0.3, 1, 1.5, 0.25, 0.05)
STRONG = Gains(1, 1, 1.5, 0.5, 0.05)
SHARPER = Gains(3, 3, 1.5, 0.3, 0), Gains(10, 3, 1.5, 0.3, 0)


def fixed(settings: Settings) -> CascadeConfig:
    """What is known before the data is seen. It refuses a bad setting."""
    return BASE.replace(**settings)


def planned(count: int, width: int, settings: Settings) -> CascadeConfig:
    """A config as large as any that a table of this shape is sure to need."""
    if fixed(settings).input == "field":
        return BASE.replace(**{"dim": max(5, (width - 1).bit_length()), **settings})
    return _config(NEAR_LINEAR, count, width, settings)


def choose(
    survey: Survey, y: Any, classes: Any, settings: Settings, backend: Backend
) -> CascadeConfig:
    """The config that does best on the sample. What `settings` fixes stays as it is."""
    count, width = survey.moments.count, max(1, int(survey.moments.varies.sum()))
    if y is None:
        return _config(MILD, min(count, 1000), width, settings)
    z = standardise(survey.x, survey.moments.mean, column_scale(survey.moments))
    readout = with_task(fixed(settings).readout, y, classes, (z, survey.y))
    _, coding = choose_coding(readout, y, classes, standardise=True)
    gains = _Search(survey, width, settings, readout, coding, backend).best()
    return _config(gains, count, width, settings).replace(readout={"task": readout.task})


def _config(
    gains: Gains, count: int, width: int, settings: Settings, trial: bool = False
) -> CascadeConfig:
    given = fixed(settings)
    bypass = given.stages == "bypass" or (gains.bypass and "stages" not in settings)
    dim = _bypass_dim(count, width) if bypass else _dim(gains, count, width, trial)
    dim = given.dim if "dim" in settings else min(MAX_DIM, max(dim, given.exciter.subcube_dim + 1))
    chosen = BASE.replace(
        dim=dim,
        stages="bypass" if bypass else "cascade",
        table={"constants": gains.constants, "radius": gains.radius},
    )
    if not bypass:
        chosen = chosen.replace(
            interstage_scale=gains.interstage,
            exciter={"input_scaling": gains.transit, "weight_scaling": round(1.5 / dim**0.5, 2)},
            reservoir={"bias_scaling": gains.bias},
        )
    return chosen.replace(**settings)


def _dim(gains: Gains, count: int, width: int, trial: bool) -> int:
    """Room for eight copies of each column, and more features as there are rows to train them."""
    for_rows = 10 if gains == NEAR_LINEAR else 10 + (count >= 2500) + (count >= 10_000)
    if trial and count > 600:
        for_rows = 9
    return max(for_rows, min((8 * width - 1).bit_length(), 13 if count <= 1024 else 12))


def _bypass_dim(count: int, width: int) -> int:
    """A vertex for each column, unless the ridge fit's N × N sums would be too large."""
    return max(7, min(math.ceil(math.log2(width * 1.06)), MAX_DIM if count <= KEPT_ROWS else 13))


@dataclass(frozen=True)
class _Search:
    survey: Survey
    width: int
    settings: Settings
    readout: ReadoutConfig
    coding: Coding
    backend: Backend

    def best(self) -> Gains:
        """Try a few gains, and go on to sharper ones only while the sharpest is winning."""
        if fixed(self.settings).stages == "bypass":
            errors = self._errors([BYPASS, ROUND_BYPASS])
            return min(errors, key=errors.__getitem__)
        free = "stages" not in self.settings
        errors = self._errors([MILD, NEAR_LINEAR, STRONG, *[BYPASS] * free])
        if BYPASS in errors:
            errors[BYPASS] += BYPASS_MARGIN
        for last, sharper in zip((STRONG, *SHARPER), SHARPER, strict=False):
            if errors.get(last) == min(errors.values()):
                errors |= self._errors([sharper])
        return min(errors, key=errors.__getitem__)

    def _errors(self, candidates: Sequence[Gains]) -> dict[Gains, float]:
        """The left-out error of a ridge fit on the sample, for each that makes a new config."""
        count, configs = self.survey.moments.count, dict[CascadeConfig, Gains]()
        for gains in candidates:
            configs.setdefault(_config(gains, count, self.width, self.settings, trial=True), gains)
        size = max(config.N for config in configs)
        rows = slice(0, min(SAMPLE_VALUES // size, KEPT_ROWS if size <= 1024 else 2048))
        host, y = Backend(), self.coding.matrix(self.survey.y[rows])
        samples = [Statistics.of(host, self._features(config, rows), y, 0) for config in configs]
        errors = self.backend.map_host(lambda s: ridge.solve(host, self.readout, s).error, samples)
        return dict(zip(configs.values(), errors, strict=True))

    def _features(self, config: CascadeConfig, rows: slice) -> np.ndarray:
        backend, stages = self.backend, stages_for(config)
        sample = as_rows(self.survey.x[rows], backend)
        fields = TableEncoder.fit(self.survey, config).fields(sample, backend)
        return fields.map(lambda x: stages.transform(backend, x), config.N, backend).collect(
            backend
        )


def stages_for(config: CascadeConfig) -> FrozenStages:
    """Frozen stages that share one calibration with all others that differ only in gains."""
    if "orbit" not in ORDERS[config.stages]:
        return FrozenStages(config)
    reservoir = config.reservoir.replace(input_scaling=1, bias_scaling=0)
    return FrozenStages(config, _calibration(config.dim, reservoir))


@functools.lru_cache(maxsize=64)
def _calibration(dim: int, reservoir: ReservoirConfig) -> Calibration | None:
    return FrozenStages(CascadeConfig(dim=dim, reservoir=reservoir)).calibration
