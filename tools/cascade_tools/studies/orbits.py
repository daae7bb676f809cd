"""The white paper's open questions on MNIST: other schedules, fewer passes, and older slices.

No setting gives these. Each is an orbit of its own, as in docs/changing-the-method.md. That orbit
is the spec's run through time over the registered drives, so here a backend's `run` does its steps.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cascade_ref import Cascade, CascadeConfig, Readout, ReadoutConfig
from cascade_ref.backends import get_backend, slices
from cascade_ref.series import Runner
from cascade_ref.spec.arrays import Array
from cascade_ref.spec.cube import translate

from ..console import positive, text_table
from .mnist import Split, config_for, load_split, mean_cell
from .report import StudyReport, add_study_options

TRAINED, TESTED, QUICK = 20_000, 10_000, 40  # digits
NOISE = 0.5  # the deviation, on every vertex, for the second score
FEWER_PASSES = (1, 2, 4, 12)
SHARD = 16  # fields at a time, so that their drives stay in cache
PUBLISHED = "as published"

# The mask that each pass XORs the vertices with, given the passes' numbers, N and a generator.
SCHEDULES: dict[str, Callable[[np.ndarray, int, np.random.Generator], np.ndarray]] = {
    PUBLISHED: lambda c, N, rng: c % N,
    "Gray code": lambda c, N, rng: (c ^ (c >> 1)) % N,
    "random masks": lambda c, N, rng: rng.integers(N, size=len(c)),
    "no registration": lambda c, N, rng: 0 * c,
}
# The preset's stages are all but linear, so they are also tried at gains where the orbit bends.
SETUPS: dict[str, dict[str, Any]] = {
    "preset": {},
    "curved": {
        "exciter": {"input_scaling": 1.0},
        "interstage_scale": 10.0,
        "readout": ReadoutConfig(method="ridge"),
    },
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="the folder of MNIST's four IDX files")
    parser.add_argument("--seeds", type=positive, default=1, help="repeats, with new weights")
    add_study_options(parser)


def orbit_states(runner: Runner, start: Array, masks: np.ndarray, drives: np.ndarray) -> np.ndarray:
    """(samples, 6, N): the states after each of FEWER_PASSES, and after the last two passes."""
    registered = np.stack([translate(drives, mask) for mask in masks.tolist()])
    states, _ = runner.drive(registered, runner.backend.memory.join([start] * len(drives)))
    return states[[*(passes - 1 for passes in FEWER_PASSES), -1, -2]].swapaxes(0, 1)


def _variants(schedule: str, states: np.ndarray) -> dict[str, np.ndarray]:
    """The (samples, slices, N) features of each row of the table."""
    found = {schedule: states[:, -2:-1]}
    if schedule == PUBLISHED:
        found |= {f"T = {T}": states[:, k : k + 1] for k, T in enumerate(FEWER_PASSES)}
        found |= {"the older slice": states[:, -1:], "both slices": states[:, -2:]}
    return found


def _trial(
    args: argparse.Namespace, config: CascadeConfig, repeat: int, train: Split, test: Split
) -> dict[str, list[float]]:
    """Each variant's accuracy, clean and under noise."""
    backend, rng = get_backend(args.backend, args.threads), np.random.default_rng(repeat)
    count, make_readout = len(train[1]), partial(Readout, config.readout, backend=backend)
    noisy = test[0] + NOISE * rng.standard_normal(test[0].shape, np.float32)
    transit = config.replace(stages="transit", readout_scale=config.interstage_scale)
    drives = Cascade(transit, backend=backend).transform(np.concatenate([train[0], test[0], noisy]))
    stages, scores = Cascade(config, backend=backend).stages, {}
    runner = Runner(backend, stages)
    start = runner.resume(stages.reservoir(backend, np.asarray).delay_line)
    for schedule, make in SCHEDULES.items():
        orbit = partial(orbit_states, runner, start, make(np.arange(config.T), config.N, rng))
        shards = [drives[part] for part in slices(len(drives), SHARD)]
        states = np.concatenate(backend.scheduler.map(orbit, shards))
        for name, x in _variants(schedule, states).items():
            readout = make_readout(dim=config.dim, input_channels=x.shape[1])
            readout.fit(x[:count], train[1])
            scores[name] = [readout.score(half, test[1]) for half in np.split(x[count:], 2)]
    return scores


def run(args: argparse.Namespace) -> StudyReport:
    train = load_split(args.folder, "train", QUICK if args.quick else TRAINED)
    test = load_split(args.folder, "t10k", QUICK if args.quick else TESTED)
    runs: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for repeat in range(args.seeds):
        for setup, changes in SETUPS.items():
            config = config_for("cascade", repeat, args.quick).replace(**changes)
            for name, (clean, noisy) in _trial(args, config, repeat, train, test).items():
                runs[name][setup].append(clean)
                runs[name][f"{setup}, σ = {NOISE}"].append(noisy)
            print(f"{setup}, seed {repeat + 1}: {runs[PUBLISHED][setup][-1]:.3f}", flush=True)
    columns = list(runs[PUBLISHED])

    def draw(figure: Any) -> None:
        for axes, column in zip(figure.subplots(1, 4, sharey=True), columns, strict=True):
            for name, scores in runs.items():
                axes.plot(scores[column], [name] * args.seeds, "o", color="C0", alpha=0.6)
            axes.axvline(np.mean(runs[PUBLISHED][column]), color="0.6", linewidth=0.8)
            axes.set(title=column, xlabel="test accuracy")
        axes.invert_yaxis()

    rows = [[name, *(mean_cell(np.array(s[c])) for c in columns)] for name, s in runs.items()]
    return StudyReport(text_table(["", *columns], rows), {"accuracy": runs}, draw, size=(10, 3.6))
