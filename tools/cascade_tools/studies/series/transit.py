"""Whether a transit in front of each step helps a reservoir with many input channels."""

from collections.abc import Iterator
from itertools import islice, product

import aeon.datasets
import numpy as np
from reservoirpy import datasets

from cascade_ref import Cascade, CascadeConfig, ExciterConfig, ReservoirConfig
from cascade_ref.series import SeriesRegressor

from ..report import StudyReport
from .dynamics import STEPS, ahead
from .shared import Options, geometric_mean, report, tuned_ridge

DIM = 9
SETTINGS = list(product((0.03, 0.1, 0.3, 1), (0.4, 0.9)))  # the drive's size, and the radius
TRANSIT_GAINS = 0.1, 1.0


def tasks() -> Iterator[tuple[str, tuple[np.ndarray, np.ndarray]]]:
    yield "Lorenz-96, 36 channels +5", ahead(datasets.lorenz96(STEPS + 5, warmup=500, h=0.05), 5)
    flame = datasets.kuramoto_sivashinsky(STEPS + 20, warmup=500)
    yield "Kuramoto-Sivashinsky, 128 +20", ahead(flame, 20)
    yield "gait, 9 +4", ahead(aeon.datasets.load_daphnet_s06r02e0()[0][-STEPS:], 4)


def _features(options: Options, z: np.ndarray, drives: list[np.ndarray]) -> Iterator[np.ndarray]:
    for drive, (size, radius) in product(drives, SETTINGS):
        gain = size / float(drive.std())
        reservoir = ReservoirConfig(input_scaling=gain, spectral_radius=radius, bias_scaling=1)
        model = SeriesRegressor(CascadeConfig(dim=DIM, reservoir=reservoir), **options)
        yield np.hstack([model.states(drive), z])


def _transit(options: Options, fields: np.ndarray, gain: float) -> np.ndarray:
    config = CascadeConfig(dim=DIM, stages="transit", exciter=ExciterConfig(input_scaling=gain))
    return Cascade(config, **options).transform(fields)


def run(options: Options, quick: bool) -> StudyReport:
    results = {}
    for name, (u, y) in islice(tasks(), 1 if quick else None):
        cut = len(u) * 4 // 5
        z = (u - u[:cut].mean(axis=0)) / u[:cut].std(axis=0)
        fields = z[:, np.random.default_rng(0).permutation(1 << DIM) % z.shape[1]]
        transits = [_transit(options, fields, gain) for gain in TRANSIT_GAINS]
        results[name] = {
            "reservoir alone": tuned_ridge(_features(options, z, [fields]), y, cut),
            "transit first": tuned_ridge(_features(options, z, transits), y, cut),
        }
    ratio = geometric_mean(
        row["transit first"] / row["reservoir alone"] for row in results.values()
    )
    drawn = "reservoir alone", "transit first"
    return report("Wide inputs: NRMSE", results, drawn, ratio_with_a_transit=ratio)
