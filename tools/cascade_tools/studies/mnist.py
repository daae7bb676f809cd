"""MNIST under white noise: train on clean digits, then test with noise on every vertex."""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np

from cascade_ref import Cascade, CascadeConfig, pack_images, presets

from ..console import epoch_bar, positive, progress_bar, text_table
from ..idx import read_mnist
from .report import StudyReport, add_study_options

SIGMAS = [round(0.1 * i, 1) for i in range(11)]
# Bypass and transit are as published. Reversed takes the transit arm's input scaling, since the
# preset's 0.1 is meant for a transit whose output is amplified afterwards.
ARMS: dict[str, dict[str, Any]] = {
    "cascade": {},
    "bypass": {"readout": {"epochs": 20}},
    "transit": {"exciter": {"input_scaling": 1.0}, "readout": {"epochs": 100}},
    "orbit": {},
    "reversed": {"exciter": {"input_scaling": 1.0}},
    # A control with no stages, whose features are as small as the cascade's.
    "scaled": {"stages": "bypass", "readout_scale": 0.01},
}
Split = tuple[np.ndarray, np.ndarray]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="the folder of the four IDX files")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS), metavar="ARM",
                        help=f"any of {', '.join(ARMS)} (default: all)")  # fmt: skip
    parser.add_argument(
        "--seeds", type=positive, default=1, help="repeats; the first is as published"
    )
    add_study_options(parser)


def config_for(arm: str, repeat: int, quick: bool) -> CascadeConfig:
    """Each repeat after the first redraws every stage."""
    c = presets.MNIST.replace(**{"stages": arm, **ARMS[arm]})
    return c.replace(
        ic_seed=c.ic_seed + repeat,
        exciter={"seed": c.exciter.seed + repeat},
        reservoir={"seed": c.reservoir.seed + repeat},
        readout={"seed": c.readout.seed + repeat, "epochs": 2 if quick else c.readout.epochs},
    )


def load_split(folder: Path, part: str, limit: int | None) -> Split:
    images, labels = read_mnist(folder, part)
    return pack_images(images[:limit], presets.MNIST.dim, "pad_low_center"), labels[:limit]


def _trial(
    args: argparse.Namespace, arm: str, repeat: int, train: Split, test: Split
) -> list[float]:
    """Accuracy at each σ. Within a repeat, all arms see the same noise."""
    config, start = config_for(arm, repeat, args.quick), time.perf_counter()
    model = Cascade(config, backend=args.backend, threads=args.threads)
    with progress_bar(arm) as progress, epoch_bar(arm, config.readout.epochs) as callback:
        model.fit(*train, progress=progress, callback=callback)
    clean, seconds = model.score(*test), time.perf_counter() - start
    print(f"{arm}, seed {repeat + 1}: clean accuracy {clean:.4f} in {seconds:.0f} s", flush=True)
    noise = np.random.default_rng(repeat).standard_normal(test[0].shape, np.float32)
    return [clean, *(model.score(test[0] + sigma * noise, test[1]) for sigma in SIGMAS[1:])]


def mean_cell(runs: np.ndarray) -> str:
    return f"{runs.mean():.3f}" + (f" ± {runs.std(ddof=1):.3f}" if len(runs) > 1 else "")


def run(args: argparse.Namespace) -> StudyReport:
    train = load_split(args.folder, "train", 2000 if args.quick else None)
    test = load_split(args.folder, "t10k", 300 if args.quick else None)
    scores = {
        arm: np.array([_trial(args, arm, repeat, train, test) for repeat in range(args.seeds)])
        for arm in args.arms
    }

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        for arm, runs in scores.items():
            axes.plot(SIGMAS, runs.mean(axis=0), marker=".", label=arm)
            axes.fill_between(SIGMAS, runs.min(axis=0), runs.max(axis=0), alpha=0.15)
        spread = f": mean and range of {args.seeds} seeds" * (args.seeds > 1)
        axes.set(xlabel="noise σ", ylabel="test accuracy", title=f"MNIST under white noise{spread}")
        axes.legend()

    rows = [[s, *(mean_cell(runs[:, i]) for runs in scores.values())] for i, s in enumerate(SIGMAS)]
    results = {"sigma": SIGMAS, "accuracy": {arm: runs.tolist() for arm, runs in scores.items()}}
    return StudyReport(text_table(["sigma", *scores], rows), results, draw)
