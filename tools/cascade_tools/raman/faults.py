"""Finding what the instrument did to spectra, so that none of it is taken for a band.

Axes ascend here. Each kind of fault must stand out from the noise, and from what lies around it.
"""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from .grid import HOLE, MIN_POINTS, NOTCH, pooled, shifts
from .noise import FLOOR, noise_level

SURE, PLAIN = 6, 12  # deviations that noise does not reach, and that no band's shape explains
RUN = 3  # equal values in a row that are no chance
SPIKE_REACH, STEP_REACH = 4, 8  # points on either side that a jump is judged against
DIP_CELLS, DIP_PASSES = 128, 6
MIN_DIP_DEGREE, MAX_DIP_DEGREE = 4, 10  # of the curve; each widest band along the axis adds one


class Fault(enum.IntEnum):
    """What is wrong at a point. A correction marks a sound point with 0."""

    GAP = 1
    MASKED = 2
    ZEROS = 3
    SATURATED = 4
    SPIKE = 5
    STEP = 6
    DIP = 7
    FILTER_EDGE = 8


def is_lost(marks: np.ndarray) -> np.ndarray:
    """Where nothing was measured."""
    return (marks >= Fault.GAP) & (marks <= Fault.SATURATED)


def is_dark(marks: np.ndarray) -> np.ndarray:
    """Where light is missing."""
    return (marks == Fault.ZEROS) | (marks >= Fault.DIP)


@dataclass(frozen=True)
class Inspection:
    marks: np.ndarray  # each point's Fault
    steps: np.ndarray  # the offsets that the steps add up to
    mended: np.ndarray  # the rows without their steps, and with every other fault bridged

    @classmethod
    def of(
        cls,
        axis: np.ndarray,
        rows: np.ndarray,
        max_width: float | None,
        lines: Sequence[float] = (),
    ) -> Self:
        """Dips are sought only given the widest band's FWHM. A peak at `lines` is no spike."""
        marks = np.zeros(rows.shape, np.uint8)
        marks[np.isnan(rows)] = Fault.GAP
        rows = bridged(axis, rows, marks > 0)
        noise = np.maximum(noise_level(rows), FLOOR * np.ptp(rows, axis=1))[:, None]
        marks[_saturated(rows, noise) & (marks == 0)] = Fault.SATURATED
        marks[_zeros(rows, noise) & (marks == 0)] = Fault.ZEROS
        rows = bridged(axis, rows, marks == Fault.ZEROS)
        near = np.isin(np.arange(len(axis)), np.searchsorted(axis, lines))
        mended = despiked(rows)
        np.maximum(mended, rows, out=mended, where=ndimage.maximum_filter1d(near, RUN))
        marks[(mended != rows) & (marks == 0)] = Fault.SPIKE
        jumps = _jumps(axis, mended, noise, is_lost(marks))
        marks[jumps != 0] = Fault.STEP
        steps = jumps.cumsum(axis=1)
        mended -= steps
        if max_width is None:
            return cls(marks, steps, mended)
        dips = _dips(axis, mended, noise, max_width) & (shifts(axis) > NOTCH)
        marks[dips & ~is_lost(marks)] = Fault.DIP
        return cls(marks, steps, bridged(axis, mended, dips))

    @property
    def sound(self) -> np.ndarray:
        return ~is_lost(self.marks) & ~is_dark(self.marks)


def runs(chosen: np.ndarray) -> list[slice]:
    return [run for (run,) in ndimage.find_objects(ndimage.label(chosen)[0])]


def bridged(axis: np.ndarray, rows: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """A copy with straight lines across the missing points."""
    rows = rows.copy()
    for i in np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1)):
        rows[i] = np.interp(axis, axis[~missing[i]], rows[i, ~missing[i]])
    return rows


def _lasting(chosen: np.ndarray) -> np.ndarray:
    return ndimage.maximum_filter1d(ndimage.minimum_filter1d(chosen, RUN, mode="constant"), RUN)


def _saturated(rows: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Runs of the highest value, in a spectrum that is not mere noise."""
    top = rows.max(axis=1, keepdims=True)
    return _lasting(rows == top) & (top - rows.min(axis=1, keepdims=True) > 2 * PLAIN * noise)


def _zeros(rows: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Runs of zeros that the spectrum falls into at once. A corrected one comes down to them."""
    zeros = _lasting(rows == 0)
    for i in np.flatnonzero(zeros.any(axis=1)):
        for run in runs(zeros[i]):
            before, after = rows[i, : run.start][::-1], rows[i, run.stop :]
            sides = [side[:STEP_REACH] for side in (before, after) if len(side)]
            least = SURE * noise[i, 0]
            sudden = [2 * side[0] > np.median(side) > least and side[0] > least for side in sides]
            zeros[i, run] = all(sudden)
    return zeros


def despiked(rows: np.ndarray) -> np.ndarray:
    """A copy without cosmic spikes and dead pixels: jumps of one to three points.

    A band has shoulders, and a spike has none.
    """
    reach = SPIKE_REACH
    padded = np.pad(rows, ((0, 0), (reach, reach)), mode="reflect")
    result = padded[:, reach:-reach]
    noise = noise_level(result)
    bend = result - (padded[:, 1 : -2 * reach + 1] + padded[:, 2 * reach - 1 : -1]) / 2
    row, point = np.nonzero(np.abs(bend) > SURE * noise[:, None])
    around = sliding_window_view(padded, 2 * reach + 1, axis=1)[row, point]
    middle = np.median(around, axis=1)
    spread = np.sort(np.abs(around - middle[:, None]), axis=1)[:, -1 - RUN]
    spike = np.abs(result[row, point] - middle) > SURE * noise[row] + PLAIN * spread
    result[row[spike], point[spike]] = middle[spike]
    return result


def _jumps(axis: np.ndarray, rows: np.ndarray, noise: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """The height of the step onto each point, as where two detector windows were stitched."""
    jumps, spacing = np.zeros_like(rows), np.diff(axis)
    rises = np.abs(np.diff(rows))
    beside = ndimage.maximum_filter(rises, footprint=[[1, 0, 1]])
    sudden = rises > np.maximum(SURE * noise, 2 * beside)
    sudden &= spacing < HOLE * np.median(spacing)
    sudden &= ~ndimage.maximum_filter1d(lost, 2 * RUN)[:, 1:]
    sudden[:, : STEP_REACH - 1] = sudden[:, 1 - STEP_REACH :] = False
    row, point = np.nonzero(sudden)
    near, scatter = _step_fit(rows, row, point + 1, STEP_REACH)
    far, far_scatter = _step_fit(rows, row, point + 1, RUN * STEP_REACH)
    real = np.abs(near) > SURE * np.maximum(scatter, noise[row, 0])
    real &= (np.abs(near) > SURE * far_scatter) & (np.abs(far - near) < np.abs(near) / RUN)
    jumps[row[real], point[real] + 1] = near[real]
    return jumps


def _step_fit(
    rows: np.ndarray, row: np.ndarray, point: np.ndarray, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a parabola with a step onto each point. Gives the step, and the scatter that is left."""
    offsets = np.arange(-reach, reach)
    around = rows[row[:, None], np.clip(point[:, None] + offsets, 0, rows.shape[1] - 1)]
    design = np.array([offsets >= 0, *(offsets**power for power in range(3))])
    terms = around @ np.linalg.pinv(design)
    return terms[:, 0], (around - terms @ design).std(axis=1)


def _dips(axis: np.ndarray, rows: np.ndarray, noise: np.ndarray, max_width: float) -> np.ndarray:
    """Hollows in a curve that is smooth on both sides. Between bands it is not smooth."""
    cells, points = pooled(rows, DIP_CELLS), rows.shape[1]
    count = cells.shape[1]
    dips = np.zeros(cells.shape, bool)
    if count > MIN_POINTS * MAX_DIP_DEGREE:
        (t,) = pooled(2 * (axis[None] - axis[0]) / np.ptp(axis) - 1, DIP_CELLS)
        degree = int(min(MIN_DIP_DEGREE + np.ptp(axis) / max_width, MAX_DIP_DEGREE))
        rest, scatter = _about_median_curve(
            cells, np.polynomial.legendre.legvander(t, degree), noise
        )
        deep = rest < -SURE * scatter
        for i in np.flatnonzero(deep.any(axis=1)):
            for run in runs(rest[i] < -scatter[i]):
                if deep[i, run].any() and _has_level_sides(rest[i], run):
                    margin = (run.stop - run.start) // RUN  # its tails
                    dips[i, max(run.start - margin, 0) : run.stop + margin] = True
    return dips[:, np.arange(points) * count // points]


def _about_median_curve(
    cells: np.ndarray, powers: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What is left by the polynomial that most cells lie near, and its usual size."""
    products = np.einsum("pi,pj->pij", powers, powers)
    weight = np.ones_like(cells)
    for _ in range(DIP_PASSES):
        sums = ((weight * cells) @ powers)[..., None]
        rest = cells - np.linalg.solve(np.tensordot(weight, products, 1), sums)[..., 0] @ powers.T
        scatter = np.maximum(np.sort(np.abs(rest))[:, len(powers) // 2, None], noise / 2)
        weight = 1 / (1 + np.square(rest / np.where(scatter > 0, scatter, np.inf)))
    return rest, scatter


def _has_level_sides(rest: np.ndarray, run: slice) -> bool:
    reach = max(run.stop - run.start, MIN_POINTS)
    sides = rest[: run.start][-reach:], rest[run.stop :][:reach]
    limit = -rest[run].min() / PLAIN
    return all(2 * len(side) >= reach and np.median(np.abs(side)) < limit for side in sides)
