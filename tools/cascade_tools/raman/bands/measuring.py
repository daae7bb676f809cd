"""The position, width, height and area of each band in a corrected spectrum."""

import numpy as np

from ..grid import MIN_POINTS
from ..noise import local_noise
from . import background, shapes
from .fitting import USUAL_TAIL, Decomposition, normal_matrix, refined
from .search import MISFIT
from .shapes import CENTRE, HEIGHT, PARAMETERS, TAIL, WIDTH

QUANTITIES = ("position", "fwhm", "height", "area")


def measure(axis: np.ndarray, y: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """(bands, QUANTITIES), in the units of the ascending axis and of `y`, which may hold NaN.

    `guesses` has rows of centre and FWHM. A band that this spectrum lacks has no position or width.
    """
    low, span, known = axis[0], np.ptp(axis), np.isfinite(y)
    if known.sum() < MIN_POINTS:
        return np.full((len(guesses), len(QUANTITIES)), np.nan)
    whole, scale = (axis - low) / span, np.ptp(y[known]) or 1
    t, y = whole[known], y[known] / scale
    bands = np.zeros((len(guesses), PARAMETERS))
    bands[:, CENTRE], bands[:, WIDTH] = (
        (guesses[:, 0] - low) / span,
        np.log(guesses[:, 1] / 2 / span),
    )
    bands[:, TAIL] = USUAL_TAIL
    curves = shapes.profiles(t, bands)
    heights = np.linalg.solve(normal_matrix(curves, np.full(len(bands), MISFIT)), curves @ y)
    bands[:, HEIGHT] = np.maximum(heights, 0)
    noise, widest = local_noise(y), np.exp(bands[:, WIDTH]).max(initial=1 / len(t))
    level = np.zeros((background.WAVES + background.TRENDS, len(t)))  # the background is gone
    none, slack = np.zeros(background.WAVES), MISFIT * shapes.total(t, bands)
    state = Decomposition(t, y, noise, slack, np.inf, bands, bands, widest, none, none, level)
    bands = refined(refined(state)).bands
    areas = np.trapezoid(shapes.profiles(whole, bands), axis)
    places = np.array([low + span * bands[:, CENTRE], span * shapes.full_widths(bands)])
    places[:, bands[:, HEIGHT] < np.interp(bands[:, CENTRE], t, noise)] = np.nan
    return np.column_stack([*places, scale * bands[:, HEIGHT], scale * bands[:, HEIGHT] * areas])
