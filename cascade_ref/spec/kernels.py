"""The hot functions. A backend replaces some of them with faster ones of the same meaning."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from . import conv, exciter, head, optimiser, pool, reservoir
from .arrays import Array

FieldMap: TypeAlias = Callable[[Array], Array]  # float32 (samples, N) to the same


@dataclass(frozen=True)
class Kernels:
    """`transit` and `orbit` take a stage and return its map, so its weights are laid out once."""

    transit: Callable[[exciter.Exciter], FieldMap] = lambda stage: partial(exciter.transit, stage)
    orbit: Callable[[reservoir.Reservoir], FieldMap] = lambda stage: partial(reservoir.orbit, stage)
    conv_backward: Callable[..., tuple[Array | None, Array, Array]] = conv.conv_backward
    conv: Callable[..., Array] = conv.conv
    pool_backward: Callable[..., Array] = pool.pool_backward
    pool: Callable[..., Array] = pool.pool
    head_step: Callable[..., Array] = head.head_step
    head: Callable[..., Array] = head.head
    update: Callable[..., None] = optimiser.update


SPEC = Kernels()
