"""The values on the way to a case's outputs. The C++ does not show them, so they are the spec's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import tee
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cascade_ref import CascadeConfig, FrozenStages
from cascade_ref.backends import SpecBackend, get_backend
from cascade_ref.spec import calibration, epochs, network, reservoir
from cascade_ref.spec.head import output_gradient
from cascade_ref.spec.layers import Architecture, Parameters
from cascade_ref.spec.optimiser import Step
from cascade_ref.spec.step import Batch, Moments

from . import ours
from .manifest import Case, Expected, read_output
from .places import FLAT_WEIGHTS, place
from .verdict import in_tolerances

TOLERANCE = 1e-4  # of the largest magnitude: ten times an output's, as none of these is screened
SPEC = get_backend("spec", threads=1)


class Intermediate(NamedTuple):
    name: str
    axes: tuple[str, ...]
    meaning: str
    values: np.ndarray


Intermediates: TypeAlias = Iterator[Intermediate]


def intermediates(case: Case) -> list[Intermediate]:
    """In the order in which they are worked out. A case that must be rejected has none."""
    if case.rejected or case.runs_as not in SOURCES:
        return []
    return list(SOURCES[case.runs_as](case))


def departures(case: Case, folder: Path) -> tuple[str, ...]:
    """A line on each intermediate that a port wrote to `folder`: where it first leaves ours."""
    if {path.stem for path in folder.glob("*.npy")} <= set(case.expected):
        return ()
    paths = ((one, folder / f"{one.name}.npy") for one in intermediates(case))
    return tuple(
        f"{one.name} {_departure(case, one, path)}" for one, path in paths if path.exists()
    )


def _departure(case: Case, one: Intermediate, path: Path) -> str:
    """A port may have more or fewer rows than we have, such as estimates of the radius."""
    try:
        got = np.atleast_1d(read_output(path, one.values.size * calibration.MAX_SCALES))
    except ValueError as error:
        return f"cannot be read: {error}"
    rows = min(len(got), len(one.values))
    if got.shape[1:] == one.values.shape[1:]:
        tolerance = TOLERANCE * np.abs(one.values).max() if one.values.dtype.kind == "f" else 0
        wrong = np.argwhere(in_tolerances(got[:rows], Expected(one.values[:rows], tolerance)) > 1)
        if len(wrong):
            index = tuple(map(int, wrong[0]))
            values = f"{got[index]:.7g}, ours is {one.values[index]:.7g}"
            return f"first differs at {place(case, one.axes, index)}: it is {values}"
    if got.shape != one.values.shape:
        return f"has shape {got.shape}, ours has {one.values.shape}"
    return "agrees"


def _one(name: str, axes: str, meaning: str, values: Any) -> Intermediate:
    return Intermediate(name, tuple(axes.split()), meaning, np.ascontiguousarray(values))


def _frozen(case: Case, stages: str) -> FrozenStages:
    return FrozenStages(CascadeConfig.from_dict({"stages": stages} | case.settings))


def _calibration(case: Case) -> Intermediates:
    config = _frozen(case, "orbit").config
    c = config.reservoir
    drawn = reservoir.recurrent_weights(config.dim, c.history_depth, c.seed)
    probe = reservoir.probe_field(config.dim, c.seed)
    scales, radii, steps = [], [], []

    def watched(recurrent: np.ndarray, line: np.ndarray) -> calibration.Iterates:
        scales.append(np.abs(recurrent).max() / np.abs(drawn).max())
        steps.append(0)
        counted, again = tee(calibration.power_iteration(recurrent, line))
        radii.append(calibration.estimate_radius(again)[0])
        for item in counted:
            steps[-1] += 1
            yield item

    calibration.calibrate(drawn, probe, c.spectral_radius, watched)
    yield _one("recurrent_weights", "vertex age neighbour", "W at scale 1", drawn)
    yield _one("probe", "vertex", "the draws of P, before they are divided by their length", probe)
    yield _one("scales", "estimate", "the scale of each estimate; the first is 1", scales)
    yield _one("estimate_steps", "estimate", "the pushes that each estimate made", steps)
    yield _one("radii", "estimate", "the result of each estimate", radii)


def _reservoir(case: Case) -> Intermediates:
    yield from _calibration(case)
    stage = _frozen(case, "orbit").reservoir(SPEC, np.asarray)
    yield _one("input_weights", "vertex neighbour", "U", stage.input_weights)
    yield _one("biases", "vertex", "b", stage.bias)


def _features(case: Case) -> Intermediates:
    frozen = _frozen(case, case.runs_as if case.runs_as in ("transit", "orbit") else "cascade")
    x = case.inputs["fields"]
    for name, result in frozen.trace(SPEC, x):
        if name == "transit":
            weights = frozen.exciter(SPEC, np.asarray).weights
            yield _one("exciter_weights", "vertex neighbour", "w", weights)
        if name == "orbit":
            yield from _reservoir(case)
            stage = frozen.reservoir(SPEC, np.asarray)
            yield _one("delay_line", "age vertex", "where every orbit starts", stage.delay_line)
            passes = list(reservoir.orbit_states(stage, x))
            yield _one("passes", "pass sample vertex", "the state after each pass", passes)
        if case.runs_as not in ("transit", "orbit"):
            name = {"interstage": "interstage_scale", "features": "readout_scale"}.get(name, name)
            yield _one(f"after_{name}", "sample vertex", f"the fields after {name}", result)
        x = result


def _layers(records: list[network.Record], samples: str) -> Intermediates:
    for i, (_, z, y) in enumerate(records):
        axes = "sample channel vertex"
        if z is not None:
            yield _one(f"layer_{i}_sums", axes, f"z of layers[{i}], with its bias, {samples}", z)
        yield _one(f"layer_{i}_outputs", axes, f"the output of layers[{i}], {samples}", y)


@dataclass(frozen=True)
class _Recorder(SpecBackend):
    """Notes what goes on inside the last prediction, and inside every step."""

    predicted: list[Intermediate] = field(default_factory=list, compare=False)
    first_step: list[Intermediate] = field(default_factory=list, compare=False)
    gradients: list[np.ndarray] = field(default_factory=list, compare=False)
    weights: list[np.ndarray] = field(default_factory=list, compare=False)

    def outputs(self, architecture: Architecture, p: Parameters, fields: np.ndarray) -> np.ndarray:
        outputs, records = network.forward(architecture, p, fields)
        self.predicted[:] = _layers(records, "in prediction")
        return outputs

    def train_step(
        self, architecture: Architecture, p: Parameters, moments: Moments, batch: Batch, step: Step
    ) -> None:
        outputs, records = network.forward(architecture, p, batch.fields, training=True)
        at_outputs = output_gradient(outputs, batch.targets, batch.task, batch.class_weights)
        at = network.backward(architecture, p, records, at_outputs)
        if not self.first_step:
            self.first_step.extend(_layers(records, "in the first batch"))
            meaning = "each sample's gradient at the outputs, in the first batch"
            own = at_outputs * len(outputs)
            self.first_step.append(_one("output_gradients", "sample output", meaning, own))
        self.gradients.append(_flat({key: at.get(key, np.zeros_like(w)) for key, w in p.items()}))
        super().train_step(architecture, p, moments, batch, step)
        self.weights.append(_flat(p))

    def steps(self) -> Intermediates:
        yield from self.first_step
        meaning = "the batch's mean gradient, before decay; 0 for a running statistic"
        yield _one("gradients", f"step {FLAT_WEIGHTS}", meaning, self.gradients)
        yield _one("step_weights", f"step {FLAT_WEIGHTS}", "the weights after it", self.weights)


def _flat(parameters: Parameters) -> np.ndarray:
    return np.concatenate([values.ravel() for values in parameters.values()])


def _forward(case: Case) -> Intermediates:
    recorder = _Recorder("spec", SPEC.kernels)
    ours.run(case, recorder)
    yield from recorder.predicted


def _step(case: Case) -> Intermediates:
    recorder = _Recorder("spec", SPEC.kernels)
    ours.run(case, recorder)
    yield from recorder.steps()


def _training(case: Case, fields: np.ndarray) -> Intermediates:
    recorder = _Recorder("spec", SPEC.kernels)
    readout = ours.readout({"input_channels": 1} | case.settings, recorder)
    yield _one("initial_weights", FLAT_WEIGHTS, "before training", readout.initialise().weights)
    c, history = readout.config, readout.fit(fields, case.inputs["targets"]).history
    trained, scored = epochs.holdout(len(fields), c.holdout_frac, c.seed, c.restore_best_epoch)
    yield _one("trained_on", "place", "the samples of the training set", trained)
    yield _one("scored_on", "place", "the samples of the scored set", scored)
    orders = [np.take(trained, epochs.epoch_order(e, len(trained))) for e in range(c.epochs)]
    yield _one("orders", "epoch place", "the samples, as each epoch takes them", orders)
    yield _one("rates", "epoch", "the learning rate", [one.learning_rate for one in history])
    yield from recorder.steps()
    yield _one("losses", "epoch", "the scored set's mean loss", [one.loss for one in history])
    if c.task == "classification":
        accuracies = [one.accuracy for one in history]
        yield _one("accuracies", "epoch", "the scored set's accuracy, from 0 to 1", accuracies)


def _end_to_end(case: Case) -> Intermediates:
    *_, features = frozen = list(_features(case))
    yield from frozen
    yield from _training(case, features.values)


SOURCES: dict[str, Callable[[Case], Intermediates]] = {
    "transit": _features,
    "radius": _calibration,
    "orbit": _features,
    "cascade": _features,
    "forward": _forward,
    "step": _step,
    "training": lambda case: _training(case, case.inputs["fields"]),
    "end_to_end": _end_to_end,
    "series": _reservoir,
    "score": _forward,
}
