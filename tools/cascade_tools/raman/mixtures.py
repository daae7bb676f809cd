"""Spectra of several materials, each corrected by a model that suits it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cascade_ref.data.rows import Progress

from .grid import checked
from .model import BaselineModel

MAX_MODELS = 12


@dataclass(frozen=True)
class Correction:
    """`material` indexes `models`. Where it is −1, no model suited, and the baseline is NaN."""

    baselines: np.ndarray
    material: np.ndarray
    models: list[BaselineModel]


def correct_all(
    axis: Any,
    spectra: Any,
    *,
    max_models: int = MAX_MODELS,
    progress: Progress | None = None,
    **options: Any,
) -> Correction:
    """Train for the commonest material, then for the commonest of what it refuses, and so on.

    `options` go to `BaselineModel.from_spectra`.
    """
    shape = np.shape(spectra)
    axis, spectra = checked(axis, spectra)
    baselines, material = np.full(spectra.shape, np.nan), np.full(len(spectra), -1)
    models: list[BaselineModel] = []
    while len(left := np.flatnonzero(material < 0)) and len(models) < max_models:
        rest = spectra[left] if models else spectra
        model = BaselineModel.from_spectra(axis, rest, progress=progress, **options)
        baselines[left], distances = model.assess(axis, rest, progress=progress)
        if (distances > 1).all():
            break
        material[left[distances <= 1]] = len(models)
        models.append(model)
    return Correction(baselines.reshape(shape), material.reshape(shape[:-1]), models)
