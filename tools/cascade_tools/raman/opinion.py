"""What pybaselines says: any of its methods, and a second opinion on a baseline."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from .faults import Fault, bridged
from .grid import Grid, ascending, pooled
from .noise import noise_level

CELLS_PER_BAND = 20  # in the widest band's FWHM
BALL = 2  # its width, in those FWHM: no allowed band lifts it far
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
    axis: np.ndarray, corrected: np.ndarray, faults: np.ndarray, max_width: float
) -> tuple[np.ndarray, np.ndarray]:
    """The background that a rolling ball still finds in corrected rows, and each row's doubt.

    Past a doubt of 1, that is far more than bands up to `max_width` could explain.
    """
    own, rows = ascending(axis, np.where((faults > 0) & (faults != Fault.STEP), np.nan, corrected))
    rows = np.nan_to_num(bridged(own, rows, np.isnan(rows)))
    grid = Grid.of(own, int(CELLS_PER_BAND * max(np.ptp(own) / max_width, 2)))
    cells = grid.values(own, rows)
    reach = max(1, round(BALL / 2 * min(max_width / grid.span, 0.5) * grid.size))
    ball = Peer("rolling_ball", {"half_window": reach, "smooth_half_window": reach // 4})
    left = ball.baselines(grid.points, cells)
    tallest = pooled(rows - grid.restore(own, left), 1024).max(axis=1)
    allowed = MUCH * tallest + NOISE * noise_level(rows) / np.sqrt(grid.stride)
    return grid.restore(axis, left), np.abs(left).max(axis=1) / np.where(
        allowed > 0, allowed, np.inf
    )
