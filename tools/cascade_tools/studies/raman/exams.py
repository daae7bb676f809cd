"""The band fit, which sees no labels, beside classical methods tuned with the truth in hand."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...raman import BaselineModel
from ...raman.labelled import Labelled
from ...raman.opinion import Peer
from ...raman.synthetic import FAMILIES, SHAPES, Substance, random_substance, rmse
from .peers import best_peer

SPECTRA, FRESH, ALONE = 32, 100, 2  # for each material: to train on, to test on, and singly
TAUGHT = 1000  # further spectra, which the band fit labels for a Cascade
TRIALS = ("background", "background and bands")
Result = dict[str, Any]


def cases(first_seed: int) -> Iterator[tuple[str, str, int]]:
    """Every band shape with every background family, each on a material of its own."""
    for seed, (shape, family) in enumerate(itertools.product(SHAPES, FAMILIES), first_seed):
        yield shape, family, seed


def tuned_peer(sample: Labelled, methods: tuple[str, ...] | None = None) -> tuple[Peer, float]:
    def error(peer: Peer, rows: slice) -> float:
        return rmse(peer.baselines(sample.axis, sample.spectra[rows]), sample.baselines[rows])

    return best_peer(len(sample.axis), error, methods)


def taught(teacher: BaselineModel, sample: Labelled, **options: Any) -> BaselineModel:
    """A Cascade trained on the teacher's baselines of these spectra. It sees no true one."""
    labels = teacher.assess(sample.axis, sample.spectra, force=True)[0]
    return BaselineModel.from_labelled(sample.axis, sample.spectra, labels, **options)


def generated(shape: str, family: str, seed: int, **options: Any) -> Result:
    substance = random_substance(shape, seed)
    sample = substance.measure(family, SPECTRA, seed)
    axis, spectra, truth = sample.axis, sample.spectra, sample.baselines
    model = BaselineModel.from_spectra(axis, spectra)
    pupil = taught(model, substance.measure(family, TAUGHT, seed + 2**33), **options)
    peer, peer_error = tuned_peer(sample)
    alone = np.array([_own_baseline(axis, spectrum) for spectrum in spectra[:ALONE]])
    return {
        "shape": shape,
        "family": family,
        "band fit": rmse(model.assess(axis, spectra, force=True)[0], truth),
        "cascade": rmse(pupil.assess(axis, spectra, force=True)[0], truth),
        "peer": peer_error,
        "peer_setting": str(peer),
        "alone": rmse(alone, truth[:ALONE]),
        "peer_alone": rmse(peer.baselines(axis, spectra[:ALONE]), truth[:ALONE]),
        "shown": {"the training spectra": _verdicts(model, sample)}
        | {name: _verdicts(model, new) for name, new in _new_spectra(substance, family, seed)},
    }


def _own_baseline(axis: np.ndarray, spectrum: np.ndarray) -> np.ndarray:
    model = BaselineModel.from_spectra(axis, spectrum)
    return model.assess(axis, spectrum, force=True)[0]


def _new_spectra(substance: Substance, family: str, seed: int) -> Iterator[tuple[str, Labelled]]:
    axis, bands, families = substance.axis, substance.bands, list(FAMILIES)
    rng, seed = np.random.default_rng([3, seed]), seed + 2**32
    other_family = rng.choice([name for name in families if name != family])
    yield "same material", substance.measure(family, FRESH, seed)
    yield "same material, other backgrounds", substance.measure(other_family, FRESH, seed)
    extra = [rng.uniform(axis[0], axis[-1]), *np.median(bands[:, 1:], axis=0)]
    tainted = replace(substance, bands=np.vstack([bands, extra]))
    yield "one more band", tainted.measure(family, FRESH, seed)
    other = random_substance(substance.shape, seed).bands
    other[:, 0] = rng.uniform(axis[0], axis[-1], len(other))
    yield "other material", replace(substance, bands=other).measure(family, FRESH, seed)


def _verdicts(model: BaselineModel, sample: Labelled) -> Result:
    """How many spectra are refused, and the summed squared RMSE of the others."""
    found, distances = model.assess(sample.axis, sample.spectra)
    errors = np.square(found - sample.baselines).mean(axis=1)[distances <= 1]
    return {"count": len(found), "refused": len(found) - len(errors), "error": float(errors.sum())}


def measured(axis: np.ndarray, spectrum: np.ndarray, seed: int) -> Result:
    """Add a known background to a real spectrum, and see how well the baseline follows.

    Its own baseline is unknown, so this scores baseline(spectrum + added) − baseline(spectrum)
    against the background, in percent of its range. A baseline that followed everything would be
    perfect at that, so the second trial adds three bands as well, which it must not follow.
    """
    rng, t = np.random.default_rng([4, seed]), (axis - axis.min()) / np.ptp(axis)
    height = float(np.ptp(np.quantile(spectrum, [0.01, 0.99]))) or 1.0
    curve = list(FAMILIES.values())[seed % len(FAMILIES)](t, rng)
    added = height * (curve - curve.min()) / np.ptp(curve)
    centres, half_widths = rng.uniform((0.15, 0.003), (0.9, 0.012), (3, 2)).T
    bands = 0.5 * height * SHAPES["voigt"]((t[:, None] - centres) / half_widths).sum(axis=1)
    spectra = spectrum + np.array([0 * added, added, added + bands])
    ours = np.array([_own_baseline(axis, row) for row in spectra])
    theirs: dict[str, np.ndarray] = {}

    def error(baselines: np.ndarray, trial: int) -> float:
        return 100 * rmse(baselines[trial] - baselines[0], added) / height

    def peer_error(trial: int, peer: Peer, _: slice = slice(None)) -> float:
        if str(peer) not in theirs:
            theirs[str(peer)] = peer.baselines(axis, spectra)
        return error(theirs[str(peer)], trial)

    usual, results = Peer("arpls", {"lam": 1e5 * (len(axis) / 1000) ** 4}), {}
    for trial, name in enumerate(TRIALS, 1):
        peer, best = best_peer(len(axis), partial(peer_error, trial))
        scores = {"band fit": error(ours, trial), "arpls": peer_error(trial, usual), "peer": best}
        results[name] = scores | {"peer_setting": str(peer)}
    return results
