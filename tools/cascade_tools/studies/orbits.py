"""The white paper's open questions on MNIST: other schedules, fewer passes, and older slices.

No setting gives these. Each is an orbit of its own, built from the spec's pieces as
docs/changing-the-method.md shows.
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
from cascade_ref.spec import reservoir
from cascade_ref.spec.cube import translate

from ..console import positive, text_table
from .mnist import Split, config_for, load_split, mean_cell
from .report import StudyReport, add_study_options

TRAINED, TESTED, QUICK = 6000, 3000, 40  # digits
NOISE = 0.5  # the deviation, on every vertex, for the second score
FEWER_PASSES = (1, 2, 4, 12)
SHARD = 8  # fields at a time, so that the spec's gathers stay in cache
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


def delay_lines(stage: reservoir.Reservoir, masks: np.ndarray, drives: np.ndarray) -> np.ndarray:
    """(samples, stops, H, N): the delay line after each of FEWER_PASSES, and after the last."""
    line, kept = np.broadcast_to(stage.delay_line, (len(drives), *stage.delay_line.shape)), []
    for done, mask in enumerate(masks.tolist(), 1):
        line = reservoir.step(stage, line, translate(drives, mask))
        if done in FEWER_PASSES or done == len(masks):
            kept.append(line)
    return np.stack(kept, axis=1)


def _variants(schedule: str, lines: np.ndarray) -> dict[str, np.ndarray]:
    """The (samples, slices, N) features of each row of the table."""
    found = {schedule: lines[:, -1, :1]}
    if schedule == PUBLISHED:
        found |= {f"T = {passes}": lines[:, k, :1] for k, passes in enumerate(FEWER_PASSES)}
        found |= {"the older slice": lines[:, -1, 1:], "both slices": lines[:, -1]}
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
    stage, scores = Cascade(config, backend=backend).as_function(np).stages.reservoir, {}
    assert stage is not None
    for schedule, make in SCHEDULES.items():
        orbit = partial(delay_lines, stage, make(np.arange(config.T), config.N, rng))
        shards = [drives[part] for part in slices(len(drives), SHARD)]
        lines = np.concatenate(backend.scheduler.map(orbit, shards))
        for name, x in _variants(schedule, lines).items():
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
