"""What pybaselines says: any of its methods, and a second opinion on a baseline."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from .faults import Fault, bridged
from .grid import Grid, ascending
from .noise import noise_level

CELLS_PER_BAND = 20  # in the widest band's FWHM
BALL, WIDE = 0.5, 2  # in those FWHM: its width, and that of a hump that no allowed band can make
MUCH, NOISE = 0.15, 6  # of the tallest band, and deviations: both are allowed between two opinions


@dataclass(frozen=True)
class Peer:
    method: str
    options: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.method}({', '.join(f'{k}={v:.3g}' for k, v in self.options.items())})"

    def baselines(self, axis: np.ndarray, spectra: np.ndarray) -> np.ndarray:
        from pybaselines import Baseline

        method = getattr(Baseline(axis), self.method)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return np.array([method(spectrum, **self.options)[0] for spectrum in spectra])


def second_opinion(
    axis: np.ndarray, spectra: np.ndarray, baselines: np.ndarray, faults: np.ndarray, width: float
) -> tuple[np.ndarray, np.ndarray]:
    """The baselines with what a rolling ball still finds under the bands, and each row's doubt.

    Past a doubt of 1, that is far more than bands up to the `width` would explain. They explain no
    wide hump, nor one that sits on a crest of the baseline, of which it may be the top.
    """
    corrected = np.where((faults > 0) & (faults != Fault.STEP), np.nan, spectra - baselines)
    own, rows = ascending(axis, corrected)
    rows = np.nan_to_num(bridged(own, rows, np.isnan(rows)))
    grid = Grid.of(own, int(CELLS_PER_BAND * max(np.ptp(own) / width, 2)))
    band = max(2, round(min(width / grid.span, 0.5) * grid.size))
    reach = max(1, round(BALL / 2 * band))
    ball = Peer("rolling_ball", {"half_window": reach, "smooth_half_window": reach // 2})
    left, under = (
        ball.baselines(grid.points, grid.values(own, rows)),
        grid.values(*ascending(axis, baselines)),
    )
    crest = 2 * under - np.roll(under, band, axis=1) - np.roll(under, -band, axis=1)
    crest[:, :band] = crest[:, -band:] = 0
    wide = ndimage.grey_opening(left, (1, WIDE * band + 1))
    unexplained = np.maximum(np.abs(wide), np.minimum(left, crest))
    tallest = (rows - grid.restore(own, unexplained)).max(axis=1)
    allowed = MUCH * tallest + NOISE * noise_level(rows) / np.sqrt(grid.stride)
    doubts = unexplained.max(axis=1) / np.where(allowed > 0, allowed, np.inf)
    return baselines + grid.restore(axis, left), doubts
