"""SeriesClassifier beside MiniRocket, on the sets that aeon ships. It was tuned on none of them."""

from functools import partial
from typing import Any

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from aeon.datasets import load_classification

from cascade_ref.backends import cores
from cascade_ref.series import SeriesClassifier

from ..report import StudyReport
from .shared import Options, report, timed

SETS = (
    "GunPoint",
    "BasicMotions",
    "ACSF1",
    "ArrowHead",
    "ItalyPowerDemand",
    "JapaneseVowels",
    "OSULeaf",
    "PickupGestureWiimoteZ",
    "UnitTest",
)
SEEDS = 3  # of MiniRocket, whose mean accuracy and least time are taken


def _accuracy(model: Any, train: tuple[Any, Any], test: tuple[Any, Any]) -> float:
    return float(model.fit(*train).score(*test))


def run(options: Options, quick: bool) -> StudyReport:
    results, jobs = {}, options["threads"] or cores()
    for name in SETS[:1] if quick else SETS:
        # MiniRocket takes only cases of one length, so both get aeon's padded ones.
        data = [
            load_classification(name, part, load_equal_length=True) for part in ("train", "test")
        ]
        ours = [timed(partial(_accuracy, SeriesClassifier(**options), *data)) for _ in range(SEEDS)]
        peers = (MiniRocketClassifier(random_state=seed, n_jobs=jobs) for seed in range(SEEDS))
        theirs = [timed(partial(_accuracy, peer, *data)) for peer in peers]
        results[name] = {
            "SeriesClassifier": ours[0][0],
            "MiniRocket": float(np.mean([accuracy for accuracy, _ in theirs])),
            "our seconds": min(seconds for _, seconds in ours),
            "its seconds": min(seconds for _, seconds in theirs),
        }
    columns = next(iter(results.values()))
    means = {f"mean_{c}": float(np.mean([row[c] for row in results.values()])) for c in columns}
    return report("Classes: accuracy", results, ("SeriesClassifier", "MiniRocket"), **means)
