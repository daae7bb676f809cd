"""Next-step prediction of a sine from a bank of leaky units, on the readout alone."""

import argparse
from typing import Any

import numpy as np

from cascade_ref import Conv, Readout, ReadoutConfig
from cascade_ref.spec.random import float_draws
from cascade_ref.spec.twister import MT32, first_words

from ..console import epoch_bar, text_table
from ..plots import log_y
from .report import StudyReport, add_study_options

DIM, WARM_UP, TRAIN, TEST, FREQUENCY = 10, 200, 4096, 1024, np.float32(0.1)
CONFIG = ReadoutConfig(
    task="regression",
    num_outputs=1,
    layers=(Conv(16, "relu"), Conv(16, "tanh")),
    epochs=50,
    batch_size=32,
    lr_max=0.002,
    lr_min_frac=0.1,
)
add_arguments = add_study_options


def generate() -> tuple[np.ndarray, np.ndarray]:
    """States and next values. Each vertex follows tanh(weight · sine + bias) at its own rate."""
    unit = float_draws(first_words(MT32, 77, 3 << DIM), 0, 1).reshape(-1, 3)
    low, span = np.array([[0.05, -1, -0.5], [0.4, 2, 1]], np.float32)
    leak, weight, bias = (unit * span + low).T
    sine = np.sin(FREQUENCY * np.arange(WARM_UP + TRAIN + TEST + 1, dtype=np.float32))
    states, state = np.tanh(sine[:-1, None] * weight + bias), np.float32(0)
    for t, drive in enumerate(states):
        states[t] = state = (1 - leak) * state + leak * drive
    return states[WARM_UP:], sine[WARM_UP + 1 :]


def run(args: argparse.Namespace) -> StudyReport:
    states, values = generate()
    targets = (values - values[:TRAIN].mean())[:, None]
    train, test = (states[:TRAIN], targets[:TRAIN]), (states[TRAIN:], targets[TRAIN:])
    config = CONFIG.replace(epochs=1) if args.quick else CONFIG
    options: dict[str, Any] = {"dim": DIM, "backend": args.backend, "threads": args.threads}

    def error(model: Readout) -> float:
        return float(np.square(model.predict(test[0]) - test[1], dtype=np.float64).mean())

    readout = Readout(config, **options).initialise()
    errors = {"untrained": error(readout)}
    with epoch_bar("training", config.epochs) as callback:
        # As published, the test set also picks the best epoch, so the last is reported too.
        history = readout.fit(*train, validation=test, callback=callback).history
    errors |= {"first epoch": history[0].loss, "last epoch": history[-1].loss}
    errors["best epoch"] = error(readout)
    errors["ridge instead"] = error(Readout(ReadoutConfig(method="ridge"), **options).fit(*train))
    curve = [errors["untrained"], *(epoch.loss for epoch in history)]

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        axes.plot(curve, marker=".")
        log_y(axes)
        axes.set(xlabel="epoch", ylabel="test MSE", title="Next step of a sine")

    text = text_table(["", "test MSE"], [[name, f"{e:.5g}"] for name, e in errors.items()])
    results = {"test_mse": errors, "best_epoch": readout.best_epoch, "curve": curve}
    return StudyReport(text, results, draw, args.quick or errors["best epoch"] < 1e-6)
