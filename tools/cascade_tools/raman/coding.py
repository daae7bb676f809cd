"""Spectra to fields, and a readout's outputs back to baselines."""

from dataclasses import dataclass

import numpy as np

from cascade_ref.config import MIN_DIM

from .grid import apply, pooling

TREND_DEGREE = 3


def dim_for(cells: int) -> int:
    return max(MIN_DIM, (cells - 1).bit_length())


def trend_and_scale(t: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's best cubic, and the RMS of what is left, as a column."""
    powers, _ = np.linalg.qr(np.polynomial.legendre.legvander(2 * t - 1, TREND_DEGREE))
    # With its first value taken out, a flat row leaves exactly nothing.
    trend = rows[:, :1] + ((rows - rows[:, :1]) @ powers) @ powers.T
    return trend, np.sqrt(np.mean(np.square(rows - trend), axis=1, keepdims=True))


def scaled(rows: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return rows / np.where(scale > 0, scale, 1)


@dataclass(frozen=True)
class Coding:
    """baseline = offset + scale · outputs · basis, where offset and scale come from the spectrum.

    With a basis, the offset is a cubic, so adding one to a spectrum adds it to the baseline.
    Without, each point is an output, and the spectrum's range maps to [−1, 1], as published.
    """

    t: np.ndarray
    dim: int
    basis: np.ndarray | None = None  # (outputs, points), orthonormal

    def frame(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The offset and the scale."""
        if self.basis is not None:
            return trend_and_scale(self.t, rows)
        half = np.ptp(rows, axis=1, keepdims=True) / 2
        return rows.min(axis=1, keepdims=True) + half, half

    def fields(self, rows: np.ndarray, offset: np.ndarray, scale: np.ndarray) -> np.ndarray:
        cells = apply(pooling(len(self.t), 1 << self.dim), scaled(rows - offset, scale))
        return np.pad(cells.astype(np.float32), ((0, 0), (0, (1 << self.dim) - cells.shape[1])))

    def examples(self, rows: np.ndarray, baselines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fields and targets."""
        offset, scale = self.frame(rows)
        targets = scaled(baselines - offset, scale)
        targets = targets if self.basis is None else targets @ self.basis.T
        return self.fields(rows, offset, scale), targets.astype(np.float32)

    def baselines(self, outputs: np.ndarray, offset: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return offset + scale * (outputs if self.basis is None else outputs @ self.basis)


def baseline_basis(t: np.ndarray, rows: np.ndarray, baselines: np.ndarray) -> np.ndarray:
    """The few curves that span these baselines, once each spectrum's cubic is taken out."""
    _, sizes, curves = np.linalg.svd(baselines - trend_and_scale(t, rows)[0], full_matrices=False)
    return curves[sizes >= 1e-6 * sizes[0]]
