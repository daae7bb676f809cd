"""A recipe's expected outputs, where they come from, and how much rounding moves them."""

from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from . import literal, wheels
from .recipe import Arrays, Config, Recipe, uniform
from .streams import draw

ORIGINAL_MAX_DIM = 12
NUDGE, NUDGED_RUNS = 2.0**-22, 6

Run = Callable[[Config, Arrays], Arrays]


def _wheel(name: str) -> str:
    return f"hypercube-{name} {version(f'hypercube-{name}')}"


class Oracle(NamedTuple):
    origin: str
    run: Run
    # The same outputs by another, equally honest, path of roundings.
    witnesses: Callable[[Config, Arrays], list[Arrays]] = lambda config, inputs: []


FieldMap = Callable[[Config, np.ndarray], np.ndarray]


def oracle_for(recipe: Recipe) -> Oracle:
    c = recipe.config
    if recipe.own_rule:
        return Oracle("not a wheel: a rule of this package's own", _refuse)
    if recipe.stage == "strict":
        return oracle_for(replace(recipe, stage=c["as"]))
    if recipe.stage == "transit" and c["dim"] > ORIGINAL_MAX_DIM:
        origin = "not a wheel: a scalar walk in float64, held to the wheel in every smaller case"
        return _frozen(origin, literal.transit, literal.transit)
    if recipe.stage == "cascade":
        return _ORDERS[c["stages"]]
    if recipe.stage == "training" and not wheels.has_own_loop(c, recipe.inputs):
        origin = f"{_wheel('cnn')}, epoch by epoch"
        if c["readout"]["restore_best_epoch"]:
            origin += "; the holdout and the best epoch are picked outside the wheel"
        return _trained(origin, wheels.train_by_epochs)
    if recipe.stage == "end_to_end" and not (
        c["stages"] == "cascade" and wheels.has_own_loop(c, recipe.inputs)
    ):
        origin = f"{_wheel('cnn')}, epoch by epoch, on features from {_ORDERS[c['stages']].origin}"
        return _trained(origin, _in_two_halves)
    if recipe.stage == "packing" and recipe.inputs["images"].dtype.kind == "i":
        return _trained(f"{_wheel('cnn')}; pixels are scaled outside the wheel", wheels.packing)
    return _STAGES[recipe.stage]


def _refuse(config: Config, inputs: Arrays) -> Arrays:
    raise ValueError("this package rejects it")


def _in_two_halves(config: Config, inputs: Arrays) -> Arrays:
    fields, queries = (
        _ORDERS[config["stages"]].run(config, {"fields": inputs[name]})["features"]
        for name in ("fields", "queries")
    )
    config = config | {"input_channels": 1}
    trained = wheels.train_by_epochs(config, inputs | {"fields": fields})
    return trained | wheels.forward(config, {"weights": trained["weights"], "fields": queries})


def _frozen(origin: str, original: FieldMap, exact: FieldMap) -> Oracle:
    return Oracle(
        origin,
        lambda c, inputs: {"features": original(c, inputs["fields"]).astype(np.float32)},
        lambda c, inputs: [{"features": exact(c, inputs["fields"])}],
    )


def _trained(origin: str, run: Run, *equals: Run) -> Oracle:
    """`equals` are other ways to the same outputs, which are held to `run` as witnesses."""

    def witnesses(config: Config, inputs: Arrays) -> list[Arrays]:
        nudged = [run(config, _nudge(inputs, str(i))) for i in range(NUDGED_RUNS)]
        return nudged + [other(config, inputs) for other in equals]

    return Oracle(origin, run, witnesses)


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
    "training": _trained(
        f"{_wheel('etalon')}, with the transit bypassed",
        wheels.train_bypassed,
        wheels.train_by_epochs,
    ),
    "packing": _trained(_wheel("cnn"), wheels.packing),
    "end_to_end": _trained(_wheel("cascade"), wheels.end_to_end),
    "series": Oracle(
        _wheel("esn"),
        lambda c, x: {"states": wheels.series(c, x["inputs"])},
        lambda c, x: [{"states": literal.series(c, x["inputs"])}],
    ),
    "score": _trained(f"{_wheel('etalon')}, with the transit bypassed", wheels.score),
}
