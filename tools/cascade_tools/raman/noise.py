"""How noisy spectra are, measured so that their bands and slopes do not count."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

MAD = 1.4826  # a normal deviation over its median absolute value
TWO_THIRDS = 0.967  # the absolute value, in deviations, that two thirds of normal values are under
THIRD_DIFFERENCE = np.sqrt(20)  # its deviation, for noise of deviation 1
FLOOR = 1e-4  # of a spectrum's range; no fit is held to less
STRETCHES = 6  # parts of the axis, in which noise is measured apart
LAG, POINTS_PER_LAG = 6, 120  # noise is compared over so many points, if the axis is long enough
MAX_EXCESS = 50
LOCAL_LIMITS = (0.5, 3)  # of the overall noise; beyond these it is bands that are being measured


def noise_level(rows: np.ndarray) -> np.ndarray:
    """Each row's white-noise deviation. Third differences leave little of a band or a slope."""
    steps = np.abs(np.diff(rows, 3, axis=1))
    rank = 2 * steps.shape[1] // 3  # above the median, which is 0 for sparse whole counts
    level = np.partition(steps, rank, axis=1)[:, rank] / TWO_THIRDS
    level[level == 0] = np.sqrt(np.mean(steps[level == 0] ** 2, axis=1))  # sparser still
    return level / THIRD_DIFFERENCE


def noise_excess(rows: np.ndarray) -> float:
    """How much larger the noise is over several points than `noise_level` says: 1 if it is white.

    Smoothing and interpolation make it so. Bands would too, so the quietest stretch decides.
    """
    lag = min(LAG, rows.shape[1] // POINTS_PER_LAG)
    if lag < 2:
        return 1.0
    fine = np.diff(rows, 3, axis=1)
    coarse = sliding_window_view(rows, lag, axis=1).sum(axis=2) / np.sqrt(lag)
    for _ in range(3):
        coarse = coarse[:, lag:] - coarse[:, :-lag]
    fine, coarse = (
        np.array([np.median(part, axis=1) for part in np.array_split(sizes, STRETCHES, axis=1)])
        for sizes in (np.abs(fine), np.abs(coarse))
    )
    ratios = np.divide(coarse, fine, out=np.ones_like(fine), where=fine > 0)
    quietest = ratios[coarse.argmin(axis=0), np.arange(len(rows))]
    return float(np.clip(np.median(quietest), 1, MAX_EXCESS))


def local_noise(y: np.ndarray) -> np.ndarray:
    """The deviation at each point of a spectrum that spans about 1. It grows with the light."""
    excess = noise_excess(y[None])
    overall = max(excess * noise_level(y[None])[0], FLOOR)
    steps = np.pad(np.abs(np.diff(y, 3)), (2, 1), mode="edge")
    window = max(len(y) // STRETCHES, LAG)
    local = ndimage.gaussian_filter1d(ndimage.median_filter(steps, window), window / 4)
    return np.clip(excess * MAD * local / THIRD_DIFFERENCE, *np.multiply(overall, LOCAL_LIMITS))
