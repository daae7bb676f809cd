"""The share of a substrate's or a container's spectrum that is in each of a sample's."""

from typing import Any

import numpy as np
from scipy import ndimage

from .faults import Inspection, is_lost
from .grid import OVERHANG, ascending, checked, default_width
from .noise import MAD

NOISE_BLUR, PASSES = 2, 12  # points; and rounds of reweighting


def scaled_blank(axis: Any, spectra: Any, blank_axis: Any, blanks: Any) -> np.ndarray:
    """The mean of the `blanks`, scaled to each spectrum: (count, points), and 0 at lost points.

    The scale is that of a robust fit to the blank's own bands, which the sample's do not disturb.
    """
    (axis, spectra), (own, blanks) = checked(axis, spectra), ascending(*checked(blank_axis, blanks))
    if max(own[0] - axis.min(), axis.max() - own[-1]) > OVERHANG * np.ptp(axis):
        raise ValueError(f"the blank covers only {own[0]:g} to {own[-1]:g} of the spectra's axis")
    distinct, rows = ascending(axis, spectra)
    seen = Inspection.of(distinct, rows, None)
    blank = np.interp(distinct, own, Inspection.of(own, blanks, None).mended.mean(axis=0))
    detail = ndimage.gaussian_filter1d(np.vstack([blank, seen.mended]), NOISE_BLUR)
    blur = default_width(distinct) / np.ptp(distinct) * len(distinct) / 4
    for _ in range(2):  # what is wider than a band is left to the baseline
        detail -= ndimage.gaussian_filter1d(detail, blur, mode="nearest")
    bands, y, weight = detail[0], detail[1:], np.ones(rows.shape)
    for _ in range(PASSES):
        scales = ((weight * y) @ bands / np.maximum(weight @ bands**2, 1e-300))[:, None]
        misfit = np.abs(y - scales * bands)
        weight = 1 / (1 + (misfit / (MAD * np.median(misfit, axis=1, keepdims=True) + 1e-30)) ** 2)
    shares = np.where(is_lost(seen.marks), 0, np.maximum(scales, 0) * blank)
    return shares[:, np.searchsorted(distinct, axis)]
