"""The shape of a band, and its derivatives."""

import numpy as np

# The columns of a table of bands. WIDTH is the log of the half width at half height, SKEW widens
# the right side by its exponential and narrows the left, and TAIL is the Lorentzian share.
HEIGHT, CENTRE, WIDTH, SKEW, TAIL = range(5)
PARAMETERS = 5
SKEW_ROUNDS = 6  # enough for four digits
LN2 = np.log(2)
VANISHED = 60  # a Gaussian is held at 2 to the minus this, since subnormal numbers are slow


def _terms(t: np.ndarray, bands: np.ndarray) -> tuple[np.ndarray, ...]:
    offset = t - bands[:, CENTRE, None]
    side = np.tanh(offset / np.exp(bands[:, WIDTH, None]))
    width = np.exp(bands[:, WIDTH, None] + bands[:, SKEW, None] * side)
    u = offset / width
    return u, side, width, 1 / (1 + u * u), np.exp(-LN2 * np.minimum(u * u, VANISHED))


def profiles(t: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """(bands, points) skewed pseudo-Voigt bands of height 1."""
    *_, lorentz, gauss = _terms(t, bands)
    return gauss + bands[:, TAIL, None] * (lorentz - gauss)


def slopes(t: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """(bands, PARAMETERS, points) derivatives of height · profile."""
    u, side, width, lorentz, gauss = _terms(t, bands)
    height, _, log_width, skew, tail = bands.T[:, :, None]
    fall = 2 * height * u * (tail * lorentz**2 + (1 - tail) * LN2 * gauss)  # −d/du
    turn = 1 - skew * (1 - side**2) * u * width / np.exp(log_width)
    profile = gauss + tail * (lorentz - gauss)
    columns = fall * turn / width, fall * turn * u, fall * u * side, height * (lorentz - gauss)
    return np.stack([profile, *columns], axis=1)


def total(t: np.ndarray, bands: np.ndarray) -> np.ndarray:
    return bands[:, HEIGHT] @ profiles(t, bands)


def full_widths(bands: np.ndarray) -> np.ndarray:
    """Each band's FWHM. Its half-height points, in half widths, are a fixed point of the skew."""
    sides = np.ones((2, len(bands)))
    for _ in range(SKEW_ROUNDS):
        sides = np.exp([[1], [-1]] * bands[:, SKEW] * np.tanh(sides))
    return np.exp(bands[:, WIDTH]) * sides.sum(axis=0)
