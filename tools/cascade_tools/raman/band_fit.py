"""Baselines by the band fit, which needs no labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from scipy import ndimage

from cascade_ref.base import INLINE, Header, Positive, checks

from .bands import shapes
from .bands.material import BLUR, MARGIN, Material, learn
from .edges import lit_points
from .faults import Fault, Inspection, bridged, is_dark
from .grid import COVER, WING, Grid, pooled
from .noise import noise_level

Bands = Sequence[float | Sequence[float]]  # each a centre, or a centre and a FWHM

# A spectrum is flat if the floors of so many stretches agree to this share of its range.
STRETCHES, FLAT = 4, 0.1
FLOOR_CELLS = 24  # a floor is the lowest of so many averages
BEND = 0.1  # of the widest band's FWHM: the sharpest turn that a limit gives a baseline


@dataclass(frozen=True, eq=False)
class BandFit:
    material: Annotated[Material, INLINE]
    max_width: Positive
    lit: tuple[float, float]  # the axis between any filter edges
    flat: bool  # whether the set had next to no background
    lines: tuple[float, ...] = ()  # the sharp bands that would pass for spikes
    smooth: bool = False  # whether its limits bend a baseline, where version 2's clip it

    cover = COVER

    @staticmethod
    def upgraded(header: Header) -> Header:
        return {"lines": [], "smooth": False} | header

    @classmethod
    def of(
        cls,
        grid: Grid,
        rows: np.ndarray,
        sound: np.ndarray,
        known: Bands,
        max_width: float,
        lines: tuple[float, ...],
    ) -> tuple[Self, np.ndarray]:
        """The fit to mended rows of like strength on the grid, and its bands' centres and FWHM."""
        t, named, shifts = grid.positions, _named(known, grid), grid.shifts
        lit = lit_points(shifts, rows)
        if not lit[np.searchsorted(t[:-1], named[:, 0])].all():
            lit[:] = True
        rows = bridged(t, rows, np.broadcast_to(~lit, rows.shape))
        widest, near_laser = max_width / grid.span / 2, shifts[lit][0] < WING
        material, bands = learn(t, rows, sound & lit, named, widest, near_laser)
        bands = bands[np.argsort(bands[:, shapes.CENTRE])]
        table = grid.span * np.column_stack([bands[:, shapes.CENTRE], shapes.full_widths(bands)])
        low, high = np.where(lit[[0, -1]], grid.axis[[0, -1]], grid.points[lit][[0, -1]]).tolist()
        fit = cls(material, max_width, (low, high), _are_flat(rows[:, lit]), lines, smooth=True)
        return fit, table + np.array([grid.axis[0], 0])

    def estimate(
        self, grid: Grid, axis: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Baselines, distances and faults, of rows on an ascending axis."""
        seen = Inspection.of(axis, rows, self.max_width, self.lines)
        low, high = self.lit
        blocked = (axis < low) & (low > grid.axis[0]) | (axis > high) & (high < grid.axis[-1])
        marks = seen.marks
        marks[blocked & ~np.isnan(rows)] = Fault.FILTER_EDGE
        mended = bridged(axis, seen.mended, np.broadcast_to(blocked, rows.shape))
        # Interpolation hides noise, so it is measured beforehand too.
        white = noise_level(mended)
        values, sound = grid.values(axis, mended), grid.where(axis, seen.sound)
        fitted, distances = self.material.fit(values, sound, white * np.sqrt(grid.size / len(axis)))
        baselines = grid.restore(np.where(blocked, np.clip(axis, low, high), axis), fitted)
        noise = self.material.excess * white[:, None]
        reach = int(BEND * self.max_width / np.ptp(axis) * len(axis)) * self.smooth
        baselines += _covering(self._floor(mended, noise) - baselines, reach)
        # Bands are never negative, so what lies well below the baseline takes the baseline with it.
        ceiling = ndimage.uniform_filter1d(mended, BLUR) + MARGIN * noise
        ceiling = np.maximum(ceiling, mended)
        baselines -= _covering((baselines - ceiling) * (seen.sound & ~blocked), reach)
        baselines = np.minimum(baselines, ceiling) + seen.steps
        follows = is_dark(marks) | (marks == Fault.SATURATED)
        return np.where(follows, np.minimum(baselines, rows), baselines), distances, marks

    def _floor(self, rows: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The lowest that a baseline may be, lest it put back tails that were taken off before."""
        lowest = pooled(rows, FLOOR_CELLS).min(axis=1, keepdims=True)
        if not self.flat:
            return np.where(lowest > -noise, 0, -np.inf)
        about_zero = (lowest < 0) & (rows.mean(axis=1, keepdims=True) > 0)
        return np.where(about_zero, 0, lowest)


def _covering(excess: np.ndarray, reach: int) -> np.ndarray:
    """A curve that is smooth over `reach` points, and nowhere under 0 or the excess."""
    curve, needed = np.zeros(excess.shape), (excess > 0).any(axis=1)
    part = ndimage.maximum_filter1d(np.maximum(excess[needed], 0), 4 * reach + 1)
    curve[needed] = ndimage.uniform_filter1d(
        ndimage.uniform_filter1d(part, 2 * reach + 1), 2 * reach + 1
    )
    return curve


def _are_flat(rows: np.ndarray) -> bool:
    parts = np.array_split(pooled(rows, FLOOR_CELLS * STRETCHES), STRETCHES, axis=1)
    spread = np.ptp([part.min(axis=1) for part in parts], axis=0)
    return bool(np.mean(spread <= FLAT * np.ptp(rows, axis=1)) > 0.5)


def _named(bands: Bands, grid: Grid) -> np.ndarray:
    """Centres, and half widths or NaN, as shares of the axis."""
    low, high = grid.axis[[0, -1]].tolist()
    table = np.full((len(bands), 2), np.nan)
    for row, band in zip(table, bands, strict=True):
        values = np.ravel(band).tolist()
        if len(values) not in (1, 2):
            checks.refuse("each band", "a centre or (centre, FWHM)", band)
        row[0] = checks.number("a band's centre", values[0], low, high) - low
        if len(values) == 2:
            row[1] = checks.number("a band's FWHM", values[1], 0, grid.span, above=True) / 2
    return table / grid.span
