"""Whether spectra are like those that a Cascade was trained on."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from cascade_ref.base import Axes, Positive

from .coding import scaled, trend_and_scale
from .grid import pooled
from .noise import noise_level

CELLS = 512
LIMIT = 2.0  # a typical training spectrum is at a distance of about 1
FLOOR = 2e-3  # differences under this share of a spectrum's RMS are allowed, however low the noise
ROOM = 1.6  # the limit, over the median distance of the training spectra


def _cells(t: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    trend, scale = trend_and_scale(t, rows)
    return pooled(scaled(rows - trend, scale), CELLS), scale


@dataclass(frozen=True)
class Likeness:
    """The principal axes of the training spectra, and the variance along each."""

    axes: Annotated[np.ndarray, Axes("cells", "cells")]
    variances: Annotated[np.ndarray, Axes("cells")]
    limit: Positive

    def check(self) -> None:
        if self.variances.min() < 0:
            raise ValueError("its variances are negative")

    @classmethod
    def of(cls, t: np.ndarray, training: np.ndarray) -> Self:
        cells, _ = _cells(t, training)
        variances, axes = np.linalg.eigh(cells.T @ cells / len(cells))
        likeness = cls(axes.astype(np.float32), np.maximum(variances, 0), LIMIT)
        typical = float(np.median(likeness.distances(t, training)))
        return replace(likeness, limit=max(LIMIT, ROOM * typical))

    def distances(
        self, t: np.ndarray, rows: np.ndarray, source: np.ndarray | None = None
    ) -> np.ndarray:
        """The Mahalanobis distance per cell, allowing each spectrum its own noise.

        Interpolation hides noise, so interpolated rows come with their `source`, in axis order.
        """
        cells, scale = _cells(t, rows)
        noise = noise_level(cells)[:, None]
        if source is not None:
            kept = np.sqrt(min(1, cells.shape[1] / source.shape[1]))
            noise = np.maximum(noise, scaled(kept * noise_level(source)[:, None], scale))
        allowed = self.variances + noise**2 + FLOOR**2
        return np.sqrt(np.mean(np.square(cells.astype(np.float32) @ self.axes) / allowed, axis=1))
