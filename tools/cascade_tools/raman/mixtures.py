"""Spectra of one material or several, each corrected by the model of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cascade_ref.backends import serial_blas
from cascade_ref.data import Progress

from .band_fit import Bands
from .faults import is_lost
from .grid import checked
from .model import BaselineModel
from .opinion import second_opinion
from .survey import SpectrumBatch, Survey


@dataclass(frozen=True)
class Correction:
    """The first two have the spectra's shape, and the next three a value for each spectrum."""

    baselines: np.ndarray
    faults: np.ndarray  # the Fault at each point, or 0
    distances: np.ndarray  # past 1, a spectrum is unlike the others of its material
    material: np.ndarray  # an index into `models`
    doubts: np.ndarray  # past 1, a second opinion finds much background left: look at it
    models: list[BaselineModel]


def correct_all(
    axis: Any,
    spectra: Any,
    *,
    bands: Bands = (),
    max_width: float | None = None,
    series: bool = False,
    progress: Progress | None = None,
) -> Correction:
    """Fit a model for each material, or one for all if they are a `series` of a few phases.

    The other options are those of `BaselineModel.from_spectra`.
    """
    shape = np.shape(spectra)
    axis, spectra = checked(axis, spectra)
    numbers = np.zeros(len(spectra), int) if series else np.arange(len(spectra))
    (done,) = correct_batches([SpectrumBatch(axis, spectra, numbers)], bands, max_width, progress)
    return Correction(
        done.baselines.reshape(shape),
        done.faults.reshape(shape),
        done.distances.reshape(shape[:-1]),
        done.material.reshape(shape[:-1]),
        done.doubts.reshape(shape[:-1]),
        done.models,
    )


@serial_blas()
def correct_batches(
    batches: Sequence[SpectrumBatch],
    bands: Bands,
    max_width: float | None,
    progress: Progress | None,
) -> list[Correction]:
    """Of batches that cover about one range. They share their list of models."""
    survey, models = Survey.of(batches, max_width), list[BaselineModel]()
    for label in range(count := survey.labels.max() + 1):
        if progress:
            progress(label, count)
        models.append(BaselineModel(survey.grid, *survey.fit(label, bands)))
    ends = np.cumsum([len(batch.spectra) for batch in batches])[:-1]
    results = []
    for batch, ranks in zip(batches, np.split(survey.ranks, ends), strict=True):
        labels = survey.labels[ranks]
        baselines, faults = np.empty(batch.spectra.shape), np.empty(batch.spectra.shape, np.uint8)
        distances = np.empty(len(labels))
        for label in np.unique(labels):
            own = labels == label
            found = models[label].examine(batch.axis, batch.spectra[own])
            baselines[own], distances[own], faults[own] = found
        distances[survey.strays[ranks] & ~is_lost(faults).all(axis=1)] = np.inf
        _, doubts = second_opinion(batch.axis, batch.spectra, baselines, faults, survey.max_width)
        results.append(Correction(baselines, faults, distances, labels, doubts, models))
    if progress:
        progress(count, count)
    return results
