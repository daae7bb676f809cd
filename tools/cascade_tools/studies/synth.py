"""The synthetic gate: six classes of fields at dim 7, on the synth preset."""

import argparse
from typing import Any

import numpy as np

from cascade_ref import Cascade, presets

from ..console import epoch_bar, text_table
from ..plots import log_y
from .report import StudyReport, add_study_options

CLASSES, GATE = 6, 0.70
add_arguments = add_study_options


def generate(per_class: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Fields and labels. A class has two tones in the low half and signed peaks in the high."""
    half = presets.SYNTH.N // 2
    design, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    labels = np.repeat(np.arange(CLASSES), per_class)
    cycles = np.stack([2 + labels, 9 + 2 * labels], axis=1)[:, :, None]
    phases = rng.normal(0, 0.8, cycles.shape)
    tones = np.sin(2 * np.pi * cycles * np.arange(half) / half + phases)
    low = (rng.uniform(0.15, 0.45, cycles.shape) * tones).sum(axis=1)
    peaks = design.choice([-1.0, 0.0, 1.0], (CLASSES, half), p=[0.04, 0.92, 0.04])
    high = peaks[labels] * rng.uniform(0, 1, (len(labels), half))
    fields = np.hstack([low, high]) + rng.normal(0, 0.35, (len(labels), 2 * half))
    return np.clip(fields, -1, 1).astype(np.float32), labels


def run(args: argparse.Namespace) -> StudyReport:
    train, test = generate(64, seed=0), generate(32, seed=1)
    config = presets.SYNTH.replace(readout={"epochs": 60} if args.quick else {})
    models = {}
    for arm in ("cascade", "bypass"):
        model = Cascade(config.replace(stages=arm), backend=args.backend, threads=args.threads)
        with epoch_bar(arm, config.readout.epochs) as callback:
            models[arm] = model.fit(*train, callback=callback)
    scores = {arm: {"train": m.score(*train), "test": m.score(*test)} for arm, m in models.items()}
    probe, passed = models["cascade"].probe(train[0]), scores["cascade"]["test"] >= GATE
    rows = [[arm, f"{s['train']:.3f}", f"{s['test']:.3f}"] for arm, s in scores.items()]
    table = text_table(["accuracy", "training", "held out"], rows)

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        for arm, model in models.items():
            axes.plot(*np.transpose([(e.number, e.loss) for e in model.history]), label=arm)
        log_y(axes)
        axes.set(xlabel="epoch", ylabel="training cross-entropy", title="Six synthetic classes")
        axes.legend()

    text = (
        f"{probe}\n\n{table}\nthe gate is {GATE:.2f} held out: {'passed' if passed else 'FAILED'}"
    )
    return StudyReport(text, {"accuracy": scores, "stages": probe.to_dict()}, draw, passed)
