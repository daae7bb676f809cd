"""The frozen stages as a pure function on any array library, through the literal spec."""

from dataclasses import replace
from functools import partial
from typing import Any

from ..backends import Backend
from ..spec.arrays import Array, Namespace, array_namespace
from ..spec.reservoir import orbit_states
from ..spec.stages import FieldMap, Stages, features
from .stages import FrozenStages, around, without_direct


def as_function(
    frozen: FrozenStages, backend: Backend, xp: Namespace, device: Any, every_pass: bool
) -> FieldMap:
    if not hasattr(xp, "asarray"):
        raise ValueError(f"xp must be an array library, such as torch or jax.numpy, got {xp!r}")
    if every_pass and "orbit" not in frozen.steps:
        raise ValueError(f"every_pass needs an orbit, but stages is {frozen.config.stages!r}")
    xp, config = array_namespace(xp.asarray(0)), frozen.config

    def place(values: Any) -> Array:
        return xp.asarray(values, dtype=xp.float32, device=device)

    stages = Stages(
        frozen.steps,
        frozen.exciter(backend, place) if "transit" in frozen.steps else None,
        frozen.reservoir(backend, place) if "orbit" in frozen.steps else None,
        config.interstage_scale,
        config.readout_scale,
    )

    def function(fields: Array) -> Array:
        if isinstance(fields, list | tuple) or array_namespace(fields) is not xp:
            fields = place(fields)
        if fields.shape[-1:] != (config.N,):
            raise ValueError(
                f"fields must have N ({config.N}) values on their last axis, got shape "
                f"{tuple(fields.shape)}; model.fields(X) makes them from the rows of a table"
            )
        if not xp.isdtype(fields.dtype, (xp.float32, xp.float64)):
            fields = xp.astype(fields, xp.float32)
        if every_pass:
            return _every_pass(stages, without_direct(fields, config))
        return around(partial(features, stages), config)(fields)

    return function


def _every_pass(stages: Stages, fields: Array) -> Array:
    assert stages.reservoir is not None
    drives = features(replace(stages, steps=stages.steps[: stages.steps.index("orbit")]), fields)
    return array_namespace(drives).stack(list(orbit_states(stages.reservoir, drives)), axis=-2)
