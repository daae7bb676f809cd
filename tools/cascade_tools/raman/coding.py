"""Spectra to fields, and a readout's outputs back to baselines."""

from dataclasses import dataclass

import numpy as np

from cascade_ref.config import MIN_DIM

from .grid import pooled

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
class FieldCoding:
    """baseline = offset + scale · outputs · basis, where offset and scale come from the spectrum.

    As published, each point is an output, and the spectrum's range maps to [−1, 1]. Only a model
    that release 0.1 fitted without labels has a basis, and then the offset is a cubic.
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
        cells = pooled(scaled(rows - offset, scale), 1 << self.dim)
        return np.pad(cells.astype(np.float32), ((0, 0), (0, (1 << self.dim) - cells.shape[1])))

    def examples(self, rows: np.ndarray, baselines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fields and targets."""
        offset, scale = self.frame(rows)
        targets = scaled(baselines - offset, scale)
        return self.fields(rows, offset, scale), targets.astype(np.float32)

    def baselines(self, outputs: np.ndarray, offset: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return offset + scale * (outputs if self.basis is None else outputs @ self.basis)


Coding = FieldCoding  # its name in the pickles of release 0.1
