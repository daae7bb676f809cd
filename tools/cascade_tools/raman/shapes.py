"""The shapes that a spectrum is taken apart into. Positions run from 0 to 1 along the axis."""

import numpy as np

# The columns of a table of bands. WIDTH is the log of the half width at half height, SKEW widens
# the right side by its exponential and narrows the left, and TAIL is the Lorentzian share.
HEIGHT, CENTRE, WIDTH, SKEW, TAIL = range(5)
PARAMETERS = 5
LN2 = np.log(2)
WING_LENGTHS = np.array([[0.012], [0.035], [0.1]])


def _parts(t: np.ndarray, bands: np.ndarray) -> tuple[np.ndarray, ...]:
    offset = t - bands[:, CENTRE, None]
    side = np.tanh(offset / np.exp(bands[:, WIDTH, None]))
    width = np.exp(bands[:, WIDTH, None] + bands[:, SKEW, None] * side)
    u = offset / width
    return u, side, width, 1 / (1 + u * u), np.exp(-LN2 * np.minimum(u * u, 60))


def profiles(t: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """(bands, points) skewed pseudo-Voigt bands of height 1."""
    *_, lorentz, gauss = _parts(t, bands)
    return gauss + bands[:, TAIL, None] * (lorentz - gauss)


def slopes(t: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """(bands, PARAMETERS, points) derivatives of height · profile."""
    u, side, width, lorentz, gauss = _parts(t, bands)
    height, _, log_width, skew, tail = bands.T[:, :, None]
    fall = 2 * height * u * (tail * lorentz**2 + (1 - tail) * LN2 * gauss)  # −d/du
    turn = 1 - skew * (1 - side**2) * u * width / np.exp(log_width)
    profile = gauss + tail * (lorentz - gauss)
    columns = fall * turn / width, fall * turn * u, fall * u * side, height * (lorentz - gauss)
    return np.stack([profile, *columns], axis=1)


def edge_terms(t: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Each step, and what tilts, moves and widens it. Each row has a plausible size."""
    step, offset = blocked(t, edges), t - edges[:, :1]
    bump = -0.4 * step * (1 + step)
    return np.vstack([step, 2 * offset * step, bump, bump * offset / edges[:, 1:]])


def wing_terms(t: np.ndarray, ends: tuple[int, ...]) -> np.ndarray:
    """Decays from each of these ends, 0 or 1, which add up to a wing such as the laser line's."""
    return np.exp(-np.abs(t - np.reshape(ends, (-1, 1, 1))) / WING_LENGTHS).reshape(-1, len(t))


def blocked(t: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(edges, points) steps from −1 to 0, as a filter makes. Rows are (centre, signed width)."""
    return 0.5 * (np.tanh((t - edges[:, :1]) / edges[:, 1:]) - 1)
