"""The frozen stages of one config: built once for each backend, then a pure map of fields."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Annotated

import numpy as np

from ..backends import Backend, Kernels
from ..backends.tuned.reservoir import GROUP_PASSES
from ..base import checks
from ..base.records import PickledAsRecord, Positive
from ..config import CascadeConfig
from ..spec import exciter, reservoir
from ..spec.arrays import Array, array_namespace, to_float32
from ..spec.calibration import calibrate
from ..spec.stages import ORDERS, FieldMap

TANH_WORK = 14  # multiply-adds that one tanh costs


@dataclass(frozen=True)
class Calibration:
    """Its stop rule is sensitive to rounding, so it runs on the host and is stored with a model."""

    scale: Positive
    realized_radius: Annotated[float, partial(checks.number, low=0)]


@dataclass(eq=False)
class FrozenStages(PickledAsRecord):
    config: CascadeConfig
    calibration: Calibration | None = None  # a stored one may be assigned before the first use

    def __post_init__(self) -> None:
        config = self.config
        self.steps = ORDERS[config.stages]
        self._maps: dict[Backend, list[FieldMap]] = {}
        if "orbit" in self.steps:
            # A draw passes through 8-byte words and floats on its way to float32.
            weights = config.N * config.reservoir.history_depth * config.dim
            checks.require_memory(40 * weights, "building the reservoir")

    def calibrated(self, backend: Backend) -> Calibration | None:
        """The calibration, made on this backend if there is none yet. None if there is no orbit."""
        if self.calibration is None and "orbit" in self.steps:
            c = self.config.reservoir
            shape = self.config.dim, c.history_depth
            self.calibration = _calibrate(backend.kernels, *shape, c.seed, c.spectral_radius)
        return self.calibration

    def exciter(self, backend: Backend, place: Callable[[Array], Array]) -> exciter.Exciter:
        """Its weights are drawn on the host, and then given to `place`."""
        dim, c = self.config.dim, self.config.exciter
        weights = exciter.exciter_weights(dim, c.seed, c.weight_scaling, backend.kernels.words)
        return exciter.Exciter(place(weights), c.input_scaling, c.subcube_dim)

    def reservoir(self, backend: Backend, place: Callable[[Array], Array]) -> reservoir.Reservoir:
        dim, c, words = self.config.dim, self.config.reservoir, backend.kernels.words
        calibration = self.calibrated(backend)
        assert calibration is not None
        recurrent = _recurrent_weights(backend.kernels, dim, c.history_depth, c.seed)
        return reservoir.Reservoir(
            place(recurrent * to_float32(calibration.scale)),
            place(reservoir.input_weights(dim, c.seed, c.input_scaling, words)),
            place(reservoir.biases(dim, c.seed, c.bias_scaling, words)),
            place(reservoir.initial_delay_line(dim, c.history_depth, self.config.ic_seed, words)),
            c.leak_rate,
            self.config.T,
        )

    def transform(self, backend: Backend, fields: Array) -> Array:
        """Map a chunk of float32 fields to features."""
        maps = self._built(backend)

        def through(shard: Array) -> Array:
            for step in maps:
                shard = step(shard)
            return shard

        count, size = fields.shape
        rows = backend.scheduler.stage_rows(count, size, self._footprint, self.work)
        return backend.map_rows(around(through, self.config), fields, rows, self.work, size)

    def trace(self, backend: Backend, fields: Array) -> Iterator[tuple[str, Array]]:
        """The name and output of each step in turn."""
        inner = without_direct(fields, self.config)
        for name, step in zip(self.steps, self._built(backend), strict=True):
            inner = step(inner)
            yield name, inner

    @cached_property
    def work(self) -> int:
        """Multiply-adds for one sample."""
        c, each_vertex = self.config, 1
        if "transit" in self.steps:
            visits = (2 << c.exciter.subcube_dim) - 1
            each_vertex += visits * (c.exciter.subcube_dim + TANH_WORK)
        if "orbit" in self.steps:
            each_vertex += c.T * (c.dim * (c.reservoir.history_depth + 1) + TANH_WORK)
        return c.N * each_vertex

    @cached_property
    def _footprint(self) -> int:
        """NumPy's working values for one sample."""
        c = self.config
        return c.N * (2 * c.dim + 2 * c.reservoir.history_depth + GROUP_PASSES)

    def _built(self, backend: Backend) -> list[FieldMap]:
        maps = self._maps.get(backend)
        if maps is None:
            maps = self._maps[backend] = [self._build(name, backend) for name in self.steps]
        return maps

    def _build(self, name: str, backend: Backend) -> FieldMap:
        if name == "transit":
            return backend.kernels.transit(self.exciter(backend, backend.memory.asarray))
        if name == "orbit":
            return backend.kernels.orbit(self.reservoir(backend, backend.memory.asarray))
        gains = {"interstage": self.config.interstage_scale, "features": self.config.readout_scale}
        gain = to_float32(gains[name])
        return (lambda fields: fields) if gain == 1 else (lambda fields: fields * gain)


def around(stages: FieldMap, config: CascadeConfig) -> FieldMap:
    """The stages see zeros at a table's direct vertices, whose values go round them."""
    if not config.direct_vertices:
        return stages
    first = config.N - config.direct_vertices

    def with_direct(fields: Array) -> Array:
        features = stages(without_direct(fields, config))
        return array_namespace(fields).concat([features[..., :first], fields[..., first:]], axis=-1)

    return with_direct


def without_direct(fields: Array, config: CascadeConfig) -> Array:
    if not config.direct_vertices:
        return fields
    xp, first = array_namespace(fields), config.N - config.direct_vertices
    return xp.concat([fields[..., :first], xp.zeros_like(fields[..., first:])], axis=-1)


@lru_cache(maxsize=1)  # calibration's are used again for the reservoir
def _recurrent_weights(kernels: Kernels, dim: int, depth: int, seed: int) -> np.ndarray:
    return reservoir.recurrent_weights(dim, depth, seed, kernels.words)


@lru_cache(maxsize=64)  # a search tries many configs that differ only in their gains
def _calibrate(kernels: Kernels, dim: int, depth: int, seed: int, radius: float) -> Calibration:
    recurrent = _recurrent_weights(kernels, dim, depth, seed)
    probe = reservoir.probe_field(dim, seed, kernels.words)
    scale, realized = calibrate(recurrent, probe, radius, kernels.power_iteration)
    scale = checks.number("the calibrated scale", scale, 0, above=True)
    return Calibration(scale, checks.number("the realized radius", realized, 0))
