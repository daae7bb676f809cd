"""From spectra as measured, on any axis, to values on a model's own points."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

MIN_POINTS = 8
OVERHANG = 0.01  # how far an axis may reach past a model's, as a share of the range
HOLE = 4  # usual steps of an axis; where its points are further apart, it has a hole
COVER = 0.9  # the share of a model's range that an axis must cover

BROAD_BAND = 300  # cm⁻¹: the FWHM of disordered carbon's D band, or of water's in a glass
NOTCH, WING, NEAR_LASER = 150, 400, 450  # cm⁻¹: the reach of a notch, a wing, and a filter's edge
USUAL_SPAN = 3000  # taken for an axis whose unit is unknown
MIN_SPAN = 20  # a shorter axis is not in cm⁻¹
# A whole detector in nm has many points, close together, between the usual lasers' wavelengths.
NM_POINTS, NM_SPAN, NM_STEP, NM_RANGE = 500, 350, 0.35, (240, 1200)
NM_PER_CM = 1e7


def checked(axis: Any, spectra: Any, name: str = "spectra") -> tuple[np.ndarray, np.ndarray]:
    """The axis as float64, and the spectra as (count, points). NaN is a point not measured."""
    axis, spectra = np.asarray(axis), np.asarray(spectra)
    for label, array in (("axis", axis), (name, spectra)):
        if array.dtype.kind not in "iuf":
            raise ValueError(f"{label} must hold real numbers, got {array.dtype}")
    if axis.ndim != 1 or not np.isfinite(axis).all():
        raise ValueError(f"axis must be 1-D and finite, got shape {axis.shape}")
    if (distinct := len(np.unique(axis))) < MIN_POINTS:
        raise ValueError(f"axis needs at least {MIN_POINTS} distinct values, got {distinct}")
    if spectra.shape[-1:] != axis.shape or spectra.size == 0:
        raise ValueError(
            f"{name} must have shape ({len(axis)},) or (..., {len(axis)}) to match the axis, "
            f"got {spectra.shape}"
        )
    spectra = spectra.reshape(-1, len(axis))
    if np.isinf(spectra).any():
        raise ValueError(f"row {np.isinf(spectra).any(axis=1).argmax()} of {name} holds infinity")
    if not (enough := has_values(spectra)).all():
        raise ValueError(f"row {enough.argmin()} of {name} has under {MIN_POINTS} values but NaN")
    return axis.astype(np.float64), spectra


def has_values(spectra: np.ndarray) -> np.ndarray:
    return np.isfinite(spectra).sum(axis=1) >= MIN_POINTS


def shifts(axis: np.ndarray) -> np.ndarray:
    """An ascending axis as Raman shifts in cm⁻¹, as far as it tells."""
    low, high = axis[[0, -1]].tolist()
    span, step = high - low, float(np.diff(axis).mean())
    if span < MIN_SPAN or (low in (0, 1) and step == 1):
        return USUAL_SPAN * (axis - low) / span
    fine = len(axis) >= NM_POINTS and span < NM_SPAN and step < NM_STEP
    if fine and NM_RANGE[0] < low < high < NM_RANGE[1]:
        return NM_PER_CM / low - NM_PER_CM / axis
    return axis


def default_width(axis: np.ndarray) -> float:
    """The FWHM of the widest band, in the units of an ascending axis."""
    return float(BROAD_BAND * np.ptp(axis) / np.ptp(shifts(axis)))


def ascending(axis: np.ndarray, spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct axis values, and float64 spectra on them. Repeats are averaged."""
    distinct, groups = np.unique(axis, return_inverse=True)
    return distinct, apply(averaging(groups), spectra)


def averaging(groups: np.ndarray) -> Any:
    """The sparse matrix whose row g averages the points that have `groups == g`."""
    return sparse.csr_array((1 / np.bincount(groups)[groups], (groups, np.arange(len(groups)))))


def pooled(rows: np.ndarray, cells: int) -> np.ndarray:
    """With neighbours averaged, so that at most `cells` values are left."""
    points = rows.shape[1]
    return apply(averaging(np.arange(points) * min(cells, points) // points), rows)


def interpolation(source: np.ndarray, target: np.ndarray) -> Any:
    """The sparse matrix that interpolates linearly, and carries on straight past either end."""
    left = np.clip(np.searchsorted(source, target) - 1, 0, len(source) - 2)
    share = (target - source[left]) / (source[left + 1] - source[left])
    rows, columns = np.tile(np.arange(len(target)), 2), np.concatenate([left, left + 1])
    shape = len(target), len(source)
    return sparse.csr_array((np.concatenate([1 - share, share]), (rows, columns)), shape=shape)


def apply(matrix: Any, rows: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray((matrix @ rows.T).T)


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
    def span(self) -> float:
        return float(np.ptp(self.axis))

    @property
    def points(self) -> np.ndarray:
        return self._pooling @ self.axis

    @property
    def positions(self) -> np.ndarray:
        """The points, on a scale from 0 to 1."""
        return (self.points - self.axis[0]) / self.span

    @property
    def shifts(self) -> np.ndarray:
        return self._pooling @ shifts(self.axis)

    def suits(self, axis: np.ndarray, cover: float) -> bool:
        """Whether `axis` lies within this one, and covers that share of it."""
        beyond = max(self.axis[0] - axis.min(), axis.max() - self.axis[-1])
        return bool(beyond <= OVERHANG * self.span and np.ptp(axis) >= cover * self.span)

    def values(self, axis: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Of rows on an ascending axis. Past its ends they stay level."""
        inside = np.clip(self.axis, axis[0], axis[-1])
        return apply(self._pooling @ interpolation(axis, inside), rows)

    def where(self, axis: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """The points that lie wholly among the chosen ones of an ascending axis."""
        nearest = axis[np.searchsorted((axis[1:] + axis[:-1]) / 2, self.points)]
        covered = np.abs(nearest - self.points) < HOLE * np.median(np.diff(axis))
        return covered & (self.values(axis, ~chosen) == 0)

    def restore(self, axis: np.ndarray, values: np.ndarray) -> np.ndarray:
        return apply(interpolation(self.points, axis), values)

    @cached_property
    def _pooling(self) -> Any:
        return averaging(np.minimum(np.arange(len(self.axis)) // self.stride, self.size - 1))
