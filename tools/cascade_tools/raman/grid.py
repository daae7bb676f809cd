"""From spectra as measured, on any axis, to spike-free values on a model's own points."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

MIN_POINTS = 8
OVERHANG = 0.01  # how far either end of an axis may lie from the model's, as a share of the range
MAD = 1.4826  # a normal deviation over its median absolute value


def checked(axis: Any, spectra: Any, name: str = "spectra") -> tuple[np.ndarray, np.ndarray]:
    """The axis as float64, and the spectra as (count, points) without a copy."""
    axis, spectra = np.asarray(axis), np.asarray(spectra)
    for label, array in (("axis", axis), (name, spectra)):
        if array.dtype.kind not in "iuf":
            raise ValueError(f"{label} must hold real numbers, got {array.dtype}")
    if axis.ndim != 1 or not np.isfinite(axis).all():
        raise ValueError(f"axis must be 1-D and finite, got shape {axis.shape}")
    if (distinct := len(np.unique(axis))) < MIN_POINTS:
        raise ValueError(f"axis needs at least {MIN_POINTS} distinct values, got {distinct}")
    if spectra.ndim not in (1, 2) or spectra.shape[-1] != len(axis) or spectra.size == 0:
        raise ValueError(
            f"{name} must have shape ({len(axis)},) or (count, {len(axis)}) to match the axis, "
            f"got {spectra.shape}"
        )
    spectra = spectra.reshape(-1, len(axis))
    if not (finite := np.isfinite(spectra).all(axis=1)).all():
        raise ValueError(f"row {finite.argmin()} of {name} holds NaN or infinity")
    return axis.astype(np.float64), spectra


def same_range(axis: np.ndarray, other: np.ndarray) -> bool:
    ends = np.array([axis.min() - other.min(), axis.max() - other.max()])
    return bool(np.abs(ends).max() <= OVERHANG * np.ptp(axis))


def averaging(groups: np.ndarray) -> Any:
    """The sparse matrix whose row g averages the points that have `groups == g`."""
    return sparse.csr_array((1 / np.bincount(groups)[groups], (groups, np.arange(len(groups)))))


def pooling(points: int, cells: int) -> Any:
    """Average neighbours, so that at most `cells` values are left."""
    return averaging(np.arange(points) * min(cells, points) // points)


def interpolation(source: np.ndarray, target: np.ndarray) -> Any:
    """The sparse matrix that interpolates linearly, and carries on straight past either end."""
    left = np.clip(np.searchsorted(source, target) - 1, 0, len(source) - 2)
    share = (target - source[left]) / (source[left + 1] - source[left])
    rows, columns = np.tile(np.arange(len(target)), 2), np.concatenate([left, left + 1])
    shape = len(target), len(source)
    return sparse.csr_array((np.concatenate([1 - share, share]), (rows, columns)), shape=shape)


def apply(matrix: Any, rows: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray((matrix @ rows.T).T)


def noise_level(rows: np.ndarray) -> np.ndarray:
    """Each row's white-noise deviation. Third differences leave little of a band or a slope."""
    steps = np.abs(np.diff(rows, 3, axis=1))
    rank = 2 * steps.shape[1] // 3  # above the median, which is 0 for sparse whole counts
    return np.partition(steps, rank, axis=1)[:, rank] / (0.967 * np.sqrt(20))


def noise_excess(rows: np.ndarray) -> float:
    """How much larger the noise is over several points than `noise_level` says: 1 if it is white.

    Smoothing and interpolation make it so. Bands would too, so the quietest stretch decides.
    """
    lag = min(6, rows.shape[1] // 120)
    if lag < 2:
        return 1.0
    fine = np.abs(np.diff(rows, 3, axis=1))
    coarse = sliding_window_view(rows, lag, axis=1).sum(axis=2) / np.sqrt(lag)
    for _ in range(3):
        coarse = coarse[:, lag:] - coarse[:, :-lag]
    fine, coarse = (
        np.array([np.median(part, axis=1) for part in np.array_split(np.abs(steps), 6, axis=1)])
        for steps in (fine, coarse)
    )
    ratios = np.divide(coarse, fine, out=np.ones_like(fine), where=fine > 0)
    return float(np.clip(np.median(ratios[coarse.argmin(axis=0), np.arange(len(rows))]), 1, 50))


def despiked(rows: np.ndarray) -> np.ndarray:
    """A float64 copy without cosmic spikes and dead pixels: jumps of one to three points.

    A band has shoulders, and a spike has none.
    """
    reach = 4
    padded = np.pad(rows.astype(np.float64), ((0, 0), (reach, reach)), mode="reflect")
    result = padded[:, reach:-reach]
    noise = noise_level(result)
    bend = result - 0.5 * (padded[:, 1 : -2 * reach + 1] + padded[:, 2 * reach - 1 : -1])
    row, point = np.nonzero(np.abs(bend) > 6 * noise[:, None])
    around = padded[row[:, None], point[:, None] + np.arange(2 * reach + 1)]
    middle = np.median(around, axis=1)
    spread = np.sort(np.abs(around - middle[:, None]), axis=1)[:, 5]  # all but the farthest three
    spike = np.abs(result[row, point] - middle) > 6 * noise[row] + 12 * spread
    result[row[spike], point[spike]] = middle[spike]
    return result


@dataclass(frozen=True)
class Grid:
    """An ascending axis, whose points are averaged `stride` at a time."""

    axis: np.ndarray
    stride: int

    @classmethod
    def of(cls, axis: np.ndarray, most: int) -> Self:
        distinct = np.unique(axis)
        return cls(distinct, -(-len(distinct) // most))

    @property
    def size(self) -> int:
        return len(self.axis) // self.stride

    @property
    def points(self) -> np.ndarray:
        return self._pooling() @ self.axis

    @property
    def positions(self) -> np.ndarray:
        """The points, on a scale from 0 to 1."""
        return (self.points - self.axis[0]) / np.ptp(self.axis)

    def values(self, axis: np.ndarray, spectra: np.ndarray, despike: bool = True) -> np.ndarray:
        distinct, groups = np.unique(axis, return_inverse=True)
        rows = apply(averaging(groups), spectra)
        inside = np.clip(self.axis, distinct[0], distinct[-1])
        return apply(
            self._pooling() @ interpolation(distinct, inside), despiked(rows) if despike else rows
        )

    def restore(self, axis: np.ndarray, values: np.ndarray) -> np.ndarray:
        return apply(interpolation(self.points, axis), values)

    def _pooling(self) -> Any:
        return averaging(np.minimum(np.arange(len(self.axis)) // self.stride, self.size - 1))
