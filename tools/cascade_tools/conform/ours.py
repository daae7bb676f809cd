"""Running a case on one of this package's backends, through the library's public classes."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from cascade_ref import Cascade, CascadeConfig, Readout, ReadoutConfig, pack_images
from cascade_ref.backends import Backend, get_backend, tuned_stream
from cascade_ref.base import Arrays
from cascade_ref.spec import packing, reservoir
from cascade_ref.spec.random import double_draws, float_draws, shuffle
from cascade_ref.spec.twister import MT32, MT64, stream

from .manifest import Case, write_arrays
from .verdict import Result, judge, judge_rejection

CaseSettings: TypeAlias = dict[str, Any]
CaseRunner: TypeAlias = Callable[[CaseSettings, Arrays, Backend], dict[str, Any]]


def check_backend(case: Case, backend: str | Backend, keep: Path | None = None) -> Result:
    """Run one case on a backend, given by name or as an object, and judge it."""
    backend, outputs, start = get_backend(backend), {}, time.perf_counter()
    try:
        outputs = run(case, backend)
        result = judge(case, outputs)
    except ValueError as error:
        result = judge_rejection(case, str(error))
    except Exception as error:  # a broken backend is a finding, and the other cases still run
        result = Result.of(case, "failed", f"crashed with {type(error).__name__}: {error}")
    seconds = time.perf_counter() - start
    if keep:
        write_arrays(outputs, keep / "out")
    return replace(result, seconds=seconds)


def run(case: Case, backend: Backend) -> Arrays:
    found = RUNNERS[case.runs_as](case.settings, case.inputs, backend)
    return {name: np.asarray(found[name]) for name in case.expected}


def warm_seconds(case: Case, backend: Backend) -> float:
    """The time of a second run: it compiles nothing, but draws and calibrates again."""
    check_backend(case, backend)
    kernels = replace(backend.kernels, words=partial(backend.kernels.words))  # a new key to caches
    return check_backend(case, replace(backend, kernels=kernels)).seconds


def _random(config: CaseSettings, inputs: Arrays, backend: Backend) -> dict[str, Any]:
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


def _model(config: CaseSettings, backend: Backend, stages: str = "cascade") -> Cascade:
    return Cascade(CascadeConfig.from_dict({"stages": stages} | config), backend=backend)


def _features(stages: str) -> CaseRunner:
    return lambda c, x, backend: {"features": _model(c, backend, stages).transform(x["fields"])}


def _cascade(config: CaseSettings, inputs: Arrays, backend: Backend) -> dict[str, Any]:
    """The spec has a stage order of its own, which a model uses only as a function."""
    model, memory = _model(config, backend), backend.memory
    if backend.name != "spec":
        return {"features": model.transform(inputs["fields"])}
    fields = memory.asarray(inputs["fields"])
    function = _model(config, get_backend("spec")).as_function(memory.xp, device=fields.device)
    return {"features": memory.to_host(function(fields))}


def _series(config: CaseSettings, inputs: Arrays, backend: Backend) -> dict[str, Any]:
    frozen, memory = _model(config, backend, "orbit").stages, backend.memory
    size, depth = frozen.config.N, frozen.config.reservoir.history_depth
    advance = backend.kernels.run(frozen.reservoir(backend, memory.asarray))
    drives = reservoir.spread(memory.asarray(inputs["inputs"][:, None, :]), size)
    states, _ = advance(drives, memory.asarray(np.zeros((1, depth, size), np.float32)))
    return {"states": memory.to_host(states)[:, 0, :]}


def _packing(config: CaseSettings, inputs: Arrays, backend: Backend) -> dict[str, Any]:
    """The spec checks no input, so it goes second."""
    fields, memory = pack_images(inputs["images"], **config), backend.memory
    if backend.name != "spec":
        return {"fields": fields}
    images = memory.asarray(inputs["images"])
    if inputs["images"].dtype.kind == "i":
        images = packing.from_bytes(images)
    fields = packing.pack(images, config["dim"], config["mode"], config["pad_value"])
    return {"fields": memory.to_host(fields)}


def readout(config: CaseSettings, backend: Backend) -> Readout:
    settings = ReadoutConfig.from_dict(config["readout"])
    channels = config["input_channels"]
    return Readout(settings, dim=config["dim"], input_channels=channels, backend=backend)


def _forward(config: CaseSettings, inputs: Arrays, backend: Backend) -> dict[str, Any]:
    model = readout(config, backend).initialise(inputs["weights"])
    return {"outputs": model.outputs(inputs["fields"])}


def _step(config: CaseSettings, inputs: Arrays, backend: Backend) -> dict[str, Any]:
    model = readout(config, backend).initialise(inputs["weights"])
    return {"weights": model.partial_fit(inputs["fields"], inputs["targets"]).weights}


def _score(config: CaseSettings, inputs: Arrays, backend: Backend) -> dict[str, Any]:
    model = readout(config, backend).initialise(inputs["weights"])
    return {"score": [model.score(inputs["fields"], inputs["targets"])]}


def _trained(model: Readout) -> dict[str, Any]:
    return {"weights": model.weights, "best_epoch": [model.best_epoch or 0]}


def _end_to_end(config: CaseSettings, inputs: Arrays, backend: Backend) -> dict[str, Any]:
    model = _model(config, backend).fit(inputs["fields"], inputs["targets"])
    outputs = model.readout.outputs(model.transform(inputs["queries"]))
    return _trained(model.readout) | {"outputs": outputs}


RUNNERS: dict[str, CaseRunner] = {
    "random": _random,
    "transit": _features("transit"),
    "radius": lambda c, x, backend: {"radius": [_model(c, backend).realized_spectral_radius]},
    "orbit": _features("orbit"),
    "cascade": _cascade,
    "initial": lambda c, x, backend: {"weights": readout(c, backend).initialise().weights},
    "forward": _forward,
    "step": _step,
    "training": lambda c, x, backend: _trained(readout(c, backend).fit(x["fields"], x["targets"])),
    "packing": _packing,
    "end_to_end": _end_to_end,
    "series": _series,
    "score": _score,
}
