"""Forecaster on all the hourly and weekly series of the M4 competition, scored by its rules.

`--data` has Hourly-train.csv, Hourly-test.csv and the weekly pair, from Mcompetitions/M4-methods.
They played no part in tuning.
"""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from cascade_ref.series import Forecaster

from ..report import StudyReport
from .shared import Options, report

# Each set's step, and the lag of the naive forecast that scales its errors.
SETS = {"Hourly": ("h", 24), "Weekly": ("W", 1)}
LEVEL = 0.95


def _series(path: Path) -> list[np.ndarray]:
    with path.open(newline="") as file:
        _, *rows = csv.reader(file)
    return [np.array([float(cell) for cell in row[1:] if cell]) for row in rows]


def _scores(options: Options, past: np.ndarray, truth: np.ndarray, name: str) -> list[float]:
    """The dates tell the step, as the competition did. They are not the series' own."""
    step, lag = SETS[name]
    dated = pd.Series(past, pd.date_range("1970", periods=len(past), freq=step))
    model = Forecaster(len(truth), **options).fit(dated)
    forecast, lower, upper = np.array([model.predict(), *model.predict_interval(LEVEL)])
    errors, unit = np.abs(forecast - truth), np.abs(past[lag:] - past[:-lag]).mean()
    outside = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    return [
        200 * np.mean(errors / (np.abs(forecast) + np.abs(truth))),
        errors.mean() / unit,
        np.mean(upper - lower + 2 / (1 - LEVEL) * outside) / unit,
        np.mean(outside == 0),
    ]


def run(options: Options, quick: bool, folder: Path) -> StudyReport:
    results = {}
    for name in SETS:
        pairs = zip(*(_series(folder / f"{name}-{p}.csv") for p in ("train", "test")), strict=True)
        scores = [_scores(options, x, y, name) for x, y in list(pairs)[: 3 if quick else None]]
        names = "sMAPE", "MASE", "MSIS", "95% coverage"
        results[name] = dict(zip(names, np.mean(scores, axis=0).tolist(), strict=True))
    mase = {f"{name}_MASE": row["MASE"] for name, row in results.items()}
    return report("M4", results, ("sMAPE", "MASE", "MSIS"), **mase)
