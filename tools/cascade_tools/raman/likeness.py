"""Whether spectra are of one material: with each other, and with a model's training set."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import ndimage

from .coding import scaled, trend_and_scale
from .grid import apply, noise_level, pooling

CELLS = 512
LIMIT = 2.0  # a typical training spectrum is at a distance of about 1
FLOOR = 2e-3  # differences under this share of a spectrum's RMS are allowed, however low the noise
KIN = 0.5  # the correlation of two spectra's bands, below which they are different materials


def _cells(t: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    trend, scale = trend_and_scale(t, rows)
    return apply(pooling(len(t), CELLS), scaled(rows - trend, scale)), scale


@dataclass(frozen=True)
class Likeness:
    """The principal axes of the training spectra, and the variance along each."""

    axes: np.ndarray  # (cells, cells)
    variances: np.ndarray
    limit: float

    @classmethod
    def of(cls, t: np.ndarray, training: np.ndarray, real: np.ndarray) -> Self:
        """The limit leaves room for what the typical `real` spectrum has and `training` lacks."""
        cells, _ = _cells(t, training)
        variances, axes = np.linalg.eigh(cells.T @ cells / len(cells))
        likeness = cls(axes.astype(np.float32), np.maximum(variances, 0), LIMIT)
        typical = float(np.median(likeness.distances(t, real)))
        return replace(likeness, limit=max(LIMIT, 1.6 * typical))

    def distances(
        self, t: np.ndarray, rows: np.ndarray, source: np.ndarray | None = None
    ) -> np.ndarray:
        """The Mahalanobis distance per cell, allowing each spectrum its own noise.

        Interpolation hides noise, so interpolated rows come with their `source`, in axis order.
        """
        cells, scale = _cells(t, rows)
        noise = noise_level(cells)[:, None]
        if source is not None:
            pooled = np.sqrt(min(1, cells.shape[1] / source.shape[1]))
            noise = np.maximum(noise, scaled(pooled * noise_level(source)[:, None], scale))
        allowed = self.variances + noise**2 + FLOOR**2
        return np.sqrt(np.mean(np.square(cells.astype(np.float32) @ self.axes) / allowed, axis=1))


def _detail(rows: np.ndarray) -> np.ndarray:
    """Without the background and the finest noise."""
    blurred = [ndimage.gaussian_filter1d(rows, width, mode="nearest") for width in (1, 5)]
    return blurred[0] - blurred[1]


def commonest_material(t: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The largest set of rows that share their bands, each scaled to a like strength.

    Rows too noisy to tell apart count as alike.
    """
    cells = apply(pooling(len(t), CELLS), rows - trend_and_scale(t, rows)[0])
    detail, noise = _detail(cells), noise_level(cells)[:, None]
    strength = np.sqrt(np.mean(detail**2, axis=1, keepdims=True))
    # In units of the noise, which `_detail` scales by 0.43; compressed, so no one line decides.
    detail = 5 * np.arcsinh(scaled(detail, 5 * np.maximum(0.43 * noise, 0.01 * strength)))
    products, count = detail @ detail.T, detail.shape[1]
    energy = np.maximum(products.diagonal() - count, 0)
    doubt = 5 * np.sqrt(count + energy + energy[:, None])
    alike = products + doubt >= KIN * np.sqrt(energy * energy[:, None])
    # A spectrum without bands is like every other, so it must not be the one that leads.
    leaders = np.flatnonzero(energy >= 0.1 * np.quantile(energy, 0.75))
    kin = alike[leaders[alike[leaders].sum(axis=1).argmax()]]
    return scaled(rows[kin], np.maximum(strength[kin], 0.5 * np.median(strength[kin])))
