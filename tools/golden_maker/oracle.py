"""A recipe's expected outputs, where they come from, and how much rounding moves them."""

from collections.abc import Callable
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from . import literal, wheels
from .recipe import Arrays, Config, Recipe, uniform
from .streams import draw

ORIGINAL_MAX_DIM = 12
NUDGE, NUDGED_RUNS = 2.0**-22, 6


def _wheel(name: str) -> str:
    return f"hypercube-{name} {version(f'hypercube-{name}')}"


class Oracle(NamedTuple):
    origin: str
    run: Callable[[Config, Arrays], Arrays]
    # The same outputs by another, equally honest, path of roundings.
    witnesses: Callable[[Config, Arrays], list[Arrays]] = lambda config, inputs: []


FieldMap = Callable[[Config, np.ndarray], np.ndarray]


def oracle_for(recipe: Recipe) -> Oracle:
    c = recipe.config
    if recipe.stage == "transit" and c["dim"] > ORIGINAL_MAX_DIM:
        origin = "not a wheel: a scalar walk in float64, held to the wheel in every smaller case"
        return _frozen(origin, literal.transit, literal.transit)
    if recipe.stage == "cascade":
        return _ORDERS[c["stages"]]
    if recipe.stage == "training" and c["readout"]["optimiser"] == "sgd":
        return _trained(f"{_wheel('cnn')}, epoch by epoch", wheels.train_by_epochs)
    return _STAGES[recipe.stage]


def _frozen(origin: str, original: FieldMap, exact: FieldMap) -> Oracle:
    return Oracle(
        origin,
        lambda c, inputs: {"features": original(c, inputs["fields"]).astype(np.float32)},
        lambda c, inputs: [{"features": exact(c, inputs["fields"])}],
    )


def _trained(origin: str, run: Callable[[Config, Arrays], Arrays]) -> Oracle:
    def nudged(config: Config, inputs: Arrays) -> list[Arrays]:
        return [run(config, _nudge(inputs, str(i))) for i in range(NUDGED_RUNS)]

    return Oracle(origin, run, nudged)


def _nudge(inputs: Arrays, label: str) -> Arrays:
    """Move each float by up to four units in its last place. Equal values stay equal."""
    moved = dict(inputs)
    for name, values in inputs.items():
        if values.dtype.kind == "f":
            distinct, index = np.unique(values, return_inverse=True)
            moved[name] = (distinct + distinct * NUDGE * uniform(label, len(distinct)))[index]
    return moved


def _chain(first: FieldMap, second: FieldMap) -> FieldMap:
    return lambda c, x: second(c, first(c, x) * c["interstage_scale"]) * c["readout_scale"]


def _exact_radius(config: Config, _: Arrays) -> list[Arrays]:
    c = config["reservoir"]
    found = literal.calibrated(config["dim"], c["history_depth"], c["seed"], c["spectral_radius"])
    return [{"radius": np.array([found[1]])}]


_ORDERS = {
    "cascade": _frozen(_wheel("cascade"), wheels.cascade, _chain(literal.transit, literal.orbit)),
    "reversed": _frozen(
        f"{_wheel('wtf')}, then {_wheel('etalon')}; the gains are applied outside the wheels",
        _chain(wheels.orbit, wheels.transit),
        _chain(literal.orbit, literal.transit),
    ),
    "transit": _frozen(
        _wheel("etalon"),
        lambda c, x: wheels.transit(c, x, readout_scale=c["readout_scale"]),
        lambda c, x: literal.transit(c, x) * c["readout_scale"],
    ),
    "orbit": _frozen(
        f"{_wheel('wtf')}; the gain is applied outside the wheel",
        lambda c, x: wheels.orbit(c, x) * c["readout_scale"],
        lambda c, x: literal.orbit(c, x) * c["readout_scale"],
    ),
    "bypass": _frozen(
        _wheel("etalon"),
        lambda c, x: wheels.transit(c, x, readout_scale=c["readout_scale"], bypass_exciter=True),
        lambda c, x: x.astype(np.float64) * c["readout_scale"],
    ),
}
_STAGES = {
    "random": Oracle(
        "not a wheel: GCC's C++ library, which the wheels are built with",
        lambda c, _: {"values": draw(**c)},
    ),
    "transit": _frozen(_wheel("etalon"), wheels.transit, literal.transit),
    "radius": Oracle(
        _wheel("wtf"),
        lambda c, _: {"radius": np.array([wheels.reservoir(c).realized_spectral_radius], "f4")},
        _exact_radius,
    ),
    "orbit": _frozen(_wheel("wtf"), wheels.orbit, literal.orbit),
    "initial": Oracle(_wheel("cnn"), lambda c, _: {"weights": wheels.network(c).get_weights()}),
    "forward": _trained(_wheel("cnn"), wheels.forward),
    "step": _trained(_wheel("cnn"), wheels.step),
    "training": _trained(f"{_wheel('etalon')}, with the transit bypassed", wheels.train_bypassed),
    "packing": _trained(_wheel("cnn"), wheels.packing),
    "end_to_end": _trained(_wheel("cascade"), wheels.end_to_end),
}
