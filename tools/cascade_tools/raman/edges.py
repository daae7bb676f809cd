"""Where a filter blocks the light at an end of the axis.

Unlike the flank of a band, an edge rises steeply to a level that lasts. It must also lie near the
laser, or else take most of the light.
"""

import numpy as np
from scipy import ndimage

from .faults import SURE
from .grid import BROAD_BAND, NEAR_LASER
from .noise import local_noise

RISE = 80  # cm⁻¹, within which a filter opens
FAR_ZONE = 0.1  # away from the laser, an edge lies within this share of the axis from its end
FAR_DARK = 1 / 3  # and leaves under this share of the light
MOST = 0.9  # of a set; a few frames may be dark throughout
SMOOTHING = 5  # points


def lit_points(shifts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Which points of a set's spectra lie inside any edges. `shifts` ascend, in cm⁻¹."""
    y = rows.mean(axis=0)
    smooth, span = ndimage.median_filter(y, SMOOTHING), np.ptp(y) or 1
    noise, lit = span * local_noise(y / span), np.ones(len(y), bool)
    for inward in (slice(None), slice(None, None, -1)):
        depth = np.abs(shifts[inward] - shifts[inward][0])
        if shifts[inward][0] < NEAR_LASER:
            zone, share = shifts[inward] < NEAR_LASER, 1.0
        else:
            zone, share = depth < FAR_ZONE * depth[-1], FAR_DARK
        count = _blocked(depth, smooth[inward], noise[inward], zone, share)
        if count and _most_agree(depth, rows[:, inward], count):
            lit[inward][:count] = False
    return lit


def _most_agree(depth: np.ndarray, rows: np.ndarray, count: int) -> bool:
    """A filter darkens every spectrum, and not just their mean."""
    rows = ndimage.uniform_filter1d(rows, SMOOTHING)
    inside = rows[:, count : np.searchsorted(depth, depth[count] + BROAD_BAND) + 1]
    return bool(np.mean(rows[:, :count].min(axis=1) <= inside.min(axis=1)) >= MOST)


def _blocked(
    depth: np.ndarray, y: np.ndarray, noise: np.ndarray, zone: np.ndarray, share: float
) -> int:
    """How many points are blocked. The dark must be under this `share` of the light inside."""
    best, count, floor = 0.0, 0, y.min()
    for i in np.flatnonzero(zone & (depth < depth[-1] - 2 * RISE - BROAD_BAND)):
        top, further = np.searchsorted(depth, depth[i] + RISE * np.array([1, 2]))
        inside, later = (y[j:][depth[j:] <= depth[j] + BROAD_BAND] for j in (top, further))
        level = inside.min()
        rise = level - y[i]
        steep = rise > max(SURE * noise[i], SURE * (later.min() - level), np.median(inside) - level)
        dark = y[i] - floor < rise / 2 and (share == 1 or y[i] < share * level)
        if steep and dark and rise > best:
            best = rise
            opened = i + np.flatnonzero(y[i:top] < (y[i] + level) / 2)[-1]
            count = _end_of_rise(y, opened, int(np.searchsorted(depth, depth[opened] + RISE)))
    return count


def _end_of_rise(y: np.ndarray, start: int, stop: int) -> int:
    return next((i for i in range(start + 1, stop) if y[i + 1] <= y[i]), stop)
