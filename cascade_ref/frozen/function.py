"""The frozen stages as a pure function on any array library, through the literal spec."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..backends import NAMES, Backend
from ..backends.lookup import has_its_name
from ..config import CascadeConfig
from ..spec.arrays import Array, Namespace, array_namespace, device
from ..spec.exciter import Exciter
from ..spec.reservoir import Reservoir, orbit_states
from ..spec.stages import ORDERS, Stages, features
from .stages import FrozenStages, around, without_direct

RESERVOIR_WEIGHTS = ("recurrent", "input_weights", "bias", "delay_line")


@dataclass(frozen=True, eq=False)
class FrozenFunction:
    """From `Cascade.as_function`: call it on (..., N) fields. It can be pickled.

    The result is on the fields' device, and of their dtype if they are floats. Those narrower than
    float32 are mapped in float32.
    """

    config: CascadeConfig
    weights: dict[str, Array]
    like: Array  # any array of the library and device that lists and foreign arrays are taken to
    every_pass: bool = False

    def __post_init__(self) -> None:
        if self.every_pass and "orbit" not in ORDERS[self.config.stages]:
            raise ValueError(f"every_pass needs an orbit, but stages is {self.config.stages!r}")

    @classmethod
    def of(
        cls, frozen: FrozenStages, backend: Backend, xp: Namespace, where: Any, every_pass: bool
    ) -> "FrozenFunction":
        if not hasattr(xp, "asarray"):
            raise ValueError(f"xp must be an array library, such as torch or jax.numpy, got {xp!r}")
        if backend.name not in NAMES or not has_its_name(backend):
            raise ValueError(
                f"as_function runs the spec, and would lose what the backend {backend.name!r} "
                "changes. For the spec's own function, use one of the built-in backends"
            )
        xp, weights = array_namespace(xp.asarray(0)), {}
        if "transit" in frozen.steps:
            weights["exciter"] = frozen.exciter(backend, np.asarray).weights
        if "orbit" in frozen.steps:
            reservoir = frozen.reservoir(backend, np.asarray)
            weights |= {name: getattr(reservoir, name) for name in RESERVOIR_WEIGHTS}
        place = partial(xp.asarray, dtype=xp.float32, device=where)
        return cls(frozen.config, {k: place(w) for k, w in weights.items()}, place(0), every_pass)

    @property
    def stages(self) -> Stages:
        """The spec's pieces with these weights, from which to build another method."""
        c, w, exciter, reservoir = self.config, self.weights, None, None
        if "exciter" in w:
            exciter = Exciter(w["exciter"], c.exciter.input_scaling, c.exciter.subcube_dim)
        if "recurrent" in w:
            arrays = {name: w[name] for name in RESERVOIR_WEIGHTS}
            reservoir = Reservoir(**arrays, leak_rate=c.reservoir.leak_rate, passes=c.T)
        return Stages(ORDERS[c.stages], exciter, reservoir, c.interstage_scale, c.readout_scale)

    def __call__(self, fields: Array) -> Array:
        xp, config = array_namespace(self.like), self.config
        if isinstance(fields, list | tuple) or array_namespace(fields) is not xp:
            fields = xp.asarray(fields, dtype=xp.float32, device=device(self.like))
        if fields.shape[-1:] != (config.N,):
            raise ValueError(
                f"fields must have N ({config.N}) values on their last axis, got shape "
                f"{tuple(fields.shape)}; model.fields(X) makes them from the rows of a table"
            )
        dtype = fields.dtype if xp.isdtype(fields.dtype, "real floating") else xp.float32
        fields = xp.astype(fields, xp.float64 if dtype == xp.float64 else xp.float32)
        here = partial(xp.asarray, dtype=fields.dtype, device=device(fields))
        stages = replace(self, weights={k: here(w) for k, w in self.weights.items()}).stages
        if self.every_pass:
            return xp.astype(_every_pass(stages, without_direct(fields, config)), dtype)
        return xp.astype(around(partial(features, stages), config)(fields), dtype)


def _every_pass(stages: Stages, fields: Array) -> Array:
    assert stages.reservoir is not None
    drives = features(replace(stages, steps=stages.steps[: stages.steps.index("orbit")]), fields)
    return array_namespace(drives).stack(list(orbit_states(stages.reservoir, drives)), axis=-2)
