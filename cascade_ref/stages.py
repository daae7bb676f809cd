"""The frozen stages of one config on one backend: built once, then a pure map of fields."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from . import checks
from .backend import Backend
from .config import CascadeConfig
from .spec import exciter, reservoir
from .spec.arrays import Array, single
from .spec.calibration import calibrate
from .spec.kernels import FieldMap

ORDERS = {
    "cascade": ("transit", "interstage", "orbit", "features"),
    "reversed": ("orbit", "interstage", "transit", "features"),
    "transit": ("transit", "features"),
    "orbit": ("orbit", "features"),
    "bypass": ("features",),
}


@dataclass(frozen=True)
class Calibration:
    """Its stop rule is sensitive to rounding, so it runs on the host and is stored with a model."""

    scale: float
    realized_radius: float

    def __post_init__(self) -> None:
        checks.number("the calibrated scale", self.scale, 0, above=True)
        checks.number("the realized radius", self.realized_radius, 0)


class FrozenStages:
    def __init__(self, config: CascadeConfig, calibration: Calibration | None = None) -> None:
        self.config = config
        self.order = ORDERS[config.stages]
        if calibration:
            self.calibration = calibration
        self._maps: dict[Backend, list[FieldMap]] = {}
        if "orbit" in self.order:
            # A draw passes through 8-byte words and floats on its way to float32.
            weights = config.N * config.reservoir.history_depth * config.dim
            checks.require_memory(40 * weights, "building the reservoir")

    @cached_property
    def calibration(self) -> Calibration | None:
        """None if there is no orbit. A stored one may be assigned before the first use."""
        if "orbit" not in self.order:
            return None
        settings = self.config.reservoir
        probe = reservoir.probe_field(self.config.dim, settings.seed, np)
        return Calibration(*calibrate(self._recurrent, probe, settings.spectral_radius))

    def transform(self, backend: Backend, fields: Array) -> Array:
        """Map a chunk of float32 fields to features."""
        maps = self._built(backend)

        def through(shard: Array) -> Array:
            for stage in maps:
                shard = stage(shard)
            return shard

        c = self.config
        footprint = c.N * (2 * c.dim + 2 * c.reservoir.history_depth + reservoir.GROUP_PASSES)
        rows = backend.stage_rows(fields.shape[0], c.N, footprint, self.work)
        return backend.map_rows(through, fields, rows, self.work)

    def trace(self, backend: Backend, fields: Array) -> Iterator[tuple[str, Array]]:
        """The name and output of each step in turn."""
        for name, stage in zip(self.order, self._built(backend), strict=True):
            fields = stage(fields)
            yield name, fields

    @cached_property
    def work(self) -> int:
        """Multiply-adds for one sample, counting a tanh as 14."""
        c = self.config
        k = c.exciter.subcube_dim
        walk = ((2 << k) - 1) * (k + 14) * ("transit" in self.order)
        passes = c.T * (c.dim * (c.reservoir.history_depth + 1) + 14) * ("orbit" in self.order)
        return c.N * (1 + walk + passes)

    def _built(self, backend: Backend) -> list[FieldMap]:
        if backend not in self._maps:
            self._maps[backend] = [self._build(name, backend) for name in self.order]
        return self._maps[backend]

    def _build(self, name: str, backend: Backend) -> FieldMap:
        if name == "transit":
            return backend.kernels.transit(self._exciter(backend))
        if name == "orbit":
            return backend.kernels.orbit(self._reservoir(backend))
        c = self.config
        gain = single(c.interstage_scale if name == "interstage" else c.readout_scale)
        return (lambda fields: fields) if gain == 1 else (lambda fields: fields * gain)

    def _exciter(self, backend: Backend) -> exciter.Exciter:
        c = self.config.exciter
        weights = exciter.exciter_weights(self.config.dim, c.seed, c.weight_scaling, np)
        return exciter.Exciter(backend.asarray(weights), c.input_scaling, c.subcube_dim)

    @cached_property
    def _recurrent(self) -> np.ndarray:
        c = self.config.reservoir
        return reservoir.recurrent_weights(self.config.dim, c.history_depth, c.seed, np)

    def _reservoir(self, backend: Backend) -> reservoir.Reservoir:
        dim, c, calibration = self.config.dim, self.config.reservoir, self.calibration
        assert calibration is not None
        line = reservoir.initial_delay_line(dim, c.history_depth, self.config.ic_seed, np)
        return reservoir.Reservoir(
            backend.asarray(self._recurrent * single(calibration.scale)),
            backend.asarray(reservoir.input_weights(dim, c.seed, c.input_scaling, np)),
            backend.asarray(reservoir.biases(dim, c.seed, c.bias_scaling, np)),
            backend.asarray(line),
            c.leak_rate,
            self.config.T,
        )
