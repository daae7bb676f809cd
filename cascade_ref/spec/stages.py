"""The order of the frozen stages, from a field to its features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from .arrays import Array, to_float32
from .exciter import Exciter, transit
from .reservoir import Reservoir, orbit

Order: TypeAlias = Literal["cascade", "transit", "orbit", "reversed", "bypass"]
FieldMap: TypeAlias = Callable[[Array], Array]

ORDERS: dict[Order, tuple[str, ...]] = {
    "cascade": ("transit", "interstage", "orbit", "features"),
    "reversed": ("orbit", "interstage", "transit", "features"),
    "transit": ("transit", "features"),
    "orbit": ("orbit", "features"),
    "bypass": ("features",),
}


@dataclass(frozen=True)
class Stages:
    steps: tuple[str, ...]  # one of ORDERS
    exciter: Exciter | None
    reservoir: Reservoir | None
    interstage_scale: float
    readout_scale: float


def features(stages: Stages, x: Array) -> Array:
    """In the cascade's order: orbit(transit(x) · interstage_scale) · readout_scale."""
    for name in stages.steps:
        match name:
            case "transit" if stages.exciter:
                x = transit(stages.exciter, x)
            case "interstage":
                x = x * to_float32(stages.interstage_scale)
            case "orbit" if stages.reservoir:
                x = orbit(stages.reservoir, x)
            case "features":
                x = x * to_float32(stages.readout_scale)
            case _:
                raise ValueError(f"the step {name!r} is unknown, or has no weights")
    return x
