"""Each column's mean and spread, gathered a chunk at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

LARGEST = 1e140  # the squares of a great many such values still sum within float64


@dataclass(frozen=True)
class ColumnSummary:
    """Those of two sets of rows add up to those of both."""

    count: Any  # the rows, or their total weight
    mean: np.ndarray
    squares: np.ndarray  # Σ (value − mean)²
    low: np.ndarray
    high: np.ndarray
    zeros: np.ndarray  # how many values are 0

    @classmethod
    def of(cls, name: str, rows: np.ndarray, weights: np.ndarray | None = None) -> "ColumnSummary":
        values = np.array(rows, np.float64, order="C")
        low, high, zeros = values.min(axis=0), values.max(axis=0), (values == 0).sum(axis=0)
        if (size := np.maximum(-low, high)).max() > LARGEST:
            raise ValueError(
                f"{name} has a value of size {size.max():.3g} in column {size.argmax()}; "
                f"the limit is {LARGEST:g}"
            )
        values -= low  # so that a constant column's mean is exact
        shift = np.average(values, axis=0, weights=weights)
        values -= shift
        if weights is not None:
            values *= np.sqrt(weights)[:, None]
        squares = np.einsum("ij,ij->j", values, values)
        count = len(values) if weights is None else weights.sum()
        return cls(count, low + shift, squares, low, high, zeros)

    def __add__(self, other: "ColumnSummary") -> "ColumnSummary":
        count, gap = self.count + other.count, other.mean - self.mean
        return ColumnSummary(
            count,
            self.mean + gap * (other.count / count),
            self.squares + other.squares + gap * gap * (self.count * other.count / count),
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.zeros + other.zeros,
        )

    @property
    def varies(self) -> np.ndarray:
        """Which columns differ by more than float64 rounding."""
        return self.high - self.low > np.maximum(1e-15 * np.abs(self.mean), 1e-290)

    @property
    def deviation(self) -> np.ndarray:
        """The standard deviation, or 1 for a constant column."""
        least = (self.high - self.low) / np.sqrt(2 * self.count)  # in case the squares underflow
        return np.where(self.varies, np.maximum(np.sqrt(self.squares / self.count), least), 1.0)
