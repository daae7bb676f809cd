"""Running a case on one of this package's backends, through the library's public classes."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from cascade_ref import Cascade, CascadeConfig, Readout, ReadoutConfig, pack_images
from cascade_ref.backends import Backend, get_backend
from cascade_ref.backends.tuned.twister import stream as tuned_stream
from cascade_ref.spec.random import double_draws, float_draws, shuffle
from cascade_ref.spec.twister import MT32, MT64, stream

from .manifest import Arrays, Case
from .verdict import Result, judge, judge_rejection

Config: TypeAlias = dict[str, Any]
Runner: TypeAlias = Callable[[Config, Arrays, Backend], dict[str, Any]]


def check_backend(case: Case, backend: str | Backend) -> Result:
    """Run one case on a backend, given by name or as an object, and judge it."""
    backend = get_backend(backend)
    try:
        found = RUNNERS[case.stage](case.config, case.inputs, backend)
        outputs = {name: np.asarray(found[name]) for name in case.expected}
    except ValueError as error:
        return judge_rejection(case, str(error))
    except Exception as error:  # a broken backend is a finding, and the other cases still run
        return Result.of(case, "failed", f"crashed with {type(error).__name__}: {error}")
    return judge(case, outputs)


def _random(config: Config, inputs: Arrays, backend: Backend) -> dict[str, Any]:
    engine, seed = {"mt32": MT32, "mt64": MT64}[config["engine"]], int(config["seed"])
    if config["kind"] == "shuffle":
        words = (stream if backend.name == "spec" else tuned_stream)(engine, seed)
        return {"values": shuffle(words, engine.bits, config["count"])}
    values = backend.kernels.words(engine, seed, config["count"])
    if config["kind"] == "wide":
        values = double_draws(values)
    elif config["kind"] == "narrow":
        values = float_draws(values, config["low"], config["high"])
    return {"values": values}


def _model(config: Config, backend: Backend, stages: str = "cascade") -> Cascade:
    return Cascade(CascadeConfig.from_dict({"stages": stages} | config), backend=backend)


def _features(stages: str) -> Runner:
    return lambda c, x, backend: {"features": _model(c, backend, stages).transform(x["fields"])}


def _readout(config: Config, backend: Backend) -> Readout:
    settings = ReadoutConfig.from_dict(config["readout"])
    channels = config["input_channels"]
    return Readout(settings, dim=config["dim"], input_channels=channels, backend=backend)


def _forward(config: Config, inputs: Arrays, backend: Backend) -> dict[str, Any]:
    readout = _readout(config, backend).initialise(inputs["weights"])
    return {"outputs": readout.outputs(inputs["fields"])}


def _step(config: Config, inputs: Arrays, backend: Backend) -> dict[str, Any]:
    readout = _readout(config, backend).initialise(inputs["weights"])
    return {"weights": readout.partial_fit(inputs["fields"], inputs["targets"]).weights}


def _trained(readout: Readout) -> dict[str, Any]:
    return {"weights": readout.weights, "best_epoch": [readout.best_epoch or 0]}


def _end_to_end(config: Config, inputs: Arrays, backend: Backend) -> dict[str, Any]:
    model = _model(config, backend).fit(inputs["fields"], inputs["targets"])
    outputs = model.readout.outputs(model.transform(inputs["queries"]))
    return _trained(model.readout) | {"outputs": outputs}


RUNNERS: dict[str, Runner] = {
    "random": _random,
    "transit": _features("transit"),
    "radius": lambda c, x, backend: {"radius": [_model(c, backend).realized_spectral_radius]},
    "orbit": _features("orbit"),
    "cascade": _features("cascade"),
    "initial": lambda c, x, backend: {"weights": _readout(c, backend).initialise().weights},
    "forward": _forward,
    "step": _step,
    "training": lambda c, x, backend: _trained(_readout(c, backend).fit(x["fields"], x["targets"])),
    "packing": lambda c, x, backend: {"fields": pack_images(x["images"], **c)},
    "end_to_end": _end_to_end,
}
